"""The public event that keeps a refused record."""

import base64
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from hubbub.events.fields import Event, Timestamp

RawBytes = Annotated[
    bytes,
    BeforeValidator(lambda value: base64.b64decode(value, validate=True) if isinstance(value, str) else value),
    PlainSerializer(lambda value: base64.b64encode(value).decode(), return_type=str, when_used="json"),
]
"""Base64 in JSON."""


class DeadLetter(Event):
    topic: str
    partition: int
    offset: int
    reason: str
    key: RawBytes | None = None
    value: RawBytes
    content_type: str | None = None
    truncated: bool = False
    """Whether `value` is only the start of an original too large to send on."""
    ts: Timestamp | None = None
    """The original record's timestamp."""
