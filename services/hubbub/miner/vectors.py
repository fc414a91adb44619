"""Arithmetic on rows of vectors."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

_BLOCK_ROWS = 512


def unit(rows: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    scaled: Floats = rows / np.maximum(lengths, np.float32(1e-9))
    return scaled


def sum_by(labels: Indices, rows: Floats, count: int) -> Floats:
    """The sum of the rows of each label from 0 to count - 1."""
    ones = np.ones(len(labels), np.float32)
    sums: Floats = sparse.csr_array((ones, (labels, np.arange(len(labels)))), shape=(count, len(labels))) @ rows
    return sums


def members_by(labels: Indices) -> list[Indices]:
    """The positions of each label from 0 up."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def renumber(labels: Indices) -> Indices:
    """The same partition, numbered from 0 without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def nearest(
    rows: Floats, among: Floats, barred: Indices | None = None, bonus: Floats | None = None
) -> tuple[Indices, Floats]:
    """For each row, which of `among` has the largest dot product with it, and that product.

    `barred` names, for each row, one of `among` to pass over. `bonus` is added to the products with each of `among`.
    """
    found, products = np.zeros(len(rows), np.int64), np.full(len(rows), -1, np.float32)
    for start in range(0, len(rows) if len(among) else 0, _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        table = rows[block] @ among.T
        if bonus is not None:
            table += bonus
        if barred is not None:
            table[np.arange(len(table)), barred[block]] = -1
        found[block] = table.argmax(axis=1)
        products[block] = table[np.arange(len(table)), found[block]]
    return found, products


def neighbours(rows: Floats, count: int) -> tuple[Indices, Floats]:
    """Each row's `count` nearest other rows and their dot products, nearest first. Exact."""
    count = min(count, len(rows) - 1)
    found, products = np.zeros((len(rows), count), np.int64), np.zeros((len(rows), count), np.float32)
    # Columns are dealt into piles. The nearest lie in the piles with the largest maxima, so only those are sorted.
    depth = max(1, min(16, len(rows) // (8 * max(count, 1))))
    piles = -(-len(rows) // depth)
    padded = np.pad(rows, ((0, piles * depth - len(rows)), (0, 0)))
    for start in range(0, len(rows) if count else 0, _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        table = rows[block] @ padded.T
        table[:, len(rows) :] = -np.inf
        np.fill_diagonal(table[:, start:], -np.inf)
        best_piles = np.argpartition(table.reshape(-1, depth, piles).max(axis=1), -count, axis=1)[:, -count:]
        columns = (best_piles[:, :, None] + piles * np.arange(depth)).reshape(len(table), -1)
        values = np.take_along_axis(table, columns, axis=1)
        best = np.argsort(-values, axis=1)[:, :count]
        found[block], products[block] = np.take_along_axis(columns, best, 1), np.take_along_axis(values, best, 1)
    return found, products


def neighbours_among(rows: Floats, candidates: Indices, count: int) -> tuple[Indices, Floats]:
    """As `neighbours`, but each row looks only at its own `candidates`."""
    products = np.stack([rows[among] @ row for row, among in zip(rows, candidates, strict=True)])
    best = np.argsort(-products, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(candidates, best, 1), np.take_along_axis(products, best, 1)
