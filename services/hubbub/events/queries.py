"""The public event that an assistant's log is made of."""

from typing import Literal

from hubbub.events.fields import Event, Meta, Name, Share, Timestamp


class Query(Event):
    id: Name | None = None
    text: str
    ts: Timestamp | None = None
    user: Name | None = None
    app: Name | None = None
    lang: Name | None = None
    skill: Name | None = None
    confidence: Share | None = None
    outcome: Literal["handled", "unhandled", "ignore"] | None = None
    meta: Meta = {}
