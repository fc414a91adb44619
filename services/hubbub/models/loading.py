"""Picks and opens the models that the settings ask for. Each runtime's libraries are imported only if it is used."""

from pathlib import Path

from hubbub.models.catalog import resolve_alias
from hubbub.models.compiled import Recipe
from hubbub.models.protocols import NextSentenceScorer, SentenceEncoder
from hubbub.settings.models import ModelSettings

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"


def load_encoder(settings: ModelSettings) -> SentenceEncoder:
    """On Triton nothing is contacted yet: `name` and `encode` raise ModelUnavailableError until the server answers."""
    if settings.triton:
        from hubbub.models.triton_client import TritonEncoder

        return TritonEncoder(
            settings.triton, "bert" if settings.encoder == "bert" else "sbert", settings.triton_timeout_s
        )
    from hubbub.models.local import LocalEncoder

    return LocalEncoder(encoder_recipe(settings), settings)


def load_nsp(settings: ModelSettings) -> NextSentenceScorer:
    """On Triton nothing is contacted yet: `name` and `score` raise ModelUnavailableError until the server answers."""
    if settings.triton:
        from hubbub.models.triton_client import TritonScorer

        return TritonScorer(settings.triton, "nsp", settings.triton_timeout_s)
    from hubbub.models.local import LocalScorer

    return LocalScorer(nsp_recipe(settings), settings)


def encoder_recipe(settings: ModelSettings) -> Recipe:
    return Recipe("encoder", resolve_alias(settings.encoder, english=settings.english), settings.encoder_adapter)


def nsp_recipe(settings: ModelSettings) -> Recipe:
    if settings.nsp:
        return Recipe("nsp", resolve_alias(settings.nsp, english=settings.english), settings.nsp_adapter)
    shipped = SHIPPED_WEIGHTS / f"nsp-{'en' if settings.english else 'multilingual'}.safetensors"
    if not settings.nsp_adapter and not shipped.exists():
        return Recipe("nsp", resolve_alias("bert", english=settings.english))
    from hubbub.models.adapters import read_adapter

    adapter = settings.nsp_adapter or shipped
    return Recipe("nsp", read_adapter(adapter).base_model.partition("@")[0], adapter)
