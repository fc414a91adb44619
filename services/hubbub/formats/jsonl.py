"""Reads JSON Lines, plain or gzipped, from a file or a pipe, holding no more than one batch and one line."""

import codecs
import gzip
import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hubbub.errors import HubbubError
from hubbub.events.codecs import over_size_limit

STDIN = "-"

_BATCH_BYTES = 256 * 1024
_GZIP_START = b"\x1f"


class Line(NamedTuple):
    number: int
    """From 1, with empty lines counted, as an editor shows it."""
    value: bytes


class Refused(NamedTuple):
    """A line of a file, or an item of an iterable, that could not be used."""

    line: int
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


Batch = list[Line | Refused]


def is_live(path: str | os.PathLike[str]) -> bool:
    """Whether the input is a pipe or terminal, whose next line may be long in coming."""
    return not stat.S_ISREG((os.fstat(sys.stdin.fileno()) if path == STDIN else Path(path).stat()).st_mode)


def read_batches(path: str | os.PathLike[str], max_line_bytes: int) -> Iterator[Batch]:
    """The lines that are not empty. From a live input, a batch is whatever has arrived."""
    least_bytes = 1 if is_live(path) else _BATCH_BYTES
    splitter = _LineSplitter(max_line_bytes)
    batch: Batch = []
    with open(sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN) as file:
        stream: io.BufferedIOBase = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(_GZIP_START) else file
        batch_bytes = 0
        try:
            while chunk := stream.read1(_BATCH_BYTES):
                batch += splitter.feed(chunk)
                batch_bytes += len(chunk)
                if batch and batch_bytes >= least_bytes:
                    yield batch
                    batch, batch_bytes = [], 0
            batch += splitter.feed(b"\n")
        except EOFError:
            batch.append(Refused(splitter.number, "the gzip file is cut short here; the rest is missing"))
        except (gzip.BadGzipFile, zlib.error) as error:
            batch.append(Refused(splitter.number, f"the gzip file is damaged here or earlier: {error}"))
    if batch:
        yield batch


class _LineSplitter:
    """Cuts chunks at LF, CRLF or CR. A line that is too long is refused as soon as that shows, and is not kept."""

    def __init__(self, max_line_bytes: int) -> None:
        self.number = 1
        self._max_line_bytes = max_line_bytes
        self._start: bytes | None = b""  # of the line that has not ended yet; None once it is refused
        self._after_cr = False

    def feed(self, chunk: bytes) -> Iterator[Line | Refused]:
        if self.number == 1 and not self._start and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise HubbubError("the file is UTF-16; save it as UTF-8")
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        for piece in chunk.splitlines(keepends=True):
            content = piece.rstrip(b"\r\n")
            if self._start is not None:
                self._start += content
                if len(self._start) > self._max_line_bytes:
                    self._start = None
                    yield Refused(self.number, over_size_limit(self._max_line_bytes))
            if len(content) < len(piece):
                # Any line may start with a byte order mark, once files are joined.
                if self._start and (value := self._start.removeprefix(codecs.BOM_UTF8).strip()):
                    if self.number == 1 and value == b"[":
                        raise HubbubError("the file is one JSON array, not JSON Lines; `jq -c '.[]'` converts it")
                    yield Line(self.number, value)
                self._start = b""
                self.number += 1
