"""The threader stage: encoded chat records in, thread assignments and summaries out."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from hubbub.errors import RefusedRecordError
from hubbub.events.chat import ThreadAssignment, ThreadSummary
from hubbub.events.fields import from_epoch_ms
from hubbub.events.internal import ChatRecord, CleanMessage, CleanSensitivity, ClockTick, Source
from hubbub.models.protocols import NextSentenceScorer, SentenceEncoder
from hubbub.settings.threader import ThreaderSettings
from hubbub.threader.clock import RoomClock
from hubbub.threader.history import THREAD_TIMEOUT_MS
from hubbub.threader.placing import Placer
from hubbub.threader.ranker import Ranker
from hubbub.threader.recipe import Recipe
from hubbub.threader.room import Header, Placed, Room
from hubbub.threader.state import Journal, Kind, read_entry
from hubbub.threader.weights import ranker_for

ROOM_RETENTION_MS = 7 * 24 * 3600 * 1000
MAX_REMEMBERED_IDS = 2_000_000
"""Over all rooms: about 600 MB."""
_MAX_TICK_MS = 10 * 60 * 1000
_MAX_ENTRIES_PER_TICK = 1000
"""Rooms that fall idle together are freed bit by bit, so that the changes fit in a transaction."""


class Refusal(NamedTuple):
    """A message that cannot be placed. Drivers report it like a record that ingest refused."""

    source: Source
    reason: str


Output = ThreadAssignment | ThreadSummary | Refusal


@dataclass(slots=True)
class _Progress:
    records: int = 0
    last_tick_ms: int = 0
    uptime_ms: int = 0
    """Time by ingest's ticks. An outage adds little, so the rooms in its backlog are not taken for idle."""
    offsets: dict[str, int] = field(default_factory=dict)
    """The last offset seen of each source partition."""


