"""Finds a checkpoint's files: in a folder, in the hub's local cache, or on the hub."""

import sys
from pathlib import Path

from hubbub.models.catalog import RELEASES
from hubbub.models.errors import ModelError

FILES = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)


def fetch(model: str, setting: str) -> Path:
    """The folder that holds `model`. `setting` is the variable that the user would point at a copy of it."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder
    if folder.is_absolute() or model.startswith("."):
        raise ModelError(f"{setting} names {model}, which is not a folder")

    from huggingface_hub import snapshot_download

    revision = RELEASES[model].revision if model in RELEASES else None
    print(f"Fetching {model} (first use only)", file=sys.stderr)
    try:
        folder = Path(snapshot_download(model, revision=revision, allow_patterns=list(FILES)))
    except Exception as error:  # the hub's own errors, its HTTP client's and the disk's share no other base
        raise ModelError(_cannot_fetch(model, setting, str(error).strip().partition("\n")[0])) from error
    return folder


def _cannot_fetch(model: str, setting: str, cause: str) -> str:
    revision = f" --revision {RELEASES[model].revision}" if model in RELEASES else ""
    return (
        f"cannot download the model {model}: {cause}\n"
        f"Without a network, run `hf download {model}{revision} --local-dir FOLDER` elsewhere, "
        f"copy the folder here and set {setting}=FOLDER."
    )
