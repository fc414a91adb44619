import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from hubbub.events.v1 import meta_pb2 as _meta_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class MessageKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MESSAGE_KIND_UNSPECIFIED: _ClassVar[MessageKind]
    MESSAGE_KIND_TEXT: _ClassVar[MessageKind]
    MESSAGE_KIND_SYSTEM: _ClassVar[MessageKind]
    MESSAGE_KIND_MEDIA: _ClassVar[MessageKind]

class Operation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OPERATION_UNSPECIFIED: _ClassVar[Operation]
    OPERATION_CREATE: _ClassVar[Operation]
    OPERATION_EDIT: _ClassVar[Operation]
    OPERATION_DELETE: _ClassVar[Operation]

class ThreadState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    THREAD_STATE_UNSPECIFIED: _ClassVar[ThreadState]
    THREAD_STATE_OPENED: _ClassVar[ThreadState]
    THREAD_STATE_UPDATED: _ClassVar[ThreadState]
    THREAD_STATE_CLOSED: _ClassVar[ThreadState]
MESSAGE_KIND_UNSPECIFIED: MessageKind
MESSAGE_KIND_TEXT: MessageKind
MESSAGE_KIND_SYSTEM: MessageKind
MESSAGE_KIND_MEDIA: MessageKind
OPERATION_UNSPECIFIED: Operation
OPERATION_CREATE: Operation
OPERATION_EDIT: Operation
OPERATION_DELETE: Operation
THREAD_STATE_UNSPECIFIED: ThreadState
THREAD_STATE_OPENED: ThreadState
THREAD_STATE_UPDATED: ThreadState
THREAD_STATE_CLOSED: ThreadState

class ChatMessage(_message.Message):
    __slots__ = ("id", "room", "author", "author_name", "text", "ts", "reply_to", "mentions", "kind", "op", "meta")
    class MetaEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _meta_pb2.MetaValue
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_meta_pb2.MetaValue, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TS_FIELD_NUMBER: _ClassVar[int]
    REPLY_TO_FIELD_NUMBER: _ClassVar[int]
    MENTIONS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    id: str
    room: str
    author: str
    author_name: str
    text: str
    ts: _timestamp_pb2.Timestamp
    reply_to: str
    mentions: _containers.RepeatedScalarFieldContainer[str]
    kind: MessageKind
    op: Operation
    meta: _containers.MessageMap[str, _meta_pb2.MetaValue]
    def __init__(self, id: _Optional[str] = ..., room: _Optional[str] = ..., author: _Optional[str] = ..., author_name: _Optional[str] = ..., text: _Optional[str] = ..., ts: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., reply_to: _Optional[str] = ..., mentions: _Optional[_Iterable[str]] = ..., kind: _Optional[_Union[MessageKind, str]] = ..., op: _Optional[_Union[Operation, str]] = ..., meta: _Optional[_Mapping[str, _meta_pb2.MetaValue]] = ...) -> None: ...

class SensitivityChange(_message.Message):
    __slots__ = ("room", "sensitivity")
    ROOM_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITY_FIELD_NUMBER: _ClassVar[int]
    room: str
    sensitivity: float
    def __init__(self, room: _Optional[str] = ..., sensitivity: _Optional[float] = ...) -> None: ...

class ThreadAssignment(_message.Message):
    __slots__ = ("id", "room", "seq", "op", "thread_id", "parent_id", "confidence", "author", "text", "ts", "emotion", "model", "meta")
    class MetaEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _meta_pb2.MetaValue
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_meta_pb2.MetaValue, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    THREAD_ID_FIELD_NUMBER: _ClassVar[int]
    PARENT_ID_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TS_FIELD_NUMBER: _ClassVar[int]
    EMOTION_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    id: str
    room: str
    seq: int
    op: Operation
    thread_id: str
    parent_id: str
    confidence: float
    author: str
    text: str
    ts: _timestamp_pb2.Timestamp
    emotion: str
    model: str
    meta: _containers.MessageMap[str, _meta_pb2.MetaValue]
    def __init__(self, id: _Optional[str] = ..., room: _Optional[str] = ..., seq: _Optional[int] = ..., op: _Optional[_Union[Operation, str]] = ..., thread_id: _Optional[str] = ..., parent_id: _Optional[str] = ..., confidence: _Optional[float] = ..., author: _Optional[str] = ..., text: _Optional[str] = ..., ts: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., emotion: _Optional[str] = ..., model: _Optional[str] = ..., meta: _Optional[_Mapping[str, _meta_pb2.MetaValue]] = ...) -> None: ...

class ThreadSummary(_message.Message):
    __slots__ = ("id", "room", "thread_id", "state", "title", "participants", "size", "started_ts", "ts")
    ID_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    THREAD_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    PARTICIPANTS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    STARTED_TS_FIELD_NUMBER: _ClassVar[int]
    TS_FIELD_NUMBER: _ClassVar[int]
    id: str
    room: str
    thread_id: str
    state: ThreadState
    title: str
    participants: _containers.RepeatedScalarFieldContainer[str]
    size: int
    started_ts: _timestamp_pb2.Timestamp
    ts: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., room: _Optional[str] = ..., thread_id: _Optional[str] = ..., state: _Optional[_Union[ThreadState, str]] = ..., title: _Optional[str] = ..., participants: _Optional[_Iterable[str]] = ..., size: _Optional[int] = ..., started_ts: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., ts: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Reply(_message.Message):
    __slots__ = ("id", "room", "in_reply_to", "text", "emotion", "guarded")
    ID_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    IN_REPLY_TO_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    EMOTION_FIELD_NUMBER: _ClassVar[int]
    GUARDED_FIELD_NUMBER: _ClassVar[int]
    id: str
    room: str
    in_reply_to: str
    text: str
    emotion: str
    guarded: bool
    def __init__(self, id: _Optional[str] = ..., room: _Optional[str] = ..., in_reply_to: _Optional[str] = ..., text: _Optional[str] = ..., emotion: _Optional[str] = ..., guarded: _Optional[bool] = ...) -> None: ...
