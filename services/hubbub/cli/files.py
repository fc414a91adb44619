"""What the commands that read a file share: refused lines, progress, JSON output and the exit status."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, TypeVar

import click

from hubbub.cli.options import EXIT_SOME_REFUSED
from hubbub.cli.terminal import counted, json_line, printable
from hubbub.errors import HubbubError
from hubbub.events.codecs import encode_event
from hubbub.events.fields import Event
from hubbub.formats.jsonl import STDIN, Batch, Refused, is_live, read_batches

ResultT = TypeVar("ResultT")

_CLEAR_LINE = "\r\x1b[K"


class InputFile:
    def __init__(self, path: str, max_line_bytes: int, *, optional: bool = False) -> None:
        """An `optional` input need not have a usable line."""
        self._optional = optional
        self.live = is_live(path)
        self._name = "stdin" if path == STDIN else printable(click.format_filename(path))
        self._batches: Iterable[Batch] = read_batches(path, max_line_bytes)
        self._lines = 0
        self._refused = 0

    def read_ahead(self) -> list[Batch]:
        """The whole input, which `through` will still go through."""
        self._batches = list(self._batches)
        return self._batches

    def through(self, process: Callable[[Batch], list[ResultT | Refused]]) -> Iterator[list[ResultT]]:
        """Each batch's results. Refused lines go to stderr, and an input with no usable line is an error."""
        for batch in self._batches:
            results: list[ResultT] = []
            for result in self._showing_progress(process, batch):
                if isinstance(result, Refused):
                    self._refused += 1
                    click.echo(f"{self._name}: {printable(str(result))}", err=True)
                else:
                    results.append(result)
            self._lines += len(batch)
            yield results
        if self._optional:
            return
        if not self._lines:
            raise HubbubError(f"{self._name} is empty")
        if self._refused >= self._lines:
            raise HubbubError(f"no line of {self._name} is usable; it should hold one JSON object a line, in UTF-8")

    def warn(self, notices: Iterable[str]) -> None:
        for notice in notices:
            click.echo(f"{self._name}: warning: {notice}", err=True)

    def exit_if_any_refused(self) -> None:
        if self._refused:
            sys.stdout.flush()
            click.echo(f"Refused {self._refused:,} of {counted(self._lines, 'line')}; the rest were used.", err=True)
            raise click.exceptions.Exit(EXIT_SOME_REFUSED)

    def _showing_progress(self, process: Callable[[Batch], ResultT], batch: Batch) -> ResultT:
        if self.live or not self._lines or not sys.stderr.isatty():
            return process(batch)
        click.echo(f"{_CLEAR_LINE}{self._lines:,} lines done", nl=False, err=True)
        try:
            return process(batch)
        finally:
            click.echo(_CLEAR_LINE, nl=False, err=True)


def write_json_lines(events: Iterable[Event], out: BinaryIO | None = None) -> None:
    out = out or sys.stdout.buffer
    for event in events:
        out.write(json_line(encode_event(event)))
    out.flush()
