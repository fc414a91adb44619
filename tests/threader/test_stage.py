from collections import Counter
from dataclasses import replace

import pytest

from hubbub.events.chat import ThreadSummary
from hubbub.events.internal import CleanSensitivity, ClockTick
from hubbub.threader import room
from hubbub.threader import stage as stage_module
from hubbub.threader.history import compact
from hubbub.threader.stage import Refusal
from hubbub.threader.state import Kind, read_entry
from tests.threader.chats import (
    HOUR_MS,
    MINUTE_MS,
    assignments,
    message,
    next_source,
    stored,
    threader,
    two_questions,
)


def thread_of_last(*more):
    records = two_questions()
    records += [record if isinstance(record, ClockTick) else replace(record, source=next_source()) for record in more]
    return threader().process(records)[-1].thread_id


def summaries(outputs):
    return [output for output in outputs if isinstance(output, ThreadSummary)]


def ticks(hours):
    return [ClockTick(now_ms) for now_ms in range(0, hours * HOUR_MS + 1, 10 * MINUTE_MS)]


@pytest.mark.parametrize(("text", "thread"), [("ann: which card is it?", "wifi"), ("bob: which ones?", "pdf")])
def test_a_mention_picks_the_thread(text, thread):
    assert thread_of_last(message("a", "cy", text, 2)) == thread


def test_shared_words_pick_the_thread():
    assert thread_of_last(message("a", "cy", "wifi drops after the upgrade because of power saving", 2)) == "wifi"


def test_a_display_name_and_a_declared_mention_count_as_mentions():
    first = message("wifi", "U1", "My wifi drops every ten minutes, does anyone know why?", 0, author_name="Ann Lee")
    for fields in ({"text": "@Ann Lee which one is it?"}, {"text": "which one is it?", "mentions": ("U1",)}):
        records = [first, two_questions()[1], message("a", "cy", minute=2, **fields)]
        assert threader().process(records)[-1].thread_id == "wifi"


def test_a_person_is_the_same_after_a_nick_change():
    change = message("n", "ann", "ann is now known as zed", 1, kind="system")
    assert thread_of_last(change, message("a", "cy", "zed: which one is it?", 2)) == "wifi"

    def placed(author):
        records = [*two_questions(), replace(change, source=next_source()), message("a", author, "it is an old one", 2)]
        found = threader().process(records)[-1]
        return found.parent_id, found.confidence

    assert placed("zed") == placed("ann") != placed("cy")


def test_reply_to_is_obeyed_over_every_other_sign():
    found = threader().process([*two_questions(), message("a", "bob", "bob: merge PDF files", 1, reply_to="wifi")])[-1]
    assert (found.thread_id, found.parent_id, found.confidence) == ("wifi", "wifi", 1)


def test_a_reply_reopens_a_closed_thread():
    records = [*two_questions(), message("a", "cy", "ann: which card?", 2)]
    records += [message("x", "di", "good morning", 2000), message("y", "ed", "hello", 2001)]
    outputs = threader(summaries=True).process([*records, message("b", "ann", "an Intel one", 2002, reply_to="a")])
    assert assignments(outputs)["b"].thread_id == "wifi"
    states = [summary.state for summary in summaries(outputs) if summary.thread_id == "wifi"]
    assert states == ["opened", "updated", "closed", "opened"]


def test_a_reply_that_overtakes_its_parent_shares_its_thread():
    records = [*two_questions(), message("a", "cy", "yes", 3, reply_to="late"), message("late", "bob", "is it ok?", 2)]
    found = assignments(threader().process(records))
    assert found["a"].thread_id == found["late"].thread_id == "late"


def test_a_system_line_is_alone_and_filler_is_placed():
    records = [*two_questions(), message("s", "bob", "bob has left", 1, kind="system"), message("f", "bob", ":(", 1)]
    found = assignments(threader().process(records))
    assert (found["s"].thread_id, found["s"].parent_id) == ("s", None)
    assert found["f"].thread_id == "pdf"


def test_rooms_are_apart_and_count_their_own_results():
    outputs = threader().process([*two_questions(), message("a", "cy", "ann: which card?", 2, room="other")])
    assert [(found.seq, found.parent_id) for found in outputs] == [(0, None), (1, None), (0, None)]


@pytest.mark.parametrize(("hours", "thread"), [(11, "wifi"), (13, "a")])
def test_a_thread_ends_after_twelve_silent_hours(hours, thread):
    assert thread_of_last(message("a", "cy", "ann: your wifi drops because of power saving", hours * 60)) == thread


