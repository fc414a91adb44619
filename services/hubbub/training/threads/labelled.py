"""Reads chat files with their labels, and runs the threader over them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hubbub.encoder.stage import add_vectors
from hubbub.errors import HubbubError, RefusedRecordError
from hubbub.events.chat import ThreadAssignment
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


def read_chats(path: Path | str, settings: Settings) -> list[Chat]:
    """The file's new messages, room by room, with the labels in their `gold` field. Any bad line is an error."""
    ingest = Ingest(settings)
    chats: dict[str, Chat] = {}
    for batch in read_batches(path, settings.max_record_bytes):
        for line in batch:
            try:
                if isinstance(line, Refused):
                    raise RefusedRecordError(line.reason)
                message = ingest.chat(line.value, Source(0, line.number))
                if isinstance(message, CleanMessage) and message.op == "create":
                    chats.setdefault(message.room, []).append(_with_labels(message, line))
            except RefusedRecordError as error:
                raise HubbubError(f"{path}: line {line[0]}: {error}") from None
    if not chats:
        raise HubbubError(f"{path} holds no message")
    return list(chats.values())


def _with_labels(message: CleanMessage, line: Line) -> Labelled:
    gold = json.loads(line.value).get("gold")
    if gold is None:
        return Labelled(message)
    parents = (gold.get("parents") or []) if isinstance(gold, dict) else None
    if not isinstance(parents, list) or not all(isinstance(name, str | int) for name in [gold.get("thread"), *parents]):
        raise RefusedRecordError('"gold" should be like {"thread": "t1", "parents": ["m7"]}; "parents" is optional')
    return Labelled(message, str(gold["thread"]), tuple(map(str, parents)))


def encode(chats: Iterable[Chat], encoder: SentenceEncoder) -> None:
    waiting = [item.message for chat in chats for item in chat if item.message.model != encoder.name]
    for start in range(0, len(waiting), _ENCODE_BATCH):
        add_vectors(waiting[start : start + _ENCODE_BATCH], encoder)


def from_first_label(chat: Chat, context_messages: int) -> Chat:
    """The labelled part of a chat and a few messages before it."""
    first = next((at for at, item in enumerate(chat) if item.thread is not None or item.parents), len(chat))
    return chat[max(0, first - context_messages) :]


def thread_chats(chats: Iterable[Chat], threader: Threader) -> list[tuple[Labelled, ThreadAssignment]]:
    """Each message with its result, from a threader that has seen nothing. Repeats of a message are left out."""
    items = [item for chat in chats for item in chat]
    messages = [replace(item.message, source=Source(0, at)) for at, item in enumerate(items)]
    return [
        (item, outputs[0])
        for item, outputs in zip(items, threader.process_each(messages), strict=True)
        if outputs and isinstance(outputs[0], ThreadAssignment)
    ]
