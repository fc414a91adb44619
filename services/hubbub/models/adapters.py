"""Adapters: small safetensors files that change a base model. docs/models.md describes the format."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hubbub.models.errors import ModelError

FORMAT_VERSION = "1"
MIN_TOKENS = 8  # a pair's special tokens and a little of each text


@dataclass(frozen=True)
class Adapter:
    path: Path
    base_model: str
    layers: int | None
    max_tokens: int | None
    tensors: dict[str, NDArray[Any]]


def save_adapter(
    path: Path | str,
    base_model: str,
    tensors: Mapping[str, ArrayLike],
    *,
    layers: int | None = None,
    max_tokens: int | None = None,
) -> None:
    """Write an adapter for the encoder whose `name` is `base_model`.

    `tensors` holds `<weight name>.lora_a` [r, in] with `<weight name>.lora_b` [out, r], whose product is added to that
    weight; whole tensors, which replace the base's; and for a pair scorer `classifier.weight` and `classifier.bias`.
    """
    with np.errstate(over="ignore"):
        halves = {name: np.ascontiguousarray(tensor, dtype=np.float16) for name, tensor in tensors.items()}
    _check(Adapter(Path(path), base_model, layers, max_tokens, halves))
    metadata = {"format_version": FORMAT_VERSION, "base_model": base_model, "layers": layers, "max_tokens": max_tokens}
    Path(path).write_bytes(save(halves, {key: str(value) for key, value in metadata.items() if value is not None}))


def read_adapter(path: Path) -> Adapter:
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if (version := metadata.get("format_version")) != FORMAT_VERSION:
                raise ValueError(f"its format_version is {version}, and this Hubbub reads {FORMAT_VERSION}")
            if "base_model" not in metadata:
                raise ValueError("it names no base_model")
            layers, max_tokens = (int(metadata[key]) if key in metadata else None for key in ("layers", "max_tokens"))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a mapping)
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        raise ModelError(f"cannot use the adapter {path}: {error}") from error
    adapter = Adapter(path, metadata["base_model"], layers, max_tokens, tensors)
    _check(adapter)
    return adapter


def _check(adapter: Adapter) -> None:
    faults = [f"{name} is not finite" for name, tensor in adapter.tensors.items() if not np.isfinite(tensor).all()]
    for name in adapter.tensors:
        stem, _, suffix = name.rpartition(".")
        partner = {"lora_a": "lora_b", "lora_b": "lora_a"}.get(suffix)
        if partner and f"{stem}.{partner}" not in adapter.tensors:
            faults.append(f"{name} has no {partner}")
    if adapter.layers is not None and adapter.layers < 1:
        faults.append("layers must be at least 1")
    if adapter.max_tokens is not None and adapter.max_tokens < MIN_TOKENS:
        faults.append(f"max_tokens must be at least {MIN_TOKENS}")
    if faults:
        raise ModelError(f"cannot use the adapter {adapter.path}: {faults[0]}")
