"""Public events of the chat side."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hubbub.events.fields import MAX_MENTIONS, Event, InAnyCase, IncomingEvent, Meta, Name, Share, Text, Timestamp

MessageKind = Literal["text", "system", "media"]
Operation = Literal["create", "edit", "delete"]


class ChatMessage(IncomingEvent):
    id: Name | None = None
    room: Name
    author: Name
    author_name: Name | None = None
    text: Text
    ts: Timestamp | None = None
    reply_to: Name | None = None
    mentions: list[Name] = Field(default_factory=list, max_length=MAX_MENTIONS)
    kind: Annotated[MessageKind, InAnyCase] = "text"
    op: Annotated[Operation, InAnyCase] = "create"
    meta: Meta = Field(default_factory=dict)

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> None:
        if "text" not in fields and (
            str(fields.get("op")).lower() == "delete" or str(fields.get("kind")).lower() == "media"
        ):
            fields["text"] = ""
        if isinstance(mentions := fields.get("mentions"), list):
            fields["mentions"] = [name for name in mentions if name not in (None, "")]

    @model_validator(mode="after")
    def _names_its_target(self) -> Self:
        if self.op != "create" and self.id is None:
            raise ValueError(f'"id" is missing: it names the message to {self.op}')
        return self


class SensitivityChange(IncomingEvent):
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
    meta: Meta = Field(default_factory=dict)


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
