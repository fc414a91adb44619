"""Turns a checkpoint, and perhaps an adapter, into the files that the runtime opens."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from hubbub.models import compiled
from hubbub.models.adapters import Adapter, read_adapter
from hubbub.models.catalog import FOLDER_NAME, RELEASES
from hubbub.models.checkpoint import POSITIONS, WORDS, Checkpoint, Weights, canonical_name, read_checkpoint
from hubbub.models.errors import ModelError
from hubbub.models.graph import build_graph, build_probe
from hubbub.models.hub import fetch
from hubbub.models.vocabulary import write_piece_index

_HEAD = ("classifier.weight", "classifier.bias")


def compile_model(recipe: compiled.Recipe, folder: Path) -> None:
    adapter = read_adapter(recipe.adapter) if recipe.adapter else None
    checkpoint = read_checkpoint(fetch(recipe.model, f"HUBBUB_{recipe.task.upper()}"), recipe.model)
    name = _name(recipe.model, checkpoint.fingerprint)
    if recipe.model in RELEASES and name != recipe.model:
        raise ModelError(
            f"the files of {recipe.model} are incomplete or changed; delete them from the Hugging Face cache and retry"
        )
    if adapter:
        try:
            _merge(adapter, checkpoint, name)
        except ValueError as error:
            raise ModelError(f"cannot use the adapter {adapter.path}: {error}") from error
        name += f"+{_adapter_fingerprint(adapter)}"
    if recipe.task == "nsp":
        head = _adapter_head(adapter, checkpoint) if adapter else _stock_head(recipe.model, checkpoint.weights)
        checkpoint.pooling = "mean" if adapter else "cls"
        np.savez(folder / compiled.HEAD_FILE, allow_pickle=False, **head)
    try:
        words = checkpoint.weights[WORDS]
        if checkpoint.tokenizer.get_vocab_size() > len(words):
            raise ModelError(f"cannot use the model {recipe.model}: its tokenizer has more tokens than its word table")
        (folder / compiled.GRAPH_FILE).write_bytes(build_graph(checkpoint).SerializeToString())
    except KeyError as error:
        raise ModelError(f"cannot use the model {recipe.model}: it lacks {error}") from error
    (folder / compiled.PROBE_FILE).write_bytes(build_probe().SerializeToString())
    np.save(folder / compiled.WORDS_FILE, words.astype(np.float16))
    (folder / compiled.TOKENIZER_FILE).write_text(checkpoint.tokenizer.to_str(), encoding="utf-8")
    write_piece_index(checkpoint.tokenizer, folder)
    sizes = {path.name: path.stat().st_size for path in folder.iterdir()}
    manifest = compiled.Manifest(name, checkpoint.max_tokens, checkpoint.pooling, checkpoint.lower_case, sizes)
    (folder / compiled.MANIFEST_FILE).write_text(json.dumps(asdict(manifest)), encoding="utf-8")


def _name(model: str, fingerprint: str) -> str:
    """A copy of a default model is that model. Any other is told apart by its content, which may change."""
    for name, release in RELEASES.items():
        if release.fingerprint == fingerprint:
            return name
    return f"{FOLDER_NAME if Path(model).expanduser().is_dir() else model}@{fingerprint}"


def _adapter_fingerprint(adapter: Adapter) -> str:
    """Of the content, not the file, whose metadata is written in no fixed order."""
    digest = hashlib.sha256(repr((adapter.layers, adapter.max_tokens)).encode())
    for name in sorted(adapter.tensors):
        digest.update(name.encode() + adapter.tensors[name].tobytes())
    return digest.hexdigest()[:12]


def _merge(adapter: Adapter, checkpoint: Checkpoint, base_name: str) -> None:
    # A base without a fingerprint is a bare hub name; with one, the content decides, wherever it is kept.
    wanted, found = adapter.base_model.rpartition("@")[2], base_name.split("@")
    if wanted not in (*found, checkpoint.fingerprint):
        raise ValueError(f"it was trained on {adapter.base_model}, not on {base_name}")
    weights = checkpoint.weights
    positions = len(weights[POSITIONS]) - checkpoint.first_position
    if (adapter.layers or 0) > checkpoint.layers or (adapter.max_tokens or 0) > positions:
        raise ValueError(f"{base_name} has only {checkpoint.layers} layers and {positions} positions")
    checkpoint.layers = adapter.layers or checkpoint.layers
    checkpoint.max_tokens = adapter.max_tokens or checkpoint.max_tokens

    for name in sorted(adapter.tensors.keys() - _HEAD):  # a whole tensor sorts before its low-rank update
        if name.endswith(".lora_b"):
            continue
        stem = name.removesuffix(".lora_a")
        target = canonical_name(stem)
        if target not in weights:
            raise ValueError(f"{base_name} has no tensor {stem}")
        tensor = adapter.tensors[name].astype(np.float64)
        if stem != name:
            # Products of two float16 values are exact in float64, so every BLAS gives the same merged weight.
            tensor = adapter.tensors[f"{stem}.lora_b"].astype(np.float64) @ tensor
        if tensor.shape != weights[target].shape:
            raise ValueError(f"{stem} has the shape {tensor.shape}, and {weights[target].shape} in {base_name}")
        weights[target] = (tensor if stem == name else weights[target] + tensor).astype(np.float32)


def _adapter_head(adapter: Adapter, checkpoint: Checkpoint) -> Weights:
    width = checkpoint.weights[POSITIONS].shape[1]
    if [np.shape(adapter.tensors.get(name, ())) for name in _HEAD] != [(1, width), (1,)]:
        raise ModelError(
            f"cannot score pairs with the adapter {adapter.path}: "
            f"it needs classifier.weight [1, {width}] and classifier.bias [1]"
        )
    weight, bias = (adapter.tensors[name].astype(np.float32) for name in _HEAD)
    return {"weight": weight[0], "bias": bias[0]}


def _stock_head(model: str, weights: Weights) -> Weights:
    """BERT's own head. A softmax over (follows, does not) is the sigmoid of their difference."""
    try:
        weight, bias = weights["cls.seq_relationship.weight"], weights["cls.seq_relationship.bias"]
        pooler = {"pooler_weight": weights["pooler.dense.weight"], "pooler_bias": weights["pooler.dense.bias"]}
    except KeyError as error:
        raise ModelError(f"cannot score pairs with {model}: it has no next-sentence head ({error})") from error
    return {"weight": weight[0] - weight[1], "bias": bias[0] - bias[1], **pooler}
