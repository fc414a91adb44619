"""Mini-batch k-means with far more centres than there are skills: a bounded summary of the unhandled queries.

While there is room every wording has a centre of its own. After that most queries move their nearest centre, and
those that fit worst start new ones in place of centres that add little.
"""

from bisect import insort
from dataclasses import dataclass, field

import numpy as np

from hubbub.events.internal import Vector
from hubbub.miner.heard import Heard, digest
from hubbub.miner.state import saved
from hubbub.miner.vectors import Floats, Indices, nearest, sum_by, unit

HISTORY_WINDOWS = 16
_EXEMPLARS = 5
_USER_SKETCH = 32
_USER_RANGE = 2**32
_SEED_SHARE = 0.2
_RELATED_COSINE = 0.5
_FADED_WEIGHT = 0.05


@saved
@dataclass(slots=True)
class MicroCluster:
    serial: int
    exemplars: list[Heard] = field(default_factory=list)
    """The query that started it, then the latest ones."""
    queries: int = 0
    anonymous: int = 0
    users: list[int] = field(default_factory=list)
    """The smallest digests of its users, in order: a sketch of how many there are."""
    cluster: int = -1
    """The cluster that the last window put it in."""
    reported: bool = False
    """Whether an alert has rested on it."""

    def add(self, heard: Heard) -> None:
        self.queries += 1
        self.exemplars.append(heard)
        if len(self.exemplars) > _EXEMPLARS:
            del self.exemplars[1]
        if heard.user is None:
            self.anonymous += 1
        elif (user := digest(heard.user) % _USER_RANGE) not in self.users:
            insort(self.users, user)
            del self.users[_USER_SKETCH:]

    def take_in(self, other: "MicroCluster") -> None:
        self.queries += other.queries
        self.anonymous += other.anonymous
        self.users = sorted({*self.users, *other.users})[:_USER_SKETCH]
        self.reported |= other.reported


def count_users(members: list[MicroCluster]) -> int:
    """Distinct users: exact until a sketch is full, then estimated from the range that every sketch covers."""
    covered = min((each.users[-1] for each in members if len(each.users) == _USER_SKETCH), default=_USER_RANGE)
    users = {user for each in members for user in each.users}
    estimate = round(sum(user < covered for user in users) * _USER_RANGE / max(covered, 1))
    return min(max(estimate, len(users)), sum(each.queries - each.anonymous for each in members))


