"""The cache of compiled models. Opening one needs neither the network nor the libraries that compile it."""

import hashlib
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hubbub.models.catalog import RELEASES
from hubbub.models.errors import ModelError

FORMAT_VERSION = 3  # part of each folder's name: raise it with any change to what is compiled

GRAPH_FILE = "graph.onnx"
PROBE_FILE = "probe.onnx"
WORDS_FILE = "words.npy"
HEAD_FILE = "head.npz"
TOKENIZER_FILE = "tokenizer.json"
MANIFEST_FILE = "manifest.json"

Task = Literal["encoder", "nsp"]


@dataclass(frozen=True)
class Recipe:
    task: Task
    model: str  # a hub name or a folder
    adapter: Path | None = None


@dataclass(frozen=True)
class Manifest:
    name: str
    max_tokens: int
    pooling: str
    lower_case: bool
    file_sizes: dict[str, int]


def open_compiled(recipe: Recipe, cache: Path | None) -> tuple[Path, Manifest]:
    """The compiled model's folder and manifest. Compiles it on first use; processes may race to do so."""
    cache = cache.expanduser() if cache else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hubbub"
    folder = cache / f"{recipe.task}-v{FORMAT_VERSION}-{_cache_key(recipe)}"
    try:
        if not folder.exists():
            _compile_atomically(recipe, folder)
    except OSError as error:
        raise ModelError(f"cannot write to {cache} ({error}); set HUBBUB_MODEL_CACHE to a writable folder") from error
    try:
        manifest = Manifest(**json.loads((folder / MANIFEST_FILE).read_bytes()))
        for name, size in manifest.file_sizes.items():
            if (folder / name).stat().st_size != size:
                raise ValueError(f"{name} has the wrong size")
    except (OSError, TypeError, ValueError) as error:
        raise ModelError(f"the compiled model in {folder} is damaged ({error}); delete that folder") from error
    return folder, manifest


def _cache_key(recipe: Recipe) -> str:
    """Changes when the recipe's files do, without reading a large one."""
    folder = Path(recipe.model).expanduser()
    source: list[object] = [recipe.model, RELEASES.get(recipe.model)]
    if folder.is_dir():
        files = sorted(path for pattern in ("*", "*/config.json") for path in folder.glob(pattern) if path.is_file())
        source = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    try:
        adapter = recipe.adapter.read_bytes() if recipe.adapter else b""
    except OSError as error:
        raise ModelError(f"cannot read the adapter {recipe.adapter}: {error.strerror}") from error
    return hashlib.sha256(repr(source).encode() + adapter).hexdigest()[:16]


def _compile_atomically(recipe: Recipe, folder: Path) -> None:
    from hubbub.models.compiler import compile_model

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".compiling-") as scratch:
        draft = Path(scratch) / "model"  # unlike its parent, readable by the other users of a shared cache
        draft.mkdir()
        compile_model(recipe, draft)
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # otherwise another process has just compiled the same
                raise
