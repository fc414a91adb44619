from random import Random

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub.errors import HubbubError
from hubbub.events.chat import ThreadAssignment
from hubbub.events.internal import CleanSensitivity, ClockTick
from hubbub.models.catalog import ENGLISH_SBERT
from hubbub.settings.threader import ThreaderSettings
from hubbub.threader import history, room
from hubbub.threader import stage as stage_module
from hubbub.threader.stage import Threader
from tests.threader.chats import Prefers, message, next_source, stored, threader, two_questions

WORDS = [
    "wifi",
    "printer",
    "점심",
    "어디로요?",
    "why?",
    "ann:",
    "@bob",
    "zed,",
    "민수님",
    "ok",
    "reboot",
    "http://a.b",
    "😀",
]
PEOPLE = ["ann", "bob", "김민수", "Mary Jane", "zed"]


def unruly_chat(seed, size, rooms="ab"):
    """Everything that can happen to a room, in random order."""
    random, minute, records = Random(seed), 0.0, []
    for at in range(size):
        minute += random.choices([0, 1, 30, 900], [60, 35, 4, 1])[0]
        when = random.choices([minute, minute - 50, 5e7, None], [94, 3, 1, 2])[0]
        text, earlier = " ".join(random.choices(WORDS, k=random.randint(1, 5))), f"m{at - random.randint(-2, 9)}"
        fields = {"id": f"m{at}", "author": random.choice(PEOPLE), "text": text, "room": random.choice(rooms)}
        fields |= {"model": ENGLISH_SBERT, "dimensions": 384}
        fields |= random.choice(
            [
                *[{}] * 14,
                {"reply_to": earlier},
                {"id": earlier, "op": "edit"},
                {"id": earlier, "op": "delete", "text": ""},
                {"id": earlier},
                {"kind": "system", "text": "{} is now known as {}".format(*random.sample(PEOPLE, 2))},
                {"model": "wider", "dimensions": 512},
                {"author_name": "Ann Lee"},
            ]
        )
        records.append(message(minute=when, **fields))
        if random.random() < 0.03:
            records.append(CleanSensitivity(next_source(), fields["room"], random.random()))
        if random.random() < 0.3:
            records.append(ClockTick(at * 60_000))
    return records


@settings(max_examples=15)
@given(
    seed=st.integers(0, 10**6),
    cuts=st.lists(st.integers(0, 250), min_size=2, max_size=8),
    max_rooms=st.sampled_from([1, 9]),
)
def test_batching_and_restarts_change_nothing(seed, cuts, max_rooms):
    records = unruly_chat(seed, 200)
    with pytest.MonkeyPatch.context() as patch:  # small limits, so that they are reached
        patch.setattr(history, "MAX_MESSAGES", 12)
        patch.setattr(history, "MAX_OLD_THREADS", 4)
        patch.setattr(room, "ID_HORIZON_MESSAGES", 20)
        patch.setattr(stage_module, "THREAD_TIMEOUT_MS", 9 * 60_000)
        patch.setattr(stage_module, "ROOM_RETENTION_MS", 15 * 60_000)
        chosen = ThreaderSettings(max_rooms=max_rooms, nsp_budget=0.1)
        expected = Threader(chosen, lambda: Prefers("wifi"), summaries=True).process(records)
        outputs, entries = [], {}
        for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
            stage = Threader(chosen, lambda: Prefers("wifi"), summaries=True, track_changes=True)
            stage.restore(Random(start).sample(list(entries.items()), len(entries)))
            replayed = [record for record in records[:start][-3:] if not isinstance(record, ClockTick)]
            outputs += stage.process(replayed + records[start:end])
            stored(stage, entries)
    assert outputs == expected


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_a_room_does_not_depend_on_other_rooms(seed):
    records = [record for record in unruly_chat(seed, 150) if not isinstance(record, ClockTick)]
    alone = threader().process([record for record in records if record.room == "a"])
    together = threader().process(records)

    def results(outputs):
        return [found for found in outputs if isinstance(found, ThreadAssignment) and found.room == "a"]

    assert results(alone) == results(together) != []


def test_a_room_that_never_stops_has_bounded_state_and_small_writes(monkeypatch):
    monkeypatch.setattr(room, "ID_HORIZON_MESSAGES", 200)
    stage, entries, sizes, written = threader(summaries=True, track_changes=True), {}, [], []
    for at in range(1500):
        stage.process([message(f"m{at}", f"p{at}", f"topic{at} question{at % 7} anyone?", at / 10)])
        before = dict(entries)
        stored(stage, entries)
        written.append(sum(len(value) for key, value in entries.items() if before.get(key) != value))
        sizes.append(len(entries))
    assert max(sizes) <= 200 + 2 * history.MAX_MESSAGES + 2
    assert max(written) < 2000


def test_state_of_a_newer_format_is_refused():
    stage = threader(track_changes=True)
    stage.process(two_questions())
    newer = [(key, msgpack.packb([99, {}])) for key in stage.take_changes()]
    with pytest.raises(HubbubError, match="format 99, which needs a newer Hubbub"):
        threader().restore(newer)
