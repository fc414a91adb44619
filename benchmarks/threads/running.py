"""What the methods share: running a placer, scoring its threads, and searching for its settings."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from random import Random
from typing import Any, NamedTuple

from hubbub.settings import Settings
from hubbub.threader.history import History, Utterance
from hubbub.threader.placing import Placement, Placer
from hubbub.threader.stage import Threader
from hubbub.training.threads.labelled import Chat, Labelled, thread_chats
from hubbub.training.threads.scores import exact_f, one_to_one

Found = list[tuple[Labelled, Hashable]]
"""Each message with the thread that a method gave it."""
Run = Callable[[Sequence[Chat]], Found]
Point = dict[str, Any]


class Tuned(NamedTuple):
    settings: Point
    run: Run


def run_threader(chats: Sequence[Chat], threader: Threader) -> Found:
    return [(item, found.thread_id) for item, found in thread_chats(chats, threader)]


def online(placer: Placer) -> Run:
    """The threader gives each system line a thread of its own, and shows the placer only the past."""
    return lambda chats: run_threader(chats, Threader(Settings(), placer=placer))


def measure(found: Found) -> tuple[float, float]:
    """One-to-one and exact F, over the messages that have a label."""
    scored = [(item, thread) for item, thread in found if item.thread is not None]
    true = [(item.message.room, item.thread) for item, _ in scored]
    predicted = [(item.message.room, thread) for item, thread in scored]
    return one_to_one(true, predicted), exact_f(true, predicted)


def best_of(candidates: Iterable[Tuned], chats: Sequence[Chat]) -> Tuned:
    return max(candidates, key=lambda candidate: measure(candidate.run(chats)))


def search(
    score_of: Callable[[Point], Any],
    ranges: dict[str, tuple[float, float]],
    choices: dict[str, Sequence[int]],
    trials: int,
) -> Point:
    """Seeded random search, log-uniform over `ranges`. After a third of the trials it varies the best point."""
    random = Random(0)

    def anywhere() -> Point:
        drawn = {name: math.exp(random.uniform(*map(math.log, bounds))) for name, bounds in ranges.items()}
        return drawn | {name: random.choice(values) for name, values in choices.items()}

    def near(point: Point) -> Point:
        step = random.choice([0.05, 0.15, 0.5])
        moved = {name: point[name] * random.lognormvariate(0, step) for name in ranges}
        return (
            point | moved | {name: random.choice(values) for name, values in choices.items() if random.random() < 0.2}
        )

    best: Point = {}
    best_score = None
    for trial in range(trials):
        drawn = anywhere() if trial <= trials // 3 else near(best)
        point = {name: float(f"{value:.3g}") if name in ranges else value for name, value in drawn.items()}
        score = score_of(point)
        if best_score is None or score > best_score:
            best, best_score = point, score
    return best


Observer = Callable[[History, Utterance, int | None], None]


class _Teacher:
    def __init__(self, chat: Chat, observe: Observer) -> None:
        self._threads = {item.message.id: item.thread for item in chat}
        self._observe = observe

    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement:
        thread, latest_first = self._threads[said.id], reversed(range(len(history.entries)))
        parent = next((at for at in latest_first if self._threads[history.entries[at][0].id] == thread), None)
        self._observe(history, said, parent)
        return Placement(parent, 1.0)


def under_true_history(chats: Iterable[Chat], observe: Observer) -> None:
    """Show `observe` each labelled message, the true threads so far, and the index of its own thread's last message."""
    for chat in chats:
        online(_Teacher(chat, observe))([[item for item in chat if item.thread is not None]])
