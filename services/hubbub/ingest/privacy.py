"""Takes personal data out of queries. Each pattern reads a stretch of text once, so time is linear in its length."""

import hmac

import regex

EMAIL_MASK = "[email]"
NUMBER_MASK = "[number]"

_MIN_PHONE_DIGITS = 7

# Chinese, Japanese and Korean words touch an address without a space, so an address stays within one kind of script.
_UNSPACED = r"[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}]"
_LOCAL = rf"[[\w.%+'\-．]--{_UNSPACED}]"
_LABEL = rf"[[\w\-]--{_UNSPACED}]"
_EMAIL = regex.compile(
    rf"""(?: (?<!{_LOCAL}){_LOCAL}++ | (?<!{_UNSPACED}){_UNSPACED}++ ) [@＠]
    (?=[\w\-]++[.．]\p{{L}} | (?:[\w\-]++[.．]){{2,8}}\p{{L}})
    (?: {_LABEL}++ | {_UNSPACED}++ ) (?: [.．]{_LABEL}++ | [.．]{_UNSPACED}{{2}} )++""",
    regex.V1 | regex.VERBOSE,
)
_DIGIT_RUN = regex.compile(r"[+＋]?[(（]?\d(?:[\s\p{Pd}\p{Cf}−./()．（）]{0,3}+\d)++")
_DIGIT = regex.compile(r"\d")
_NOT_PERSONAL = regex.compile(
    r"""\(? (?:
        (?: (?:19|20)\d\d [-./]\ ? [01]?\d [-./]\ ? [0-3]?\d       # dates,
          | [0-3]?\d [-./] [0-3]?\d [-./] (?:19|20)\d\d
        ) (?:\ [0-2]?\d)?                                          # perhaps followed by an hour
        | (?:19|20)\d\d \ ?[-–/\ ]\ ? (?:19|20)\d\d                # two years
        | [1-9]\d{1,4}0{5} | [1-9]\d?50{4}                         # round amounts
        | \d\.\d{1,9} | \d{1,6}\.\d\d                              # decimals
    )""",
    regex.VERBOSE,
)


def mask_personal_data(text: str) -> str:
    """Replace e-mail addresses, and numbers long enough to be a phone or card. Dates and round amounts stay."""
    if "@" in text or "＠" in text:
        text = _EMAIL.sub(EMAIL_MASK, text)
    return str(_DIGIT_RUN.sub(_masked_number, text))


def without_masks(text: str) -> str:
    return text.replace(EMAIL_MASK, "").replace(NUMBER_MASK, "")


def hash_user(user: str, key: bytes) -> str:
    return hmac.digest(key, user.encode(), "sha256")[:12].hex()


def _masked_number(match: "regex.Match[str]") -> str:
    run: str = match[0]
    return run if len(_DIGIT.findall(run)) < _MIN_PHONE_DIGITS or _NOT_PERSONAL.fullmatch(run) else NUMBER_MASK
