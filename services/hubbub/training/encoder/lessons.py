"""Which texts of a log mean the same, and batches that set them against texts that only look alike."""

from dataclasses import dataclass
from random import Random

import numpy as np

from hubbub.errors import HubbubError
from hubbub.miner import grouping, space
from hubbub.miner.vectors import Floats, members_by, neighbours, unit
from hubbub.models.protocols import SentenceEncoder

MIN_LESSONS = 4
_MIN_WORDINGS = 4
_SURE_FIT = 0.5
_SURE_STABILITY = 0.8
_SAMPLE = 16
_RIVALS = 6
_FAMILY = 4


@dataclass(frozen=True)
class Lessons:
    texts: list[list[str]]
    """Each list means one thing: first the skills, then groups of unhandled queries."""
    skills: int
    rivals: list[list[int]]
    """For each, the others that the stock encoder finds nearest."""

    def batch(self, size: int, texts_each: int, random: Random) -> list[list[str]]:
        """A few texts from each of `size` lessons, drawn in families of rivals, half of them round a skill."""
        chosen: dict[int, None] = {}
        while len(chosen) < min(size, len(self.texts)):
            first = random.randrange(self.skills if self.skills and random.random() < 0.5 else len(self.texts))
            chosen |= dict.fromkeys([first, *random.sample(self.rivals[first], _FAMILY - 1)])
        return [random.sample(self.texts[n], texts_each) for n in list(chosen)[:size]]


def lessons_from(handled: list[list[str]], unhandled: list[str], encoder: SentenceEncoder) -> Lessons:
    """`handled` has a list of wordings for each skill."""
    skills = [texts for texts in handled if len(texts) >= _MIN_WORDINGS]
    texts = skills + _sure_groups(unhandled, encoder)
    if len(texts) < MIN_LESSONS:
        raise HubbubError(
            f"too little to learn from: the log needs {MIN_LESSONS} skills, or groups of like unhandled queries, "
            f"with {_MIN_WORDINGS} wordings each, and has {len(texts)}"
        )
    centres: Floats = unit(np.stack([encoder.encode(each[:_SAMPLE]).mean(axis=0) for each in texts]))
    return Lessons(texts, len(skills), neighbours(centres, _RIVALS)[0].tolist())


def _sure_groups(texts: list[str], encoder: SentenceEncoder) -> list[list[str]]:
    """The miner's groups of neighbours, without the members that it is unsure of."""
    if len(texts) < _MIN_WORDINGS:
        return []
    labels, fit, stability = grouping.group(space.project(encoder.encode(texts), texts))
    sure = (fit >= _SURE_FIT) & (stability >= _SURE_STABILITY)
    groups = ([texts[row] for row in rows[sure[rows]]] for rows in members_by(labels))
    return [group for group in groups if len(group) >= 2 * _MIN_WORDINGS]
