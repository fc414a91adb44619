"""Other libraries' ways to group vectors without being told K. Each is imported only when its row runs."""

from functools import cache

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

from benchmarks.skills.measures import NOISE, means_of

SEED = 0


def bertopic(texts: list[str], vectors: np.ndarray, min_topic_size: int = 10) -> np.ndarray:
    model = _fitted_bertopic(texts, vectors, min_topic_size)
    return _without_outliers(model, texts, vectors)


def bertopic_merged(texts: list[str], vectors: np.ndarray, windows: int = 4) -> np.ndarray:
    """One model for each window, merged in order, as BERTopic's guide to incremental use has it."""
    from bertopic import BERTopic

    parts = np.array_split(np.arange(len(texts)), windows)
    # Five is the size in merge_models' own example, and a window holds only a few queries of each intent.
    models = [_fitted_bertopic([texts[row] for row in part], vectors[part], min_topic_size=5) for part in parts]
    return _without_outliers(BERTopic.merge_models(models), texts, vectors)


def evoc(vectors: np.ndarray) -> np.ndarray:
    from evoc import EVoC

    return EVoC(random_state=SEED).fit_predict(vectors)


def dbstream(vectors: np.ndarray, dimensions: int = 64, radius: float = 0.8) -> np.ndarray:
    """Learns the queries one by one, then labels them all. Both settings were chosen on CLINC150's validation split."""
    from river.cluster import DBSTREAM

    reduced = normalize(PCA(dimensions, random_state=SEED).fit_transform(vectors))
    model = DBSTREAM(
        clustering_threshold=radius,
        fading_factor=1e-4,  # the default forgets half in 100 queries, before an intent has come up twice
        cleanup_interval=500,
    )
    for row in reduced.tolist():
        model.learn_one(dict(enumerate(row)))
    # The nearest centre, as in predict_one, which would take as long again.
    return pairwise_distances_argmin(reduced, np.array([list(centre.values()) for centre in model.centers.values()]))


def reassigned(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Noise goes to the cluster with the most similar mean, as under BERTopic's `embeddings` strategy."""
    kept = labels != NOISE
    if not kept.any():
        return labels
    nearest = (vectors @ normalize(means_of(vectors[kept], labels[kept])).T).argmax(axis=1)
    return np.where(kept, labels, np.unique(labels[kept])[nearest])


@cache
def warm_up(library: str) -> None:
    """Keeps imports and Numba's compiling, which a long-lived process pays once, out of the timings."""
    vectors = normalize(np.random.default_rng(SEED).normal(size=(300, 16))).astype(np.float32)
    if library == "bertopic":
        import bertopic  # noqa: F401

        for approximate in (False, True):
            _umap(force_approximation_algorithm=approximate).fit(vectors)
    elif library == "evoc":
        evoc(vectors)
    else:
        import river.cluster  # noqa: F401


def _umap(**options):
    """BERTopic's own UMAP settings, with a seed."""
    from umap import UMAP

    return UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=SEED, n_jobs=1, **options)


def _fitted_bertopic(texts: list[str], vectors: np.ndarray, min_topic_size: int):
    from bertopic import BERTopic
    from bertopic.backend import BaseEmbedder

    model = BERTopic(embedding_model=BaseEmbedder(), umap_model=_umap(), min_topic_size=min_topic_size)
    model.hdbscan_model.core_dist_n_jobs = 1  # worker processes would hide their CPU time
    return model.fit(texts, vectors)


def _without_outliers(model, texts: list[str], vectors: np.ndarray) -> np.ndarray:
    if NOISE not in model.topics_:
        return np.array(model.topics_)
    return np.array(model.reduce_outliers(texts, model.topics_, strategy="embeddings", embeddings=vectors))
