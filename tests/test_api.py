from datetime import UTC, datetime

import numpy as np
import pytest
from pydantic import ValidationError

import hubbub
from hubbub import api
from hubbub.events.chat import ChatMessage
from tests.command import CHAT_EN, QUERIES, rows

CHAT, LOG = (rows(path.read_text(encoding="utf-8")) for path in (CHAT_EN, QUERIES))


@pytest.fixture(scope="module")
def threads():
    return list(hubbub.threads(CHAT_EN, lang="en"))


@pytest.fixture(scope="module")
def report():
    return hubbub.skills(QUERIES, assignments=True, lang="en")


@pytest.mark.parametrize("batch_size", [1, 7])
def test_batch_size_changes_nothing(threads, report, batch_size, monkeypatch):
    monkeypatch.setattr(api, "_BATCH_RECORDS", batch_size)
    assert report.alerts
    assert list(hubbub.threads(CHAT, lang="en")) == threads
    assert hubbub.skills(iter(LOG), assignments=True, lang="en") == report


@pytest.mark.parametrize("kept", [4, 17])
def test_threads_do_not_look_ahead(threads, kept):
    assert list(hubbub.threads(CHAT[:kept], lang="en")) == threads[:kept]


def test_alerts_do_not_look_ahead(report):
    kept = LOG[:280]
    cut = datetime.fromisoformat(kept[-1]["ts"])

    def earlier(alerts):
        return {alert.id: alert for alert in alerts if alert.ts < cut}

    assert earlier(report.alerts)
    assert earlier(hubbub.skills(kept, lang="en").alerts) == earlier(report.alerts)


def test_a_live_chat_agrees_and_outlives_a_refusal(threads):
    chat = hubbub.LiveChat(lang="en")
    with pytest.raises(hubbub.RefusedRecordError, match='"author" is missing'):
        chat.add({"room": "office", "text": "hi"})
    assert chat.add({"room": "elsewhere", "sensitivity": 1}) is None
    assert [chat.add(ChatMessage(**message)) for message in CHAT] == threads


def test_an_open_file_is_read_like_its_path(threads):
    with CHAT_EN.open(encoding="utf-8") as lines:
        assert list(hubbub.threads(lines, lang="en")) == threads


def test_values_from_a_table_are_understood():
    moment = datetime(2026, 3, 2, tzinfo=UTC)
    row = {"id": np.int64(5), "room": "r", "author": "a", "text": "hello", "ts": moment, "reply_to": np.nan}
    (placed,) = hubbub.threads([row], lang="en")
    assert (placed.id, placed.ts, placed.parent_id) == ("5", moment, None)


def test_a_refusal_is_raised_after_the_results_before_it():
    results = hubbub.threads([CHAT[0], "{oops"], lang="en")
    assert next(results).id == "1"
    with pytest.raises(hubbub.RefusedRecordError, match="line 2: not JSON"):
        next(results)


def test_input_is_not_read_to_its_end_first():
    endless = ({"room": "r", "author": "a", "text": "ok"} for _ in iter(int, 1))
    assert next(hubbub.threads(endless, lang="en")).text == "ok"


@pytest.mark.parametrize(
    ("change", "notice"), [(lambda rows: rows[::-1], "newest first"), (lambda rows: rows + rows[:2], "come before: 2")]
)
def test_doubtful_input_is_not_passed_over_in_silence(change, notice):
    with pytest.warns(UserWarning, match=notice):
        assert len(list(hubbub.threads(change(CHAT), lang="en"))) == len(CHAT)
    with pytest.warns(UserWarning, match=notice):
        hubbub.skills(change(LOG), lang="en")


def test_a_misspelt_setting_is_an_error():
    with pytest.raises(ValidationError, match="sensitivty"):
        hubbub.threads(CHAT, sensitivty=1)


def test_queries_in_no_order_of_time_get_a_warning():
    with pytest.warns(UserWarning, match="not in order of time"):
        hubbub.skills(sorted(LOG, key=lambda query: query["text"]), lang="en")
