"""Field types that the public events share, with their limits."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

MAX_NAME_CHARS = 512
MAX_META_ENTRIES = 32
MAX_META_VALUE_CHARS = 1024

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Event(BaseModel):
    """Base of every public event. Unknown fields are ignored."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)


def _integer_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


def to_epoch_ms(moment: datetime | None) -> int | None:
    return None if moment is None else (moment - _EPOCH) // _MILLISECOND


def from_epoch_ms(epoch_ms: int | None) -> datetime | None:
    return None if epoch_ms is None else _EPOCH + epoch_ms * _MILLISECOND


Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_CHARS), BeforeValidator(_integer_as_text)]
Timestamp = Annotated[datetime, AfterValidator(_in_utc)]
Share = Annotated[float, Field(ge=0, le=1)]
Meta = Annotated[
    dict[Name, Annotated[str, StringConstraints(max_length=MAX_META_VALUE_CHARS)] | bool | int | float | None],
    Field(max_length=MAX_META_ENTRIES),
]
