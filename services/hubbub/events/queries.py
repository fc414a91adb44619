"""The public event that an assistant's log is made of."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hubbub.events.fields import InAnyCase, IncomingEvent, Meta, Name, Text, Timestamp

_ROUNDING_ERROR = 0.01


def _as_share(confidence: float) -> float:
    """An NLU that works in single precision reports scores such as 1.0000001."""
    if not -_ROUNDING_ERROR <= confidence <= 1 + _ROUNDING_ERROR:
        raise ValueError("should be from 0 to 1")
    return min(max(confidence, 0.0), 1.0)


class Query(IncomingEvent):
    id: Name | None = None
    text: Text
    ts: Timestamp | None = None
    user: Name | None = None
    app: Name | None = None
    lang: Name | None = None
    skill: Name | None = None
    confidence: Annotated[float, AfterValidator(_as_share)] | None = None
    outcome: Annotated[Literal["handled", "unhandled", "ignore"], InAnyCase] | None = None
    meta: Meta = Field(default_factory=dict)
