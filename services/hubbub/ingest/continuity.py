"""Notices an input topic that was deleted and created again.

Its offsets start anew, and the threader and the miner would drop its records as replays of positions they have seen.
"""

from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import Any

from aiokafka import ConsumerRecord

from hubbub.bus.cluster import Cluster
from hubbub.bus.topics import Topic
from hubbub.errors import HubbubError, RefusedRecordError
from hubbub.events.internal import CleanMessage, CleanQuery
from hubbub.events.internal_codec import unpack

Clean = Callable[[ConsumerRecord], Any]


async def require_same_input(cluster: Cluster, source: Topic, destination: Topic, clean: Clean) -> None:
    """Raises HubbubError if a record that ingest once passed on is not what its position holds now."""
    earlier = await _any_passed(cluster, destination)
    if earlier and await _is_replaced(cluster, source, earlier, clean):
        raise HubbubError(
            f"{source.full_name(cluster.settings)} has been deleted and created again, so its records would be taken "
            "for repeats of earlier ones. Start afresh under another HUBBUB_TOPIC_PREFIX, or stop every service and "
            f"delete the topics behind it too: {destination.full_name(cluster.settings)}, and its encoded and state "
            "topics."
        )


async def _any_passed(cluster: Cluster, topic: Topic) -> CleanMessage | CleanQuery | None:
    for place in cluster.partitions(topic):
        async with aclosing(cluster.read(place)) as batches:
            async for records in batches:
                for record in records:
                    with suppress(RefusedRecordError):
                        if isinstance(content := unpack(record.value or b""), CleanMessage | CleanQuery):
                            return content
    return None


async def _is_replaced(cluster: Cluster, source: Topic, earlier: CleanMessage | CleanQuery, clean: Clean) -> bool:
    partition, offset = earlier.source
    if partition >= cluster.partition_counts[source]:  # added since this process started, perhaps
        return False
    place = cluster.locate(source, partition)
    if offset >= (await cluster.end_offsets([place]))[place]:
        return True
    for record in [record async for records in cluster.read(place, offset, offset + 1) for record in records]:
        # Only the time is compared, because no setting changes it.
        with suppress(RefusedRecordError):
            return bool(getattr(clean(record), "ts_ms", earlier.ts_ms) != earlier.ts_ms)
    return False  # it has expired, or other settings now refuse it
