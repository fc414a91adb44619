"""Text for a terminal. Nothing that users wrote may act on it."""

import re

# Control codes, line separators, and the marks that reorder the text after them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Of those, the ones that JSON does not have to escape, in UTF-8.
_ACTIVE_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
_SHOWN_AS = {"\t": " ", "\n": " ↵ "}


def printable(text: str) -> str:
    """The text on one line, with each control code spelled out."""
    return _ACTIVE.sub(lambda code: _SHOWN_AS.get(code[0]) or ascii(code[0])[1:-1], text.replace("\r\n", "\n"))


def json_line(encoded: bytes) -> bytes:
    """The same JSON value and a line end, with nothing in it that a terminal obeys or a reader splits lines at."""
    return _ACTIVE_IN_JSON.sub(lambda code: b"\\u%04x" % ord(code[0].decode()), encoded) + b"\n"


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
