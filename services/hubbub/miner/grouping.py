"""Groups points without being told how many groups there are.

1. Link each point to its nearest neighbours, more strongly where they share neighbours.
2. Join groups while a large enough share of their links runs between them. This has no unit of distance.
3. Do that several times with the links reweighted at random, and once more over the links that held.
4. Join groups between which the data shows no clear border, or that are as alike as a known skill's queries.
5. Move each point to its nearest centre, as k-means does.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hubbub.miner.vectors import Floats, Indices, nearest, neighbours, sum_by, unit

_NEIGHBOURS = 20
_CLOSE_NEIGHBOURS = 10
_JOIN_SHARE = 0.08
_FUSED_JOIN_SHARE = 0.06
_RUNS = 4
_RELATED_COSINE = 0.35
_SAME_COSINE = 0.95
_LEAK_DISCOUNT = 1.5
_LEAST_COSINE = 0.45
_SKILL_WIDTH_SHARE = 0.8
_LEAST_ALIKE = 0.2


class Grouping(NamedTuple):
    labels: Indices
    fit: Floats
    """Each point's cosine to the centre of the others in its group."""
    stability: Floats
    """The share of each point's links that held, over the randomised runs."""


def group(points: Floats, skill_cohesion: float | None = None) -> Grouping:
    """Group unit rows. `skill_cohesion` is that of a typical known skill, where there are any."""
    if len(points) == 1:
        return Grouping(np.zeros(1, np.int64), np.zeros(1, np.float32), np.ones(1, np.float32))
    near, cosines = neighbours(points, _NEIGHBOURS)
    links = _links(near, cosines)
    rows, columns = links.coords
    chance = np.random.default_rng(len(points))
    runs = np.stack([_join(links, links.data * chance.exponential(size=links.nnz), _JOIN_SHARE) for _ in range(_RUNS)])
    runs = np.stack([_reassign(points, labels) for labels in runs])
    held = (runs[:, rows] == runs[:, columns]).mean(axis=0)
    labels = _reassign(points, _join(links, links.data * (held + 0.02), _FUSED_JOIN_SHARE))
    labels = _join_borderless(points, _reassign(points, labels), _steps(near, cosines, _CLOSE_NEIGHBOURS))
    if skill_cohesion is not None:
        labels = _join_alike(points, labels, max(_SKILL_WIDTH_SHARE * skill_cohesion, _LEAST_ALIKE))
    labels = _reassign(points, _reassign(points, labels))
    ends, weights = np.concatenate([rows, columns]), np.tile(links.data, 2)
    stability = np.bincount(ends, weights * np.tile(held, 2), len(points)) / np.bincount(ends, weights, len(points))
    return Grouping(labels, fit_to_others(points, labels), stability.astype(np.float32))


def fit_to_others(points: Floats, labels: Indices) -> Floats:
    sums = sum_by(labels, points, labels.max() + 1)
    fit: Floats = np.einsum("ij,ij->i", points, unit(sums[labels] - points))
    return fit


def centres(points: Floats, labels: Indices) -> tuple[Floats, Floats]:
    """Each group's direction, and its cohesion: the mean cosine between two of its points.

    A few points' mean is longer than their group's true one. Scaling by cohesion, not by length, undoes that,
    so the product of two directions estimates the cosine of the true centres whatever the groups' sizes.
    """
    sizes = np.bincount(labels).astype(np.float32)
    sums = sum_by(labels, points, len(sizes))
    cohesion = np.maximum(((sums * sums).sum(axis=1) - sizes + 0.5) / (sizes * (sizes - 1) + 1), 0.05)
    return sums / (sizes * np.sqrt(cohesion))[:, None], cohesion


def _steps(near: Indices, cosines: Floats, count: int) -> sparse.csr_array:
    """A random walk's chances of stepping to each of a point's first `count` neighbours.

    They fall with rank, and sharply for unrelated points, so that a group smaller than `count` keeps to itself.
    """
    near, cosines = near[:, :count], cosines[:, :count]
    weights = np.clip(cosines / _RELATED_COSINE, 0.05, 1) ** 3 / np.sqrt(np.arange(near.shape[1]) + 3)
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    starts = np.arange(0, near.size + 1, near.shape[1])
    return sparse.csr_array((weights.ravel(), near.flatten(), starts), shape=(len(near), len(near)))


def _links(near: Indices, cosines: Floats) -> sparse.coo_array:
    """The upper triangle of the symmetric link weights."""
    steps = _steps(near, cosines, _NEIGHBOURS)
    reach = steps + 0.1 * sparse.eye_array(len(near), dtype=np.float32)
    return sparse.triu((steps + steps.T).multiply(reach @ reach.T), 1, format="coo")


def _join(links: sparse.coo_array, weights: Floats, share: float) -> Indices:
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
        into = _renumber(into)
        labels, volumes, rows, columns = into[labels], np.bincount(into, volumes), into[rows], into[columns]
        apart = rows != columns
        cells = np.minimum(rows, columns)[apart], np.maximum(rows, columns)[apart]
        joined = sparse.csr_array((weights[apart], cells), shape=(len(volumes), len(volumes))).tocoo()
        (rows, columns), weights = joined.coords, joined.data


def _join_borderless(points: Floats, labels: Indices, steps: sparse.csr_array) -> Indices:
    """Join linked groups with near centres. The more of their links both leak, the less near they need be.

    Crisp intents leak little and stay apart however alike they are; slices of one broad intent leak a lot.
    """
    smooth = unit(0.1 * points + steps @ points)
    edges = (steps + steps.T).tocoo()
    while True:
        rows, columns = labels[edges.row], labels[edges.col]
        directions, _ = centres(smooth, labels)
        count = len(directions)
        leak = np.bincount(rows, edges.data * (rows != columns), count) / np.bincount(rows, edges.data, count)
        if count == 1:
            return labels
        near, cosines = neighbours(directions, 5)
        needed = np.maximum(_SAME_COSINE - _LEAK_DISCOUNT * np.minimum(leak[:, None], leak[near]), _LEAST_COSINE)
        into, first = np.arange(count), (cosines > needed).argmax(axis=1)
        partner = np.where((cosines > needed).any(axis=1), near[into, first], into)
        mutual = (partner[partner] == into) & (into < partner)
        if not mutual.any():
            return labels
        into[partner[mutual]] = into[mutual]
        labels = _renumber(into)[labels]


def _join_alike(points: Floats, labels: Indices, cosine: float) -> Indices:
    """Average-link agglomeration: join groups while their points' mean cosine to each other is above `cosine`."""
    while labels.max() > 0:
        sizes = np.bincount(labels).astype(np.float32)
        means, into = sum_by(labels, points, len(sizes)) / sizes[:, None], np.arange(len(sizes))
        partner, cosines = nearest(means, means, barred=into)
        mutual = (partner[partner] == into) & (into < partner) & (cosines > cosine)
        if not mutual.any():
            break
        into[partner[mutual]] = into[mutual]
        labels = _renumber(into)[labels]
    return labels


def _reassign(points: Floats, labels: Indices) -> Indices:
    """One k-means step, in which a point's own group is judged without it."""
    directions = unit(sum_by(labels, points, labels.max() + 1))
    other, cosine = nearest(points, directions, barred=labels)
    return _renumber(np.where((cosine > fit_to_others(points, labels)) & (cosine > 0.2), other, labels))


def _renumber(labels: Indices) -> Indices:
    return np.unique(labels, return_inverse=True)[1]
