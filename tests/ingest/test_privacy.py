import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.ingest.privacy import mask_personal_data


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("mail ana.o'neil+x@mail.example.co.uk.", "mail [email]."),
        ("josé@exämple.de, b@163.com", "[email], [email]"),
        ("发邮件给bob@example.com吧", "发邮件给[email]吧"),
        ("minsu@example.kr로 보내줘", "[email]로 보내줘"),
        ("发给 张三@例子.中国", "发给 [email]"),
        ("call +1 (415) 555-0132 now", "call [number] now"),
        ("call (415) 555.0132", "call [number]"),
        ("call 555-0132", "call [number]"),
        ("010-1234-5678로 전화해", "[number]로 전화해"),
        ("打给13800138000", "打给[number]"),
        ("打给13800000000", "打给[number]"),
        ("appelle le 06.12.34.56.78", "appelle le [number]"),
        ("call four: 4 1 5 5 5 5 0 1 3 2", "call four: [number]"),
        ("card 4111 1111 1111 1111 12/28", "card [number]"),
        ("card 378282246310005", "card [number]"),
        ("٠٥٠١٢٣٤٥٦٧", "[number]"),
    ],
)
def test_masked(text, masked):
    assert mask_personal_data(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "wake me at 6:30 on 2026-03-02",
        "book 02/03/2026 10:30",
        "2026. 3. 12 일정",
        "top songs 1990-1999",
        "send 1,250,000 won",
        "convert 1000000 yen",
        "pay 12345.67",
        "is pi 3.1415926",
        "meet @ana at 5, or lunch@12.30",
    ],
)
def test_kept(text):
    assert mask_personal_data(text) == text


@given(st.lists(st.text("0123456789", min_size=3, max_size=4), min_size=4, max_size=5), st.sampled_from(["", *" -."]))
def test_no_digit_of_a_long_number_is_left(groups, separator):
    assert mask_personal_data(f"use {separator.join(groups)} please") == "use [number] please"


@pytest.mark.parametrize("unit", ["a", "a.", "a@", "@a-", "가", "1----", "+(", "."])
def test_texts_that_make_patterns_backtrack_come_through(unit):
    """At this length a quadratic pattern would not finish."""
    text = f"{unit * 300_000} @"
    assert mask_personal_data(text) == text
