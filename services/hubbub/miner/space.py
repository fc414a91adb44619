"""The space in which one window compares queries: standardised sentence vectors beside character n-grams."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from hubbub.miner.vectors import Floats, unit

_SPELLING_SHARE = 0.3
_SPELLING_DIMENSIONS = 256
_GRAM_BITS = 18
_FIRST_WIDE_CHARACTER = 0x1100
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# A small pool's mean and variance are mostly those of its few topics, so they are trusted only in part.
_PRIOR_ROWS = 100
_MAX_AXIS_SHARE = 0.045


def project(vectors: Floats, texts: Sequence[str]) -> Floats:
    """Unit rows, for which the largest dot product is the smallest Euclidean distance."""
    meaning = _flatten(_standardise(unit(vectors))) * np.float32(np.sqrt(1 - _SPELLING_SHARE))
    return unit(np.hstack([meaning, _spelling(texts) * np.float32(np.sqrt(_SPELLING_SHARE))]))


def meaning_of(points: Floats) -> Floats:
    """The points without their spelling."""
    return unit(points[:, :-_SPELLING_DIMENSIONS])


def _standardise(rows: Floats) -> Floats:
    trust = len(rows) / (len(rows) + _PRIOR_ROWS)
    variance = rows.var(axis=0)
    floor = (1.1 - trust) * variance.mean() + 1e-9
    return unit((rows - trust * rows.mean(axis=0)) / np.sqrt(trust * variance + floor))


def _flatten(rows: Floats) -> Floats:
    """Cap the variance along any one axis. An encoder that is weak in a language spends its first few on no meaning."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    cap = _MAX_AXIS_SHARE + _PRIOR_ROWS / 2 / len(rows)
    over = variances > cap
    return unit(rows - (rows @ axes[:, over] * (1 - cap / variances[over])) @ axes[:, over].T)


def _spelling(texts: Sequence[str]) -> Floats:
    """TF-IDF of character n-grams, folded into a few dimensions with random signs."""
    grams = _grams(texts)
    holders = np.bincount(grams.indices, minlength=grams.shape[1])
    grams.data = np.log((len(texts) + _PRIOR_ROWS) / holders[grams.indices]).astype(np.float32)
    grams.data *= holders[grams.indices] > 1
    grams.data *= np.where(grams.indices >> (_GRAM_BITS - 1), 1, -1)
    shape = (len(texts), _SPELLING_DIMENSIONS)
    folded = unit(sparse.csr_array((grams.data, grams.indices % _SPELLING_DIMENSIONS, grams.indptr), shape).toarray())
    return unit(folded - folded.sum(axis=0) / (len(texts) + _PRIOR_ROWS) * folded.any(axis=1, keepdims=True))


def _grams(texts: Sequence[str]) -> sparse.csr_array:
    """Hashed runs of 3 to 5 letters. A Hangul or Han character counts as two, and also stands alone."""
    padded = [f" {text.casefold()} " for text in texts]
    codes = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(padded)), [len(text) for text in padded])
    widths = np.where(codes >= _FIRST_WIDE_CHARACTER, 2, 1)
    hashes, letters = np.zeros_like(codes), np.zeros_like(widths)
    rows, columns = [], []
    for extra in range(min(5, len(codes))):
        starts = len(codes) - extra
        hashes = (hashes[:starts] + codes[extra:]) * _MIXER
        hashes ^= hashes >> np.uint64(29)
        letters = letters[:starts] + widths[extra:]
        wanted = (owners[:starts] == owners[extra:]) & (letters >= (3 if extra else 2)) & (letters <= 5)
        rows.append(owners[:starts][wanted])
        columns.append((hashes[wanted] >> np.uint64(64 - _GRAM_BITS)).astype(np.int64))
    cells = np.concatenate(rows), np.concatenate(columns)
    return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape=(len(texts), 1 << _GRAM_BITS))
