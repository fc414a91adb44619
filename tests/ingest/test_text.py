import unicodedata

import pytest

from hubbub.ingest.text import MAX_NORMALISED_CHARS, is_filler, is_noise, normalise

FILLER = [
    "",
    " ",
    "ok",
    "ok!!",
    "???",
    ":-P",
    "+1",
    "ㅋㅋㅋㅋㅋ",
    "ㅇㅋ ㄱㄱ",
    "넵ㅎㅎ",
    "👍👍👍",
    "👨‍👩‍👧‍👦",
    "❤️❤️❤️",
    "哈哈哈哈",
    "好的",
]
PLACEHOLDERS = [":tada::tada:", "<:party:1234>", "사진", "사진 3장", "이모티콘", "Photo", "<Media omitted>", "[图片]"]
MEANINGFUL = [
    "yes",
    "why?",
    "关灯",
    "停",
    "吃饭?",
    "사진 보내줘",
    "ㅋㅋ 뭐라고요",
    "photo upload fails",
    "std::vector::at",
    "हिंदी",
]


@pytest.mark.parametrize("text", [*FILLER, *PLACEHOLDERS, unicodedata.normalize("NFD", "감사")])
def test_filler(text):
    assert is_filler(text)


@pytest.mark.parametrize("text", MEANINGFUL)
def test_not_filler(text):
    assert not is_filler(text)
    assert normalise(text)


@pytest.mark.parametrize("text", ["", "...", "12 34", "a", "aaaaaa", "Umm, uh", "ㅋㅋㅋ", "🙂", "음"])
def test_noise(text):
    assert is_noise(normalise(text))


@pytest.mark.parametrize("text", ["关灯", "停", "꺼", "tv", "up", "stop", "谢谢", "hum"])
def test_short_is_not_noise(text):
    assert not is_noise(normalise(text))


@pytest.mark.parametrize("text", ["what’s\xa0up", "\x1b[1;32mwhat's up\x1b[0m\x00", "ｗｈａｔ＇ｓ\tup"])
def test_spellings_of_one_text(text):
    assert normalise(text) == "what's up"


def test_normalised_text_is_bounded_although_nfkc_expands():
    assert len(normalise("ﷺ" * 40_000)) == MAX_NORMALISED_CHARS
