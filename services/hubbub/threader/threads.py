"""What is kept about an open thread for its summaries."""

from collections import defaultdict
from dataclasses import dataclass, field

import regex

from hubbub.threader.history import History, Utterance
from hubbub.threader.words import term_bits, terms_of

MAX_PARTICIPANTS = 50
_TITLE_MESSAGES = 6
_KEYWORDS_PER_MESSAGE = 8
_TITLE_WORDS = 4

_LINK = regex.compile(r"\S+://\S+|[@＠]\S+")
_KEYWORD = regex.compile(r"\p{Han}{2,6}|[\p{L}\p{N}][\p{L}\p{M}\p{N}'’+-]{1,23}")


@dataclass(slots=True)
class Thread:
    starter: int
    first_turn: int
    started_ms: int | None
    last_ms: int | None = None
    size: int = 0
    participants: list[str] = field(default_factory=list)
    keywords: dict[str, list[str]] = field(default_factory=dict)
    """By message id, so that an edit or a deletion takes its words out of the title."""

    @property
    def title(self) -> str:
        weights: dict[str, float] = defaultdict(float)
        for order, words in enumerate(self.keywords.values()):
            for rank, word in enumerate(words):
                weights[word] += (2 if order == 0 else 1) / (3 + rank)
        return " ".join(sorted(weights, key=lambda word: -weights[word])[:_TITLE_WORDS])

    def note_words(self, said: Utterance, history: History) -> None:
        if said.id in self.keywords or len(self.keywords) < _TITLE_MESSAGES:
            if words := _keywords(said, history):
                self.keywords[said.id] = words
            else:
                self.keywords.pop(said.id, None)


def _keywords(said: Utterance, history: History) -> list[str]:
    """The message's words that are long and rare in the room, people's names aside; no stop list is needed."""
    if not said.vector:
        return []
    found = dict.fromkeys(_KEYWORD.findall(_LINK.sub(" ", said.text).casefold()))
    words = [word for word in found if not word.isdigit() and not history.roster.knows(word)]
    bits = term_bits([(terms_of(word) or [word])[0] for word in words])
    holders = history.holding(bits).sum(axis=0).tolist()
    telling = {word: min(len(word.encode()), 9) ** 2 / (4 + count) for word, count in zip(words, holders, strict=True)}
    return sorted(words, key=lambda word: -telling[word])[:_KEYWORDS_PER_MESSAGE]
