"""The threader's stored state: many small entries, so that a message changes a bounded number of bytes.

A key is the MessagePack of (room, kind, name), and a value that of (format version, fields).
"""

from dataclasses import fields, is_dataclass
from enum import IntEnum
from typing import Any

import msgpack

from hubbub.errors import HubbubError

FORMAT_VERSION = 1


class Kind(IntEnum):
    PARTITION = 0
    ROOM = 1
    MESSAGE = 2
    PLACED = 3
    THREAD = 4
    ALIAS = 5


Key = tuple[str, Kind, str | int]


class Journal:
    """Collects the entries that changed. Values are packed when taken, so repeated changes cost one write."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._changed: dict[Key, object] = {}

    def put(self, key: Key, value: object) -> None:
        """A value of None deletes the entry."""
        if self._enabled:
            self._changed[key] = value

    def take(self) -> dict[bytes, bytes | None]:
        changed, self._changed = self._changed, {}
        return {_pack(key): None if value is None else _pack((FORMAT_VERSION, value)) for key, value in changed.items()}


def _as_list(value: object) -> list[object]:
    assert is_dataclass(value)
    return [getattr(value, field.name) for field in fields(value)]


def _pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, default=_as_list)
    return packed


def read_entry(key: bytes, value: bytes) -> tuple[str, Kind, Any, Any]:
    """An entry's room, kind, name and fields."""
    version, content = msgpack.unpackb(value)
    if version > FORMAT_VERSION:
        raise HubbubError(f"the threader's state has format {version}, which needs a newer Hubbub")
    room, kind, name = msgpack.unpackb(key)
    return room, Kind(kind), name, content
