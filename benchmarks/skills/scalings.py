"""Ways to scale each dimension before clustering."""

import numpy as np
from sklearn.preprocessing import minmax_scale, normalize, scale


def _mean_normalised(vectors: np.ndarray) -> np.ndarray:
    ranged = minmax_scale(vectors)
    return ranged - ranged.mean(axis=0)


SCALINGS = {
    "none": np.asarray,
    "standardisation": scale,
    "min-max": minmax_scale,
    "mean-normalisation": _mean_normalised,
}


def scaled(vectors: np.ndarray, scaling: str = "standardisation", *, l2: bool = True) -> np.ndarray:
    vectors = SCALINGS[scaling](vectors.astype(np.float64))
    return (normalize(vectors) if l2 else vectors).astype(np.float32)
