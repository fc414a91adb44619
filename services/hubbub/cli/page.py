"""Standard output for people: colour and wrapping at a terminal, plain whole lines anywhere else."""

import io
import sys

from rich.console import Console
from rich.text import Text

_MIN_BODY_COLUMNS = 20


class Page(Console):
    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a legacy code page cannot hold all of Unicode
        super().__init__(markup=False, emoji=False, highlight=False, soft_wrap=True)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError

    def hanging(self, margin: Text, body: Text, edge: Text | None = None) -> Text:
        """`body` beside `margin`. Where it wraps, later lines keep only `edge`, the start of the margin."""
        columns = self.width - margin.cell_len
        if not self.is_terminal or columns < _MIN_BODY_COLUMNS or body.cell_len <= columns:
            return Text.assemble(margin, body)
        edge = edge or Text()
        break_ = Text.assemble("\n", edge, " " * (margin.cell_len - edge.cell_len))
        return Text.assemble(margin, break_.join(body.wrap(self, columns, overflow="fold")))
