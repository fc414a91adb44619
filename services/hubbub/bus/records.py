"""Headers, public events and dead letters as Kafka records."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from types import UnionType
from typing import Any

from aiokafka import ConsumerRecord

from hubbub.bus.cluster import Cluster
from hubbub.bus.handler import Context, Headers, Outgoing, Step
from hubbub.bus.topics import MAX_RECORD_BYTES, Topic
from hubbub.errors import RefusedRecordError
from hubbub.events.chat import ThreadAssignment, ThreadSummary
from hubbub.events.codecs import JSON, PROTOBUF, decode_chat, decode_event, decode_query, encode_event
from hubbub.events.dead_letter import DeadLetter
from hubbub.events.fields import Event, from_epoch_ms
from hubbub.events.internal import Source
from hubbub.events.internal_codec import unpack
from hubbub.events.skills import SkillAlert, SkillCluster

CONTENT_TYPE = "content-type"
TRACEPARENT = "traceparent"

_EVENT_CLASSES: dict[Topic, type[Event]] = {
    Topic.THREADS: ThreadAssignment,
    Topic.THREAD_SUMMARIES: ThreadSummary,
    Topic.SKILL_ALERTS: SkillAlert,
    Topic.SKILLS: SkillCluster,
    Topic.DEAD_LETTERS: DeadLetter,
}
_MAX_HEADER_BYTES = 512
_MAX_KEY_BYTES = 64 << 10
_MAX_ORIGINAL_BYTES = MAX_RECORD_BYTES // 2  # base64 adds a third
_LAST_MS_OF_YEAR_9999 = 253_402_300_799_999


def header(record: ConsumerRecord, name: str) -> bytes | None:
    value = next((value for key, value in reversed(record.headers) if key.lower() == name), None)
    return value and bytes(value[:_MAX_HEADER_BYTES])


def content_type(record: ConsumerRecord) -> str | None:
    value = header(record, CONTENT_TYPE)
    return value.decode(errors="replace") if value else None


def trace_headers(record: ConsumerRecord) -> Headers:
    """What an output inherits from its input."""
    traceparent = header(record, TRACEPARENT)
    return [(TRACEPARENT, traceparent)] if traceparent else []


def public_record(context: Context, topic: Topic, key: str, event: Event, trace: Headers = ()) -> Outgoing:
    as_protobuf = context.settings.output_format == "protobuf"
    headers = [(CONTENT_TYPE, (PROTOBUF if as_protobuf else JSON).encode()), *trace]
    partition = context.cluster.partition_for(topic, key.encode())
    return Outgoing(topic, partition, key.encode(), encode_event(event, as_protobuf), headers)


def decode_public(topic: Topic, record: ConsumerRecord) -> Event:
    if topic is Topic.CHAT:
        return decode_chat(record.value or b"", content_type(record))
    if topic is Topic.QUERIES:
        return decode_query(record.value or b"", content_type(record))
    return decode_event(_EVENT_CLASSES[topic], record.value or b"", content_type(record))


def add_dead_letter(step: Step, context: Context, record: ConsumerRecord, reason: str) -> None:
    key, value = record.key, record.value or b""
    letter = DeadLetter(
        topic=record.topic,
        partition=record.partition,
        offset=record.offset,
        reason=reason,
        key=key and key[:_MAX_KEY_BYTES],
        value=value[:_MAX_ORIGINAL_BYTES],
        content_type=content_type(record),
        truncated=len(value) > _MAX_ORIGINAL_BYTES or len(key or b"") > _MAX_KEY_BYTES,
        ts=from_epoch_ms(record.timestamp) if 0 <= record.timestamp <= _LAST_MS_OF_YEAR_9999 else None,
    )
    origin = f"{record.topic}/{record.partition}"
    step.records.append(public_record(context, Topic.DEAD_LETTERS, origin, letter, trace_headers(record)))
    step.dropped["dead_letter"] += 1


async def read_originals(cluster: Cluster, topic: Topic, sources: Iterable[Source]) -> dict[Source, ConsumerRecord]:
    """A dead letter holds the producer's bytes, which only the input topic has. Some may have expired."""
    offsets: dict[int, set[int]] = defaultdict(set)
    for partition, offset in sources:
        offsets[partition].add(offset)
    originals: dict[Source, ConsumerRecord] = {}
    for partition, wanted in offsets.items():
        async for records in cluster.read(cluster.locate(topic, partition), min(wanted), max(wanted) + 1):
            originals |= {Source(partition, each.offset): each for each in records if each.offset in wanted}
    return originals


def unpack_all(
    step: Step, context: Context, records: Sequence[ConsumerRecord], kinds: UnionType
) -> list[tuple[ConsumerRecord, Any]]:
    """Each record of an internal topic with its content. What is not one of `kinds` becomes a dead letter."""
    unpacked: list[tuple[ConsumerRecord, Any]] = []
    for record in records:
        try:
            content = unpack(record.value or b"")
            if not isinstance(content, kinds):
                raise RefusedRecordError("an internal record that does not belong on this topic")
        except RefusedRecordError as error:
            add_dead_letter(step, context, record, str(error))
        else:
            unpacked.append((record, content))
    return unpacked
