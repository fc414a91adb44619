"""Recognises a need by a sample of its queries, after the micro-clusters that held it are gone."""

from dataclasses import dataclass

import numpy as np

from hubbub.events.internal import Vector
from hubbub.miner.heard import Heard
from hubbub.miner.micro import MicroClusters
from hubbub.miner.state import saved
from hubbub.miner.vectors import Floats, Indices, unit

_SAMPLE_SIZE = 24
_MAX_SPREAD_RATIO = 1.05
_LEAST_SPREAD = 0.03  # of a single wording
# The spread of a few wordings says little, so such a set is alike only to much the same wordings.
_MIN_WORDINGS = 4


@saved
@dataclass(slots=True)
class Sample:
    heard: list[Heard]
    vectors: Vector

    @classmethod
    def of(cls, micro: MicroClusters, rows: Indices) -> "Sample":
        rows = rows[:: -(-len(rows) // _SAMPLE_SIZE)]
        return cls([micro.items[row].exemplars[0] for row in rows], micro.centres[rows])


def match(groups: list[Vector], samples: list[Vector]) -> list[int | None]:
    """For each group of vectors, the sample that is drawn from the same need, if there is one.

    Then a query of one is about as far from a query of the other as two of the same one are from each other.
    That is a ratio of distances, so it holds for any encoder, and a loose heap is not like the needs within it.
    """
    if not groups or not samples:
        return [None] * len(groups)
    (means, spreads), (sample_means, sample_spreads) = _moments(groups), _moments(samples)
    ratios = (1 - means @ sample_means.T) / ((spreads[:, None] + sample_spreads) / 2)
    return [int(row.argmin()) if row.min() <= _MAX_SPREAD_RATIO else None for row in ratios]


def _moments(sets: list[Vector]) -> tuple[Floats, Floats]:
    """Each set's mean, and the mean cosine distance between two of its rows."""
    means = np.stack([unit(rows.astype(np.float32)).mean(axis=0) for rows in sets])
    sizes = np.array([len(rows) for rows in sets], np.float32)
    to_others = np.where(sizes >= _MIN_WORDINGS, sizes / np.maximum(sizes - 1, 1), 1)
    return means, np.maximum((1 - np.square(means).sum(axis=1)) * to_others, np.float32(_LEAST_SPREAD))