@pytest.mark.parametrize("wrong_minute", [5e7, -2e7])
def test_one_persons_wrong_clock_closes_nothing(wrong_minute):
    records = two_questions() + [message(f"x{at}", "odd", "hello from elsewhere", wrong_minute) for at in range(3)]
    outputs = threader(summaries=True).process([*records, message("a", "cy", "ann: which card is it?", 3)])
    assert assignments(outputs)["a"].thread_id == "wifi"
    assert "closed" not in [summary.state for summary in summaries(outputs)]


def test_threads_still_close_after_two_people_agreed_on_a_wrong_time():
    records = [message("x", "odd", "hello", 5e7), message("y", "odder", "hello", 5e7)]
    records += [message(f"m{at}", f"p{at % 2}", f"remark {at}", at) for at in range(25)]
    stage = threader()
    stage.process([*records, message("a", "cy", "morning", 2000), message("b", "di", "cy: morning", 2001)])
    assert stage.open_threads == 1


def test_a_late_message_joins_its_thread_and_keeps_its_time():
    *earlier, late = [*two_questions(), message("a", "cy", "ann: which card is it?", -30)]
    found = threader().process([*earlier, late])[-1]
    assert found.thread_id == "wifi"
    assert found.ts.timestamp() * 1000 == late.ts_ms


def test_sensitivity_takes_effect_in_its_room_from_its_place_on():
    records = [message("q", "ann", "my wifi drops, why?", 0, room=name) for name in ("r", "other")]
    records.append(message("before", "ann", "and it happens on battery only", 0))
    records += [CleanSensitivity(next_source(), "r", 1.0), CleanSensitivity(next_source(), "other", 0.0)]
    records.append(message("after", "cy", "is it that time again", 9))
    records.append(message("elsewhere", "cy", "is it that time again", 9, room="other"))
    found = assignments(threader().process(records))
    assert [found[name].thread_id for name in ("before", "after", "elsewhere")] == ["q", "after", "q"]


def test_an_edit_keeps_its_thread_and_changes_what_later_messages_match():
    records = [*two_questions(), message("wifi", "ann", "Which tomato seeds grow best on a balcony?", 2, op="edit")]
    outputs = threader().process([*records, message("a", "cy", "cherry tomato seeds grow best on a balcony", 2)])
    assert [(found.op, found.thread_id, found.seq) for found in outputs[2:]] == [
        ("edit", "wifi", 2),
        ("create", "wifi", 3),
    ]


def test_a_deletion_leaves_no_trace_of_the_text():
    stage, entries = threader(summaries=True, track_changes=True), {}
    stage.process([*two_questions(), message("a", "cy", "ann: my password is swordfish", 2)])
    assert any(b"swordfish" in value for value in stored(stage, entries).values())
    deleted, summary = stage.process([message("a", "cy", "", 3, op="delete")])
    assert (deleted.op, deleted.thread_id, deleted.text, summary.size) == ("delete", "wifi", None, 1)
    assert "swordfish" not in summary.title
    assert not any(b"swordfish" in value for value in stored(stage, entries).values())


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"id": "wifi"}, "id is taken"),
        ({"id": "nobody", "op": "edit"}, "to edit is not among"),
        ({"id": "wifi", "op": "delete", "room": "other"}, "to delete is not known"),
    ],
)
def test_what_cannot_be_placed_is_refused_with_its_cause(fields, cause):
    records = [*two_questions(), message(author="cy", text="something else", **fields)]
    refusal = threader().process(records)[-1]
    assert isinstance(refusal, Refusal)
    assert refusal.source == records[-1].source
    assert cause in refusal.reason


def test_replays_and_resent_messages_are_dropped():
    stage, records = threader(), two_questions()
    assert len(stage.process(records)) == 2
    assert stage.process(records + two_questions()) == []
    assert stage.repeats == 4


def test_summaries_follow_a_thread_from_opening_to_closing():
    records = [*two_questions(), message("a", "cy", "bob: pdfunite can merge PDF files", 2), *ticks(13)]
    about = [summary for summary in summaries(threader(summaries=True).process(records)) if summary.thread_id == "pdf"]
    assert [(summary.state, summary.size) for summary in about] == [("opened", 1), ("updated", 2), ("closed", 2)]
    assert about[-1].participants == ["bob", "cy"]
    assert "merge" in about[-1].title.split()
    assert len({summary.id for summary in about}) == 3


def test_text_and_titles_can_be_left_out():
    found, summary = threader(summaries=True, include_text=False).process(two_questions()[:1])
    assert (found.text, summary.title) == (None, None)


def test_an_idle_room_is_freed_and_its_count_goes_on():
    stage = threader(track_changes=True)
    stage.process([*two_questions(), *ticks(7 * 24 + 1)])
    assert len(stored(stage, {})) == 2  # the partition's counters and the room's
    assert stage.process([message("a", "cy", "anyone here?", 20_000)])[0].seq == 2


