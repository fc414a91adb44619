"""Drops repeated queries, and brings source partitions that arrive out of step back into the order of event time."""

import heapq
import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from hubbub.events.internal import CleanDecision, CleanKnownSkill, CleanQuery, SourceStatus
from hubbub.miner.heard import Arrival, digest
from hubbub.miner.state import saved

_HOURS_KEPT = 48


class RecentIds:
    """The digests of the latest `horizon` ids, in a ring."""

    def __init__(self, horizon: int, oldest_first: bytes = b"") -> None:
        self._horizon = horizon
        self._ring = array("q", oldest_first)[-horizon:]
        self._present = set(self._ring)
        self._oldest = 0

    def add(self, query: CleanQuery) -> bool:
        """Remember the query's id, and say whether it is new."""
        key = digest(query.app, query.id)
        if key in self._present:
            return False
        self._present.add(key)
        if len(self._ring) < self._horizon:
            self._ring.append(key)
        else:
            self._present.remove(self._ring[self._oldest])
            self._ring[self._oldest] = key
            self._oldest = (self._oldest + 1) % self._horizon
        return True

    def to_bytes(self) -> bytes:
        return (self._ring[self._oldest :] + self._ring[: self._oldest]).tobytes()


@saved
@dataclass(slots=True)
class SourceProgress:
    offset: int = -1
    idle: bool = False
    settled: bool = False
    latest_ms: int | None = None
    reached_ms: int | None = None
    """The earlier of the last two times, so that one wrong timestamp cannot move the watermark."""

    def note(self, ts_ms: int | None) -> None:
        if ts_ms is not None:
            self.reached_ms = None if self.latest_ms is None else min(ts_ms, self.latest_ms)
            self.latest_ms = ts_ms


@saved
@dataclass(slots=True)
class Sources:
    """Holds queries back until the slowest active source partition has reached their time."""

    partitions: list[SourceProgress] = field(default_factory=list)
    waiting: list[list[Any]] = field(default_factory=list)
    """A heap of [time, partition, offset, arrival]."""

    @property
    def quiet(self) -> bool:
        return all(source.idle for source in self.partitions)

    @property
    def settled(self) -> bool:
        return all(source.settled for source in self.partitions)

    @property
    def watermark_ms(self) -> float:
        """The time that every active partition has reached."""
        active = (source for source in self.partitions if not source.idle)
        return min((-math.inf if each.reached_ms is None else each.reached_ms for each in active), default=math.inf)

    def advance(self, record: CleanQuery | CleanDecision | CleanKnownSkill) -> bool:
        """Move the record's partition up to it. False if that position has been read before."""
        source = self._source(record.source.partition)
        if record.source.offset <= source.offset:
            return False
        source.offset, source.idle, source.settled = record.source.offset, False, False
        if isinstance(record, CleanQuery):
            source.note(record.ts_ms)
        return True

    def report(self, status: SourceStatus) -> None:
        self._source(status.partition_count - 1)
        source = self._source(status.partition)
        source.idle, source.settled = status.idle, status.idle and (status.settled or source.settled)
        source.note(status.ts_ms)

    def hold(self, query: CleanQuery) -> None:
        ts_ms = -math.inf if query.ts_ms is None else query.ts_ms
        heapq.heappush(self.waiting, [ts_ms, *query.source, Arrival.of(query)])

    def release(self, max_waiting: int) -> Iterator[Arrival]:
        watermark_ms = self.watermark_ms if len(self.partitions) > 1 else math.inf
        while self.waiting and (self.waiting[0][0] <= watermark_ms or len(self.waiting) > max_waiting):
            yield heapq.heappop(self.waiting)[-1]

    def _source(self, partition: int) -> SourceProgress:
        while len(self.partitions) <= partition:
            self.partitions.append(SourceProgress())
        return self.partitions[partition]


@saved
@dataclass(slots=True)
class Sweeps:
    """Paces the search for silent apps: once in each hour of event time."""

    hours: list[int] = field(default_factory=list)
    """The latest ones swept. Apps whose clocks disagree make the time go back and forth."""
    queries: dict[int, int] = field(default_factory=dict)

    def is_due(self, hour: int) -> bool:
        if hour in self.hours:
            return False
        self.hours = [*self.hours, hour][-_HOURS_KEPT:]
        return True

    def unchanged(self, queries: dict[int, int]) -> set[int]:
        """The pools whose count of queries is what it was at the last sweep."""
        before, self.queries = self.queries, queries
        return {pool for pool, count in queries.items() if before.get(pool) == count}
