"""Field types that the public events share, with their limits."""

import math
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

MAX_NAME_CHARS = 512
MAX_MENTIONS = 1000
MAX_META_ENTRIES = 32
MAX_META_VALUE_CHARS = 1024

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Event(BaseModel):
    """Base of every public event. Unknown fields are ignored."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)


class IncomingEvent(Event):
    """An event that producers write. Null, NaN and "" all say that a field is absent; only `text` may be empty."""

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = {
            name: value
            for name, value in given.items()
            if value is not None and value == value and (value != "" or name == "text")
        }
        cls._complete(fields)
        return fields

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> None:
        """Fill in, before validation, what follows from the other fields."""


def _integer_as_text(value: object) -> object:
    # A table with gaps in a column of integers writes them as 17.0.
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53):
        return str(int(value))
    return value


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _checked_meta_value(value: object) -> object:
    if isinstance(value, str):
        if len(value) > MAX_META_VALUE_CHARS:
            raise ValueError(f"is over the limit of {MAX_META_VALUE_CHARS:,} characters")
    elif isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise ValueError("does not fit 64 bits; send it as a string")
    elif isinstance(value, float):
        return value if math.isfinite(value) else None
    elif value is not None:
        raise ValueError("should be a string, number, boolean or null")
    return value


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


def to_epoch_ms(moment: datetime | None) -> int | None:
    return None if moment is None else (moment - _EPOCH) // _MILLISECOND


def from_epoch_ms(epoch_ms: int | None) -> datetime | None:
    return None if epoch_ms is None else _EPOCH + epoch_ms * _MILLISECOND


Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_CHARS), BeforeValidator(_integer_as_text)]
Text = Annotated[str, BeforeValidator(_integer_as_text)]
InAnyCase = BeforeValidator(_lower_case)
Timestamp = Annotated[datetime, AfterValidator(_in_utc)]
Share = Annotated[float, Field(ge=0, le=1)]
Meta = Annotated[
    dict[Name, Annotated[str | bool | int | float | None, BeforeValidator(_checked_meta_value)]],
    Field(max_length=MAX_META_ENTRIES),
]
