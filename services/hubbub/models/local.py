"""The models, in process.

What follows the graph avoids BLAS and numpy's own exp and tanh, whose last bits vary with the batch or numpy's version.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hubbub.models.compiled import HEAD_FILE, Recipe, open_compiled
from hubbub.models.cpus import usable_cpus
from hubbub.models.runtime import Runtime
from hubbub.models.tokens import Tokeniser
from hubbub.settings.models import ModelSettings


class _LocalModel:
    def __init__(self, recipe: Recipe, settings: ModelSettings) -> None:
        self._folder, manifest = open_compiled(recipe, settings.model_cache)
        self.name = manifest.name
        self._tokeniser = Tokeniser(self._folder, manifest)
        self._runtime = Runtime(self._folder, manifest.pooling, settings.model_threads or usable_cpus())


class LocalEncoder(_LocalModel):
    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = self._runtime.pooled(texts, self._tokeniser.texts)
        vectors /= np.maximum(np.sqrt(np.square(vectors).sum(axis=1, keepdims=True)), np.float32(1e-12))
        return vectors


class LocalScorer(_LocalModel):
    def __init__(self, recipe: Recipe, settings: ModelSettings) -> None:
        super().__init__(recipe, settings)
        with np.load(self._folder / HEAD_FILE) as head:
            self._head = dict(head)

    def score(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        pooled = self._runtime.pooled(pairs, self._tokeniser.pairs)
        return np.array([self._probability(row) for row in pooled], dtype=np.float32)

    def _probability(self, pooled: NDArray[np.float32]) -> float:
        head = self._head
        if "pooler_weight" in head:
            dense = (head["pooler_weight"] * pooled).sum(axis=1) + head["pooler_bias"]
            pooled = np.array([math.tanh(value) for value in dense.tolist()], dtype=np.float32)
        logit = float((head["weight"] * pooled).sum()) + float(head["bias"])
        return 1 / (1 + math.exp(min(-logit, 700)))  # beyond 709 exp overflows
