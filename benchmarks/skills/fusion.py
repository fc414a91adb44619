"""Stability fusion: one clustering from many runs of k-means."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

from benchmarks.skills.measures import NOISE, means_of


@dataclass(frozen=True)
class Rules:
    """The distance and the recurrence were chosen on CLINC150's validation split, for vectors of unit length."""

    min_ari: float = 0.5  # with the most typical run, for a run to be fused
    centre_distance: float = 0.4  # within which centres are one
    min_recurrence: float = 0.3  # the share of runs in which a centre must come up
    min_together: float | None = 0.5  # pairs that share a cluster in more than this share of runs stay together
    min_size: int = 5


def agreeing(runs: Sequence[np.ndarray], min_ari: float) -> list[np.ndarray]:
    """The run that agrees best with the others, and those whose ARI with it passes the gate."""
    agreement = np.eye(len(runs))
    for first, second in combinations(range(len(runs)), 2):
        agreement[first, second] = agreement[second, first] = adjusted_rand_score(runs[first], runs[second])
    with_typical = agreement[agreement.sum(axis=1).argmax()]
    return [run for run, ari in zip(runs, with_typical, strict=True) if ari >= min_ari]


def fuse(vectors: np.ndarray, runs: Sequence[np.ndarray], rules: Rules) -> np.ndarray:
    """Queries that stay together go as one to the nearest recurring centre; small clusters become noise."""
    runs = agreeing(runs, rules.min_ari)
    centres = recurring_centres(vectors, runs, rules)
    if not len(centres):
        return np.full(len(vectors), NOISE)
    blocks = np.arange(len(vectors)) if rules.min_together is None else staying_together(runs, rules.min_together)
    labels = pairwise_distances_argmin(means_of(vectors, blocks), centres)[blocks]
    return np.where(np.bincount(labels)[labels] >= rules.min_size, labels, NOISE)


def recurring_centres(vectors: np.ndarray, runs: Sequence[np.ndarray], rules: Rules) -> np.ndarray:
    by_run = [means_of(vectors, run) for run in runs]
    centres, owners = np.vstack(by_run), np.repeat(np.arange(len(runs)), [len(each) for each in by_run])
    same = AgglomerativeClustering(None, linkage="average", distance_threshold=rules.centre_distance).fit_predict(
        centres
    )
    recurrences = np.array([len(set(owners[same == centre])) for centre in np.unique(same)])
    return means_of(centres, same)[recurrences >= rules.min_recurrence * len(runs)]


def staying_together(runs: Sequence[np.ndarray], min_together: float) -> np.ndarray:
    """Blocks, joined by the average over their pairs: by single pairs, one undecided query would chain two intents."""
    apart = sum((run[:, None] != run).astype(np.float32) for run in runs) / len(runs)
    return AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - min_together
    ).fit_predict(apart)
