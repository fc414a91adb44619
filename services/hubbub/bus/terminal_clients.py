"""The producer behind `hubbub send` and the consumer behind `hubbub tail`. Unlike services, they do not wait."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

from aiokafka import ConsumerRecord

from hubbub.bus.clients import KAFKA_ERRORS, new_consumer, new_producer, started
from hubbub.bus.cluster import ensure_topics, open_cluster
from hubbub.bus.records import CONTENT_TYPE, content_type
from hubbub.bus.topics import Topic
from hubbub.errors import HubbubError
from hubbub.events.codecs import JSON, decode_event
from hubbub.events.skills import SkillCluster
from hubbub.settings.bus import BusSettings

KeyedJson = tuple[Topic, bytes, bytes]

_SEND_TIMEOUT_SECONDS = 60
_HEADERS = [(CONTENT_TYPE, JSON.encode())]


@contextmanager
def _in_words(settings: BusSettings) -> Iterator[None]:
    try:
        yield
    except KAFKA_ERRORS as error:
        raise HubbubError(
            f"Kafka at {settings.kafka} is unavailable ({str(error) or type(error).__name__}). "
            "Name the cluster with --kafka or HUBBUB_KAFKA."
        ) from error


@asynccontextmanager
async def open_sender(settings: BusSettings) -> AsyncIterator[Callable[[Sequence[KeyedJson]], Awaitable[None]]]:
    """Gives a function that returns once Kafka has acknowledged every record of a batch."""

    async def send(batch: Sequence[KeyedJson]) -> None:
        async with asyncio.timeout(_SEND_TIMEOUT_SECONDS):
            deliveries = [
                await producer.send(topic.full_name(settings), value, key, headers=_HEADERS)
                for topic, key, value in batch
            ]
            await asyncio.gather(*deliveries)

    with _in_words(settings):
        await ensure_topics(settings)
        async with started(new_producer(settings)) as producer:
            yield send


async def read_clusters(settings: BusSettings) -> list[SkillCluster]:
    """Each cluster's last state, whether or not the topic has been compacted yet."""
    latest: dict[bytes, ConsumerRecord] = {}
    async for records in read_topic(settings, Topic.SKILLS, only_new=False, follow=False):
        latest |= {record.key: record for record in records}
    return [decode_event(SkillCluster, each.value, content_type(each)) for each in latest.values() if each.value]


async def read_topic(
    settings: BusSettings, topic: Topic, *, only_new: bool, follow: bool
) -> AsyncGenerator[list[ConsumerRecord], None]:
    """Committed records, in order within each partition. No group is joined and no offset is kept."""
    with _in_words(settings):
        async with open_cluster(settings) as cluster:
            places = cluster.partitions(topic)
            starts = await (cluster.end_offsets if only_new else cluster.first_offsets)(places)
            if not follow:
                for place in places:
                    async for records in cluster.read(place, starts[place]):
                        yield records
                return
            async with started(new_consumer(settings)) as consumer:
                consumer.assign(places)
                for place in places:
                    consumer.seek(place, starts[place])
                while True:
                    fetched = await consumer.getmany(timeout_ms=2000)
                    if not fetched:
                        await cluster.end_offsets(places)  # or an outage would look like silence
                    for records in fetched.values():
                        yield records
