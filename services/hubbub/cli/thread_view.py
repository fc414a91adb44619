"""Threads for people to read. Each has a number as well as a colour."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from rich.cells import cell_len
from rich.text import Text

from hubbub.cli.page import Page
from hubbub.cli.terminal import counted, printable
from hubbub.embedded import Placed

_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
_MAX_AUTHOR_COLUMNS = 16
_TIMELINE_AUTHOR_COLUMNS = 10
# Past these, what is held gets printed, and the threads that have been quiet longest lose their numbers.
_MAX_HELD_MESSAGES = 20_000
_MAX_HELD_CHARS = 10_000_000
_MAX_NUMBERED_THREADS = 50_000


class _Numbers:
    """Gives threads short numbers, in order of appearance."""

    def __init__(self) -> None:
        self.count = 0
        self._by_thread: OrderedDict[tuple[str, str], int] = OrderedDict()

    def of(self, placed: Placed) -> int:
        key = (placed.assignment.room, placed.assignment.thread_id)
        if key not in self._by_thread:
            self.count += 1
            self._by_thread[key] = self.count
            if len(self._by_thread) > _MAX_NUMBERED_THREADS:
                self._by_thread.popitem(last=False)
        self._by_thread.move_to_end(key)
        return self._by_thread[key]


@dataclass
class _HeldThread:
    continued: bool
    messages: dict[str, Placed] = field(default_factory=dict)


def show_timeline(results: Iterable[Placed]) -> None:
    """Print each message as it comes, marked with its thread."""
    page, numbers = Page(), _Numbers()
    room: str | None = None
    day: date | None = None
    for placed in results:
        assignment = placed.assignment
        today = assignment.ts.date() if assignment.ts else day
        if (assignment.room, today) != (room, day):
            room, day = assignment.room, today
            page.print(Text.assemble((printable(room), "bold"), (f"  {day} (UTC)" if day else "", "dim")))
        number = numbers.of(placed)
        starts = assignment.parent_id is None and assignment.op == "create"
        tag = Text(f"{f'#{number}':>4} {'●' if starts else '│'} ", _colour(number))
        page.print(_row(page, tag, placed, _colour(number), _TIMELINE_AUTHOR_COLUMNS, "%H:%M "))


def show_grouped(results: Iterable[Placed]) -> None:
    """Print thread by thread. A long input comes in parts, and a thread that spans two says that it continues."""
    page, numbers = Page(), _Numbers()
    rooms: dict[str, dict[int, _HeldThread]] = {}
    message_count = last_printed_number = held_messages = held_chars = 0
    for placed in results:
        number, assignment = numbers.of(placed), placed.assignment
        placed.message.vector = None
        thread = rooms.setdefault(assignment.room, {}).setdefault(number, _HeldThread(number <= last_printed_number))
        if earlier := thread.messages.get(assignment.id):  # an edit or delete takes its message's place and time
            placed = placed._replace(assignment=assignment.model_copy(update={"ts": earlier.assignment.ts}))
        thread.messages[assignment.id] = placed
        message_count += assignment.op == "create"
        held_messages += 1
        held_chars += len(placed.message.text)
        if held_messages >= _MAX_HELD_MESSAGES or held_chars >= _MAX_HELD_CHARS:
            _print_rooms(page, rooms)
            rooms, last_printed_number, held_messages, held_chars = {}, numbers.count, 0, 0
    _print_rooms(page, rooms)
    page.print(Text(f"{counted(message_count, 'message')} in {counted(numbers.count, 'thread')}", "dim"))


def _print_rooms(page: Page, rooms: dict[str, dict[int, _HeldThread]]) -> None:
    for room, threads in rooms.items():
        page.print(Text(printable(room), "bold underline"), end="\n\n")
        names = {_author(placed) for thread in threads.values() for placed in thread.messages.values()}
        author_columns = min(max(map(cell_len, names)), _MAX_AUTHOR_COLUMNS)
        for number, thread in threads.items():
            page.print(_thread(page, number, thread, author_columns), end="\n\n")


def _thread(page: Page, number: int, thread: _HeldThread, author_columns: int) -> Text:
    colour, messages = _colour(number), list(thread.messages.values())
    facts = [counted(len(messages), "message")]
    facts.append(counted(len({placed.assignment.author for placed in messages}), "person", "people"))
    days = sorted({placed.assignment.ts.date() for placed in messages if placed.assignment.ts})
    if days:
        facts.append(f"{days[0]} UTC" if len(days) == 1 else f"{days[0]} to {days[-1]} UTC")
    title = f"● Thread {number}{', continued' if thread.continued else ''}"
    time_format = "%m-%d %H:%M " if len(days) > 1 else "%H:%M "
    rows = [_row(page, Text("│ ", colour), placed, colour, author_columns, time_format) for placed in messages]
    return Text("\n").join([Text.assemble((title, f"bold {colour}"), ("  " + " · ".join(facts), "dim")), *rows])


def _row(page: Page, edge: Text, placed: Placed, colour: str, author_columns: int, time_format: str) -> Text:
    message, assignment = placed
    author = Text(_author(placed), colour)
    author.truncate(_MAX_AUTHOR_COLUMNS, overflow="ellipsis")
    author.pad_right(max(0, author_columns - author.cell_len))
    time = assignment.ts.strftime(time_format) if assignment.ts else ""
    if assignment.op == "delete":
        body = Text("(deleted)", "dim italic")
    elif assignment.text is None:
        body = Text(f"(message {printable(assignment.id)})", "dim italic")
    else:
        body = Text(printable(assignment.text), "dim italic" if message.kind == "system" else "")
        if message.kind == "media" and not assignment.text:
            body.append("(media)", "dim italic")
        if assignment.op == "edit":
            body.append(" (edited)", "dim italic")
    bar = Text("│ ".rjust(edge.cell_len), colour)
    return page.hanging(Text.assemble(edge, (time, "dim"), author, "  "), body, bar)


def _author(placed: Placed) -> str:
    return printable(placed.message.author_name or placed.assignment.author)


def _colour(number: int) -> str:
    return _COLOURS[(number - 1) % len(_COLOURS)]
