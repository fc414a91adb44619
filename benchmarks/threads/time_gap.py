"""Rules that read only the clock and the speaker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.threads.running import Tuned, best_of, online
from hubbub.threader.history import History, Utterance
from hubbub.threader.placing import Placement
from hubbub.training.threads.labelled import Chat

GAPS_MINUTES = (0, 1, 2, 3, 5, 8, 15, 30, 60)


class TimeGap(NamedTuple):
    """Follow the last message, of the room or of the same speaker, unless it is older than the gap."""

    gap_minutes: float
    per_speaker: bool = False

    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement:
        recent = said.time_ms - history.times_ms(said.time_ms) <= self.gap_minutes * 60_000
        if self.per_speaker:
            recent &= history.rows["person"] == said.person
        return Placement(int(np.flatnonzero(recent)[-1]) if recent.any() else None, 1.0)


def tune(chats: Sequence[Chat], per_speaker: bool = False, gaps: Sequence[float] = GAPS_MINUTES) -> Tuned:
    return best_of((Tuned({"gap_minutes": gap}, online(TimeGap(gap, per_speaker))) for gap in gaps), chats)
