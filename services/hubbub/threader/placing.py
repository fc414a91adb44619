"""The one decision that a threading method makes."""

from typing import NamedTuple, Protocol

from hubbub.threader.history import History, Utterance


class Placement(NamedTuple):
    parent: int | None
    """An index into the history, or None to start a thread."""
    confidence: float
    asked_nsp: bool = False


class Placer(Protocol):
    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement: ...
