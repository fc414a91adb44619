"""The space in which one window compares queries."""

import numpy as np

from hubbub.miner.vectors import Floats, unit


def standardise(rows: Floats) -> Floats:
    variance = rows.var(axis=0)
    return unit((rows - rows.mean(axis=0)) / np.sqrt(variance + 0.1 * variance.mean() + 1e-9))
