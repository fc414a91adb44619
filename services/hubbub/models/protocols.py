"""What stages ask of a model, whether it runs in process or on Triton."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class SentenceEncoder(Protocol):
    @property
    def name(self) -> str:
        """Names the vector space: vectors are comparable only where their names are equal."""

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit-length row per text. A row does not depend on the other texts."""


class NextSentenceScorer(Protocol):
    @property
    def name(self) -> str: ...

    def score(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        """For each (earlier, later) pair, the probability that the later text follows the earlier."""
