"""Vectors that Hubbub does not use itself."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from hubbub.models.checkpoint import read_checkpoint
from hubbub.models.hub import fetch
from hubbub.models.local import LocalEncoder


class UnscaledEncoder(LocalEncoder):
    """The mean of the last layer before it is given unit length, so that "without L2" means what it says."""

    def __init__(self, recipe, settings) -> None:
        super().__init__(recipe, settings)
        self.name += " unscaled"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return self._runtime.pooled(texts, self._tokeniser.texts)


def tf_idf(texts: Sequence[str]):
    """Sparse rows of unit length."""
    return TfidfVectorizer(dtype=np.float32).fit_transform(texts)


def averaged_word_vectors(texts: Sequence[str], model: str) -> np.ndarray:
    """The mean of a checkpoint's input embeddings over each text's word pieces: no layer runs, so no context."""
    checkpoint = read_checkpoint(fetch(model, "HUBBUB_ENCODER"), model)
    table = checkpoint.weights["embeddings.word_embeddings.weight"]
    encodings = checkpoint.tokenizer.encode_batch(list(texts), add_special_tokens=False)
    return np.array([table[encoding.ids].mean(axis=0) for encoding in encodings], dtype=np.float32)
