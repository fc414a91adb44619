"""Membership of a consumer group: one worker for each partition that the group hands to this process."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition

from hubbub.bus.clients import new_consumer, started
from hubbub.bus.handler import Context, HandlerFactory
from hubbub.bus.topics import Topic
from hubbub.bus.worker import POLL_SECONDS, Feed, PartitionWorker

_NO_PARTITION = TopicPartition("", -1)


class Workers:
    """The workers of one service, which come and go with its assignment."""

    def __init__(self, context: Context, make: HandlerFactory, feed_for: Callable[[TopicPartition], Feed]) -> None:
        self._context = context
        self._make_handler = make
        self._feed_for = feed_for
        self._workers: list[PartitionWorker] = []

    def start(self, places: Iterable[TopicPartition]) -> None:
        context = self._context
        if context.stopping.is_set():
            return
        for place in sorted(places):
            topic = Topic(place.topic.removeprefix(context.settings.topic_prefix))
            feed = self._feed_for(place)
            self._workers.append(PartitionWorker(context, topic, place.partition, feed, self._make_handler))
        context.health.set_working("group")

    async def stop(self) -> None:
        self._context.health.set_waiting("group", "joining the consumer group", is_fault=False)
        await asyncio.gather(*(worker.stop() for worker in self._workers))
        # One that failed stays, for `raise_failure` to find.
        self._workers = [worker for worker in self._workers if _failure(worker)]

    def raise_failure(self) -> None:
        """Crash on the unexpected: going on without a partition, or past a record, would lose data in silence."""
        for worker in self._workers:
            if failure := _failure(worker):
                raise failure


def _failure(worker: PartitionWorker) -> BaseException | None:
    return worker.task.exception() if worker.task.done() and not worker.task.cancelled() else None


class _ConsumerFeed:
    def __init__(self, consumer: AIOKafkaConsumer, place: TopicPartition, max_records: int) -> None:
        self._consumer = consumer
        self._place = place
        self._max_records = max_records

    async def seek(self, offset: int) -> None:
        self._consumer.seek(self._place, offset)

    async def take(self) -> tuple[Sequence[ConsumerRecord], int]:
        records = await _poll(self._consumer, self._place, self._max_records)
        return records, await self._consumer.position(self._place)


async def _poll(consumer: AIOKafkaConsumer, place: TopicPartition, max_records: int) -> Sequence[ConsumerRecord]:
    # aiokafka's own time limit does not hold during a rebalance, which in turn waits for the workers.
    with suppress(TimeoutError):
        async with asyncio.timeout(2 * POLL_SECONDS):
            fetched = await consumer.getmany(place, timeout_ms=POLL_SECONDS * 1000, max_records=max_records)
            return list(fetched.get(place, ()))
    return ()


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self._workers.stop()

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._workers.start(assigned)


async def consume(context: Context, topics: Sequence[Topic], make_handler: HandlerFactory) -> None:
    """Work on this process's share of the topics until the service is told to stop."""
    settings = context.settings
    consumer = new_consumer(settings, context.group)
    workers = Workers(context, make_handler, lambda place: _ConsumerFeed(consumer, place, settings.batch_records))
    async with started(consumer):
        consumer.subscribe([topic.full_name(settings) for topic in topics], listener=_Listener(workers))
        try:
            while not context.stopping.is_set():
                workers.raise_failure()
                # A member that does not poll is dropped, even one that has no partition or is waiting for a model.
                await _poll(consumer, _NO_PARTITION, 1)
        finally:
            await workers.stop()
        workers.raise_failure()
