"""Decisions and known skills, which share the query topic."""

import json

import pytest

from hubbub.errors import RefusedRecordError
from hubbub.events.codecs import JSON, PROTOBUF, encode_event
from hubbub.events.internal import CleanDecision, CleanKnownSkill, CleanQuery, Source
from hubbub.events.internal_codec import pack, unpack
from hubbub.events.skills import KnownSkill, SkillDecision
from hubbub.ingest.stage import Ingest
from hubbub.settings.ingest import IngestSettings

SOURCE = Source(1, 2)


def ingest(fields):
    return Ingest(IngestSettings()).query(json.dumps(fields).encode(), SOURCE)


@pytest.mark.parametrize("content_type", [JSON, PROTOBUF])
@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (SkillDecision(decision="merge", cluster_id=1, into=2), CleanDecision(SOURCE, "default", "merge", "1", "2")),
        (
            KnownSkill(known_skill="call", examples=["call 010-1234-5678", " "], lang="en"),
            CleanKnownSkill(SOURCE, None, "en", "call", ["call [number]"]),
        ),
        (
            KnownSkill(known_skill="out_of_scope", examples=["hi"]),
            CleanKnownSkill(SOURCE, None, None, "out_of_scope", []),
        ),
    ],
)
def test_they_reach_the_miner_in_either_encoding(event, expected, content_type):
    clean = Ingest(IngestSettings()).query(encode_event(event, content_type == PROTOBUF), SOURCE, content_type)
    assert unpack(pack(clean)) == clean == expected


def test_a_query_with_a_field_of_the_same_name_stays_a_query():
    assert isinstance(ingest({"text": "find my phone", "decision": "dismiss", "cluster_id": "c1"}), CleanQuery)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"decision": "delete", "cluster_id": "c1"}, "\"decision\" should be 'accept'"),
        ({"decision": "dismiss"}, '"cluster_id" is missing'),
        ({"decision": "merge", "cluster_id": "c1"}, 'a merge needs "into"'),
        ({"known_skill": "call", "examples": ["hi"] * 201}, "at most 200"),
    ],
)
def test_a_malformed_one_is_refused_with_the_cause(fields, cause):
    with pytest.raises(RefusedRecordError, match=cause):
        ingest(fields)
