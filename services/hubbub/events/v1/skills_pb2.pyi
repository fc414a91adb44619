import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AlertKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ALERT_KIND_UNSPECIFIED: _ClassVar[AlertKind]
    ALERT_KIND_NEW_SKILL: _ClassVar[AlertKind]
    ALERT_KIND_UNCOVERED_PHRASING: _ClassVar[AlertKind]
    ALERT_KIND_BURST: _ClassVar[AlertKind]

class ClusterStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLUSTER_STATUS_UNSPECIFIED: _ClassVar[ClusterStatus]
    CLUSTER_STATUS_CANDIDATE: _ClassVar[ClusterStatus]
    CLUSTER_STATUS_ALERTED: _ClassVar[ClusterStatus]
    CLUSTER_STATUS_ACCEPTED: _ClassVar[ClusterStatus]
    CLUSTER_STATUS_DISMISSED: _ClassVar[ClusterStatus]

class Decision(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DECISION_UNSPECIFIED: _ClassVar[Decision]
    DECISION_ACCEPT: _ClassVar[Decision]
    DECISION_DISMISS: _ClassVar[Decision]
    DECISION_MERGE: _ClassVar[Decision]
    DECISION_RENAME: _ClassVar[Decision]
    DECISION_REOPEN: _ClassVar[Decision]
ALERT_KIND_UNSPECIFIED: AlertKind
ALERT_KIND_NEW_SKILL: AlertKind
ALERT_KIND_UNCOVERED_PHRASING: AlertKind
ALERT_KIND_BURST: AlertKind
CLUSTER_STATUS_UNSPECIFIED: ClusterStatus
CLUSTER_STATUS_CANDIDATE: ClusterStatus
CLUSTER_STATUS_ALERTED: ClusterStatus
CLUSTER_STATUS_ACCEPTED: ClusterStatus
CLUSTER_STATUS_DISMISSED: ClusterStatus
DECISION_UNSPECIFIED: Decision
DECISION_ACCEPT: Decision
DECISION_DISMISS: Decision
DECISION_MERGE: Decision
DECISION_RENAME: Decision
DECISION_REOPEN: Decision

class SkillAlert(_message.Message):
    __slots__ = ("id", "kind", "app", "lang", "cluster_id", "skill", "label", "keywords", "examples", "queries", "users", "stability", "frustration", "ts", "model", "trend")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    LANG_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    SKILL_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    USERS_FIELD_NUMBER: _ClassVar[int]
    STABILITY_FIELD_NUMBER: _ClassVar[int]
    FRUSTRATION_FIELD_NUMBER: _ClassVar[int]
    TS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TREND_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: AlertKind
    app: str
    lang: str
    cluster_id: str
    skill: str
    label: str
    keywords: _containers.RepeatedScalarFieldContainer[str]
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    queries: int
    users: int
    stability: float
    frustration: float
    ts: _timestamp_pb2.Timestamp
    model: str
    trend: Trend
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[_Union[AlertKind, str]] = ..., app: _Optional[str] = ..., lang: _Optional[str] = ..., cluster_id: _Optional[str] = ..., skill: _Optional[str] = ..., label: _Optional[str] = ..., keywords: _Optional[_Iterable[str]] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ..., queries: _Optional[int] = ..., users: _Optional[int] = ..., stability: _Optional[float] = ..., frustration: _Optional[float] = ..., ts: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., model: _Optional[str] = ..., trend: _Optional[_Union[Trend, _Mapping]] = ...) -> None: ...

class SkillCluster(_message.Message):
    __slots__ = ("id", "app", "lang", "status", "name", "label", "keywords", "examples", "phrasings", "queries", "users", "trend", "stability", "skill", "nearest_skill", "merged", "split_from", "ts", "model")
    ID_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    LANG_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    PHRASINGS_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    USERS_FIELD_NUMBER: _ClassVar[int]
    TREND_FIELD_NUMBER: _ClassVar[int]
    STABILITY_FIELD_NUMBER: _ClassVar[int]
    SKILL_FIELD_NUMBER: _ClassVar[int]
    NEAREST_SKILL_FIELD_NUMBER: _ClassVar[int]
    MERGED_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FROM_FIELD_NUMBER: _ClassVar[int]
    TS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    id: str
    app: str
    lang: str
    status: ClusterStatus
    name: str
    label: str
    keywords: _containers.RepeatedScalarFieldContainer[str]
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    phrasings: _containers.RepeatedScalarFieldContainer[str]
    queries: int
    users: int
    trend: Trend
    stability: float
    skill: str
    nearest_skill: str
    merged: _containers.RepeatedScalarFieldContainer[str]
    split_from: str
    ts: _timestamp_pb2.Timestamp
    model: str
    def __init__(self, id: _Optional[str] = ..., app: _Optional[str] = ..., lang: _Optional[str] = ..., status: _Optional[_Union[ClusterStatus, str]] = ..., name: _Optional[str] = ..., label: _Optional[str] = ..., keywords: _Optional[_Iterable[str]] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ..., phrasings: _Optional[_Iterable[str]] = ..., queries: _Optional[int] = ..., users: _Optional[int] = ..., trend: _Optional[_Union[Trend, _Mapping]] = ..., stability: _Optional[float] = ..., skill: _Optional[str] = ..., nearest_skill: _Optional[str] = ..., merged: _Optional[_Iterable[str]] = ..., split_from: _Optional[str] = ..., ts: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., model: _Optional[str] = ...) -> None: ...

class SkillDecision(_message.Message):
    __slots__ = ("decision", "cluster_id", "app", "into", "name")
    DECISION_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    INTO_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    decision: Decision
    cluster_id: str
    app: str
    into: str
    name: str
    def __init__(self, decision: _Optional[_Union[Decision, str]] = ..., cluster_id: _Optional[str] = ..., app: _Optional[str] = ..., into: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class KnownSkill(_message.Message):
    __slots__ = ("known_skill", "examples", "app", "lang")
    KNOWN_SKILL_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    APP_FIELD_NUMBER: _ClassVar[int]
    LANG_FIELD_NUMBER: _ClassVar[int]
    known_skill: str
    examples: _containers.RepeatedScalarFieldContainer[str]
    app: str
    lang: str
    def __init__(self, known_skill: _Optional[str] = ..., examples: _Optional[_Iterable[str]] = ..., app: _Optional[str] = ..., lang: _Optional[str] = ...) -> None: ...

class Trend(_message.Message):
    __slots__ = ("start", "step_hours", "queries")
    START_FIELD_NUMBER: _ClassVar[int]
    STEP_HOURS_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    start: _timestamp_pb2.Timestamp
    step_hours: int
    queries: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, start: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., step_hours: _Optional[int] = ..., queries: _Optional[_Iterable[int]] = ...) -> None: ...

class Example(_message.Message):
    __slots__ = ("id", "text")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...
