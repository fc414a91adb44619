"""Public events to and from bytes, as JSON or protobuf. Protobuf is imported only once it is met."""

from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails, from_json

from hubbub.errors import RefusedRecordError
from hubbub.events.chat import ChatMessage, SensitivityChange
from hubbub.events.fields import Event
from hubbub.events.queries import Query
from hubbub.events.skills import KnownSkill, SkillDecision

JSON = "application/json"
PROTOBUF = "application/x-protobuf"

EventT = TypeVar("EventT", bound=Event)

_REGISTRY_HEADER_BYTES = 5  # a zero, then the schema's id
_MAX_CAUSES = 3
_STEERING: dict[str, type[SkillDecision | KnownSkill]] = {"decision": SkillDecision, "known_skill": KnownSkill}


def decode_chat(value: bytes, content_type: str | None = None) -> ChatMessage | SensitivityChange:
    """A record of the chat topic. It is a change of sensitivity if it has that field and no text, kind or op."""
    payload, is_protobuf = _unframe(value, content_type)
    if is_protobuf:
        from hubbub.events.protobuf import parse_fields

        fields = parse_fields(SensitivityChange, payload)
        if fields["sensitivity"] is None:
            fields = parse_fields(ChatMessage, payload)
    else:
        fields = _parse_json(payload)
    if "sensitivity" in fields and all(fields.get(name) is None for name in ("text", "kind", "op")):
        return _validate(SensitivityChange, fields)
    return _validate(ChatMessage, fields)


def decode_query(value: bytes, content_type: str | None = None) -> Query | SkillDecision | KnownSkill:
    """A record of the query topic. It is a query unless it has no text, and has `decision` or `known_skill`."""
    payload, is_protobuf = _unframe(value, content_type)
    if is_protobuf:
        from hubbub.events.protobuf import parse_fields

    fields = parse_fields(Query, payload) if is_protobuf else _parse_json(payload)
    if fields.get("text") in (None, ""):
        for marker, cls in _STEERING.items():
            candidate = parse_fields(cls, payload) if is_protobuf else fields
            if candidate.get(marker):
                return _validate(cls, candidate)
    return _validate(Query, fields)


def decode_event(cls: type[EventT], value: bytes, content_type: str | None = None) -> EventT:
    """Raises RefusedRecordError with the cause in words, which never quotes the record's text."""
    payload, is_protobuf = _unframe(value, content_type)
    if is_protobuf:
        from hubbub.events.protobuf import parse_fields

        return _validate(cls, parse_fields(cls, payload))
    return _validate(cls, _parse_json(payload))


def encode_event(event: Event, as_protobuf: bool = False) -> bytes:
    if as_protobuf:
        from hubbub.events.protobuf import serialise

        return serialise(event)
    return event.__pydantic_serializer__.to_json(event)


def over_size_limit(max_record_bytes: int) -> str:
    """Why a record that is too large is refused, whether a reader or ingest finds it so."""
    return f"over the size limit of {max_record_bytes:,} bytes (HUBBUB_MAX_RECORD_BYTES)"


def _unframe(value: bytes, content_type: str | None) -> tuple[bytes, bool]:
    """The payload without Schema Registry framing, and whether it is protobuf."""
    if not value:
        raise RefusedRecordError("the record is empty")
    media_type = (content_type or "").partition(";")[0].strip().lower()
    is_protobuf = "proto" in media_type
    if media_type and not is_protobuf and "json" not in media_type and media_type != "text/plain":
        raise RefusedRecordError(f"the content type {media_type[:80]!r} is neither {JSON} nor {PROTOBUF}")
    if value[0] != 0:  # neither JSON nor protobuf can start with a zero
        return value, is_protobuf
    payload = value[_REGISTRY_HEADER_BYTES:]
    # Registry serialisers send no content type. As protobuf's count of message indexes, "{" would be negative.
    if is_protobuf or not (media_type or payload.startswith(b"{")):
        return _after_message_indexes(payload), True
    return payload, False


def _after_message_indexes(payload: bytes) -> bytes:
    """Skip a zigzag count and that many varints, which say where the message stands in its .proto file."""
    if payload and payload[0] % 2 == 0:
        remaining = payload[0] // 2 + 1
        for position, byte in enumerate(payload[:64]):
            remaining -= byte < 0x80
            if not remaining:
                return payload[position + 1 :]
    raise RefusedRecordError("it starts with a zero byte, but is not JSON or protobuf in Schema Registry framing")


def _parse_json(payload: bytes) -> dict[str, Any]:
    try:
        fields = from_json(payload, cache_strings="keys")
    except ValueError as error:
        raise RefusedRecordError(_why_not_json(payload, str(error))) from None
    if not isinstance(fields, dict):
        raise RefusedRecordError("not a JSON object" + (", but an array" if isinstance(fields, list) else ""))
    return fields


def _why_not_json(payload: bytes, complaint: str) -> str:
    try:
        payload.decode()
    except UnicodeDecodeError as error:
        return f"not JSON: byte {error.start + 1} is not UTF-8"
    if complaint.startswith("recursion limit"):
        return "nested deeper than the limit of 200 levels"  # the parser's own
    return "not JSON: " + complaint.replace("at line 1 column", "at byte")


def _validate(cls: type[EventT], fields: dict[str, Any]) -> EventT:
    try:
        return cls.model_validate(fields)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)
        raise RefusedRecordError("; ".join(map(_in_words, faults[:_MAX_CAUSES]))) from None


def _in_words(fault: ErrorDetails) -> str:
    field = ".".join(map(str, fault["loc"]))[:80]
    if fault["type"] == "missing":
        cause = "is missing"
    elif fault["type"].startswith("datetime"):
        cause = "should be an RFC 3339 time such as 2026-03-02T09:30:00Z, or epoch seconds or milliseconds"
    else:
        cause = fault["msg"].removeprefix("Value error, ")
        if (start := cause.find("should ")) > 0:  # pydantic's "Input should ...", "String should ..."
            cause = cause[start:]
    return f'"{field}" {cause}' if field else cause
