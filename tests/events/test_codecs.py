import contextlib
import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from google.protobuf.timestamp_pb2 import Timestamp
from hypothesis import given
from hypothesis import strategies as st

from hubbub.errors import HubbubError, RefusedRecordError
from hubbub.events.chat import ChatMessage, Reply, SensitivityChange, ThreadAssignment, ThreadSummary
from hubbub.events.codecs import JSON, PROTOBUF, decode_chat, decode_event, decode_query, encode_event
from hubbub.events.dead_letter import DeadLetter
from hubbub.events.internal import CleanMessage, CleanQuery, CleanSensitivity, ClockTick, Source, SourceStatus
from hubbub.events.internal_codec import FORMAT_VERSION, pack, unpack
from hubbub.events.queries import Query
from hubbub.events.skills import Example, SkillAlert
from hubbub.events.v1 import chat_pb2, internal_pb2

names = st.text(min_size=1, max_size=8)
maybe_names = st.none() | names
shares = st.floats(0, 1)
counts = st.integers(0, 2**31 - 1)
times = st.none() | st.datetimes(timezones=st.just(UTC))
metas = st.dictionaries(
    names,
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e300, 1e300) | st.text(max_size=8),
    max_size=4,
).map(lambda meta: dict(sorted(meta.items())))
kinds = st.sampled_from(["text", "system", "media"])
ops = st.sampled_from(["create", "edit", "delete"])

chat_events = st.builds(SensitivityChange, room=names, sensitivity=shares) | st.builds(
    ChatMessage,
    **dict.fromkeys(["id", "room", "author"], names),
    **dict.fromkeys(["author_name", "reply_to"], maybe_names),
    text=st.text(),
    ts=times,
    mentions=st.lists(names),
    kind=kinds,
    op=ops,
    meta=metas,
)
events = st.one_of(
    chat_events,
    st.builds(
        Query,
        **dict.fromkeys(["id", "user", "app", "lang", "skill"], maybe_names),
        text=st.text(),
        ts=times,
        confidence=st.none() | shares,
        outcome=st.sampled_from([None, "handled", "unhandled", "ignore"]),
        meta=metas,
    ),
    st.builds(ThreadAssignment, seq=counts, confidence=shares, ts=times, emotion=maybe_names, meta=metas),
    st.builds(ThreadSummary, size=counts, started_ts=times, ts=times),
    st.builds(Reply),
    st.builds(
        SkillAlert, examples=st.lists(st.builds(Example)), queries=counts, users=counts, stability=shares, ts=times
    ),
    st.builds(DeadLetter, partition=counts, offset=counts, key=st.none() | st.binary(), value=st.binary(), ts=times),
)
sources = st.builds(Source, counts, counts)
epochs_ms = st.integers(-(2**45), 2**45)
records = st.one_of(
    st.builds(
        CleanMessage,
        source=sources,
        ts_ms=st.none() | epochs_ms,
        author_name=maybe_names,
        reply_to=maybe_names,
        mentions=st.lists(names).map(tuple),
        kind=kinds,
        op=ops,
        meta=metas,
        model=st.text(),
    ),
    st.builds(CleanQuery, source=sources, ts_ms=st.none() | epochs_ms),
    st.builds(CleanSensitivity, source=sources, sensitivity=shares),
    st.builds(ClockTick, epochs_ms),
    st.builds(SourceStatus, counts, counts, st.booleans(), st.none() | epochs_ms),
)

MESSAGE = ChatMessage(room="r", author="ana", text="안녕")
REGISTRY_HEADER = b"\x00\x00\x00\x01\x2c"


@given(events, st.booleans())
def test_public_events_round_trip(event, as_protobuf):
    decoded = decode_event(type(event), encode_event(event, as_protobuf), PROTOBUF if as_protobuf else JSON)
    assert encode_event(decoded) == encode_event(event)  # unlike ==, this tells 1 from 1.0 and true


@given(chat_events, st.booleans())
def test_messages_and_sensitivity_changes_are_told_apart(event, as_protobuf):
    assert decode_chat(encode_event(event, as_protobuf), PROTOBUF if as_protobuf else None) == event


def test_a_message_with_a_field_called_sensitivity_is_a_message():
    assert decode_chat(json.dumps({"room": "r", "author": "ana", "text": "안녕", "sensitivity": 1}).encode()) == MESSAGE


@given(records)
def test_internal_records_round_trip(record):
    assert unpack(pack(record)) == record


