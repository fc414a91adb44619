"""Maps Python fields to protobuf messages of the same name and back, led by the schemas' descriptors."""

from collections.abc import Callable, Mapping
from datetime import UTC
from functools import cache
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from hubbub.errors import RefusedRecordError
from hubbub.events.fields import Event
from hubbub.events.v1 import chat_pb2, dead_letter_pb2, queries_pb2, skills_pb2

PUBLIC_MESSAGES: dict[str, Any] = {
    name: getattr(module, name)
    for module in (chat_pb2, dead_letter_pb2, queries_pb2, skills_pb2)
    for name in module.DESCRIPTOR.message_types_by_name
}

_META_FIELD_BY_TYPE = {str: "text", bool: "flag", int: "integer", float: "number"}


class _Field(NamedTuple):
    name: str
    may_be_absent: bool
    to_wire: Callable[[Any], Any] | None = None
    from_wire: Callable[[Any], Any] | None = None


def serialise(event: Event) -> bytes:
    message_class = PUBLIC_MESSAGES[type(event).__name__]
    message = message_class(**wire_fields(message_class.DESCRIPTOR, event))
    return bytes(message.SerializeToString(deterministic=True))


def parse_fields(cls: type[Event], payload: bytes) -> dict[str, Any]:
    """The fields of `cls` as Python values, not yet validated."""
    try:
        return python_fields(PUBLIC_MESSAGES[cls.__name__].FromString(payload))
    except DecodeError:
        raise RefusedRecordError("not valid protobuf for this topic") from None


def wire_fields(descriptor: Any, source: object) -> dict[str, Any]:
    """Arguments for a message's constructor, from the attributes of `source`."""
    fields = {}
    for name, _, to_wire, _ in _fields_of(descriptor):
        if (value := getattr(source, name)) is not None:
            fields[name] = to_wire(value) if to_wire else value
    return fields


def python_fields(message: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, may_be_absent, _, from_wire in _fields_of(message.DESCRIPTOR):
        if may_be_absent and not message.HasField(name):
            fields[name] = None
        else:
            value = getattr(message, name)
            fields[name] = from_wire(value) if from_wire else value
    return fields


@cache
def _fields_of(descriptor: Any) -> list[_Field]:
    return [_Field(field.name, field.has_presence, *_converters(field)) for field in descriptor.fields]


def _converters(field: Any) -> tuple[Callable[[Any], Any] | None, Callable[[Any], Any] | None]:
    if field.enum_type:
        return _enum_converters(field.enum_type)
    nested = field.message_type
    if nested is None:
        return None, list if field.is_repeated else None
    if nested.name == "Timestamp":
        return None, _moment
    if nested.name == "MetaEntry":
        return _meta_to_wire, _meta_from_wire
    if field.is_repeated:
        return (
            lambda items: [wire_fields(nested, item) for item in items],
            lambda items: [python_fields(item) for item in items],
        )
    return lambda item: wire_fields(nested, item), python_fields


def _enum_converters(enum: Any) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """OPERATION_EDIT is "edit". Unspecified is absent; an unknown number stays one, for validation to refuse."""
    unspecified, *values = enum.values
    prefix = unspecified.name.removesuffix("UNSPECIFIED")
    numbers = {value.name.removeprefix(prefix).lower(): value.number for value in values}
    words = {0: None} | {number: word for word, number in numbers.items()}
    return numbers.__getitem__, lambda number: words.get(number, number)


def _moment(timestamp: Any) -> Any:
    try:
        return timestamp.ToDatetime(UTC)
    except (ValueError, OverflowError):
        raise RefusedRecordError("a timestamp is out of range") from None


def _meta_to_wire(meta: Mapping[str, Any]) -> dict[str, Any]:
    return {key: {} if value is None else {_META_FIELD_BY_TYPE[type(value)]: value} for key, value in meta.items()}


def _meta_from_wire(meta: Mapping[str, Any]) -> dict[str, Any]:
    # Sorted, because a protobuf map's order differs from run to run and a replay must give the same bytes.
    return {key: getattr(meta[key], held) if (held := meta[key].WhichOneof("value")) else None for key in sorted(meta)}
