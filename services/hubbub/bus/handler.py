"""What a service supplies for each input partition that it owns, and what it is given."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from aiokafka import ConsumerRecord, TopicPartition

from hubbub.bus import metrics
from hubbub.bus.cluster import Cluster
from hubbub.bus.health import Health
from hubbub.bus.topics import Topic
from hubbub.settings import Settings

Headers = Sequence[tuple[str, bytes]]
_Result = TypeVar("_Result")


class Outgoing(NamedTuple):
    topic: Topic
    partition: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


@dataclass
class Step:
    """All that follows from some input. It is committed with that input's offset, or not at all."""

    records: list[Outgoing] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    after_commit: Callable[[], None] | None = None


@dataclass
class Context:
    """What the partitions of one service share."""

    service: str
    settings: Settings
    cluster: Cluster
    health: Health
    stage_thread: Executor
    stopping: asyncio.Event
    positions: dict[tuple[Topic, int], int] = field(default_factory=dict)
    """How far each owned partition is done."""

    @property
    def group(self) -> str:
        return self.settings.topic_prefix + self.service

    async def compute(self, work: Callable[[], _Result]) -> _Result:
        """Run synchronous work on the service's one stage thread, so that heartbeats and probes go on meanwhile."""

        def timed() -> _Result:
            self.health.stage_entered_at = time.monotonic()
            try:
                with metrics.STAGE_SECONDS.labels(self.service).time():
                    return work()
            finally:
                self.health.stage_entered_at = None

        return await asyncio.get_running_loop().run_in_executor(self.stage_thread, timed)


class Handler(ABC):
    """A stage at work on one partition.

    Calls never overlap. After any failure, its own or that of a commit, a handler is thrown away and a new one
    recovers from what was committed, so it need not undo anything.
    """

    def __init__(self, context: Context, topic: Topic, partition: int) -> None:
        self.context = context
        self.settings = context.settings
        self.cluster = context.cluster
        self.topic = topic
        self.partition = partition
        self.place: TopicPartition = context.cluster.locate(topic, partition)

    async def recover(self, committed_offset: int) -> int:
        """Load models and state, and return the offset to go on from. Earlier owners can no longer write."""
        return committed_offset

    @abstractmethod
    async def handle(self, records: Sequence[ConsumerRecord]) -> Step:
        """Turn the next records, at least one, into output."""

    async def rest(self, position: int) -> Step | None:
        """Called a few times a second while there is nothing to read."""
        return None

    async def hand_over(self) -> Step | None:
        """Called before the partition is given up in good order."""
        return None

    def release(self) -> None:  # noqa: B027 (optional, like the other hooks)
        """Called last, however the handler ended."""


HandlerFactory = Callable[[Topic, int], Handler]
