"""Tells a missed phrasing of a known skill from a new need beside it, such as "read my list" beside "add to my list".

A phrasing has the skill's meaning without the words that the skill's handled queries rely on. A group that has those
words, and still goes unhandled, more often asks for something else, and must be nearer in meaning to count.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from hubbub.miner.vectors import Floats
from hubbub.miner.wording import terms

_CANDIDATES = 3
_UNRELATED_COSINE = 0.4
_GROUP_TEXTS = 60
_PRIOR_TEXTS = 2
# Cosines that a group needs, and what adds to or takes from its own: in other words, and in any words.
_REWORDED_COSINE, _MISSING_WORD_WEIGHT, _REWORDED_RIVAL_WEIGHT, _REWORDED_KEYWORD_WEIGHT = 1.07, 0.54, 0.13, 0.21
_SAME_COSINE, _RIVAL_WEIGHT, _KEYWORD_WEIGHT = 0.72, 0.2, 0.1


def nearest_skills(
    groups: Floats, group_texts: Sequence[Sequence[str]], skills: Floats, skill_texts: Sequence[Sequence[str]]
) -> list[tuple[int, float]]:
    """For each group's centre, the skill that it most likely rephrases and a margin, which is positive if it does."""
    everywhere = _holders([text for texts in skill_texts for text in texts])

    @cache
    def words_of(skill: int) -> tuple[dict[str, float], str]:
        """The share of its queries that hold each term, and its keyword."""
        own = _holders(skill_texts[skill])
        keyword = max(own, key=lambda term: own[term] ** 2 / everywhere[term], default="")
        return {term: count / (len(skill_texts[skill]) + _PRIOR_TEXTS) for term, count in own.items()}, keyword

    def judge(centre: Floats, texts: Sequence[str]) -> tuple[int, float]:
        cosines = skills @ centre
        best, *others = np.argsort(-cosines, kind="stable")[:_CANDIDATES].tolist()
        if cosines[best] < _UNRELATED_COSINE:
            return best, float(cosines[best]) - _SAME_COSINE
        own, margins = _holders(texts), {}
        for skill in (best, *others):
            shares, keyword = words_of(skill)
            missing = max((share - own[term] / len(texts) for term, share in shares.items()), default=0)
            # Nearness to a second skill counts against it: a family of skills has room for one more.
            rival = max([0, *(cosines[other] for other in (best, *others) if other != skill)])
            margins[skill] = _margin(float(cosines[skill]), float(rival), missing, own[keyword] / len(texts))
        return max(margins.items(), key=lambda pair: pair[1])

    return [judge(centre, texts[:_GROUP_TEXTS]) for centre, texts in zip(groups, group_texts, strict=True)]


def _margin(cosine: float, rival: float, missing: float, has_keyword: float) -> float:
    reworded = _MISSING_WORD_WEIGHT * missing - _REWORDED_RIVAL_WEIGHT * rival - _REWORDED_KEYWORD_WEIGHT * has_keyword
    same = -_RIVAL_WEIGHT * rival - _KEYWORD_WEIGHT * has_keyword
    return cosine + max(reworded - _REWORDED_COSINE, same - _SAME_COSINE)


def _holders(texts: Sequence[str]) -> Counter[str]:
    return Counter(term for text in texts for term in terms(text))
