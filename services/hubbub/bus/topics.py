"""Every topic that Hubbub uses, and how a missing one is created."""

from collections.abc import Mapping
from enum import StrEnum

from hubbub.errors import HubbubError
from hubbub.settings.bus import BusSettings

MAX_RECORD_BYTES = 8 << 20
"""The largest record that a service writes: room for a dead letter around a record that was itself too large."""

_HOUR_MS = 3_600_000


class Topic(StrEnum):
    CHAT = "chat"
    CHAT_CLEAN = "chat.clean"
    CHAT_ENCODED = "chat.encoded"
    THREADER_STATE = "threader.state"
    THREADS = "threads"
    THREAD_SUMMARIES = "thread-summaries"
    QUERIES = "queries"
    QUERIES_CLEAN = "queries.clean"
    QUERIES_ENCODED = "queries.encoded"
    MINER_STATE = "miner.state"
    SKILL_ALERTS = "skill-alerts"
    SKILLS = "skills"
    INGEST_KEY = "ingest.key"
    DEAD_LETTERS = "dead-letters"

    def full_name(self, settings: BusSettings) -> str:
        return settings.topic_prefix + self.value


# Behind each input, partition n of one topic feeds partition n of the next, so their counts must be equal.
_ALIGNED = {
    Topic.CHAT: (Topic.CHAT_CLEAN, Topic.CHAT_ENCODED, Topic.THREADER_STATE),
    Topic.QUERIES: (Topic.QUERIES_CLEAN, Topic.QUERIES_ENCODED, Topic.MINER_STATE),
}
_RESULTS = {Topic.CHAT: (Topic.THREADS, Topic.THREAD_SUMMARIES), Topic.QUERIES: (Topic.SKILL_ALERTS, Topic.SKILLS)}


def plan_partitions(existing: Mapping[Topic, int], settings: BusSettings) -> dict[Topic, int]:
    """Each topic's partition count: what it has, or else what it should be created with."""
    plan = {Topic.DEAD_LETTERS: 1, Topic.INGEST_KEY: 1}
    for source, aligned in _ALIGNED.items():
        source_count = existing.get(source, settings.partitions)
        counts = {topic: existing[topic] for topic in aligned if topic in existing}
        if len(set(counts.values())) > 1:
            found = ", ".join(f"{topic.full_name(settings)} has {count}" for topic, count in counts.items())
            raise HubbubError(
                f"These topics must have the same number of partitions, because state is kept by partition: {found}. "
                "To resize, start afresh under another HUBBUB_TOPIC_PREFIX."
            )
        plan |= dict.fromkeys(aligned, next(iter(counts.values()), source_count))
        plan |= dict.fromkeys((source, *_RESULTS[source]), source_count)
    return plan | dict(existing)


def topic_config(topic: Topic, settings: BusSettings) -> dict[str, str]:
    config: dict[str, object] = {} if topic in _ALIGNED else {"max.message.bytes": MAX_RECORD_BYTES}
    if topic in (Topic.THREADER_STATE, Topic.MINER_STATE, Topic.SKILLS, Topic.INGEST_KEY):
        config |= {
            "cleanup.policy": "compact",
            # Recovery reads the whole partition, and only closed segments are compacted.
            "segment.bytes": 64 << 20,
            "min.cleanable.dirty.ratio": 0.2,
            # Without a deadline, a deleted text could stay on disk for ever.
            "max.compaction.lag.ms": 24 * _HOUR_MS,
        }
    else:
        hours = settings.dead_letter_retention_hours if topic is Topic.DEAD_LETTERS else settings.retention_hours
        config |= {"cleanup.policy": "delete", "retention.ms": hours * _HOUR_MS, "segment.ms": 24 * _HOUR_MS}
    return {name: str(value) for name, value in config.items()}
