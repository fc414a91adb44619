from hubbub.events.v1 import chat_pb2 as _chat_pb2
from hubbub.events.v1 import meta_pb2 as _meta_pb2
from hubbub.events.v1 import skills_pb2 as _skills_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class InternalRecord(_message.Message):
    __slots__ = ("format_version", "message", "sensitivity", "tick", "query", "status", "decision", "known_skill")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITY_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    KNOWN_SKILL_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    message: CleanMessage
    sensitivity: CleanSensitivity
    tick: ClockTick
    query: CleanQuery
    status: SourceStatus
    decision: CleanDecision
    known_skill: CleanKnownSkill
    def __init__(self, format_version: _Optional[int] = ..., message: _Optional[_Union[CleanMessage, _Mapping]] = ..., sensitivity: _Optional[_Union[CleanSensitivity, _Mapping]] = ..., tick: _Optional[_Union[ClockTick, _Mapping]] = ..., query: _Optional[_Union[CleanQuery, _Mapping]] = ..., status: _Optional[_Union[SourceStatus, _Mapping]] = ..., decision: _Optional[_Union[CleanDecision, _Mapping]] = ..., known_skill: _Optional[_Union[CleanKnownSkill, _Mapping]] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("partition", "offset")
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    partition: int
    offset: int
    def __init__(self, partition: _Optional[int] = ..., offset: _Optional[int] = ...) -> None: ...

class CleanMessage(_message.Message):
    __slots__ = ("source", "id", "room", "author", "text", "normalised", "ts_ms", "author_name", "reply_to", "mentions", "kind", "op", "meta", "vector", "model")
    class MetaEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _meta_pb2.MetaValue
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_meta_pb2.MetaValue, _Mapping]] = ...) -> None: ...
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    NORMALISED_FIELD_NUMBER: _ClassVar[int]
    TS_MS_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_NAME_FIELD_NUMBER: _ClassVar[int]
    REPLY_TO_FIELD_NUMBER: _ClassVar[int]
    MENTIONS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    source: Source
    id: str
    room: str
    author: str
    text: str
    normalised: str
    ts_ms: int
    author_name: str
    reply_to: str
    mentions: _containers.RepeatedScalarFieldContainer[str]
    kind: _chat_pb2.MessageKind
    op: _chat_pb2.Operation
    meta: _containers.MessageMap[str, _meta_pb2.MetaValue]
    vector: bytes
    model: str
    def __init__(self, source: _Optional[_Union[Source, _Mapping]] = ..., id: _Optional[str] = ..., room: _Optional[str] = ..., author: _Optional[str] = ..., text: _Optional[str] = ..., normalised: _Optional[str] = ..., ts_ms: _Optional[int] = ..., author_name: _Optional[str] = ..., reply_to: _Optional[str] = ..., mentions: _Optional[_Iterable[str]] = ..., kind: _Optional[_Union[_chat_pb2.MessageKind, str]] = ..., op: _Optional[_Union[_chat_pb2.Operation, str]] = ..., meta: _Optional[_Mapping[str, _meta_pb2.MetaValue]] = ..., vector: _Optional[bytes] = ..., model: _Optional[str] = ...) -> None: ...

class CleanSensitivity(_message.Message):
    __slots__ = ("source", "room", "sensitivity")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITY_FIELD_NUMBER: _ClassVar[int]
    source: Source
    room: str
    sensitivity: float
    def __init__(self, source: _Optional[_Union[Source, _Mapping]] = ..., room: _Optional[str] = ..., sensitivity: _Optional[float] = ...) -> None: ...

class ClockTick(_message.Message):
    __slots__ = ("now_ms",)
    NOW_MS_FIELD_NUMBER: _ClassVar[int]
    now_ms: int
    def __init__(self, now_ms: _Optional[int] = ...) -> None: ...

class CleanQuery(_message.Message):
    __slots__ = ("source", "id", "app", "lang", "text", "normalised", "ts_ms", "user", "skill", "handled", "vector", "model")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    LANG_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    NORMALISED_FIELD_NUMBER: _ClassVar[int]
    TS_MS_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    SKILL_FIELD_NUMBER: _ClassVar[int]
    HANDLED_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    source: Source
    id: str
    app: str
    lang: str
    text: str
    normalised: str
    ts_ms: int
    user: str
    skill: str
    handled: bool
    vector: bytes
    model: str
    def __init__(self, source: _Optional[_Union[Source, _Mapping]] = ..., id: _Optional[str] = ..., app: _Optional[str] = ..., lang: _Optional[str] = ..., text: _Optional[str] = ..., normalised: _Optional[str] = ..., ts_ms: _Optional[int] = ..., user: _Optional[str] = ..., skill: _Optional[str] = ..., handled: _Optional[bool] = ..., vector: _Optional[bytes] = ..., model: _Optional[str] = ...) -> None: ...

class SourceStatus(_message.Message):
    __slots__ = ("partition", "partition_count", "idle", "ts_ms", "settled")
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    PARTITION_COUNT_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    TS_MS_FIELD_NUMBER: _ClassVar[int]
    SETTLED_FIELD_NUMBER: _ClassVar[int]
    partition: int
    partition_count: int
    idle: bool
    ts_ms: int
    settled: bool
    def __init__(self, partition: _Optional[int] = ..., partition_count: _Optional[int] = ..., idle: _Optional[bool] = ..., ts_ms: _Optional[int] = ..., settled: _Optional[bool] = ...) -> None: ...

class CleanDecision(_message.Message):
    __slots__ = ("source", "app", "decision", "cluster_id", "into", "name")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    INTO_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    source: Source
    app: str
    decision: _skills_pb2.Decision
    cluster_id: str
    into: str
    name: str
    def __init__(self, source: _Optional[_Union[Source, _Mapping]] = ..., app: _Optional[str] = ..., decision: _Optional[_Union[_skills_pb2.Decision, str]] = ..., cluster_id: _Optional[str] = ..., into: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class CleanKnownSkill(_message.Message):
    __slots__ = ("source", "app", "lang", "skill", "examples")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    LANG_FIELD_NUMBER: _ClassVar[int]
    SKILL_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    source: Source
    app: str
    lang: str
    skill: str
    examples: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, source: _Optional[_Union[Source, _Mapping]] = ..., app: _Optional[str] = ..., lang: _Optional[str] = ..., skill: _Optional[str] = ..., examples: _Optional[_Iterable[str]] = ...) -> None: ...
