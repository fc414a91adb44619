"""Settings of ingest."""

from typing import Annotated

from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from hubbub.settings.base import SettingsGroup


def _split_at_commas(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


class IngestSettings(SettingsGroup):
    max_record_bytes: int = Field(512 * 1024, ge=1)
    """The largest Kafka record or line of a file that is accepted."""

    max_text_chars: int = Field(40_000, ge=1)
    """The longest `text` that is accepted."""

    default_app: str = Field("default", min_length=1)
    """The app of queries that name none."""

    handled_confidence: float = Field(0.5, ge=0, le=1)
    """The least NLU confidence at which a query without an `outcome` counts as handled."""

    fallback_labels: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_at_commas)] = (
        "fallback",
        "nlu_fallback",
        "default_fallback",
        "FallbackIntent",
        "Default Fallback Intent",
        "AMAZON.FallbackIntent",
        "input.unknown",
        "sys.no-match-default",
        "no_match",
        "out_of_scope",
        "oos",
        "unknown",
        "unhandled",
        "none",
        "null",
    )
    """The comma-separated `skill` values that mean "not understood", whatever their case and punctuation."""

    user_hash_key: SecretStr = SecretStr("")
    """The secret with which user ids are hashed; by default, on Kafka, a random one that all ingest workers share."""