def test_a_vector_takes_two_bytes_a_number_and_comes_back_exactly():
    bare = CleanMessage(Source(0, 0), "1", "r", "ana", "hi", "hi", None)
    vector = np.random.default_rng(0).normal(size=384).astype(np.float16)
    packed = pack(replace(bare, vector=vector))
    assert len(packed) - len(pack(bare)) < 2 * 384 + 8
    np.testing.assert_array_equal(unpack(packed).vector, vector, strict=True)


def test_a_newer_internal_format_stops_the_reader_instead_of_being_skipped():
    newer = internal_pb2.InternalRecord(format_version=FORMAT_VERSION + 1).SerializeToString()
    with pytest.raises(HubbubError, match="upgrade") as raised:
        unpack(newer)
    assert not isinstance(raised.value, RefusedRecordError)


@pytest.mark.parametrize("value", [b"", b"{}", b"\x08\x01", b"\x08\x01\x12\x00"])
def test_foreign_bytes_on_an_internal_topic_are_refused(value):
    with pytest.raises(RefusedRecordError):
        unpack(value)


@pytest.mark.parametrize(
    ("indexes", "as_protobuf", "content_type"),
    [
        (b"", False, None),
        (b"", False, "Application/JSON; charset=utf-8"),
        (b"\x00", True, None),
        (b"\x00", True, PROTOBUF),
        (b"\x02\x02", True, "application/protobuf"),
        (b"\x04\x80\x01\x02", True, None),
    ],
)
def test_schema_registry_framing_is_taken_off(indexes, as_protobuf, content_type):
    assert decode_chat(REGISTRY_HEADER + indexes + encode_event(MESSAGE, as_protobuf), content_type) == MESSAGE


def test_a_producer_may_leave_protobuf_enums_unspecified():
    value = chat_pb2.ChatMessage(room="r", author="ana", text="안녕").SerializeToString()
    assert decode_chat(value, PROTOBUF) == MESSAGE


@pytest.mark.parametrize(
    ("value", "content_type", "cause"),
    [
        (b"", None, "empty"),
        (b"hello", None, "not JSON"),
        (b"[1]", None, "not a JSON object"),
        ('{"text": "café"}'.encode("latin-1"), None, "byte 14 is not UTF-8"),
        (b'{"a":' * 50_000, None, "nested deeper"),
        (b"{}", "application/avro", "content type 'application/avro'"),
        (b"\x00\x00", None, "Schema Registry"),
        (b"\xff\xff", PROTOBUF, "not valid protobuf"),
        (chat_pb2.ChatMessage(room="r", text="x").SerializeToString(), PROTOBUF, '"author" is missing'),
        (chat_pb2.ChatMessage(room="r", author="a", op=9).SerializeToString(), PROTOBUF, '"op" should be'),
        (chat_pb2.ChatMessage(ts=Timestamp(seconds=2**60)).SerializeToString(), PROTOBUF, "out of range"),
        (b'{"room": "r", "sensitivity": 2}', None, '"sensitivity" should be less than or equal to 1'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(value, content_type, cause):
    with pytest.raises(RefusedRecordError, match=cause):
        decode_chat(value, content_type)


def test_the_nesting_limit_is_the_one_stated():
    def nested(levels):
        return b'{"text": "hi", "x": ' + b"[" * (levels - 1) + b"1" + b"]" * (levels - 1) + b"}"

    assert decode_query(nested(200)).text == "hi"
    with pytest.raises(RefusedRecordError, match="200 levels"):
        decode_query(nested(201))


@given(chat_events, st.booleans(), st.data())
def test_damaged_bytes_are_decoded_or_refused(event, as_protobuf, data):
    value = bytearray(encode_event(event, as_protobuf))
    start = data.draw(st.integers(0, len(value)))
    value[start : start + data.draw(st.integers(0, 4))] = data.draw(st.binary(max_size=4))
    with contextlib.suppress(RefusedRecordError):
        decoded = decode_chat(bytes(value), PROTOBUF if as_protobuf else JSON)
        assert decoded.room


def test_times_go_out_as_rfc_3339_in_utc():
    query = decode_query(b'{"text": "x", "ts": "2026-03-02T18:30:00+09:00"}')
    assert query.ts == datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
    assert json.loads(encode_event(query))["ts"] == "2026-03-02T09:30:00Z"


def test_json_needs_no_protobuf():
    program = """
import sys
from hubbub.events.codecs import decode_query, encode_event
import hubbub.ingest.stage
encode_event(decode_query(b'{"text": "hi"}'))
assert "google.protobuf" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
