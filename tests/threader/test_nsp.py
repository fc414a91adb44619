from hubbub.settings.threader import ThreaderSettings
from hubbub.threader.stage import Threader
from tests.threader.chats import Prefers, message
from tests.threader.test_state import unruly_chat


def run(records, scorer, budget):
    return Threader(ThreaderSettings(nsp_budget=budget), lambda: scorer).process(records)


def after_two_like_questions(text):
    return [
        message("wifi", "ann", "Does anyone know why my wifi keeps dropping all day?", 0),
        message("disk", "bob", "Does anybody have an idea how to shrink a disk safely?", 0),
        message("a", "cy", text, 0),
    ]


def test_the_scorer_decides_a_close_call_and_not_a_clear_one():
    for word in ("wifi", "disk"):
        assert run(after_two_like_questions("try rebooting"), Prefers(word), 1)[-1].thread_id == word
    assert run(after_two_like_questions("ann: try rebooting"), Prefers("disk"), 1)[-1].thread_id == "wifi"


def test_calls_stay_within_the_budget():
    records, calls = unruly_chat(0, 400, rooms="a"), []
    for budget in (0, 0.02, 1):
        scorer = Prefers("wifi")
        run(records, scorer, budget)
        calls.append(scorer.calls)
    assert 0 == calls[0] < calls[1] <= 0.02 * 400 < calls[2]
