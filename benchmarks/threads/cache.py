"""Keeps what the models computed on disk, so that a row of the table can be run again cheaply."""

from collections.abc import Callable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np


def key_of(text_or_pair: str | tuple[str, str]) -> int:
    return int.from_bytes(blake2b(repr(text_or_pair).encode(), digest_size=8).digest(), signed=True)


class Remembered:
    """Stands in for a sentence encoder or a pair scorer. Results are in half precision, stored or not."""

    def __init__(self, model: Any, folder: Path) -> None:
        self.name: str = model.name
        self._model, self._path = model, folder / f"{quote(model.name, safe='')}.npz"
        self._rows: dict[int, np.ndarray] = {}
        if self._path.exists():
            with np.load(self._path) as stored:
                self._rows = dict(zip(stored["keys"].tolist(), stored["rows"], strict=True))
        self._saved = len(self._rows)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return self._look_up(texts, self._model.encode)

    def score(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        return self._look_up(pairs, self._model.score)

    def save(self) -> None:
        if len(self._rows) > self._saved:
            unfinished = self._path.with_suffix(".part.npz")
            np.savez(unfinished, keys=np.array(list(self._rows)), rows=np.array(list(self._rows.values())))
            unfinished.replace(self._path)
            self._saved = len(self._rows)

    def _look_up(self, inputs: Sequence[Any], compute: Callable[[list[Any]], np.ndarray]) -> np.ndarray:
        keys = [key_of(each) for each in inputs]
        if new := {key: each for key, each in zip(keys, inputs, strict=True) if key not in self._rows}:
            self._rows.update(zip(new, compute(list(new.values())).astype(np.float16), strict=True))
        return np.array([self._rows[key] for key in keys], dtype=np.float32)
