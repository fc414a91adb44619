"""Picks and opens the models that the settings ask for. Each runtime's libraries are imported only if it is used."""

from pathlib import Path

from hubbub.models.catalog import FOLDER_NAME, RELEASES, SHIPPED_WEIGHTS, pair_base, resolve_alias
from hubbub.models.compiled import Recipe
from hubbub.models.errors import ModelError
from hubbub.models.protocols import NextSentenceScorer, SentenceEncoder
from hubbub.settings.models import ModelSettings


def load_encoder(settings: ModelSettings) -> SentenceEncoder:
    """Chat's encoder. It takes no adapter, since the threader's rankers have learnt the stock encoder's vectors.

    On Triton nothing is contacted yet: `name` and `encode` raise ModelUnavailableError until the server answers.
    """
    return _load_encoder(settings.model_copy(update={"encoder_adapter": None}), for_queries=False)


def load_query_encoder(settings: ModelSettings) -> SentenceEncoder:
    """The same encoder with the adapter, if there is one."""
    return _load_encoder(settings, for_queries=True)


def _load_encoder(settings: ModelSettings, *, for_queries: bool) -> SentenceEncoder:
    if settings.triton:
        from hubbub.models.triton_client import TritonEncoder

        model = "bert" if settings.encoder == "bert" else "sbert"
        return TritonEncoder(settings.triton, model, settings.triton_timeout_s, for_queries=for_queries)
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
    model = resolve_alias(settings.nsp, english=settings.english) if settings.nsp else None
    adapter = settings.nsp_adapter
    if not adapter and (not model or _is_copy_of_shipped_base(model, settings)):
        adapter = SHIPPED_WEIGHTS / f"nsp-{'en' if settings.english else 'multilingual'}.safetensors"
    if not model:
        from hubbub.models.adapters import read_adapter

        assert adapter
        model = read_adapter(adapter).base_model.partition("@")[0]
        if model == FOLDER_NAME:
            raise ModelError(f"the adapter {adapter} was trained on a model in a folder; set HUBBUB_NSP to that folder")
    return Recipe("nsp", model, adapter)


def _is_copy_of_shipped_base(model: str, settings: ModelSettings) -> bool:
    """Without a network, users point at a folder that holds the model under the shipped adapter."""
    from hubbub.models.checkpoint import read_checkpoint

    folder, base = Path(model).expanduser(), pair_base(english=settings.english)
    return folder.is_dir() and read_checkpoint(folder, model).fingerprint == RELEASES[base].fingerprint
