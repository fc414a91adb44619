"""Faust, with the parts that can lose or repeat data taken out.

Faust keeps the group, the partition assignment, the agent and the table. It does not commit offsets, write the
changelog or recover from it: it would do those outside the partition's transaction, and would read aborted records.
This leans on private methods, which is why Faust and aiokafka are pinned exactly.
"""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from faust.transport.drivers import aiokafka as driver
from mode import CrashingSupervisor

from hubbub.bus.clients import new_consumer
from hubbub.settings.bus import BusSettings

FOLLOWS = "hubbub-follows"
"""A header added on fetching: the offset of the record fetched before, or `NO_OFFSET` after a seek."""

NO_OFFSET = -1


class CommittedTable(faust.Table):  # type: ignore[misc]
    """The committed state of the owned partitions, keyed by (partition, key). It is written after the commit.

    A stage that failed midway, or whose partition came back in a rebalance, is rebuilt from here without reading Kafka.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.covered_offsets: dict[int, int] = {}

    def on_key_set(self, key: object, value: object) -> None:
        """The changelog record was part of the transaction."""

    def on_key_del(self, key: object) -> None:
        """So was the tombstone."""

    def apply(self, partition: int, changes: Mapping[bytes, bytes | None], covered_offset: int) -> None:
        for key, value in changes.items():
            if value is not None:
                self[partition, key] = value
            elif (partition, key) in self:
                del self[partition, key]
        self.covered_offsets[partition] = covered_offset

    def entries(self, partition: int) -> list[tuple[bytes, bytes]]:
        return [(key, value) for (owner, key), value in self.data.items() if owner == partition]

    def drop(self, partition: int) -> None:
        self.apply(partition, dict.fromkeys(key for key, _ in self.entries(partition)), 0)
        del self.covered_offsets[partition]


class _ConsumerThread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    def _create_worker_consumer(self, transport: object) -> AIOKafkaConsumer:
        app = self.app
        return new_consumer(
            app.bus_settings,
            app.conf.id,
            partition_assignment_strategy=[app.assignor],
            max_poll_records=app.bus_settings.batch_records,
            max_poll_interval_ms=2**31 - 1,  # Faust stops polling while the agent waits, as it does for Triton
        )

    async def _fetch_records(self, consumer: AIOKafkaConsumer, *args: Any, **options: Any) -> Any:
        fetched = await super()._fetch_records(consumer, *args, **options)
        progress = self.app.fetch_progress
        for place, (last_offset, _) in list(progress.items()):
            for record in fetched.get(place, ()):
                record.headers = (*record.headers, (FOLLOWS, last_offset))
                last_offset = record.offset
            progress[place] = last_offset, await consumer.position(place)
        return fetched

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self.app.fetch_progress.clear()
        await super().on_partitions_revoked(revoked)

    async def seek_to_committed(self) -> Any:
        return await self.call_thread(self._rewind)

    async def _rewind(self) -> dict[TopicPartition, int]:
        """Unlike Faust's, this also goes back where nothing is committed yet."""
        consumer = self._ensure_consumer()
        places = [place for place in consumer.assignment() if place.topic not in self.app.tables.changelog_topics]
        offsets = {place: await consumer.committed(place) or 0 for place in places}
        for place, offset in offsets.items():
            consumer.seek(place, offset)
            self.app.fetch_progress[place] = NO_OFFSET, offset
        return offsets

    async def highwaters(self, *partitions: TopicPartition) -> dict[TopicPartition, int]:
        """Faust's recovery is told that the changelog is empty."""
        return dict.fromkeys(partitions, 0)


class _Consumer(driver.Consumer):  # type: ignore[misc]
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _wait_next_records(self, timeout: float) -> Any:
        # Faust lets records flow before its seek, and can then take the ones after the seek for repeats.
        while self.app.rebalancing and not self.should_stop:
            await self.sleep(0.05)
        return await super()._wait_next_records(timeout)

    def verify_event_path(self, now: float, tp: TopicPartition) -> None:
        """Faust's watchdog complains of offsets that it has not committed."""


class _Transport(driver.Transport):  # type: ignore[misc]
    Consumer = _Consumer


class FaustApp(faust.App):  # type: ignore[misc]
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
        enable_kafka_producer = False

    def __init__(self, group: str, settings: BusSettings) -> None:
        # Faust's classes log under the name of the module that subclasses them.
        logging.getLogger(__name__).setLevel(logging.getLogger("faust").level)
        self.bus_settings = settings
        self.fetch_progress: dict[TopicPartition, tuple[int, int]] = {}
        """For each input partition, the offset of the last record fetched and the consumer's position."""
        super().__init__(
            group,
            broker=[f"kafka://{server}" for server in settings.kafka.split(",")],
            store="memory://",
            Table=CommittedTable,
            key_serializer="raw",
            value_serializer="raw",
            agent_supervisor=CrashingSupervisor,
            table_standby_replicas=0,
            recovery_consistency_check=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""
