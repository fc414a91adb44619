"""Groups points without being told how many groups there are.

1. Average each point with its nearest neighbours, and link it to those that are nearest then.
2. Join points into small, pure pieces: several times with links reweighted at random, then over the links that held.
3. Join pieces while a large enough share of their links runs between them. This has no unit of distance. Known skills
   show how wide a need is; without them, the share is the one that gives the best silhouette.
4. Move each point to its nearest centre, as k-means does.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hubbub.miner import joining
from hubbub.miner.space import meaning_of
from hubbub.miner.vectors import Floats, Indices, nearest, neighbours, neighbours_among, renumber, sum_by, unit

_CANDIDATES = 32
_NEIGHBOURS = 20
_SMOOTHING_NEIGHBOURS = 12
_CLOSE_NEIGHBOURS = 13
_RELATED_COSINE = 0.35
_RELATED_SHARE = 0.55
_RUNS = 4
_PIECE_SHARE, _FUSED_PIECE_SHARE = 0.09, 0.07
_SHARES = (0.3, 0.22, 0.16, 0.12, 0.09, 0.065, 0.045, 0.03)
_SHARES_BESIDE_SKILLS = (0.3, 0.16, 0.09, 0.065)
_SKILL_WIDTH_SHARE = 0.9
_LEAST_ALIKE = 0.2
_SIZE_PULL = 0.02
_SILHOUETTE_POINTS = 3000
_USUAL_SHARE, _USUAL_SILHOUETTE, _BLUR_POWER, _PRIOR_PULL = 0.12, 0.2, 2.5, 0.04


class Grouping(NamedTuple):
    labels: Indices
    fit: Floats
    """Each point's cosine to the centre of the others in its group."""
    stability: Floats
    """The share of each point's links that held, over the randomised runs."""


def group(points: Floats, skill_cohesion: float | None = None, ages: Floats | None = None) -> Grouping:
    """Group unit rows. `skill_cohesion` is that of a typical known skill, where there are any.

    Beside known skills, and with `ages` in windows, groups whose points came at clearly different times are kept apart.
    """
    if len(points) == 1:
        return Grouping(np.zeros(1, np.int64), np.zeros(1, np.float32), np.ones(1, np.float32))
    if ages is None or skill_cohesion is None:
        ages = np.zeros(len(points), np.float32)
    near, cosines = neighbours(points, _CANDIDATES)
    smooth = unit(0.5 * points + _steps(near, cosines, _SMOOTHING_NEIGHBOURS) @ points)
    links = _links(*neighbours_among(smooth, near, _CLOSE_NEIGHBOURS))
    labels, held = _pieces(points, links)

    steps, meanings = _steps(near, cosines, _NEIGHBOURS), meaning_of(points)
    cuts = []
    for share in _SHARES if skill_cohesion is None else _SHARES_BESIDE_SKILLS:
        labels = joining.join_linked(meanings, labels, steps, share, ages)
        cuts.append(labels)
    if skill_cohesion is None:
        labels = _best_cut(points, cuts)
    else:
        labels = joining.join_alike(points, labels, max(_SKILL_WIDTH_SHARE * skill_cohesion, _LEAST_ALIKE), ages)
    steadied = unit(points + smooth)
    for _ in range(3):
        labels = _reassign(steadied, labels)

    ends, weights = np.concatenate(links.coords), np.tile(links.data, 2)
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
    weights = np.clip(cosines / np.maximum(_RELATED_SHARE * cosines[:, :1], _RELATED_COSINE), 0.05, 1) ** 3 / np.sqrt(
        np.arange(near.shape[1]) + 3
    )
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    starts = np.arange(0, near.size + 1, near.shape[1])
    return sparse.csr_array((weights.ravel(), near.flatten(), starts), shape=(len(near), len(near)))


def _links(near: Indices, cosines: Floats) -> sparse.coo_array:
    """The upper triangle of the symmetric link weights."""
    steps = _steps(near, cosines, _NEIGHBOURS)
    reach = steps + 0.1 * sparse.eye_array(len(near), dtype=np.float32)
    return sparse.triu((steps + steps.T).multiply(reach @ reach.T), 1, format="coo")


def _pieces(points: Floats, links: sparse.coo_array) -> tuple[Indices, Floats]:
    """Small groups that seldom mix two needs, and the share of the randomised runs in which each link held."""
    chance, (rows, columns) = np.random.default_rng(len(points)), links.coords
    weightings = (links.data * chance.exponential(size=links.nnz) for _ in range(_RUNS))
    runs = np.stack([_reassign(points, joining.join_points(links, weights, _PIECE_SHARE)) for weights in weightings])
    held = (runs[:, rows] == runs[:, columns]).mean(axis=0)
    labels = joining.join_points(links, links.data * (held + 0.02), _FUSED_PIECE_SHARE)
    return _reassign(points, _reassign(points, labels)), held


def _best_cut(points: Floats, cuts: list[Indices]) -> Indices:
    """The cut with the best silhouette, near a usual share.

    Where every silhouette is poor the needs are broad, their pieces differ only in a name or a date, and the usual
    share is smaller.
    """
    silhouettes = np.array([_silhouette(points, labels) for labels in cuts])
    usual = _USUAL_SHARE * (max(silhouettes.max(), 0.01) / _USUAL_SILHOUETTE) ** _BLUR_POWER
    return cuts[int(np.argmax(silhouettes - _PRIOR_PULL * np.log(np.array(_SHARES) / usual) ** 2))]


def _silhouette(points: Floats, labels: Indices) -> float:
    """The mean silhouette in cosine distance, over evenly spaced points, were each in the better of its two groups."""
    sizes = np.bincount(labels).astype(np.float32)
    sums = sum_by(labels, points, len(sizes))
    step = -(-len(points) // _SILHOUETTE_POINTS)
    points, labels = points[::step], labels[::step]
    own = (np.einsum("ij,ij->i", points, sums[labels]) - 1) / np.maximum(sizes[labels] - 1, 1)
    other = np.maximum(nearest(points, sums / sizes[:, None], barred=labels)[1], 0)
    return float(np.mean(np.abs(own - other) / np.maximum(1 - np.minimum(own, other), 1e-6)))


def _reassign(points: Floats, labels: Indices) -> Indices:
    """One k-means step. A point's own group is judged without it, and a close call goes to the larger group."""
    pull = (_SIZE_PULL * np.log(np.bincount(labels))).astype(np.float32)
    other, merit = nearest(points, unit(sum_by(labels, points, len(pull))), barred=labels, bonus=pull)
    moves = (merit > fit_to_others(points, labels) + pull[labels]) & (merit - pull[other] > 0.2)
    return renumber(np.where(moves, other, labels))
