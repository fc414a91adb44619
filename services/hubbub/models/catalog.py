"""The checkpoints that Hubbub picks by itself."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Release:
    """One fixed state of a hub repository: what Hubbub has trained fits these weights and no others."""

    revision: str
    fingerprint: str


SHIPPED_WEIGHTS = Path(__file__).parent / "weights"

ENGLISH_SBERT = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_SBERT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_PAIR_BASE = "cross-encoder/ms-marco-MiniLM-L6-v2"  # already matches questions with answers
ENGLISH_BERT = "google-bert/bert-base-uncased"
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"

FOLDER_NAME = "local"  # stands for the hub name in the name of a model that was read from a folder

RELEASES = {
    ENGLISH_SBERT: Release("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "6c9fc57df22f"),
    MULTILINGUAL_SBERT: Release("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", "6a59431fe1d7"),
    ENGLISH_PAIR_BASE: Release("233902d25c440f23af6f7d6e94d2946bac0bee0a", "814a181b393a"),
    ENGLISH_BERT: Release("86b5e0934494bd15c9632b12f734a8a67f723594", "cff4cf5e246e"),
    MULTILINGUAL_BERT: Release("3f076fdb1ab68d5b2880cb87a0886f315b8146f8", "58cdb1a89170"),
}


def resolve_alias(model: str, *, english: bool) -> str:
    """The hub name behind `sbert` or `bert`; any other name comes back as it is."""
    aliases = {
        "sbert": ENGLISH_SBERT if english else MULTILINGUAL_SBERT,
        "bert": ENGLISH_BERT if english else MULTILINGUAL_BERT,
    }
    return aliases.get(model, model)


def pair_base(*, english: bool) -> str:
    """The checkpoint under Hubbub's own next-sentence adapter."""
    return ENGLISH_PAIR_BASE if english else MULTILINGUAL_SBERT
