"""A room's event time, which one wrong timestamp cannot move."""

from dataclasses import dataclass

from hubbub.threader.history import THREAD_TIMEOUT_MS

_MESSAGES_TO_TURN_BACK = 20


@dataclass(slots=True)
class RoomClock:
    agreed_ms: int | None = None
    """The latest time that two people in a row have reached. Threads close by it."""
    last_ms: int = 0
    last_person: int = 0
    far_behind: int = 0

    def observe(self, ts_ms: int | None, person: int) -> int:
        """Take in a message's timestamp, and return the time at which to place it: a late message counts as now."""
        if ts_ms is None:
            return self.last_ms if self.agreed_ms is None else self.agreed_ms
        if self.agreed_ms is not None:
            self.far_behind = self.far_behind + 1 if ts_ms < self.agreed_ms - THREAD_TIMEOUT_MS else 0
            if self.far_behind == _MESSAGES_TO_TURN_BACK:  # it was the clock that was wrong
                self.agreed_ms, self.far_behind = ts_ms, 0
        if self.last_person not in (0, person):
            both_ms = min(ts_ms, self.last_ms)
            self.agreed_ms = both_ms if self.agreed_ms is None else max(self.agreed_ms, both_ms)
        self.last_ms, self.last_person = ts_ms, person
        return ts_ms if self.agreed_ms is None else max(ts_ms, self.agreed_ms)
