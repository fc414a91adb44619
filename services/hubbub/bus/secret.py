"""A random secret that is made once and shared by all workers, through a compacted topic."""

import asyncio
import secrets
import uuid

from hubbub.bus.clients import new_producer, started
from hubbub.bus.cluster import Cluster
from hubbub.bus.topics import Topic

_TIMEOUT_SECONDS = 60
_RETRY_SECONDS = 0.1


async def shared_secret(cluster: Cluster, topic: Topic) -> str:
    """Workers that find the topic empty each offer one. Kafka orders the offers, and all take the first."""
    async with asyncio.timeout(_TIMEOUT_SECONDS):
        if secret := await _first(cluster, topic):
            return secret
        async with started(new_producer(cluster.settings)) as producer:
            # Each offer has a key of its own, so that compaction cannot put a later one first.
            offer, key = secrets.token_hex(32).encode(), uuid.uuid4().hex.encode()
            await producer.send_and_wait(topic.full_name(cluster.settings), offer, key, partition=0)
        while not (secret := await _first(cluster, topic)):
            await asyncio.sleep(_RETRY_SECONDS)
        return secret


async def _first(cluster: Cluster, topic: Topic) -> str | None:
    offers = [record.value async for records in cluster.read(cluster.locate(topic, 0)) for record in records]
    return next((offer.hex() for offer in offers if offer), None)
