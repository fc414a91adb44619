import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.errors import RefusedRecordError
from hubbub.events.internal import CleanSensitivity, Source
from hubbub.events.internal_codec import pack, unpack
from hubbub.ingest.stage import Dropped, Ingest
from hubbub.settings.ingest import IngestSettings

INGEST = Ingest(IngestSettings())
HERE = Source(2, 7)
MORNING_MS = 1_772_443_800_000  # 2026-03-02T09:30:00Z


def chat(ingest=INGEST, source=HERE, record_ts_ms=None, **fields):
    event = {"room": "r", "author": "ana", "text": "is the build down?"} | fields
    return ingest.chat(json.dumps(event).encode(), source, None, record_ts_ms)


def query(ingest=INGEST, **fields):
    return ingest.query(json.dumps({"text": "find my phone"} | fields).encode(), HERE)


def test_a_derived_id_follows_position_and_content():
    assert chat().id == chat().id
    assert len({chat().id, chat(source=Source(2, 8)).id, chat(source=Source(3, 7)).id, chat(text="other").id}) == 4


def test_integers_come_back_as_strings():
    message = chat(id=0, room=12, author=2**64, reply_to=17.0, mentions=[5, None, ""], text=42)
    assert (message.id, message.room, message.author) == ("0", "12", "18446744073709551616")
    assert (message.reply_to, message.mentions, message.text) == ("17", ("5",), "42")


@pytest.mark.parametrize("blank", [None, "", float("nan")])
def test_blank_optional_fields_are_absent(blank):
    optional = ["id", "author_name", "ts", "reply_to", "mentions", "kind", "op", "meta"]
    assert chat(**dict.fromkeys(optional, blank)) == chat()
    optional = ["id", "ts", "user", "app", "lang", "skill", "confidence", "outcome", "meta"]
    assert query(**dict.fromkeys(optional, blank)) == query()


@pytest.mark.parametrize(
    "ts",
    [
        "2026-03-02T09:30:00Z",
        "2026-03-02T18:30:00+09:00",
        "2026-03-02T04:30:00.000000000-0500",
        "2026-03-02 09:30:00",
        1772443800,
        1772443800.0,
        "1772443800.000100",
        1772443800000,
        "1772443800000",
    ],
)
def test_spellings_of_one_time(ts):
    assert chat(ts=ts, record_ts_ms=5).ts_ms == MORNING_MS


@pytest.mark.parametrize(("stamp", "expected"), [(MORNING_MS, MORNING_MS), (None, None), (-1, None), (2**62, None)])
def test_the_record_timestamp_serves_without_ts(stamp, expected):
    assert chat(record_ts_ms=stamp).ts_ms == expected


def test_models_read_normalised_text_and_results_keep_the_original():
    message = chat(text=" Ｗｉ-Ｆｉ\u200b 비번\n뭐예요ㅋㅋ ")
    assert (message.text, message.normalised) == (" Ｗｉ-Ｆｉ\u200b 비번\n뭐예요ㅋㅋ ", "Wi-Fi 비번 뭐예요")


@pytest.mark.parametrize("fields", [{"text": "ㅋㅋㅋㅋ"}, {"kind": "SYSTEM"}, {"kind": "Media", "text": None}])
def test_what_is_not_encoded(fields):
    assert chat(**fields).normalised == ""


@pytest.mark.parametrize("text", [None, "what I regret"])
def test_a_delete_needs_and_keeps_no_text(text):
    message = chat(op="DELETE", id="m1", text=text)
    assert (message.op, message.text, message.normalised) == ("delete", "", "")


