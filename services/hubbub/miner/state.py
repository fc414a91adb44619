"""Saves the miner's state: dataclasses of plain values and arrays, as versioned MessagePack."""

from dataclasses import fields
from typing import Any, TypeVar

import msgpack
import numpy as np

from hubbub.errors import HubbubError

FORMAT_VERSION = 2
_ARRAY, _OBJECT = 1, 2
_CLASSES: dict[str, type] = {}
_Class = TypeVar("_Class", bound=type)


def saved(cls: _Class) -> _Class:
    """Allow a dataclass in snapshots. Tuples come back as lists, so its fields hold none."""
    _CLASSES[cls.__name__] = cls
    return cls


def dump(state: object) -> bytes:
    return _pack([FORMAT_VERSION, _pack(state)])


def load(snapshot: bytes) -> Any:
    try:
        version, body = _unpack(snapshot)
        if version != FORMAT_VERSION:
            raise HubbubError(f"the miner's snapshot has format {version!r}; this version reads {FORMAT_VERSION}")
        return _unpack(body)
    except (ValueError, TypeError, KeyError) as error:
        raise HubbubError(f"the miner's snapshot is damaged: {error}") from error


def _pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, default=_to_extension)
    return packed


def _unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, ext_hook=_from_extension, strict_map_key=False)


def _to_extension(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, _pack([value.dtype.str, value.shape, value.tobytes()]))
    name = type(value).__name__
    if name not in _CLASSES:
        raise TypeError(f"{name} cannot be saved")
    return msgpack.ExtType(_OBJECT, _pack([name, *(getattr(value, each.name) for each in fields(value))]))


def _from_extension(code: int, packed: bytes) -> object:
    kind, *parts = _unpack(packed)
    if code == _ARRAY:
        shape, content = parts
        return np.frombuffer(content, kind).reshape(shape).copy()
    return _CLASSES[kind](*parts)
