"""Three ways of agglomerating. Each joins all mutually best pairs at once, round after round."""

import numpy as np
from scipy import sparse

from hubbub.miner.vectors import Floats, Indices, Mask, nearest, neighbours, renumber, sum_by, unit

_CANDIDATES = 8
_LEAST_COSINE = 0.35
_USUAL_COSINE = 0.6
_COSINE_WEIGHT = 2
_AGE_SIGMAS = 3.5
_LEAST_AGE_GAP_WINDOWS = 2
_PRIOR_POINTS = 3


def join_points(links: sparse.coo_array, weights: Floats, share: float) -> Indices:
    """Average-link agglomeration on a graph, with all mutually best pairs joined at once in each round."""
    (rows, columns), size = links.coords, links.shape[0]
    labels = np.arange(size)
    volumes = np.bincount(rows, weights, size) + np.bincount(columns, weights, size) + 1e-12
    while True:
        smaller, larger = np.minimum(volumes[rows], volumes[columns]), np.maximum(volumes[rows], volumes[columns])
        strong = np.flatnonzero(weights > share * smaller**0.75 * larger**0.25)
        if not len(strong):
            return labels
        strong = strong[np.argsort((weights / (smaller * larger))[strong], kind="stable")]
        left, right, rank = rows[strong], columns[strong], np.arange(len(strong))
        best = np.full(len(volumes), -1)
        np.maximum.at(best, left, rank)
        np.maximum.at(best, right, rank)
        mutual = (best[left] == rank) & (best[right] == rank)
        into = np.arange(len(volumes))
        into[right[mutual]] = left[mutual]
        into = renumber(into)
        labels, volumes, rows, columns = into[labels], np.bincount(into, volumes), into[rows], into[columns]
        apart = rows != columns
        cells = np.minimum(rows, columns)[apart], np.maximum(rows, columns)[apart]
        joined = sparse.csr_array((weights[apart], cells), shape=(len(volumes), len(volumes))).tocoo()
        (rows, columns), weights = joined.coords, joined.data


def join_linked(points: Floats, labels: Indices, steps: sparse.csr_array, share: float, ages: Floats) -> Indices:
    """Join related groups that would exchange more than `share` of their links if both were of the typical size.

    So a small group joins its neighbour sooner than a large one, and a pair with near centres sooner than a far one.
    """
    sums, edges = sum_by(labels, points, labels.max() + 1), (steps + steps.T).tocoo()
    ends, weights = (labels[edges.row], labels[edges.col]), edges.data
    while len(sums) > 1:
        links = sparse.csr_array((weights, ends), shape=(len(sums), len(sums)))
        volumes, groups = links.sum(axis=1), np.arange(len(sums))
        typical = np.exp(np.average(np.log(volumes), weights=volumes))
        near, cosines = neighbours(unit(sums), _CANDIDATES)
        between = links[np.repeat(groups, near.shape[1]), near.ravel()].reshape(near.shape)
        shares = between * typical / (volumes[:, None] * volumes[near])
        shares *= np.exp(_COSINE_WEIGHT * (cosines - _USUAL_COSINE)) * (cosines > _LEAST_COSINE)
        shares *= _of_an_age(labels, ages, near)
        into = _pair_up(near[groups, shares.argmax(axis=1)], shares.max(axis=1) > share)
        if into is None:
            break
        edges = links.tocoo()
        ends, weights = (into[edges.row], into[edges.col]), edges.data
        labels, sums = into[labels], sum_by(into, sums, into.max() + 1)
    return labels


def join_alike(points: Floats, labels: Indices, cosine: float, ages: Floats) -> Indices:
    """Join groups while their points' mean cosine to each other is above `cosine`."""
    while labels.max() > 0:
        sizes = np.bincount(labels).astype(np.float32)
        means = sum_by(labels, points, len(sizes)) / sizes[:, None]
        partners, cosines = nearest(means, means, barred=np.arange(len(sizes)))
        into = _pair_up(partners, (cosines > cosine) & _of_an_age(labels, ages, partners[:, None])[:, 0])
        if into is None:
            break
        labels = into[labels]
    return labels


def _of_an_age(labels: Indices, ages: Floats, others: Indices) -> Mask:
    """Whether each group's points came at the same times as those of each of its `others`, as far as a z-test can tell.

    Two ways of asking for one thing rise and fall together. A need that has just begun is out of step with them.
    """
    sizes = np.bincount(labels)
    means = np.bincount(labels, ages) / sizes
    errors = (
        (np.bincount(labels, (ages - means[labels]) ** 2) + _PRIOR_POINTS * ages.var())
        / (sizes + _PRIOR_POINTS)
        / sizes
    )
    allowed = np.maximum(_AGE_SIGMAS * np.sqrt(errors[:, None] + errors[others]), _LEAST_AGE_GAP_WINDOWS)
    alike: Mask = np.abs(means[:, None] - means[others]) <= allowed
    return alike


def _pair_up(partners: Indices, willing: Mask) -> Indices | None:
    """Each group's new number once those that choose each other are joined, or None if none do."""
    into = np.arange(len(partners))
    mutual = willing & (partners[partners] == into) & (into < partners)
    into[partners[mutual]] = into[mutual]
    return renumber(into) if mutual.any() else None
