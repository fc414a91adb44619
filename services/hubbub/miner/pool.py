"""The queries of one app and language, and the windows in which they are looked at."""

from dataclasses import dataclass, field

import numpy as np

from hubbub.events.internal import Vector
from hubbub.events.skills import SkillAlert
from hubbub.miner.alerts import Reporter, cluster_id
from hubbub.miner.clock import HOUR_MS, EventClock
from hubbub.miner.context import Context
from hubbub.miner.heard import Arrival, Heard, digest
from hubbub.miner.known import HISTORY_HOURS, KnownSkills
from hubbub.miner.lineage import Lineage
from hubbub.miner.micro import MicroCluster, MicroClusters
from hubbub.miner.state import saved
from hubbub.miner.survey import survey
from hubbub.miner.vectors import nearest, unit

_MINI_BATCH = 2048


@saved
@dataclass(slots=True)
class Pending:
    heard: Heard
    vector: Vector
    windows_late: int


@saved
@dataclass(slots=True)
class Pool:
    app: str
    lang: str | None
    born: int
    """How many queries the miner had seen before it, which keeps its ids apart from an evicted namesake's."""
    queries: int = 0
    clock: EventClock = field(default_factory=EventClock)
    known: KnownSkills = field(default_factory=KnownSkills)
    micro: MicroClusters = field(default_factory=MicroClusters)
    lineage: Lineage = field(default_factory=Lineage)
    pending: list[Pending] = field(default_factory=list)
    unsurveyed: int = 0
    """Unhandled queries since the clusters were last looked at."""
    early_surveys: int = 0
    """How often a quiet stream has had them looked at in this window."""
    counts_changed: bool = False

    @property
    def key(self) -> int:
        return digest(self.app, self.lang, self.born)

    @property
    def hour(self) -> int | None:
        return None if self.clock.now_ms is None else self.clock.now_ms // HOUR_MS

    def add(self, arrival: Arrival, context: Context) -> list[SkillAlert]:
        heard, settings = arrival.heard, context.settings
        alerts = self._move_clock(self.clock.reading_after(heard.ts_ms), context)
        hour = self.hour or 0
        own_hour = hour if heard.ts_ms is None else min(heard.ts_ms // HOUR_MS, hour)
        self.queries += 1
        if hour - own_hour < HISTORY_HOURS:
            self.known.traffic[hour - own_hour] += 1
        if arrival.handled:
            if arrival.skill is not None:
                self.known.skill(arrival.skill, settings.max_skills).count(heard, hour - own_hour)
                self.counts_changed = True
        elif arrival.vector is not None:
            windows_late = hour // settings.window_hours - own_hour // settings.window_hours
            self.pending.append(Pending(heard, arrival.vector, windows_late))
            self.unsurveyed += 1
            if len(self.pending) >= min(_MINI_BATCH, settings.max_micro_clusters // 4):
                self._absorb(context)
        elif context.ledger is not None:
            context.ledger.record(self.key, [heard.id], [-1], {})
        return alerts

    def on_quiet(self, context: Context) -> list[SkillAlert]:
        """Close the window early. Each further pause in it needs more news, up to a tenth of the pool."""
        alerts = self._check_counts(context)
        news = self.unsurveyed >= max(1, min(4**self.early_surveys, len(self.micro.items) // 10))
        if news or self.lineage.any_waiting:
            self.early_surveys = min(self.early_surveys + 1, 16)
            alerts += self.close_window(context)
        return alerts

    def close_window(self, context: Context, *, more_to_come: bool = False) -> list[SkillAlert]:
        if not self.unsurveyed and not self.lineage.any_waiting:
            return []
        self.unsurveyed = 0
        context.counts["windows"] += 1
        self._absorb(context)
        self.known.encode_samples(context.encoder)
        found = survey(self.micro, self.known)
        groups, items = found.groups, self.micro.items
        if keeper := context.keeper(self.key):
            clusters = keeper.follow(groups, self.lineage, self.micro, self.clock.now_ms)
        else:
            clusters = self.lineage.follow(groups, self.micro)
        grouped = {row for group in groups for row in group.rows.tolist()}
        for row in set(range(len(items))) - grouped:
            items[row].cluster = -1
        reporter = self._reporter(context)
        return reporter.cluster_bursts(groups, clusters) + reporter.needs(found, clusters, patient=more_to_come)

    def cluster_ids(self, items: list[MicroCluster] | None = None) -> dict[int, str]:
        """The cluster id of each micro-cluster that has one, by serial."""
        key = self.key
        items = self.micro.items if items is None else items
        return {item.serial: cluster_id(key, item.cluster) for item in items if item.cluster >= 0}

    def pending_assignments(self) -> list[tuple[str, str | None]]:
        """Queries that no window has seen yet go with their nearest micro-cluster."""
        if not self.pending or not self.micro.items:
            return [(each.heard.id, None) for each in self.pending]
        vectors = np.stack([each.vector for each in self.pending]).astype(np.float32)
        rows, _ = nearest(vectors, unit(self.micro.centres.astype(np.float32)))
        ids = self.cluster_ids()
        pairs = zip(self.pending, rows, strict=True)
        return [(each.heard.id, ids.get(self.micro.items[row].serial)) for each, row in pairs]

    def _move_clock(self, now_ms: int | None, context: Context) -> list[SkillAlert]:
        alerts: list[SkillAlert] = []
        hour, settings = self.hour, context.settings
        if now_ms is not None and hour is not None and (next_hour := now_ms // HOUR_MS) != hour:
            alerts += self._check_counts(context)
            if windows := abs(next_hour // settings.window_hours - hour // settings.window_hours):
                alerts += self.close_window(context, more_to_come=True)
                self.early_surveys = 0
                # A gap in the log ages nothing by more than a day.
                self.micro.age(windows, 0.5 ** (min(windows * settings.window_hours / 24, 1) / settings.half_life_days))
                faded = self.micro.drop_faded()
                if keeper := context.keeper(self.key):
                    keeper.hold_fading(self.lineage, self.micro, self.clock.now_ms)
                if context.ledger is not None:
                    context.ledger.settle(self.key, self.cluster_ids(faded))
            self.known.age(abs(next_hour - hour))
        self.clock.now_ms = now_ms
        return alerts

    def _check_counts(self, context: Context) -> list[SkillAlert]:
        changed, self.counts_changed = self.counts_changed, False
        return self._reporter(context).skill_bursts() if changed else []

    def _absorb(self, context: Context) -> None:
        if not self.pending:
            return
        batch = [each.heard for each in self.pending]
        vectors = np.stack([each.vector for each in self.pending]).astype(np.float32)
        ages = np.array([each.windows_late for each in self.pending])
        self.pending = []
        serials, heirs = self.micro.absorb(batch, vectors, ages, context.settings.max_micro_clusters)
        if context.ledger is not None:
            context.ledger.record(self.key, [heard.id for heard in batch], serials, heirs)

    def _reporter(self, context: Context) -> Reporter:
        model, settings = context.encoder.name, context.settings
        return Reporter(self.app, self.lang, self.key, self.clock.now_ms, model, settings, self.micro, self.known)
