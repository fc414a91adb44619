"""What the threader reads from a text without a model. Nothing here is tied to one language's words."""

import math
from hashlib import blake2b
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

MAX_TERMS = 48
TERM_FILTER_BYTES = 256
_STEM_CHARS = 7

# Korean joins particles to its words and Chinese and Japanese use no spaces, so they are matched by character pairs.
_DENSE = r"\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"([{_DENSE}]+)|([^\W_{_DENSE}]+)")
_QUESTION_MARK = regex.compile(r"[?？؟¿]")


def code_of(name: str) -> int:
    """A stable non-zero number for a name, so that arrays can compare names."""
    return (int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 2) + 1


def terms_of(text: str) -> list[str]:
    """The distinct units by which two texts overlap: word stems, or character pairs."""
    terms: dict[str, None] = {}
    for dense, word in _WORD.findall(text.casefold()):
        if word:
            terms[word[:_STEM_CHARS]] = None
        else:
            terms.update(dict.fromkeys(dense[i : i + 2] for i in range(max(1, len(dense) - 1))))
    return list(terms)[:MAX_TERMS]


def term_bits(terms: list[str]) -> NDArray[np.int64]:
    """Each term's two bit positions in a Bloom filter, as [2, terms]."""
    codes = np.array([crc32(term.encode()) for term in terms], dtype=np.int64)
    return np.array([codes, codes >> 16]) % (8 * TERM_FILTER_BYTES)


def term_filter(bits: NDArray[np.int64]) -> NDArray[np.uint8]:
    marked = np.zeros(8 * TERM_FILTER_BYTES, dtype=np.uint8)
    marked[bits] = 1
    return np.packbits(marked, bitorder="little")


def shape_of(text: str, author: str) -> tuple[float, ...]:
    """Length and punctuation. Length is in UTF-8 bytes, which carry about as much in Korean as in English."""
    size = len(text.encode())
    first, last = text[:1], text[-1:]
    return (
        bool(_QUESTION_MARK.search(text)),
        first == "!" and text[1:2].isalpha(),  # a command to a bot
        bool(_QUESTION_MARK.match(last)),
        math.log1p(size) / 3,
        min(size, 240) / 120,
        size <= 16,
        "://" in text or "www." in text,
        first.isupper(),
        not first.isalnum(),
        last == ".",
        last == "!",
        last in (",", ":", ";") or text.endswith(("..", "…")),
        first == "*" or last == "*",  # a correction
        last in (")", "(", "P", "D"),
        "/" in text or " -" in text or "`" in text,  # a path or a command line
        '"' in text,
        text.startswith(author),  # an action: "Ann nods"
    )


QUESTION, COMMAND, LENGTH = 0, 1, 3
"""Positions in the shape."""
SHAPE_SIZE = len(shape_of("", ""))
