import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from hubbub.events.v1 import meta_pb2 as _meta_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_HANDLED: _ClassVar[Outcome]
    OUTCOME_UNHANDLED: _ClassVar[Outcome]
    OUTCOME_IGNORE: _ClassVar[Outcome]
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_HANDLED: Outcome
OUTCOME_UNHANDLED: Outcome
OUTCOME_IGNORE: Outcome

class Query(_message.Message):
    __slots__ = ("id", "text", "ts", "user", "app", "lang", "skill", "confidence", "outcome", "meta")
    class MetaEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _meta_pb2.MetaValue
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_meta_pb2.MetaValue, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TS_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    LANG_FIELD_NUMBER: _ClassVar[int]
    SKILL_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    ts: _timestamp_pb2.Timestamp
    user: str
    app: str
    lang: str
    skill: str
    confidence: float
    outcome: Outcome
    meta: _containers.MessageMap[str, _meta_pb2.MetaValue]
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., ts: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., user: _Optional[str] = ..., app: _Optional[str] = ..., lang: _Optional[str] = ..., skill: _Optional[str] = ..., confidence: _Optional[float] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., meta: _Optional[_Mapping[str, _meta_pb2.MetaValue]] = ...) -> None: ...
