from pathlib import Path

from pydantic import Field

from hubbub.settings.base import Address, SettingsGroup


class ModelSettings(SettingsGroup):
    lang: str | None = None
    """`en` picks the English models, which are faster; any other language, or none, picks the multilingual ones."""

    encoder: str = "sbert"
    """The sentence encoder: `sbert`, `bert` (stock BERT, mean-pooled), or a BERT-family hub name or folder."""

    encoder_adapter: Path | None = None
    """An adapter file to merge into the sentence encoder for queries; chat keeps the encoder as it is."""

    nsp: str | None = None
    """The next-sentence model in place of Hubbub's own: `bert` (stock BERT), or a hub name or folder."""

    nsp_adapter: Path | None = None
    """An adapter file with a pair-scoring head, in place of Hubbub's own next-sentence model."""

    model_threads: int | None = Field(default=None, ge=1, le=1024)
    """How many threads run a model; by default, as many as the process's CPU limit allows."""

    model_cache: Path | None = None
    """The folder for compiled models; by default `hubbub` in `XDG_CACHE_HOME` or `~/.cache`."""

    triton: Address | None = None
    """The gRPC address of a Triton server, as `host:port`; without one, models run in process."""

    triton_timeout_s: float = Field(default=60, gt=0)
    """How long one request to Triton may take before the server counts as unavailable."""

    @property
    def english(self) -> bool:
        """Whether `lang` is English, with or without a region."""
        return (self.lang or "").lower().replace("_", "-").partition("-")[0] == "en"
