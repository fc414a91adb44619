"""The classic ways to cluster: k-means with its elbow, hierarchical clustering and DBSCAN."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, kmeans_plusplus
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from benchmarks.skills.measures import means_of

_MAX_STEPS = 100
_DBSCAN_MIN_SAMPLES = 5


def k_means(vectors, k: int, seed: int, distance: str = "euclidean") -> np.ndarray:
    if distance == "euclidean":
        return KMeans(k, n_init=1, random_state=seed).fit_predict(vectors)
    # Lloyd's steps by angle, which scikit-learn lacks. A vector's length still weighs in its cluster's mean.
    centres, _ = kmeans_plusplus(normalize(vectors), k, random_state=seed)
    labels = None
    for _ in range(_MAX_STEPS):
        before, labels = labels, (vectors @ normalize(centres).T).argmax(axis=1)
        if np.array_equal(before, labels):
            break
        centres[np.unique(labels)] = means_of(vectors, labels)
    return labels


def knee(xs: Sequence[float], ys: Sequence[float]) -> int:
    """The index of the point that lies farthest below the line between a curve's ends."""
    return int(np.argmax(np.interp(xs, [xs[0], xs[-1]], [ys[0], ys[-1]]) - ys))


def elbow(vectors: np.ndarray, candidates: Sequence[int]) -> int:
    inertias = [KMeans(k, n_init=1, random_state=0).fit(vectors).inertia_ for k in candidates]
    return candidates[knee(candidates, inertias)]


def hierarchical(vectors: np.ndarray, k: int, linkage: str) -> np.ndarray:
    return AgglomerativeClustering(k, linkage=linkage).fit_predict(vectors)


def dbscan(vectors: np.ndarray, radius: float) -> np.ndarray:
    return DBSCAN(radius, min_samples=_DBSCAN_MIN_SAMPLES).fit_predict(vectors)


def dbscan_radius(vectors: np.ndarray) -> float:
    """The usual rule: the knee of the sorted distances to the last neighbour that a core point needs."""
    distances, _ = NearestNeighbors(n_neighbors=_DBSCAN_MIN_SAMPLES).fit(vectors).kneighbors(vectors)
    reach = np.sort(distances[:, -1])
    return float(reach[knee(np.arange(len(reach)), reach)])
