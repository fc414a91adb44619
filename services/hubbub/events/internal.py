"""Records that pass between stages. They are already validated, so they are plain dataclasses."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.events.chat import MessageKind, Operation
from hubbub.events.fields import Meta
from hubbub.events.skills import Decision

# Vectors are rounded to half precision once, by the encoder, so that a stage sees the same
# numbers whether they came through a function call, a topic or saved state.
Vector = NDArray[np.float16]


class Source(NamedTuple):
    """Where a record entered: a Kafka partition and offset, or partition 0 and a file's line number."""

    partition: int
    offset: int


@dataclass(slots=True)
class CleanMessage:
    source: Source
    id: str
    room: str
    author: str
    text: str
    normalised: str
    """What models read. Empty for filler, media, system lines and deletions, which are not encoded."""
    ts_ms: int | None
    author_name: str | None = None
    reply_to: str | None = None
    mentions: tuple[str, ...] = ()
    kind: MessageKind = "text"
    op: Operation = "create"
    meta: Meta = field(default_factory=dict)
    vector: Vector | None = None
    model: str = ""
    """The encoder that the record passed through, also where it got no vector."""


@dataclass(slots=True)
class CleanSensitivity:
    source: Source
    room: str
    sensitivity: float


@dataclass(slots=True)
class ClockTick:
    """Ingest's clock, written to every chat partition now and then, by which idle rooms are freed."""

    now_ms: int


@dataclass(slots=True)
class CleanQuery:
    source: Source
    id: str
    app: str
    lang: str | None
    text: str
    """As typed, but for masked personal data."""
    normalised: str
    ts_ms: int | None
    user: str | None
    """A keyed hash of the user's id."""
    skill: str | None
    """The skill that handled the query; None where none did, or where the log does not name it."""
    handled: bool
    vector: Vector | None = None
    """Unhandled queries only. The miner encodes its own sample of the handled ones."""
    model: str = ""


@dataclass(slots=True)
class CleanDecision:
    source: Source
    app: str
    decision: Decision
    cluster_id: str
    into: str | None = None
    name: str | None = None


@dataclass(slots=True)
class CleanKnownSkill:
    source: Source
    app: str | None
    """None for every app, and then it is written to every query partition."""
    lang: str | None
    skill: str
    examples: list[str]
    """Masked and normalised."""


@dataclass(slots=True)
class SourceStatus:
    """Whether one source partition of the query topic has more to read, written to every query partition.

    A partition counts as active until it is reported idle, and again from its next query or status.
    When all are idle the stream has paused, and the miner looks at its open windows if they hold enough news.
    """

    partition: int
    partition_count: int
    idle: bool
    ts_ms: int | None = None
    """The event time that the partition has reached, for miners that none of its recent queries went to."""
    settled: bool = False
    """Whether it has been idle for long, or has ended. When all have, the miner closes its windows completely."""


ChatRecord = CleanMessage | CleanSensitivity | ClockTick
QueryRecord = CleanQuery | CleanDecision | CleanKnownSkill | SourceStatus
