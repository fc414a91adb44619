"""Words for people: a cluster's keywords, label and examples."""

import math
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

from hubbub.miner.heard import Heard

MIN_EXAMPLES = 5
_MAX_EXAMPLES = 10
_KEYWORDS = 5
_MAX_FRAGMENT_TERMS = 6
_LABEL_CHARS = 80
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_RUNS = regex.compile(rf"([{_UNSPACED}]+)|([[\w'’]--[{_UNSPACED}]]+)", regex.V1)
# A small log cannot show that these say nothing. Words of other languages fall out by their frequency alone.
_FUNCTION_WORDS = frozenset(
    """a about am an and any are as at be been by can could did do does for from get got had has have how i i'd i'm if
    in is it it's its let many me much my need of on or our please should so some tell that that's the there this to
    us want was we were what what's when where which who why will with would you your
    나 내 내가 나의 나는 좀 줘 해줘 알려 알려줘 주세요 있어 뭐야 을 를 에 의 이 가 은 는
    我的 请问 帮我 给我 我想 我要 一下 一个 什么 是什么 可以 告诉 告诉我 怎么""".split()  # noqa: SIM905
)
_UNSPACED_START = regex.compile(f"[{_UNSPACED}]")
_HANGUL = regex.compile(r"\p{Hangul}")


@lru_cache(maxsize=32_768)
def terms(text: str) -> tuple[str, ...]:
    """A text's distinct words. Unspaced scripts give runs of two to four characters; Korean also gives word stems."""
    found: list[str] = []
    for unspaced, word in _RUNS.findall(text.casefold()):
        if len(unspaced) > 1:
            found += [unspaced[n : n + size] for size in (2, 3, 4) for n in range(len(unspaced) - size + 1)]
        else:
            found.append(word or unspaced)
            if _HANGUL.match(word):  # particles and endings follow the stem
                found += [word[:size] for size in range(2, min(len(word), 5))]
    return tuple(dict.fromkeys(found))


class Vocabulary:
    """How many of a pool's texts hold each term."""

    def __init__(self, texts: Iterable[str]) -> None:
        each = [terms(text) for text in texts]
        self._size = len(each)
        self._holders = Counter(term for found in each for term in found)

    def keywords(self, texts: Sequence[str]) -> list[str]:
        """The terms that are common in these texts and rare elsewhere."""
        own = Counter(term for text in texts for term in terms(text) if term not in _FUNCTION_WORDS)

        def score(term: str) -> float:
            lift = own[term] / len(texts) * (self._size + len(texts)) / max(self._holders[term], own[term])
            return own[term] * max(math.log(lift), 0) ** 2

        ranked = sorted(own, key=lambda term: (own[term] < 2, -score(term), -len(term), term))
        chosen: list[str] = []
        for term in ranked:
            if len(chosen) == _KEYWORDS or (chosen and (own[term] < 2 or score(term) < 0.1 * score(chosen[0]))):
                break
            if not any(_overlap(term, other) for other in chosen):
                chosen.append(term)
        return chosen


def _overlap(one: str, other: str) -> bool:
    """Whether two terms are forms, or pieces, of one word."""
    if _UNSPACED_START.match(one):
        return not set(one).isdisjoint(other)
    if _HANGUL.match(one):
        return one[:2] == other[:2]
    return one[:5] == other[:5] or one.removesuffix("s") == other.removesuffix("s")


def label(examples: Sequence[Heard], keywords: Sequence[str]) -> str:
    """The example that says the most of the keywords in the fewest words."""

    def merit(heard: Heard) -> float:
        said = terms(heard.normalised)
        return sum(1 / rank for rank, word in enumerate(keywords, 2) if word in said) / math.sqrt(len(said) + 6)

    text = " ".join(max(examples, key=merit).text.split())
    return text if len(text) <= _LABEL_CHARS else text[: _LABEL_CHARS - 1] + "…"


def varied(typical_first: Sequence[Heard]) -> list[Heard]:
    """Up to ten examples. Near copies of an earlier one serve only to make up five."""
    chosen: list[Heard] = []
    copies: list[Heard] = []
    for heard in {heard.id: heard for heard in typical_first}.values():
        said = set(terms(heard.normalised))
        others = (set(terms(other.normalised)) for other in chosen)
        (copies if any(len(said & other) >= 0.8 * len(said | other) for other in others) else chosen).append(heard)
        if len(chosen) == _MAX_EXAMPLES:
            break
    return chosen + copies[: max(MIN_EXAMPLES - len(chosen), 0)]


def fragments(texts: Sequence[str], groups: Sequence[int], handled: Sequence[str]) -> list[bool]:
    """Which texts look cut off: a word or two that longer queries begin with, mostly outside the text's own group."""
    squeezed = [text.casefold().replace(" ", "") for text in (*texts, *handled)]
    order = sorted(range(len(squeezed)), key=squeezed.__getitem__)
    ordered = [squeezed[n] for n in order]
    owners = [groups[n] if n < len(texts) else None for n in order]

    def is_cut_off(text: str, start: str, group: int) -> bool:
        if text.count(" ") > 1 or len(terms(text)) > _MAX_FRAGMENT_TERMS:
            return False
        longer = owners[bisect_right(ordered, start) : bisect_right(ordered, start + chr(sys.maxunicode))]
        return longer.count(group) < len(longer) / 2

    return [is_cut_off(*each) for each in zip(texts, squeezed, groups, strict=False)]
