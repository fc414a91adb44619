"""The consume-produce-commit loop of one partition. Every service's commit order is here and nowhere else."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

import structlog
from aiokafka import AIOKafkaProducer, ConsumerRecord

from hubbub.bus import metrics
from hubbub.bus.clients import KAFKA_ERRORS, TRANSACTION_TIMEOUT_SECONDS, new_producer, started
from hubbub.bus.handler import Context, Handler, HandlerFactory, Step
from hubbub.bus.topics import Topic
from hubbub.bus.waiting import retry_delays, say_waiting
from hubbub.models.errors import ModelUnavailableError

POLL_SECONDS = 0.2
_DRAIN_SECONDS = 20
_USUAL_GAP_OFFSETS = 2  # transaction markers

log = structlog.get_logger(__name__)


class Feed(Protocol):
    """One partition's committed records, in order and with none left out."""

    async def seek(self, offset: int) -> None: ...

    async def take(self) -> tuple[Sequence[ConsumerRecord], int]:
        """The records at hand, waiting about `POLL_SECONDS` for one, and the offset below which all were given."""


class PartitionWorker:
    """Owns one input partition:

    1. Start the partition's transactional producer. Kafka settles any open transaction under the same id
       and refuses every earlier producer from then on, so a paused former owner can write nothing more.
    2. Only then read the committed offset and recover state, from committed records.
    3. Take records and run the stage, outside any transaction.
    4. Commit output, state and the input offset in one transaction, and go on at 3.

    When Kafka or a model fails at any point, it says so, waits, and starts again at 1.
    """

    def __init__(self, context: Context, topic: Topic, partition: int, feed: Feed, make: HandlerFactory) -> None:
        self._context = context
        self._topic = topic
        self._partition = partition
        self._place = context.cluster.locate(topic, partition)
        self._feed = feed
        self._make_handler = make
        self._leaving = False
        self._interruptible = True
        self._delays = retry_delays()
        context.health.set_waiting(self._place, "loading models and state", is_fault=False)
        self.task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        """Finish the batch in hand and hand over. Cutting that short is safe too: the next owner does it again."""
        self._leaving = True
        if self._interruptible:
            self.task.cancel()
        await asyncio.wait([self.task], timeout=_DRAIN_SECONDS)
        self.task.cancel()
        await asyncio.wait([self.task])
        self._context.health.forget(self._place)
        self._context.positions.pop((self._topic, self._partition), None)
        with suppress(KeyError):
            metrics.LAG.remove(self._context.service, self._topic, self._partition)

    async def _run(self) -> None:
        while not self._leaving:
            try:
                await self._own_partition()
            except (*KAFKA_ERRORS, ModelUnavailableError) as error:
                say_waiting(self._context.health, self._place, error)
                self._interruptible = True
                if not self._leaving:
                    await asyncio.sleep(next(self._delays))

    async def _own_partition(self) -> None:
        context = self._context
        producer = new_producer(context.settings, f"{context.group}.{self._topic}.{self._partition}")
        handler = self._make_handler(self._topic, self._partition)
        try:
            async with started(producer):
                await self._recover(handler)
                self._interruptible = False
                while not self._leaving:
                    records, position = await self._feed.take()
                    done = context.positions[self._topic, self._partition]
                    # A consumer that has fallen behind the retention jumps ahead without a word.
                    if (records[0].offset if records else position) - done > _USUAL_GAP_OFFSETS:
                        self._report_expired(done, await self._first_offset())
                    step = await (handler.handle(records) if records else handler.rest(position))
                    if step:
                        await self._commit(producer, step, position)
                        self._count(step, len(records))
                    context.positions[self._topic, self._partition] = position
                    context.health.set_working(self._place)
                    self._delays = retry_delays()
                if step := await handler.hand_over():
                    await self._commit(producer, step, context.positions[self._topic, self._partition])
        finally:
            handler.release()

    async def _recover(self, handler: Handler) -> None:
        context, place = self._context, self._place
        committed = (await context.cluster.committed_offsets(context.group, [place]))[place]
        context.positions[self._topic, self._partition] = committed
        offset = await handler.recover(committed)
        first = await self._first_offset()
        if offset:
            self._report_expired(offset, first)
        context.positions[self._topic, self._partition] = max(offset, first)
        await self._feed.seek(max(offset, first))

    async def _first_offset(self) -> int:
        return (await self._context.cluster.first_offsets([self._place]))[self._place]

    def _report_expired(self, done: int, first: int) -> None:
        if done < first:
            log.error(
                "records expired unread", topic=self._place.topic, partition=self._partition, offsets=first - done
            )
            metrics.EVENTS_DROPPED.labels(self._context.service, "expired").inc(first - done)

    async def _commit(self, producer: AIOKafkaProducer, step: Step, position: int) -> None:
        context = self._context
        with metrics.COMMIT_SECONDS.labels(context.service).time():
            async with asyncio.timeout(TRANSACTION_TIMEOUT_SECONDS):
                await _transact(producer, context, step, {self._place: position})
        if step.after_commit:
            step.after_commit()

    def _count(self, step: Step, records_in: int) -> None:
        service = self._context.service
        if records_in:
            metrics.EVENTS_IN.labels(service, self._topic).inc(records_in)
            metrics.BATCH_RECORDS.labels(service).observe(records_in)
        for topic, count in Counter(record.topic for record in step.records).items():
            metrics.EVENTS_OUT.labels(service, topic).inc(count)
        for reason, count in step.dropped.items():
            metrics.EVENTS_DROPPED.labels(service, reason).inc(count)


async def _transact(producer: AIOKafkaProducer, context: Context, step: Step, offsets: dict[object, int]) -> None:
    try:
        await producer.begin_transaction()
        deliveries = [
            await producer.send(topic.full_name(context.settings), value, key, partition, headers=list(headers))
            for topic, partition, key, value, headers in step.records
        ]
        # aiokafka would commit a transaction in which a send has failed, so each one is checked first.
        for outcome in await asyncio.gather(*deliveries, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        await producer.send_offsets_to_transaction(offsets, context.group)
        await producer.commit_transaction()
    except AssertionError as error:
        # How aiokafka refuses a call once its sender has died in the background.
        raise ConnectionError("the producer has failed") from error
