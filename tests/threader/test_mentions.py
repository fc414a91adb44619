import pytest

from hubbub.threader.mentions import AT_AN_END, IN_PASSING, MARKED, Roster, nick_change
from hubbub.threader.words import code_of

PEOPLE = ["ann", "Mary Jane", "ubuntu_", "김민수", "감자 튀김/서울/29", "张三", "thoreauputic", "speaker", "🐱"]


def mentioned(text, declared=()):
    roster = Roster()
    for name in PEOPLE:
        roster.count(name, code_of(name), 1)
    names = {code_of(name): name for name in PEOPLE}
    found = roster.mentions_in(text, code_of("speaker"), declared)
    return [(names.get(person, "a stranger"), strength) for person, strength in found]


@pytest.mark.parametrize(
    ("text", "name", "strength"),
    [
        ("ann: try again", "ann", MARKED),
        ("ANN,try again", "ann", MARKED),
        ("try again @ann.", "ann", MARKED),
        ("<@ann> try again", "ann", MARKED),
        ("thanks ann!", "ann", AT_AN_END),
        ("as ann said before", "ann", IN_PASSING),
        ("@Mary Jane could you look?", "Mary Jane", MARKED),
        ("I think mary jane knows that", "Mary Jane", IN_PASSING),
        ("Mary: could you look?", "Mary Jane", MARKED),
        ("ubuntu_: reboot", "ubuntu_", MARKED),
        ("thoreau: it worked", "thoreauputic", IN_PASSING),
        ("민수님 어디세요", "김민수", MARKED),
        ("아까 민수님이 말한 거요", "김민수", MARKED),
        ("김민수 씨 계세요?", "김민수", MARKED),
        ("@민수야 밥 먹자", "김민수", MARKED),
        ("감자튀김님 감사해요", "감자 튀김/서울/29", MARKED),
        ("@감자 튀김/서울/29 감사해요", "감자 튀김/서울/29", MARKED),
        ("@张三你好", "张三", MARKED),
        ("@zed are you there", "a stranger", IN_PASSING),
    ],
)
def test_ways_to_name_somebody(text, name, strength):
    assert mentioned(text) == [(name, strength)]


@pytest.mark.parametrize(
    "text", ["annual planning", "speaker: note to self", "손님 오셨어요", "mail joann@example.org", "?!"]
)
def test_texts_that_name_nobody(text):
    assert mentioned(text) == []


def test_declared_mentions_come_before_names_in_passing():
    assert mentioned("as ann said before", ["🐱"]) == [("🐱", MARKED), ("ann", IN_PASSING)]


def test_a_name_goes_with_its_last_message():
    roster = Roster()
    for change, known in [(1, True), (1, True), (-1, True), (-1, False)]:
        roster.count("ann", 1, change)
        assert roster.knows("ann") == known


def test_nick_changes_are_recognised():
    assert nick_change("ann is now known as ann_afk") == ("ann", "ann_afk")
    assert nick_change("Mary Jane changed their display name to MJ.") == ("Mary Jane", "MJ")
    assert nick_change("ann has joined #help") is None
