"""The threader on Kafka: a Faust agent feeds the partitions' workers, and a Faust table holds their state."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from aiokafka import ConsumerRecord, TopicPartition

from hubbub.bus import metrics
from hubbub.bus.clients import close_client
from hubbub.bus.group import Workers
from hubbub.bus.handler import Context, Handler, Step
from hubbub.bus.records import add_dead_letter, public_record, read_originals, trace_headers, unpack_all
from hubbub.bus.state import entry_records, read_entries
from hubbub.bus.topics import Topic
from hubbub.bus.worker import POLL_SECONDS
from hubbub.events.chat import ThreadAssignment
from hubbub.events.internal import ChatRecord, Source
from hubbub.models.loading import load_encoder, load_nsp
from hubbub.threader.agent_feed import AgentFeed
from hubbub.threader.faust_app import FOLLOWS, CommittedTable, FaustApp
from hubbub.threader.stage import Refusal, Threader


async def serve(context: Context) -> None:
    await _FaustService(context).run()


class _FaustService:
    def __init__(self, context: Context) -> None:
        settings = context.settings
        self._context = context
        self._input_name = Topic.CHAT_ENCODED.full_name(settings)
        self._feeds: dict[int, AgentFeed] = {}
        self._agent_failure: Exception | None = None
        self._app = app = FaustApp(context.group, settings)
        raw = {"key_type": bytes, "value_type": bytes}
        # Faust's acks are off: a record is acknowledged by the offset in its results' transaction.
        changelog = app.topic(Topic.THREADER_STATE.full_name(settings), acks=False, **raw)
        self._table = app.Table("state", changelog_topic=changelog, **raw)
        app.agent(app.topic(self._input_name, acks=False, allow_empty=True, **raw), name="threader")(self._agent)
        app.on_partitions_assigned.connect(self._on_assigned)
        app.on_partitions_revoked.connect(self._on_revoked)
        nsp, encoder = cache(partial(load_nsp, settings)), cache(partial(load_encoder, settings))
        new_stage = partial(Threader, settings, nsp, encoder, summaries=True, track_changes=True)
        make_handler = partial(ThreaderHandler, context, table=self._table, new_stage=new_stage)
        self._workers = Workers(context, make_handler, self._new_feed)

    async def run(self) -> None:
        app = self._app
        starting = asyncio.create_task(app.start())
        try:
            while not self._context.stopping.is_set():
                self._workers.raise_failure()
                if starting.done():
                    starting.result()
                if failure := self._agent_failure or app.crash_reason:
                    raise failure
                await asyncio.sleep(POLL_SECONDS)
        finally:
            await self._on_revoked()
            starting.cancel()
            await close_client(app.stop())
        self._workers.raise_failure()

    async def _agent(self, stream: Any) -> None:
        try:
            async for event in stream.noack().events():
                message = event.message
                # Without the header, a record was fetched before this assignment's seek, and will come again.
                name, follows = message.headers[-1] if message.headers else (None, None)
                if name == FOLLOWS and isinstance(follows, int) and (feed := self._feeds.get(message.partition)):
                    await feed.put(_as_record(message), follows)
        except Exception as error:
            self._agent_failure = error
            raise

    async def _on_assigned(self, _app: FaustApp, assigned: Iterable[TopicPartition], **_: object) -> None:
        places = [TopicPartition(*place) for place in assigned if place.topic == self._input_name]
        for partition in self._table.covered_offsets.keys() - {place.partition for place in places}:
            self._table.drop(partition)
        self._workers.start(places)

    async def _on_revoked(self, *_: object, **__: object) -> None:
        while self._feeds:
            self._feeds.popitem()[1].close()
        await self._workers.stop()

    def _new_feed(self, place: TopicPartition) -> AgentFeed:
        feed = AgentFeed(self._context.settings.batch_records, partial(self._app.fetch_progress.get, place))
        self._feeds[place.partition] = feed
        return feed


def _as_record(message: Any) -> ConsumerRecord:
    position = message.topic, message.partition, message.offset
    timestamp_ms = round(message.timestamp * 1000)
    return ConsumerRecord(*position, timestamp_ms, 0, message.key, message.value, None, 0, 0, message.headers[:-1])


class ThreaderHandler(Handler):
    _threader: Threader

    def __init__(
        self,
        context: Context,
        topic: Topic,
        partition: int,
        table: CommittedTable,
        new_stage: Callable[[], Threader],
    ) -> None:
        super().__init__(context, topic, partition)
        self._table = table
        self._new_stage = new_stage

    async def recover(self, committed_offset: int) -> int:
        # State is committed with the offset, so at the same offset the table still equals the changelog.
        if self._table.covered_offsets.get(self.partition) != committed_offset:
            stored = await read_entries(self.cluster, Topic.THREADER_STATE, self.partition)
            self._table.drop(self.partition)
            self._table.apply(self.partition, stored, committed_offset)
        await self.context.compute(partial(self._restore, self._table.entries(self.partition)))
        return committed_offset

    async def handle(self, records: Sequence[ConsumerRecord]) -> Step:
        step, refusals = await self.context.compute(partial(self._thread, records))
        if refusals:
            originals = await read_originals(self.cluster, Topic.CHAT, (refusal.source for refusal in refusals))
            for refusal in refusals:
                source, reason = refusal.source, refusal.reason
                if source in originals:
                    add_dead_letter(step, self.context, originals[source], reason)
                else:
                    add_dead_letter(step, self.context, self._expired(source), f"{reason} (the original has expired)")
        return step

    def release(self) -> None:
        with suppress(KeyError):
            metrics.OPEN_THREADS.remove(self.partition)

    def _restore(self, entries: list[tuple[bytes, bytes]]) -> None:
        self._threader = self._new_stage()
        self._threader.restore(entries)
        metrics.OPEN_THREADS.labels(self.partition).set(self._threader.open_threads)

    def _thread(self, records: Sequence[ConsumerRecord]) -> tuple[Step, list[Refusal]]:
        step, refusals = Step(), []
        unpacked = unpack_all(step, self.context, records, ChatRecord)
        repeats_before = self._threader.repeats
        outcomes = self._threader.process_each([content for _, content in unpacked])
        step.dropped["repeated"] = self._threader.repeats - repeats_before
        for (record, _), results in zip(unpacked, outcomes, strict=True):
            for result in results:
                if isinstance(result, Refusal):
                    refusals.append(result)
                    continue
                topic = Topic.THREADS if isinstance(result, ThreadAssignment) else Topic.THREAD_SUMMARIES
                step.records.append(public_record(self.context, topic, result.room, result, trace_headers(record)))
        changes = self._threader.take_changes()
        step.records += entry_records(Topic.THREADER_STATE, self.partition, changes)
        step.after_commit = partial(self._table.apply, self.partition, changes, records[-1].offset + 1)
        metrics.OPEN_THREADS.labels(self.partition).set(self._threader.open_threads)
        return step, refusals

    def _expired(self, source: Source) -> ConsumerRecord:
        return ConsumerRecord(Topic.CHAT.full_name(self.settings), *source, -1, 0, None, None, None, 0, 0, ())
