"""How good a clustering is. A query left as noise counts as a group of its own."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn import metrics

NOISE = -1


def noise_apart(labels: np.ndarray) -> np.ndarray:
    return np.where(labels == NOISE, -1 - np.arange(len(labels)), labels)


def scores(intents: Sequence[str], labels: np.ndarray) -> dict[str, float]:
    """Percentages, and the number of clusters."""
    found = noise_apart(labels)
    return {
        "ari": 100 * metrics.adjusted_rand_score(intents, found),
        "ri": 100 * metrics.rand_score(intents, found),
        "coverage": 100 * float(np.mean(labels != NOISE)),
        "clusters": len(np.unique(labels[labels != NOISE])),
    }


def silhouette(vectors: np.ndarray, labels: np.ndarray, distance: str = "euclidean") -> float | None:
    """Of the clustered queries; it needs no labels. None where it is undefined."""
    kept = labels != NOISE
    if not 1 < len(np.unique(labels[kept])) < kept.sum():
        return None
    return float(metrics.silhouette_score(vectors[kept], labels[kept], metric=distance))


def means_of(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One row for each label that occurs, in rising order."""
    _, rows, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shares = (1 / sizes[rows]).astype(vectors.dtype)
    return sparse.csr_array((shares, (rows, np.arange(len(labels))))) @ vectors
