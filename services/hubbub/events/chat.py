"""Public events of the chat side."""

from typing import Literal

from hubbub.events.fields import Event, Meta, Name, Share, Timestamp

MessageKind = Literal["text", "system", "media"]
Operation = Literal["create", "edit", "delete"]


class ChatMessage(Event):
    id: Name | None = None
    room: Name
    author: Name
    author_name: Name | None = None
    text: str
    ts: Timestamp | None = None
    reply_to: Name | None = None
    mentions: list[Name] = []
    kind: MessageKind = "text"
    op: Operation = "create"
    meta: Meta = {}


class SensitivityChange(Event):
    """Sent on the chat topic, so that it takes effect between two of the room's messages."""

    room: Name
    sensitivity: Share


class ThreadAssignment(Event):
    id: str
    room: str
    seq: int
    op: Operation
    thread_id: str
    parent_id: str | None
    confidence: Share
    author: str
    text: str | None
    ts: Timestamp | None
    emotion: str | None = None
    model: str
    meta: Meta = {}


class ThreadSummary(Event):
    id: str
    room: str
    thread_id: str
    state: Literal["opened", "updated", "closed"]
    title: str | None
    participants: list[str]
    size: int
    started_ts: Timestamp | None
    ts: Timestamp | None


class Reply(Event):
    id: str
    room: str
    in_reply_to: str
    text: str
    emotion: str | None
    guarded: bool
