"""Who a message speaks to, found from the names of the people who spoke lately."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from hubbub.threader.words import code_of

# How surely a name is meant as an address: "@ann" or "ann:", then "ann" at either end, then anywhere or in part.
MARKED, AT_AN_END, IN_PASSING = 3, 2, 1
MAX_MENTIONS = 4
_MAX_WORDS = 60
_MAX_NAME_WORDS = 4
_MAX_NAME_CHARS = 40
_MIN_ABBREVIATION_CHARS = 3

_NOT_LETTERS = regex.compile(r"[\W_]+")
_WORD = regex.compile(r"[@＠]?[^\s:：,，、;>@＠]+(?:(?<=[a-zA-Z0-9])@[\w.]+)?[:：,，、;>]?")
_HONORIFIC = regex.compile(r"(.*?)(?:님|씨|쌤|さん|くん|ちゃん|様)")
_KOREAN_FULL_NAME = regex.compile(r"\p{Hangul}{3}")
_UNSPACED = regex.compile(r"[\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}]")
_NICK_CHANGE = regex.compile(
    r"(?:[*=!-]+ )?(.+?) (?:is now known as|changed (?:their|his|her) (?:display name|nickname|nick|name) to) (.+?)\.?"
)


class Mention(NamedTuple):
    person: int
    strength: int


def _key(name: str) -> str:
    return name.casefold() if name.isalnum() else str(_NOT_LETTERS.sub("", name)).casefold()


@lru_cache(maxsize=4096)
def _keys(name: str) -> tuple[tuple[str, bool], ...]:
    """The ways to write a name, each with whether it is the whole name."""
    whole = _key(name)
    bare = name.replace("|", "/").partition("/")[0]  # "name/town/age", "name|away"
    first_word = _key(next(iter(bare.split()), ""))
    short = {_key(bare), first_word, whole.rstrip("0123456789")}
    if _KOREAN_FULL_NAME.fullmatch(first_word):
        short.add(first_word[1:])  # the given name: 김민수 is called 민수님
    return (whole, True), *((key, False) for key in sorted(short) if len(key) > 1 and key != whole)


def nick_change(system_text: str) -> tuple[str, str] | None:
    """The old and new name in a system line that announces a change."""
    found = _NICK_CHANGE.fullmatch(system_text[:200].strip())
    return (found[1], found[2]) if found else None


class Roster:
    """Names in use, counted per remembered message, so that a name is forgotten with its last message."""

    def __init__(self) -> None:
        self._people: dict[str, Counter[tuple[bool, int]]] = {}

    def count(self, name: str, person: int, change: int) -> None:
        for key, is_whole in _keys(name):
            bearers = self._people.get(key) or self._people.setdefault(key, Counter())
            bearers[is_whole, person] += change
            if not bearers[is_whole, person]:
                del bearers[is_whole, person]
                if not bearers:
                    del self._people[key]

    def knows(self, word: str) -> bool:
        """Whether `word` is somebody's name, with or without an honorific."""
        polite = _HONORIFIC.match(word)
        return bool(self._bearers(_key(polite[1] if polite else word)))

    def person_named(self, name: str) -> int | None:
        people = self._bearers(_key(name), whole_only=True)
        return people[0] if len(people) == 1 else None

    def mentions_in(self, text: str, speaker: int, declared: Sequence[str] = ()) -> list[Mention]:
        """The people named in `text` or `declared` by the producer, surest first, the speaker left out."""
        strengths: dict[int, int] = {}
        for name in declared:
            strengths.update(dict.fromkeys(self._bearers(_key(name)) or [code_of(name)], MARKED))
        words = _WORD.findall(text)[:_MAX_WORDS]
        keys = [_key(word) for word in words]
        for at in range(len(words)):
            if found := self._name_at(words, keys, at):
                for person in found[0]:
                    strengths[person] = max(found[1], strengths.get(person, 0))
        strengths.pop(speaker, None)
        return sorted(map(Mention._make, strengths.items()), key=lambda m: -m.strength)[:MAX_MENTIONS]

    def _bearers(self, key: str, whole_only: bool = False) -> list[int]:
        bearers = self._people.get(key) if key else None
        if not bearers:
            return []
        whole = sorted(person for is_whole, person in bearers if is_whole)
        return whole if whole or whole_only else sorted(person for _, person in bearers)

    def _name_at(self, words: list[str], keys: list[str], at: int) -> tuple[list[int], int] | None:
        word, key = words[at], keys[at]
        tagged = word[0] in "@＠"
        for end in range(min(len(words), at + _MAX_NAME_WORDS), at, -1):
            name = "".join(keys[at:end])
            if name in self._people and keys[end - 1] and key:
                marked = tagged or (at == 0 and words[end - 1][-1] in ":：,，、;>")
                at_an_end = at == 0 or not any(keys[end:])
                if people := self._bearers(name, whole_only=not (marked or at_an_end)):
                    return people, MARKED if marked else AT_AN_END if at_an_end else IN_PASSING
            elif not name.isascii() and (polite := _HONORIFIC.match(name)) and (people := self._bearers(polite[1])):
                return people, MARKED
        if tagged and _UNSPACED.match(key):  # "@张三你好", "@민수야"
            for size in range(min(len(key), _MAX_NAME_CHARS), 1, -1):
                if people := self._bearers(key[:size]):
                    return people, MARKED
        if key and (tagged or (at == 0 and word[-1] in ":,")):
            if people := self._abbreviated(key):
                return people, IN_PASSING
            if tagged or word[-1] == ":":  # somebody who has not spoken lately
                return [code_of(word.strip("@＠:,"))], IN_PASSING
        return None

    def _abbreviated(self, key: str) -> list[int]:
        """The one person whose name starts like `key`, or differs from it only toward the end."""
        if len(key) < _MIN_ABBREVIATION_CHARS:
            return []
        start = key[: max(4, len(key) - 3)]
        people = {person for name in self._people if name.startswith(start) for person in self._bearers(name)}
        return list(people) if len(people) == 1 else []
