"""The miner on Kafka.

Its state is too large to write with every batch. So the input offset is committed with every batch, and a snapshot
only now and then. Recovery loads the snapshot and runs the input between the two offsets again:
the stage depends on its input alone, so it ends up where it was.

With another encoder it does not. So every alert and cluster is committed with a snapshot: nothing that people have
seen rests on input that is run again, and whatever does come of that input is new, and is published.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

import structlog
from aiokafka import ConsumerRecord

from hubbub.bus import metrics
from hubbub.bus.group import consume
from hubbub.bus.handler import Context, Handler, Outgoing, Step
from hubbub.bus.records import add_dead_letter, public_record, read_originals, unpack_all
from hubbub.bus.state import Snapshot, entry_records, read_entries
from hubbub.bus.topics import Topic
from hubbub.events.internal import QueryRecord, SourceStatus
from hubbub.events.skills import SkillAlert, SkillCluster
from hubbub.miner.catalogue import ClusterGone
from hubbub.miner.stage import Miner, Output, Refusal
from hubbub.models.loading import load_query_encoder
from hubbub.models.protocols import SentenceEncoder

# A quiet stream still carries ingest's statuses. They are quick to read again, but must not expire first.
_QUIET_SNAPSHOT_SECONDS = 1800

log = structlog.get_logger(__name__)


async def serve(context: Context) -> None:
    encoder = cache(partial(load_query_encoder, context.settings))
    await consume(context, [Topic.QUERIES_ENCODED], partial(MinerHandler, context, encoder=encoder))


class MinerHandler(Handler):
    _miner: Miner

    def __init__(self, context: Context, topic: Topic, partition: int, encoder: Callable[[], SentenceEncoder]) -> None:
        super().__init__(context, topic, partition)
        self._encoder = encoder
        self._next_offset = 0
        self._saved_offset = 0
        self._saved_chunk_count = 0
        self._has_news = False
        self._unpublished: list[Output] = []
        self._saved_at = time.monotonic()

    async def recover(self, committed_offset: int) -> int:
        snapshot = Snapshot.from_entries(await read_entries(self.cluster, Topic.MINER_STATE, self.partition))
        await self.context.compute(partial(self._restore, snapshot))
        first_offset = (await self.cluster.first_offsets([self.place]))[self.place]
        if self._saved_offset < min(first_offset, committed_offset):
            log.error("queries since the last snapshot have expired and are not counted", partition=self.partition)
        async for records in self.cluster.read(self.place, self._saved_offset, committed_offset):
            await self.context.compute(partial(self._mine, records))  # its dead letters have been written
        # The snapshot is ahead where Kafka has expired the group's offsets.
        return max(committed_offset, self._saved_offset)

    async def handle(self, records: Sequence[ConsumerRecord]) -> Step:
        step, refusals = await self.context.compute(partial(self._mine, records))
        originals = await read_originals(self.cluster, Topic.QUERIES, (each.record.source for each, _ in refusals))
        for refusal, record in refusals:
            add_dead_letter(step, self.context, originals.get(refusal.record.source, record), refusal.reason)
        return await self._save(step) if self._snapshot_is_due() else step

    async def rest(self, position: int) -> Step | None:
        return await self._save(Step()) if self._snapshot_is_due() else None

    async def hand_over(self) -> Step | None:
        return await self._save(Step()) if self._next_offset > self._saved_offset else None

    def release(self) -> None:
        with suppress(KeyError):
            metrics.CLUSTERS.remove(self.partition)

    def _restore(self, snapshot: Snapshot | None) -> None:
        self._encoder().encode(["ready"])  # so that readiness covers the model
        self._miner = Miner(self.settings, self._encoder(), publish_clusters=True)
        if snapshot:
            self._miner.restore(snapshot.state)
            self._next_offset = self._saved_offset = snapshot.offset
            self._saved_chunk_count = snapshot.chunk_count
        metrics.CLUSTERS.labels(self.partition).set(self._miner.cluster_count)

    def _mine(self, records: Sequence[ConsumerRecord]) -> tuple[Step, list[tuple[Refusal, ConsumerRecord]]]:
        step = Step()
        repeats_before = self._miner.counts["repeated"]
        unpacked = unpack_all(step, self.context, records, QueryRecord)
        outputs = self._miner.outputs([content for _, content in unpacked])
        carriers = {content.source: record for record, content in unpacked if not isinstance(content, SourceStatus)}
        self._has_news |= bool(carriers)
        self._unpublished += [output for output in outputs if not isinstance(output, Refusal)]
        step.dropped["repeated"] = self._miner.counts["repeated"] - repeats_before
        self._next_offset = records[-1].offset + 1
        metrics.CLUSTERS.labels(self.partition).set(self._miner.cluster_count)
        return step, [(each, carriers[each.record.source]) for each in outputs if isinstance(each, Refusal)]

    def _snapshot_is_due(self) -> bool:
        if self._unpublished:
            return True
        longest_seconds = self.settings.snapshot_seconds if self._has_news else _QUIET_SNAPSHOT_SECONDS
        return time.monotonic() - self._saved_at >= longest_seconds and self._next_offset > self._saved_offset

    async def _save(self, step: Step) -> Step:
        """Add a snapshot to the step, with the output that it covers."""
        snapshot = Snapshot(await self.context.compute(self._miner.snapshot), self._next_offset)
        entries = snapshot.to_entries(self._saved_chunk_count)
        self._saved_offset, self._saved_chunk_count = snapshot.offset, snapshot.chunk_count
        self._saved_at, self._has_news = time.monotonic(), False
        outputs, self._unpublished = self._unpublished, []
        step.records += await self.context.compute(partial(self._public_records, outputs))
        step.records += entry_records(Topic.MINER_STATE, self.partition, entries)
        step.after_commit = partial(_count_alerts, [output for output in outputs if isinstance(output, SkillAlert)])
        return step

    def _public_records(self, outputs: Sequence[Output]) -> list[Outgoing]:
        """Of a cluster that has changed several times, only the last state."""
        latest = {each.id: each for each in outputs if isinstance(each, SkillCluster | ClusterGone)}
        records = []
        for cluster in sorted(latest.values(), key=lambda each: isinstance(each, ClusterGone)):
            if isinstance(cluster, SkillCluster):
                records.append(public_record(self.context, Topic.SKILLS, cluster.id, cluster))
            else:
                key = cluster.id.encode()
                records.append(Outgoing(Topic.SKILLS, self.cluster.partition_for(Topic.SKILLS, key), key, None))
        alerts = (each for each in outputs if isinstance(each, SkillAlert))
        return records + [public_record(self.context, Topic.SKILL_ALERTS, alert.app, alert) for alert in alerts]


def _count_alerts(alerts: Sequence[SkillAlert]) -> None:
    for alert in alerts:
        metrics.ALERTS.labels(alert.kind).inc()
