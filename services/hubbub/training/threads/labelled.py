"""Reads chat files with their labels, and runs the threader over them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, ValidationError

from hubbub.encoder.stage import add_vectors
from hubbub.errors import HubbubError, RefusedRecordError
from hubbub.events.chat import ThreadAssignment
from hubbub.events.fields import Name
from hubbub.events.internal import CleanMessage, Source
from hubbub.formats.jsonl import Line, Refused, read_batches
from hubbub.ingest.stage import Ingest
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings import Settings
from hubbub.threader.stage import Threader

_ENCODE_BATCH = 4096


class Labelled(NamedTuple):
    message: CleanMessage
    thread: str | None = None
    parents: tuple[str, ...] = ()
    """The ids that it answers, or its own where it starts a thread. Empty where that is not known."""


Chat = list[Labelled]
"""One room's messages, in order."""


class _Gold(BaseModel):
    thread: Name
    parents: list[Name] | None = None


class _Labels(BaseModel):
    gold: Annotated[_Gold | None, BeforeValidator(lambda value: value if value == value else None)] = None  # NaN


def read_chats(path: Path | str, settings: Settings) -> list[Chat]:
    """The file's messages, room by room, with their `gold` labels, as edited and without the deleted ones.

    A bad line is an error, since a score over part of a file would mislead.
    """
    ingest = Ingest(settings)
    chats: dict[str, dict[str, Labelled]] = {}
    for batch in read_batches(path, settings.max_record_bytes):
        for line in batch:
            try:
                if isinstance(line, Refused):
                    raise RefusedRecordError(line.reason)
                message = ingest.chat(line.value, Source(0, line.number))
                if isinstance(message, CleanMessage):
                    _apply(message, line, chats.setdefault(message.room, {}))
            except RefusedRecordError as error:
                raise HubbubError(f"{path}: line {line[0]}: {error}") from None
    if not any(chats.values()):
        raise HubbubError(f"{path} holds no message")
    return [list(chat.values()) for chat in chats.values() if chat]


def _apply(message: CleanMessage, line: Line, chat: dict[str, Labelled]) -> None:
    before = chat.get(message.id)
    if message.op == "delete":
        chat.pop(message.id, None)
    elif before and message.op == "edit":
        edited = replace(before.message, text=message.text, normalised=message.normalised)
        chat[message.id] = before._replace(message=edited)
    elif before and (before.message.author, before.message.text) != (message.author, message.text):
        raise RefusedRecordError(f"its id is that of line {before.message.source.offset}")
    elif not before and message.op == "create":
        try:
            gold = _Labels.model_validate_json(line.value).gold
        except ValidationError:
            raise RefusedRecordError('"gold" should be like {"thread": "t1", "parents": ["m7"]}') from None
        if gold is None:
            chat[message.id] = Labelled(message)
        else:
            parents = () if gold.parents is None else tuple(gold.parents or [message.id])
            chat[message.id] = Labelled(message, gold.thread, parents)


def without_replies(chat: Chat) -> Chat:
    return [item._replace(message=replace(item.message, reply_to=None)) for item in chat]


def encode(chats: Iterable[Chat], encoder: SentenceEncoder) -> None:
    waiting = [item.message for chat in chats for item in chat if item.message.model != encoder.name]
    for start in range(0, len(waiting), _ENCODE_BATCH):
        add_vectors(waiting[start : start + _ENCODE_BATCH], encoder)


def from_first_label(chat: Chat, context_messages: int) -> Chat:
    """The labelled part of a chat and a few messages before it."""
    first = next((at for at, item in enumerate(chat) if item.thread is not None or item.parents), len(chat))
    return chat[max(0, first - context_messages) :]


def thread_chats(chats: Iterable[Chat], threader: Threader) -> list[tuple[Labelled, ThreadAssignment]]:
    """Each message with its result, from a threader that has seen nothing."""
    items = [item for chat in chats for item in chat]
    messages = [replace(item.message, source=Source(0, at)) for at, item in enumerate(items)]
    found = [output for output in threader.process(messages) if isinstance(output, ThreadAssignment)]
    return list(zip(items, found, strict=True))