def test_an_outage_does_not_make_rooms_idle():
    gap = [ClockTick(0), ClockTick(30 * 24 * HOUR_MS)]
    assert thread_of_last(*gap, message("a", "cy", "ann: which card is it?", 2)) == "wifi"


def test_the_least_recently_active_room_gives_way():
    records = [message(f"m{at}", "ann", "hello there", room=name) for at, name in enumerate("abac")]
    closed = [
        summary.room
        for summary in summaries(threader(summaries=True, max_rooms=2).process(records))
        if summary.state == "closed"
    ]
    assert closed == ["b"]


def test_a_change_of_encoder_keeps_the_threads():
    assert thread_of_last(message("a", "cy", "ann: which card is it?", 2, model="wider", dimensions=96)) == "wifi"


@pytest.mark.parametrize("odd_minute", [2, None, -2e7])
def test_one_late_message_after_a_night_ages_nothing(odd_minute):
    records = [message("y1", "di", "good night all", 0), message("y2", "ed", "night di", 1)]
    records.append(message("q", "ann", "My wifi drops every ten minutes, does anyone know why?", 840))
    records += [message("x", "odd", "see you tomorrow", odd_minute), message("a", "cy", "ann: which card?", 841)]
    found = assignments(threader().process([*records, message("b", "ann", "cy: an Intel one", 842)]))
    assert found["a"].thread_id == found["b"].thread_id == found["q"].thread_id


def test_threads_close_where_one_person_speaks_alone():
    stage = threader()
    stage.process([message(f"m{day}", "bot", "the nightly build passed", day * 1440) for day in range(30)])
    assert stage.open_threads == 2


def test_a_message_that_names_itself_starts_a_thread():
    records = [message(name, "ann", "my wifi drops every ten minutes", reply_to=name) for name in "ab"]
    assert [found.parent_id for found in threader().process(records)] == [None, None]


@pytest.mark.parametrize("line", ["Ann Lee changed their display name to Zed", "-!- U1 is now known as zed"])
def test_a_new_display_name_leads_to_the_same_person(line):
    records = [message("q", "U1", "My wifi drops every ten minutes, does anyone know why?", author_name="Ann Lee")]
    records += [
        two_questions()[1],
        message("n", "U1", line, 1, kind="system"),
        message("a", "cy", "@Zed which one?", 2),
    ]
    assert threader().process(records)[-1].parent_id == "q"


def test_a_deleted_message_stays_deleted():
    stage = threader(track_changes=True)
    secret = message("a", "cy", "my password is swordfish")
    stage.process([secret, message("a", "cy", "", op="delete")])
    assert not any(compact(secret.vector) in value for value in stored(stage, {}).values())
    assert stage.process([replace(secret, source=next_source())]) == []
    assert "was deleted" in stage.process([message("a", "cy", "new words", op="edit")])[0].reason


def test_text_is_not_kept_past_the_point_where_it_can_be_deleted(monkeypatch):
    monkeypatch.setattr(room, "ID_HORIZON_MESSAGES", 5)
    stage = threader(summaries=True, track_changes=True)
    records = [message("a", "cy", "my password is swordfish")]
    stage.process(records + [message(f"s{at}", "di", "di has joined", kind="system") for at in range(5)])
    assert not any(b"swordfish" in value for value in stored(stage, {}).values())


def test_remembered_ids_and_nicks_are_bounded(monkeypatch):
    monkeypatch.setattr(stage_module, "MAX_REMEMBERED_IDS", 20)
    monkeypatch.setattr(room, "ID_HORIZON_MESSAGES", 10)
    stage = threader(track_changes=True)
    for name in "abcd":
        renames = [f"p{at} is now known as p{at + 1}" for at in range(300)]
        stage.process([message(text, "p", text, room=name, kind="system") for text in renames])
    kinds = Counter(read_entry(*entry)[1] for entry in stored(stage, {}).items())
    assert (kinds[Kind.PLACED], kinds[Kind.ALIAS]) == (20, 400)


def test_rooms_that_fall_idle_together_are_freed_bit_by_bit():
    stage, entries, most = threader(track_changes=True), {}, 0
    stage.process([message(f"s{at}", "di", "di has joined", room=f"r{at % 3}", kind="system") for at in range(4500)])
    for tick in ticks(7 * 24 + 2):
        before = len(stored(stage, entries))
        stage.process([tick])
        most = max(most, before - len(stored(stage, entries)))
    assert (most, len(entries)) == (1000, 4)