@saved
@dataclass(slots=True)
class MicroClusters:
    """Row i of each array belongs to `items[i]`; the oldest come first."""

    items: list[MicroCluster] = field(default_factory=list)
    centres: Vector = field(default_factory=lambda: np.zeros((0, 0), np.float16))
    """In the encoder's own space, so that they outlive each window's scaling."""
    weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    activity: Floats = field(default_factory=lambda: np.zeros((0, HISTORY_WINDOWS), np.float32))
    """Queries per window, the present one first."""
    started: int = 0

    def absorb(
        self, batch: list[Heard], vectors: Floats, ages: Indices, capacity: int
    ) -> tuple[list[int], dict[int, int]]:
        """Take one mini-batch, whose queries are `ages` windows late.

        Returns the serial that each query joined, and the heirs of centres that gave way.
        """
        centres = self.centres.astype(np.float32).reshape(-1, vectors.shape[1])
        rows, seeds, join_cosine = self._place(batch, vectors, unit(centres), capacity)
        self.items += [MicroCluster(self.started + n) for n in range(seeds)]
        self.started += seeds
        centres = np.pad(centres, ((0, seeds), (0, 0)))
        self.weights = np.pad(self.weights, (0, seeds))
        self.activity = np.pad(self.activity, ((0, seeds), (0, 0)))
        self._move(centres, rows, vectors, np.ones(len(rows), np.float32))
        in_history = ages < HISTORY_WINDOWS
        np.add.at(self.activity, (rows[in_history], ages[in_history]), 1)
        for row, heard in zip(rows.tolist(), batch, strict=True):
            self.items[row].add(heard)
        serials = [self.items[row].serial for row in rows.tolist()]
        kept, heirs = self._make_room(centres, capacity, join_cosine)
        self.centres = centres.astype(np.float16)
        self._keep(kept)
        return serials, heirs

    def age(self, windows: int, decay: float) -> None:
        self.weights *= np.float32(decay)
        self.activity = np.pad(self.activity, ((0, 0), (min(windows, HISTORY_WINDOWS), 0)))[:, :HISTORY_WINDOWS]

    def ages(self) -> Floats:
        """How many windows ago each one's queries came, on average. Older ones count as just before the history."""
        queries = np.array([item.queries for item in self.items], np.float32)
        recency = self.activity @ np.arange(HISTORY_WINDOWS, 0, -1) / queries
        return np.asarray(HISTORY_WINDOWS - recency, np.float32)

    def drop_faded(self) -> list[MicroCluster]:
        faded = self.weights < _FADED_WEIGHT
        dropped = [self.items[row] for row in np.flatnonzero(faded)]
        self._keep(np.flatnonzero(~faded))
        return dropped

    def _place(
        self, batch: list[Heard], vectors: Floats, directions: Floats, capacity: int
    ) -> tuple[Indices, int, float]:
        """Each query's row, the number of new rows, and the cosine from which a query joined an old one."""
        by_wording = {item.exemplars[0].normalised: row for row, item in enumerate(self.items)}
        rows = np.array([by_wording.get(heard.normalised, -1) for heard in batch])
        unseen = np.flatnonzero(rows < 0)
        join_cosine = 1.0
        seeds = max(capacity - len(self.items), int(_SEED_SHARE * len(unseen)))
        if self.items and seeds < len(unseen):
            found, cosines = nearest(vectors[unseen], directions)
            join_cosine = max(float(np.sort(cosines)[seeds]), _RELATED_COSINE)
            rows[unseen] = np.where(cosines >= join_cosine, found, -1)
        new_rows: dict[str, int] = {}
        for n in np.flatnonzero(rows < 0):
            rows[n] = new_rows.setdefault(batch[n].normalised, len(self.items) + len(new_rows))
        return rows, len(new_rows), join_cosine

    def _move(self, centres: Floats, rows: Indices, vectors: Floats, weights: Floats) -> None:
        """The k-means step: each centre becomes the weighted mean of itself and what joins it."""
        moved, slots = np.unique(rows, return_inverse=True)
        sums = centres[moved] * self.weights[moved, None] + sum_by(slots, vectors * weights[:, None], len(moved))
        np.add.at(self.weights, rows, weights)
        centres[moved] = sums / self.weights[moved, None]

    def _make_room(self, centres: Floats, capacity: int, join_cosine: float) -> tuple[Indices, dict[int, int]]:
        everyone = np.arange(len(self.items))
        excess = len(self.items) - capacity
        if excess <= 0:
            return everyone, {}
        # The youngest are spared, so that a new need has time to gather weight.
        candidates = np.argsort(self.weights[: len(self.items) - capacity // 4], kind="stable")[: 2 * excess]
        others = np.setdiff1d(everyone, candidates)
        directions = unit(centres)
        found, cosines = nearest(directions[candidates], directions[others])
        cheapest = np.argsort(self.weights[candidates] * (1 - cosines), kind="stable")[:excess]
        leaving, heirs, cosines = candidates[cheapest], others[found[cheapest]], cosines[cheapest]
        close = cosines >= join_cosine
        self._move(centres, heirs[close], centres[leaving[close]], self.weights[leaving[close]])
        np.add.at(self.activity, heirs[close], self.activity[leaving[close]])
        for row, heir in zip(leaving[close], heirs[close], strict=True):
            self.items[heir].take_in(self.items[row])
        related = cosines >= _RELATED_COSINE
        pairs = zip(leaving[related], heirs[related], strict=True)
        return np.setdiff1d(everyone, leaving), {self.items[row].serial: self.items[heir].serial for row, heir in pairs}

    def _keep(self, rows: Indices) -> None:
        if len(rows) < len(self.items):
            self.items = [self.items[row] for row in rows.tolist()]
            self.centres, self.weights, self.activity = self.centres[rows], self.weights[rows], self.activity[rows]