def test_a_sensitivity_change_passes():
    assert INGEST.chat(b'{"room": 4, "sensitivity": 0}', HERE) == CleanSensitivity(HERE, "4", 0.0)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"room": ""}, '"room" is missing'),
        ({"author": None, "text": None}, '"author" is missing; "text" is missing'),
        ({"op": "edit"}, '"id" is missing: it names the message to edit'),
        ({"op": "delete"}, '"id" is missing: it names the message to delete'),
        ({"op": "remove"}, "\"op\" should be 'create', 'edit' or 'delete'"),
        ({"id": True}, '"id" should be a valid string'),
        ({"id": 1.5e18}, '"id" should be a valid string'),
        ({"room": "r" * 513}, '"room" should have at most 512 characters'),
        ({"ts": "02/03/2026"}, '"ts" should be an RFC 3339 time'),
        ({"ts": MORNING_MS * 1000}, '"ts" should be an RFC 3339 time'),
        ({"ts": "0001-01-01T00:00:00+09:00"}, '"ts" is out of range'),
        ({"meta": {"a": {"b": 1}}}, '"meta.a" should be a string, number, boolean or null'),
        ({"meta": {"a": 2**63}}, '"meta.a" does not fit 64 bits'),
        ({"text": "x" * 40_001}, '"text" is over the limit of 40,000 characters'),
        ({"padding": "x" * 600_000}, "over the size limit of 524,288 bytes"),
    ],
)
def test_refusals_name_the_cause(fields, cause):
    with pytest.raises(RefusedRecordError, match=cause):
        chat(**fields)


def test_the_longest_text_fits_a_record_even_as_escaped_emoji():
    assert len(chat(text="🎉" * 40_000).text) == 40_000


@pytest.mark.parametrize(
    ("fields", "handled", "skill"),
    [
        ({}, False, None),
        ({"confidence": 0.9}, False, None),
        ({"skill": "alarm"}, True, "alarm"),
        ({"skill": "alarm", "confidence": 0.5}, True, "alarm"),
        ({"skill": "alarm", "confidence": 0.49}, False, None),
        ({"skill": "alarm", "confidence": 0}, False, None),
        ({"skill": "alarm", "confidence": 1.0000001}, True, "alarm"),
        ({"skill": "alarm", "confidence": "0.8"}, True, "alarm"),
        ({"skill": "NLU_Fallback", "confidence": 1}, False, None),
        ({"skill": "default fallback intent"}, False, None),
        ({"skill": "ｆａｌｌｂａｃｋ"}, False, None),
        ({"skill": "None"}, False, None),
        ({"skill": "alarm", "outcome": "UNHANDLED"}, False, None),
        ({"skill": "alarm", "confidence": 0.1, "outcome": "handled"}, True, "alarm"),
        ({"outcome": "handled"}, True, None),
        ({"skill": "volume", "text": "7"}, True, "volume"),
    ],
)
def test_handled_or_not(fields, handled, skill):
    result = query(**fields)
    assert (result.handled, result.skill, result.app) == (handled, skill, "default")


def test_a_confidence_in_percent_is_refused():
    with pytest.raises(RefusedRecordError, match='"confidence" should be from 0 to 1'):
        query(skill="alarm", confidence=35)


def test_fallback_labels_are_a_setting(monkeypatch):
    monkeypatch.setenv("HUBBUB_FALLBACK_LABELS", "모름, chit_chat")
    ingest = Ingest(IngestSettings())
    assert [query(ingest, skill=skill).handled for skill in ("모름", "ChitChat", "none")] == [False, False, True]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({"outcome": "ignore"}, "ignored"), ({"text": ""}, "noise"), ({"text": "010-1234-5678"}, "noise")],
)
def test_drops_have_a_reason(fields, reason):
    assert query(id="q", **fields) == Dropped("q", reason)


@pytest.mark.parametrize("text", ["call 415-555-0132", "call ⁴¹⁵⁵⁵⁵⁰¹³²", "call ４１５－５５５－０１３２"])
def test_no_personal_data_leaves_ingest(text):
    result = query(text=text, user="ana@example.com", meta={"caller": "415-555-0132"})
    assert result.text == result.normalised == "call [number]"
    assert result == replace(query(text="call 212-555-0199"), user=result.user)
    assert b"example" not in pack(result)


def test_user_hashes_depend_on_user_and_key_alone():
    keyed = Ingest(IngestSettings(user_hash_key="secret"))
    assert query(keyed, user=7).user == query(keyed, user="7", text="other words").user
    assert len({query(keyed, user="7").user, query(keyed, user="8").user, query(user="7").user}) == 3


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
field_names = ["id", "room", "text", "ts", "mentions", "kind", "op", "meta", "user", "skill", "confidence", "outcome"]


@given(st.sampled_from([chat, query]), st.dictionaries(st.sampled_from(field_names), json_values, max_size=2))
def test_whatever_is_accepted_can_be_passed_on(ingest, fields):
    try:
        record = ingest(**fields)
    except RefusedRecordError:
        return
    assert isinstance(record, Dropped) or unpack(pack(record)) == record
