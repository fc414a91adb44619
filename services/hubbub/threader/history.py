"""A room's recent messages, which a new message may answer, held as arrays."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.events.internal import Vector
from hubbub.threader import words
from hubbub.threader.mentions import MARKED, Mention, Roster

MAX_MESSAGES = 128
MAX_OLD_THREADS = 48
"""Of the messages kept, how many may be kept past their time because they are the last of an open thread."""
MAX_TEXT_CHARS = 600
THREAD_TIMEOUT_MS = 12 * 3600 * 1000
TRAIT_COUNT = words.SHAPE_SIZE + 4

Rows = NDArray[Any]


def compact(vector: Vector | None) -> bytes:
    """A vector's direction, one byte per dimension. Products of such vectors are exact in float32."""
    if vector is None:
        return b""
    wide = vector.astype(np.float32)
    return bytes(np.rint(wide * (127 / max(float(np.abs(wide).max()), 1e-9))).astype(np.int8))


@dataclass(frozen=True)
class Utterance:
    """A message as the threader knows it before placing it. Its fields are what is stored."""

    id: str
    turn: int
    """How many messages, system lines aside, came before it in the room."""
    time_ms: int
    person: int
    """The speaker, the same through nick changes."""
    names: tuple[str, ...]
    text: str
    mentions: tuple[Mention, ...]
    vector: bytes
    model: int

    @cached_property
    def terms(self) -> list[str]:
        return words.terms_of(self.text) if self.vector else []

    @cached_property
    def term_bits(self) -> NDArray[np.int64]:
        return words.term_bits(self.terms)

    @cached_property
    def traits(self) -> tuple[float, ...]:
        strength = self.mentions[0].strength if self.mentions else 0
        addressing = (strength > 0, strength / MARKED, len(self.mentions) > 1)
        return *words.shape_of(self.text, self.names[0]), not self.vector, *addressing

    def forget_derived(self) -> None:
        """Free what was computed for placing; the history's arrays hold what is needed later."""
        for name in ("terms", "term_bits", "traits"):
            vars(self).pop(name, None)


class Link(NamedTuple):
    """Where an utterance was placed."""

    thread_id: str
    position: int
    """How many messages the thread held before it."""
    starter: int
    parent_turn: int = -1
    parent_person: int = 0


@lru_cache
def _row_type(dimensions: int) -> np.dtype[Any]:
    numbers = ["turn", "time_ms", "person", "to", "also_to", "thread", "position", "starter"]
    numbers += ["parent_turn", "parent_person", "model"]
    return np.dtype(
        [
            *((name, np.int64) for name in numbers),
            ("traits", np.float32, TRAIT_COUNT),
            ("term_count", np.float32),
            ("is_last_of_thread", np.bool_),
            ("terms", np.uint8, words.TERM_FILTER_BYTES),
            ("vector", np.int8, dimensions),
        ],
        align=True,
    )


class History:
    """`entries` is the state, oldest first; `rows` and `roster` are derived from it."""

    def __init__(self) -> None:
        self.entries: list[tuple[Utterance, Link]] = []
        self.roster = Roster()
        self._buffer: Rows = np.zeros(0, dtype=_row_type(0))

    @property
    def rows(self) -> Rows:
        return self._buffer[: len(self.entries)]

    def times_ms(self, now_ms: int) -> NDArray[np.int64]:
        """Each message's time, in rising order. One stamped after `now_ms` takes the time of what followed it."""
        stamped = self.rows["time_ms"]
        following = np.minimum.accumulate(np.minimum(stamped, now_ms)[::-1])[::-1]
        times: NDArray[np.int64] = np.maximum.accumulate(np.where(stamped <= now_ms, stamped, following))
        return times

    def holding(self, term_bits: NDArray[np.int64]) -> NDArray[np.float32]:
        """[messages, terms]: whether each message holds each term."""
        hits = self.rows["terms"][:, term_bits >> 3] >> (term_bits & 7).astype(np.uint8)
        held: NDArray[np.float32] = (hits[:, 0] & hits[:, 1] & 1).astype(np.float32)
        return held

    def index_of(self, turn: int) -> int | None:
        turns = self.rows["turn"]
        index = int(turns.searchsorted(turn))
        return index if index < len(turns) and turns[index] == turn else None

    def append(self, utterance: Utterance, link: Link) -> None:
        rows = self.rows
        rows["is_last_of_thread"] &= rows["thread"] != words.code_of(link.thread_id)
        self._write(len(self.entries), utterance, link, is_last_of_thread=True)
        self.entries.append((utterance, link))

    def replace(self, index: int, utterance: Utterance) -> None:
        before, link = self.entries[index]
        self._count_names(before, -1)
        self._write(index, utterance, link, bool(self.rows["is_last_of_thread"][index]))
        self.entries[index] = utterance, link

    def remove(self, index: int) -> tuple[Utterance, Link]:
        size, raw = self._buffer.itemsize, self._buffer.view(np.uint8)
        raw[index * size : (len(self.entries) - 1) * size] = raw[(index + 1) * size : len(self.entries) * size]
        raw[(len(self.entries) - 1) * size : len(self.entries) * size] = 0
        entry = self.entries.pop(index)
        self._count_names(entry[0], -1)
        if not self.entries:
            self._buffer = self._buffer[:0].copy()
        return entry

    def surplus(self) -> int | None:
        """The index of the message to let go, if there are too many."""
        if len(self.entries) <= MAX_MESSAGES:
            return None
        return int(self.rows["is_last_of_thread"][: MAX_OLD_THREADS + 1].argmin())

    def _count_names(self, utterance: Utterance, change: int) -> None:
        for name in utterance.names:
            self.roster.count(name, utterance.person, change)

    def _write(self, index: int, said: Utterance, link: Link, is_last_of_thread: bool) -> None:
        dimensions = self._make_room(index + 1, len(said.vector))
        to, also_to = (*(mention.person for mention in said.mentions), 0, 0)[:2]
        self._buffer[index] = (
            *(said.turn, said.time_ms, said.person, to, also_to, words.code_of(link.thread_id), *link[1:]),
            said.model if said.vector else 0,
            said.traits,
            len(said.terms),
            is_last_of_thread,
            words.term_filter(said.term_bits),
            np.frombuffer(said.vector.ljust(dimensions, b"\0"), dtype=np.int8),
        )
        self._count_names(said, 1)
        said.forget_derived()

    def _make_room(self, row_count: int, dimensions: int) -> int:
        """Grow on demand, as most rooms are small. Returns the width of the vectors."""
        old = self._buffer
        width: int = old["vector"].shape[1]
        if row_count > len(old) or dimensions > width:
            capacity = max(len(old), row_count, min(2 * row_count, MAX_MESSAGES + 1))
            self._buffer = np.zeros(capacity, dtype=_row_type(max(width, dimensions)))
            for name in old.dtype.names or ():
                self._buffer[name][tuple(map(slice, old[name].shape))] = old[name]
        return max(width, dimensions)
