import codecs
import gzip
import os
import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.errors import HubbubError
from hubbub.formats.jsonl import Line, Refused, _LineSplitter, read_batches

CLEAN = '{"a": 1}\n{"b": "둘\u2028"}\n'.encode()
LINES = [Line(1, b'{"a": 1}'), Line(2, '{"b": "둘\u2028"}'.encode())]


@pytest.fixture
def read(tmp_path):
    def read(content, limit=1000):
        (tmp_path / "input").write_bytes(content)
        return [line for batch in read_batches(tmp_path / "input", limit) for line in batch]

    return read


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN + b"\n \t\n",
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        codecs.BOM_UTF8 + CLEAN.replace(b"\n", b"\n" + codecs.BOM_UTF8),
    ],
)
def test_ways_to_save_one_file(read, content, compress):
    assert read(compress(content)) == LINES


def test_empty_lines_count_toward_line_numbers(read):
    assert read(b"\n\r\n{}\n\n{}") == [Line(3, b"{}"), Line(5, b"{}")]


def test_joined_gzip_files_are_read_whole(read):
    assert len(read(gzip.compress(CLEAN) * 2)) == 4


def test_utf_16_is_named(read):
    with pytest.raises(HubbubError, match="UTF-16"):
        read(CLEAN.decode().encode("utf-16"))


def test_a_json_array_is_named(read):
    with pytest.raises(HubbubError, match="one JSON array"):
        read(b"[\n{},\n{}\n]")


def test_a_truncated_gzip_gives_its_whole_lines_and_says_where_it_ends(read):
    rows = [random.Random(seed).randbytes(20).hex().encode() for seed in range(2000)]
    *lines, last = read(gzip.compress(b"\n".join(rows))[:30_000])
    assert 1000 < len(lines) < 2000
    assert [line.value for line in lines] == rows[: len(lines)]
    assert last == Refused(len(lines) + 1, "the gzip file is cut short here; the rest is missing")


def test_a_damaged_gzip_is_named(read):
    packed = gzip.compress(CLEAN)
    assert "damaged" in read(packed[:-8] + bytes(4) + packed[-4:])[-1].reason


def test_a_huge_line_is_refused_in_little_memory_and_the_next_is_read(read):
    packed = gzip.compress(b"x" * 2**20) * 200 + gzip.compress(b"\n{}")
    tracemalloc.start()
    try:
        refused, line = read(packed, limit=500_000)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (refused.line, line) == (1, Line(2, b"{}"))
    assert "size limit of 500,000 bytes" in refused.reason
    assert peak_bytes < 5_000_000


def test_a_pipe_gives_each_line_as_it_arrives():
    reading, writing = os.pipe()
    batches = read_batches(f"/dev/fd/{reading}", 10)
    os.write(writing, b"{}\n{")
    assert next(batches) == [Line(1, b"{}")]
    os.write(writing, b"never-ending")
    assert [refused.line for refused in next(batches)] == [2]
    os.close(writing)
    assert list(batches) == []
    os.close(reading)


@given(st.lists(st.text("ab \r\n", min_size=1).map(str.encode)))
def test_where_chunks_end_changes_nothing(chunks):
    splitter = _LineSplitter(4)
    found = [line for chunk in [*chunks, b"\n"] for line in splitter.feed(chunk)]
    expected = [
        (number, None if len(line) > 4 else line.strip())
        for number, line in enumerate(b"".join(chunks).splitlines(), start=1)
        if line.strip() or len(line) > 4
    ]
    assert [(line[0], line.value if isinstance(line, Line) else None) for line in found] == expected
