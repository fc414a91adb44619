"""Internal records to and from the bytes of internal topics."""

from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from hubbub.errors import HubbubError, RefusedRecordError
from hubbub.events.internal import (
    ChatRecord,
    CleanDecision,
    CleanKnownSkill,
    CleanMessage,
    CleanQuery,
    CleanSensitivity,
    ClockTick,
    QueryRecord,
    Source,
    SourceStatus,
)
from hubbub.events.protobuf import python_fields, wire_fields
from hubbub.events.v1.internal_pb2 import InternalRecord

FORMAT_VERSION = 1

_HALF = np.dtype("<f2")
_CLASS_BY_SLOT: dict[str, type[ChatRecord | QueryRecord]] = {
    "message": CleanMessage,
    "sensitivity": CleanSensitivity,
    "tick": ClockTick,
    "query": CleanQuery,
    "status": SourceStatus,
    "decision": CleanDecision,
    "known_skill": CleanKnownSkill,
}
_SLOT_BY_CLASS = {cls: InternalRecord.DESCRIPTOR.fields_by_name[slot] for slot, cls in _CLASS_BY_SLOT.items()}


def pack(record: ChatRecord | QueryRecord) -> bytes:
    slot = _SLOT_BY_CLASS[type(record)]
    fields = wire_fields(slot.message_type, record)
    if "vector" in fields:
        fields["vector"] = fields["vector"].astype(_HALF, copy=False).tobytes()
    content: dict[str, Any] = {slot.name: fields}
    return InternalRecord(format_version=FORMAT_VERSION, **content).SerializeToString(deterministic=True)


def unpack(value: bytes) -> ChatRecord | QueryRecord:
    """Raises RefusedRecordError for foreign bytes, and HubbubError for a newer format, which must not be skipped."""
    try:
        envelope = InternalRecord.FromString(value)
        slot = envelope.WhichOneof("record")
        if slot and envelope.format_version == FORMAT_VERSION:
            return _CLASS_BY_SLOT[slot](**_record_fields(getattr(envelope, slot)))
    except (DecodeError, TypeError, ValueError):
        pass
    else:
        if envelope.format_version > FORMAT_VERSION:
            raise HubbubError(
                f"an internal record has format {envelope.format_version}, "
                f"but this release reads only {FORMAT_VERSION}: upgrade this service"
            )
    raise RefusedRecordError("not one of Hubbub's internal records")


def _record_fields(message: Any) -> dict[str, Any]:
    fields = python_fields(message)
    if "source" in fields:
        fields["source"] = Source(**fields["source"])
    if "mentions" in fields:
        fields["mentions"] = tuple(fields["mentions"])
    if fields.get("vector") is not None:
        fields["vector"] = np.frombuffer(fields["vector"], _HALF)
    return fields
