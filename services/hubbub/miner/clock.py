"""Event time that stray timestamps cannot drag along."""

from dataclasses import dataclass

from hubbub.miner.state import saved

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
_LEAP_AHEAD_MS = 6 * HOUR_MS
_LEAP_BACK_MS = 30 * DAY_MS
_WITNESSES = 3
_SETTLED_TRUST = 100
_MAX_TRUST = 1000


@saved
@dataclass(slots=True)
class EventClock:
    now_ms: int | None = None
    trust: int = 0
    """How many queries have agreed with the clock since it last leapt."""
    ahead: int = 0
    behind: int = 0
    witnesses_to_go_back: int = _WITNESSES
    """It grows with each leap back. A log in no order would else swing the clock for ever, and fade its own queries."""

    def reading_after(self, ts_ms: int | None) -> int | None:
        """What `now_ms` should become. It leaps only when several queries in a row say so."""
        if ts_ms is None:
            return self.now_ms
        if self.now_ms is None:
            return ts_ms
        lead_ms = ts_ms - self.now_ms
        self.ahead = self.ahead + 1 if lead_ms > _LEAP_AHEAD_MS else 0
        # A clock that few queries have agreed with may have started from a wrong one.
        far_behind = -lead_ms > (_LEAP_AHEAD_MS if self.trust < _WITNESSES else _LEAP_BACK_MS)
        self.behind = self.behind + 1 if far_behind else 0
        goes_back = self.behind >= max(self.witnesses_to_go_back, self.trust)
        if goes_back:
            self.witnesses_to_go_back = min(4 * self.witnesses_to_go_back, _MAX_TRUST)
        if goes_back or self.ahead >= _WITNESSES:
            self.trust = self.ahead = self.behind = 0
            return ts_ms
        if self.ahead or self.behind:
            return self.now_ms
        self.trust = min(self.trust + 1, _MAX_TRUST)
        if self.trust >= _SETTLED_TRUST:
            self.witnesses_to_go_back = _WITNESSES
        return max(ts_ms, self.now_ms)