class Threader:
    """Threads the rooms of one partition. Its output depends on its input alone, however that is batched."""

    def __init__(
        self,
        settings: ThreaderSettings,
        nsp_loader: Callable[[], NextSentenceScorer] | None = None,
        encoder_loader: Callable[[], SentenceEncoder] | None = None,
        *,
        summaries: bool = False,
        track_changes: bool = False,
        placer: Placer | None = None,
    ) -> None:
        """The loaders are called when a model is first needed. `placer` overrides the method that settings name."""
        self._settings, self._summaries = settings, summaries
        self._nsp_loader = cache(nsp_loader) if nsp_loader else None
        self._encoder_loader = cache(encoder_loader) if encoder_loader else None
        self._placer_for = cache(lambda encoder: placer or self._make_placer(encoder))
        self._journal = Journal(track_changes)
        self._progress = _Progress()
        self._headers: dict[str, Header] = {}
        self._rooms: OrderedDict[str, Room] = OrderedDict()
        """Least recently active first."""
        self._remembered_ids = 0
        self._blas = ThreadpoolController().select(user_api="blas")
        self.repeats = 0
        """How many records were dropped as repeats since this object was made."""

    @property
    def open_threads(self) -> int:
        return sum(len(room.threads) for room in self._rooms.values())

    def process(self, records: Sequence[ChatRecord]) -> list[Output]:
        return [output for outputs in self.process_each(records) for output in outputs]

    def process_each(self, records: Sequence[ChatRecord]) -> list[list[Output]]:
        # The matrices are small: more threads would only take the encoder's cores.
        with self._blas.limit(limits=1):
            outputs = [
                self._tick(record) if isinstance(record, ClockTick) else self._take(record) for record in records
            ]
        self._journal.put(("", Kind.PARTITION, ""), self._progress)
        return outputs

    def take_changes(self) -> dict[bytes, bytes | None]:
        """The entries changed since the last call; None deletes. Store them atomically with the input offset."""
        return self._journal.take()

    def restore(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        """Load stored entries, in any order, into a threader that has seen nothing."""
        contents: dict[str, dict[Kind, dict[Any, Any]]] = defaultdict(lambda: defaultdict(dict))
        for key, value in entries:
            room, kind, name, content = read_entry(key, value)
            if kind == Kind.PARTITION:
                self._progress = _Progress(*content)
            elif kind == Kind.ROOM:
                self._headers[room] = header = Header(*content)
                header.clock = RoomClock(*content[-1])
            else:
                contents[room][kind][name] = content
        for room in sorted(contents, key=lambda room: self._headers[room].last_record):
            self._room(room).restore(contents[room])
        self._remembered_ids = sum(room.remembered_ids for room in self._rooms.values())

    def _make_placer(self, encoder: str) -> Placer:
        if self._settings.method == "recipe":
            if self._nsp_loader is None or self._encoder_loader is None:
                raise ValueError("the recipe needs both loaders")
            return Recipe(self._nsp_loader(), self._encoder_loader())
        return Ranker(ranker_for(encoder, self._settings.ranker), self._nsp_loader)

    def _header(self, room: str) -> Header:
        header = self._headers.get(room) or self._headers.setdefault(room, Header())
        self._journal.put((room, Kind.ROOM, ""), header)
        return header

    def _room(self, name: str) -> Room:
        if name not in self._rooms:
            with_titles = self._summaries and self._settings.include_text
            self._rooms[name] = Room(name, self._headers[name], self._journal, with_titles)
        return self._rooms[name]

    def _take(self, record: CleanMessage | CleanSensitivity) -> list[Output]:
        progress, partition = self._progress, str(record.source.partition)
        if record.source.offset <= progress.offsets.get(partition, -1):
            self.repeats += 1
            return []
        progress.offsets[partition] = record.source.offset
        if isinstance(record, CleanSensitivity):
            self._header(record.room).sensitivity = record.sensitivity
            return []
        try:
            return self._thread(record)
        except RefusedRecordError as refusal:
            return [Refusal(record.source, str(refusal))]

    def _thread(self, message: CleanMessage) -> list[Output]:
        settings, progress = self._settings, self._progress
        if message.op != "create" and message.room not in self._rooms:
            raise RefusedRecordError(f"the message to {message.op} is not known: its room has none")
        header = self._header(message.room)
        room = self._room(message.room)
        placed: Placed | None
        if message.op == "create":
            sensitivity = settings.sensitivity if header.sensitivity is None else header.sensitivity
            remembered = room.remembered_ids
            placed = room.create(message, self._placer_for(message.model), sensitivity, settings.nsp_budget)
            self._remembered_ids += room.remembered_ids - remembered
        else:
            placed = room.change(message)
        if placed is None:
            self.repeats += 1
            return []
        outputs: list[Output] = [self._assignment(message, placed, header.next_seq), *self._summarise(room)]
        header.next_seq += 1
        progress.records += 1
        header.last_record, header.last_uptime_ms = progress.records, progress.uptime_ms
        self._rooms.move_to_end(message.room)
        while len(self._rooms) > settings.max_rooms or self._remembered_ids > MAX_REMEMBERED_IDS:
            stalest = next(iter(self._rooms.values()))
            self._forget(stalest, stalest.remembered_ids)
            outputs += self._summarise(stalest)
        return outputs

    def _tick(self, tick: ClockTick) -> list[Output]:
        progress = self._progress
        progress.uptime_ms += min(max(tick.now_ms - progress.last_tick_ms, 0), _MAX_TICK_MS)
        # Several ingest workers tick, each by its own clock; one that was far ahead must not stop time for good.
        if not 0 <= progress.last_tick_ms - tick.now_ms <= THREAD_TIMEOUT_MS:
            progress.last_tick_ms = tick.now_ms
        outputs: list[Output] = []
        allowance = _MAX_ENTRIES_PER_TICK
        for room in list(self._rooms.values()):
            idle_ms = progress.uptime_ms - room.header.last_uptime_ms
            if idle_ms <= THREAD_TIMEOUT_MS or allowance <= 0:
                break
            allowance -= len(room.history.entries)
            room.close_threads()
            if idle_ms > ROOM_RETENTION_MS:
                allowance -= self._forget(room, max(allowance, 0))
            outputs += self._summarise(room)
        return outputs

    def _forget(self, room: Room, most_ids: int) -> int:
        count = room.forget(most_ids)
        self._remembered_ids -= count
        if not room.remembered_ids:
            del self._rooms[room.name]
        return count

    def _assignment(self, message: CleanMessage, placed: Placed, seq: int) -> ThreadAssignment:
        return ThreadAssignment(
            id=message.id,
            room=message.room,
            seq=seq,
            op=message.op,
            thread_id=placed.thread_id,
            parent_id=placed.parent_id,
            confidence=placed.confidence,
            author=message.author,
            text=message.text if self._settings.include_text and message.op != "delete" else None,
            ts=from_epoch_ms(message.ts_ms),
            model=message.model,
            meta=message.meta,
        )

    def _summarise(self, room: Room) -> list[ThreadSummary]:
        changes, room.thread_changes = room.thread_changes, []
        if not self._summaries:
            return []
        return [
            ThreadSummary(
                id=f"{thread_id}:{room.header.next_seq}:{state}",
                room=room.name,
                thread_id=thread_id,
                state=state,
                title=thread.title if self._settings.include_text else None,
                participants=thread.participants,
                size=thread.size,
                started_ts=from_epoch_ms(thread.started_ms),
                ts=from_epoch_ms(thread.last_ms),
            )
            for state, thread_id, thread in changes
        ]
