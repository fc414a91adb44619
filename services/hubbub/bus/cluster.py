"""What services ask of the cluster outside their own stream: topics, offsets and stored records."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.client import AIOKafkaClient, CoordinationType
from aiokafka.partitioner import murmur2
from aiokafka.protocol.commit import OffsetFetchRequest

from hubbub.bus.clients import close_client, connection_options, new_consumer, started
from hubbub.bus.topics import Topic, plan_partitions, topic_config
from hubbub.errors import HubbubError
from hubbub.settings.bus import BusSettings

_LOOKUP_TIMEOUT_SECONDS = 10
_READ_STALL_SECONDS = 30
_RETRY_SECONDS = 0.2


@dataclass
class Cluster:
    """Every call may raise one of `KAFKA_ERRORS`, and none waits for ever."""

    settings: BusSettings
    partition_counts: dict[Topic, int]
    _client: AIOKafkaClient
    _lookup: AIOKafkaConsumer

    def locate(self, topic: Topic, partition: int) -> TopicPartition:
        return TopicPartition(topic.full_name(self.settings), partition)

    def partitions(self, topic: Topic) -> list[TopicPartition]:
        return [self.locate(topic, number) for number in range(self.partition_counts[topic])]

    def partition_for(self, topic: Topic, key: bytes) -> int:
        """Where Kafka's Java client would put this key."""
        return int(murmur2(key) & 0x7FFFFFFF) % self.partition_counts[topic]

    async def first_offsets(self, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(await asyncio.wait_for(self._lookup.beginning_offsets(partitions), _LOOKUP_TIMEOUT_SECONDS))

    async def end_offsets(self, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        """Where each partition ends for a reader of committed records."""
        return dict(await asyncio.wait_for(self._lookup.end_offsets(partitions), _LOOKUP_TIMEOUT_SECONDS))

    async def committed_offsets(self, group: str, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        """A group's offsets in partitions of one topic; 0 where it has none.

        aiokafka's own `committed` ignores the response's error code, and so reports "no offset" while a
        restarted broker is still loading them.
        """
        request = OffsetFetchRequest(group, [(partitions[0].topic, [place.partition for place in partitions])])
        async with asyncio.timeout(_LOOKUP_TIMEOUT_SECONDS):
            while True:
                try:
                    coordinator = await self._client.coordinator_lookup(CoordinationType.GROUP, group)
                    response = await self._client.send(coordinator, request)
                    rows = [row for _, topic_rows in response.topics for row in topic_rows]
                    if code := response.error_code or next((row[3] for row in rows if row[3]), 0):
                        raise errors.for_code(code)()
                    return {TopicPartition(partitions[0].topic, row[0]): max(row[1], 0) for row in rows}
                except errors.KafkaError as error:
                    if not error.retriable:
                        raise
                await asyncio.sleep(_RETRY_SECONDS)

    async def read(
        self, place: TopicPartition, start: int = 0, end: int | None = None
    ) -> AsyncGenerator[list[ConsumerRecord], None]:
        """The committed records from `start` up to `end`, by default the present end, as far as they are kept."""
        start = max(start, (await self.first_offsets([place]))[place])
        if end is None:
            end = (await self.end_offsets([place]))[place]
        if start >= end:
            return
        async with started(new_consumer(self.settings)) as consumer:
            consumer.assign([place])
            consumer.seek(place, start)
            # The position, not the last record, tells when to stop: a log may end in markers or aborted records.
            while start < end:
                async with asyncio.timeout(_READ_STALL_SECONDS):
                    while (position := await consumer.position(place)) == start:
                        fetched = await consumer.getmany(timeout_ms=50, max_records=self.settings.batch_records)
                start = position
                if records := [record for record in fetched.get(place, ()) if record.offset < end]:
                    yield records


@asynccontextmanager
async def open_cluster(settings: BusSettings) -> AsyncIterator[Cluster]:
    """Connect, and create the topics that are missing."""
    counts = await ensure_topics(settings)
    client = AIOKafkaClient(**connection_options(settings))
    try:
        await client.bootstrap()
        async with started(new_consumer(settings)) as lookup:
            yield Cluster(settings, counts, client, lookup)
    finally:
        await close_client(client.close())


async def ensure_topics(settings: BusSettings) -> dict[Topic, int]:
    """Create the topics that are missing, leave the others as they are, and return all partition counts."""
    admin = AIOKafkaAdminClient(**connection_options(settings))
    try:
        async with asyncio.timeout(3 * _LOOKUP_TIMEOUT_SECONDS):
            await admin.start()
            while True:
                # All topics are listed, because asking for one by name makes some brokers create it.
                listed = {entry["topic"]: len(entry["partitions"]) for entry in await admin.describe_topics()}
                existing = {topic: count for topic in Topic if (count := listed.get(topic.full_name(settings)))}
                plan = plan_partitions(existing, settings)
                if plan == existing:
                    return plan
                await _create(admin, {topic: plan[topic] for topic in plan if topic not in existing}, settings)
                await asyncio.sleep(_RETRY_SECONDS)
    finally:
        await close_client(admin.close())


async def _create(admin: AIOKafkaAdminClient, counts: dict[Topic, int], settings: BusSettings) -> None:
    replicas = settings.replication or min(3, len((await admin.describe_cluster())["brokers"]))
    response = await admin.create_topics(
        [
            NewTopic(topic.full_name(settings), count, replicas, topic_configs=topic_config(topic, settings))
            for topic, count in counts.items()
        ]
    )
    for name, code, message in response.topic_errors:
        error = errors.for_code(code)
        if error not in (errors.NoError, errors.TopicAlreadyExistsError) and not error.retriable:
            raise HubbubError(f"Kafka refused to create the topic {name}: {message or error.__name__}")
