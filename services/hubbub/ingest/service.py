"""Ingest on Kafka: validates both inputs, keys them by room or app, and writes time into the log."""

import time
from collections.abc import Sequence
from functools import partial
from statistics import median_low
from typing import Any

from aiokafka import ConsumerRecord
from pydantic import SecretStr

from hubbub.bus.group import consume
from hubbub.bus.handler import Context, Handler, Outgoing, Step
from hubbub.bus.records import add_dead_letter, content_type, trace_headers
from hubbub.bus.secret import shared_secret
from hubbub.bus.topics import Topic
from hubbub.errors import RefusedRecordError
from hubbub.events.internal import CleanKnownSkill, CleanQuery, ClockTick, Source, SourceStatus
from hubbub.events.internal_codec import pack
from hubbub.ingest.continuity import require_same_input
from hubbub.ingest.pacing import Pacer
from hubbub.ingest.stage import Dropped, Ingest


async def serve(context: Context) -> None:
    if not context.settings.user_hash_key.get_secret_value():
        key = SecretStr(await shared_secret(context.cluster, Topic.INGEST_KEY))
        context.settings = context.settings.model_copy(update={"user_hash_key": key})
    pacer = Pacer()

    def make_handler(topic: Topic, partition: int) -> Handler:
        return ChatHandler(context, partition) if topic is Topic.CHAT else QueryHandler(context, partition, pacer)

    await consume(context, [Topic.CHAT, Topic.QUERIES], make_handler)


class _IngestHandler(Handler):
    def __init__(self, context: Context, topic: Topic, partition: int) -> None:
        super().__init__(context, topic, partition)
        self._is_chat = topic is Topic.CHAT
        self._destination = Topic.CHAT_CLEAN if self._is_chat else Topic.QUERIES_CLEAN
        self._stage = Ingest(self.settings)
        self._next_offset = 0

    async def recover(self, committed_offset: int) -> int:
        self._next_offset = committed_offset
        return committed_offset

    async def _check_continuity(self, records: Sequence[ConsumerRecord]) -> None:
        if not 0 < self._next_offset <= records[0].offset:
            await require_same_input(self.cluster, self.topic, self._destination, self._clean_one)
        self._next_offset = records[-1].offset + 1

    def _clean_one(self, record: ConsumerRecord) -> Any:
        clean = self._stage.chat if self._is_chat else self._stage.query
        source = Source(record.partition, record.offset)
        return clean(record.value or b"", source, content_type(record), record.timestamp)

    def _clean(self, records: Sequence[ConsumerRecord]) -> tuple[Step, list[Any]]:
        """The step, and the records in it that passed."""
        step, passed = Step(), []
        partition_by_key: dict[bytes, int] = {}
        for record in records:
            try:
                content = self._clean_one(record)
            except RefusedRecordError as error:
                add_dead_letter(step, self.context, record, str(error))
                continue
            if isinstance(content, Dropped):
                step.dropped[content.reason] += 1
                continue
            if isinstance(content, CleanKnownSkill) and content.app is None:
                step.records += self._to_all_partitions(content)
                continue
            key = (content.room if self._is_chat else content.app).encode()
            if key not in partition_by_key:
                partition_by_key[key] = self.cluster.partition_for(self._destination, key)
            trace = trace_headers(record)
            step.records.append(Outgoing(self._destination, partition_by_key[key], key, pack(content), trace))
            passed.append(content)
        return step, passed

    def _to_all_partitions(self, content: ClockTick | SourceStatus | CleanKnownSkill) -> list[Outgoing]:
        value, count = pack(content), self.cluster.partition_counts[self._destination]
        return [Outgoing(self._destination, partition, None, value) for partition in range(count)]

    async def _backlogs(self) -> list[int]:
        """How many offsets each partition of the input has left to read, whoever owns it."""
        places = self.cluster.partitions(self.topic)
        ends = await self.cluster.end_offsets(places)
        firsts = await self.cluster.first_offsets(places)
        committed = await self.cluster.committed_offsets(self.context.group, places)
        return [max(0, ends[place] - max(committed[place], firsts[place])) for place in places]


class ChatHandler(_IngestHandler):
    def __init__(self, context: Context, partition: int) -> None:
        super().__init__(context, Topic.CHAT, partition)
        self._ticked_at = time.monotonic()

    async def handle(self, records: Sequence[ConsumerRecord]) -> Step:
        await self._check_continuity(records)
        step, _ = await self.context.compute(partial(self._clean, records))
        step.records += await self._tick()
        return step

    async def rest(self, position: int) -> Step | None:
        return Step(tick) if (tick := await self._tick()) else None

    async def _tick(self) -> list[Outgoing]:
        """The owner of partition 0 keeps the clock."""
        if self.partition or time.monotonic() - self._ticked_at < self.settings.clock_tick_seconds:
            return []
        self._ticked_at = time.monotonic()
        # While a backlog waits, as after an outage, a room that looks idle may only be unread.
        if max(await self._backlogs()) > self.settings.batch_records:
            return []
        return self._to_all_partitions(ClockTick(time.time_ns() // 1_000_000))


class QueryHandler(_IngestHandler):
    """Tells every miner whether this partition is active, and how far in event time it has come."""

    def __init__(self, context: Context, partition: int, pacer: Pacer) -> None:
        super().__init__(context, Topic.QUERIES, partition)
        self._pacer = pacer
        self._is_active = self._said_idle = False
        self._idle_due_at = time.monotonic() + self.settings.quiet_seconds

    async def handle(self, records: Sequence[ConsumerRecord]) -> Step:
        await self._check_continuity(records)
        announcement = [] if self._is_active else await self._announce_backlogs()
        self._is_active, self._said_idle = True, False
        step, queries = await self.context.compute(partial(self._clean, records))
        step.records[:0] = announcement
        if times_ms := [query.ts_ms for query in queries if isinstance(query, CleanQuery) and query.ts_ms is not None]:
            # Neither is the maximum, so that one wrong clock does not speak for the partition for long.
            step.records += self._status(self.partition, idle=False, ts_ms=times_ms[-1])
            await self._pacer.wait_for_turn(self.partition, median_low(times_ms))
        self._idle_due_at = time.monotonic() + self.settings.quiet_seconds
        return step

    async def rest(self, position: int) -> Step | None:
        self._pacer.leave(self.partition)
        if time.monotonic() < self._idle_due_at:
            return None
        # Only the broker can tell a quiet partition from a slow fetch or an outage.
        if (await self.cluster.end_offsets([self.place]))[self.place] > position:
            return None
        settled, self._is_active, self._said_idle = self._said_idle, False, True
        # It goes on saying so, in case another partition has just announced a backlog that this one no longer has.
        self._idle_due_at = time.monotonic() + self.settings.settle_seconds
        return Step(self._status(self.partition, idle=True, settled=settled))

    def release(self) -> None:
        self._pacer.leave(self.partition)

    async def _announce_backlogs(self) -> list[Outgoing]:
        """Before the first query of a backlog, name the partitions that the miner must wait for, and the others.

        The active ones come first, so that the stream does not look quiet in between.
        """
        backlogs = await self._backlogs()
        statuses = sorted((not left and number != self.partition, number) for number, left in enumerate(backlogs))
        return [record for idle, number in statuses for record in self._status(number, idle=idle)]

    def _status(self, partition: int, *, idle: bool, ts_ms: int | None = None, settled: bool = False) -> list[Outgoing]:
        count = self.cluster.partition_counts[Topic.QUERIES]
        return self._to_all_partitions(SourceStatus(partition, count, idle, ts_ms, settled))
