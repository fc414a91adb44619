import pytest

from hubbub.miner import wording
from hubbub.miner.heard import Heard

OTHERS = [
    "what is the weather",
    "set my alarm",
    "오늘 날씨 알려줘",
    "알람 맞춰줘",
    "今天天气怎么样",
    "帮我设个闹钟",
] * 5


@pytest.mark.parametrize(
    ("texts", "keyword"),
    [
        (["where is my parcel", "track my parcel", "is my parcel late"], "parcel"),
        (["택배가 어디 있어", "택배를 조회해줘", "내 택배는 언제 와"], "택배"),
        (["我的快递到哪了", "帮我查快递", "快递什么时候来"], "快递"),
    ],
)
def test_keywords_name_the_need(texts, keyword):
    assert wording.Vocabulary(texts + OTHERS).keywords(texts) == [keyword]


def test_examples_leave_out_near_copies():
    texts = ["find my phone", "Find my phone!", *(f"ring handset {n}" for n in range(6))]
    chosen = wording.varied([Heard(str(n), text, text, None, None) for n, text in enumerate(texts)])
    assert [each.text for each in chosen] == [texts[0], *texts[2:]]


def test_cut_off_speech_is_told_from_a_short_command():
    texts, groups = ["what is", "what is love", "关灯", "关灯吧"], [0, 1, 2, 2]
    assert wording.fragments(texts, groups, OTHERS) == [True, False, False, False]
