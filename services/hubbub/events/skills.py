"""Public events that the miner puts out, and those by which people steer it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hubbub.events.fields import Event, InAnyCase, IncomingEvent, Name, Share, Text, Timestamp

AlertKind = Literal["new_skill", "uncovered_phrasing", "burst"]
ClusterStatus = Literal["candidate", "alerted", "accepted", "dismissed"]
Decision = Literal["accept", "dismiss", "merge", "rename", "reopen"]

MAX_KNOWN_EXAMPLES = 200


class Example(Event):
    id: str
    text: str


class Trend(Event):
    """Queries in each step of event time from `start`. Steps after the last one had none."""

    start: Timestamp | None
    step_hours: int
    queries: list[int]


class SkillAlert(Event):
    id: str
    kind: AlertKind
    app: str
    lang: str | None
    cluster_id: str | None
    skill: str | None
    label: str
    keywords: list[str]
    examples: list[Example]
    queries: int
    users: int
    stability: Share
    frustration: Share | None = None
    ts: Timestamp | None
    model: str
    trend: Trend | None = None


class SkillCluster(Event):
    id: str
    app: str
    lang: str | None
    status: ClusterStatus
    name: str | None
    label: str
    keywords: list[str]
    examples: list[Example]
    phrasings: list[str]
    queries: int
    users: int
    trend: Trend | None
    stability: Share
    skill: str | None
    nearest_skill: str | None
    merged: list[str]
    split_from: str | None
    ts: Timestamp | None
    model: str


class SkillDecision(IncomingEvent):
    decision: Annotated[Decision, InAnyCase]
    cluster_id: Name
    app: Name | None = None
    into: Name | None = None
    name: Name | None = None

    @model_validator(mode="after")
    def _has_its_argument(self) -> Self:
        for decision, field in (("merge", "into"), ("rename", "name")):
            if self.decision == decision and not (getattr(self, field) or "").strip():
                raise ValueError(f'a {decision} needs "{field}"')
        if self.decision == "merge" and self.into == self.cluster_id:
            raise ValueError("a cluster cannot be merged into itself")
        return self


class KnownSkill(IncomingEvent):
    known_skill: Name
    examples: Annotated[list[Text], Field(max_length=MAX_KNOWN_EXAMPLES)]
    app: Name | None = None
    lang: Name | None = None
