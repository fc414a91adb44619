"""Public events that the miner puts out."""

from typing import Literal

from hubbub.events.fields import Event, Share, Timestamp

AlertKind = Literal["new_skill", "uncovered_phrasing", "burst"]


class Example(Event):
    id: str
    text: str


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
