"""The miner stage: queries and decisions in, alerts and clusters out. Its output depends on its input log alone."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from threadpoolctl import ThreadpoolController

from hubbub.errors import HubbubError, RefusedRecordError
from hubbub.events.internal import CleanDecision, CleanKnownSkill, CleanQuery, QueryRecord, SourceStatus
from hubbub.events.skills import SkillAlert, SkillCluster
from hubbub.miner import reencoding, state
from hubbub.miner.alerts import cluster_id
from hubbub.miner.catalogue import Catalogue, ClusterGone
from hubbub.miner.clock import HOUR_MS
from hubbub.miner.context import Context, Ledger
from hubbub.miner.decisions import decide
from hubbub.miner.heard import Arrival
from hubbub.miner.intake import RecentIds, Sources, Sweeps
from hubbub.miner.pool import Pool
from hubbub.miner.syllabus import Syllabus
from hubbub.miner.totals import Totals
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings.miner import MinerSettings


class Refusal(NamedTuple):
    record: CleanDecision | CleanKnownSkill
    reason: str


Output = SkillAlert | SkillCluster | ClusterGone | Refusal


class Miner:
    """Mines one partition of the query log, which may hold any number of apps.

    With `keep_assignments` it remembers every unhandled query's id, so its memory grows with the input.
    `keep_totals` is for `findings`, and with `publish_clusters` the changes of clusters are part of its output.
    """

    def __init__(
        self,
        settings: MinerSettings,
        encoder: SentenceEncoder,
        *,
        keep_assignments: bool = False,
        keep_totals: bool = False,
        publish_clusters: bool = False,
    ) -> None:
        self._settings = settings
        self._model = encoder.name
        ledger = Ledger(keep_assignments) if keep_assignments or keep_totals else None
        self._context = Context(settings, encoder, ledger)
        self._totals = Totals(self._context) if keep_totals else None
        self._publishes = publish_clusters
        self._sources = Sources()
        self._sweeps = Sweeps()
        self._syllabus = Syllabus()
        self._recent_ids = RecentIds(settings.repeat_horizon_queries)
        self._pools: dict[tuple[str, str | None], Pool] = {}  # the least recently used first
        self._blas = ThreadpoolController().select(user_api="blas")

    @property
    def cluster_count(self) -> int:
        return sum(len(pool.lineage.clusters) for pool in self._pools.values())

    @property
    def counts(self) -> Counter[str]:
        """How many `handled`, `unhandled` and `repeated` queries, `windows` and `evicted_pools` there have been."""
        return self._context.counts

    def expect_decisions(self, cluster_ids: Iterable[str]) -> None:
        """These clusters are to last until their decisions come, though they would fade or merge before that."""
        self._context.wanted_ids = frozenset(cluster_ids)

    def process(self, records: Sequence[QueryRecord]) -> list[SkillAlert]:
        return [output for output in self.outputs(records) if isinstance(output, SkillAlert)]

    def outputs(self, records: Sequence[QueryRecord]) -> list[Output]:
        """Like `process`, with the refusals too, and the changes of clusters if they are published."""
        outputs: list[Output] = []
        records = reencoding.in_own_space(records, self._context.encoder)
        # BLAS rounds differently with each thread count, and a replay must give the same alerts.
        with self._blas.limit(limits=1):
            for record in records:
                if isinstance(record, SourceStatus):
                    self._sources.report(record)
                elif not self._sources.advance(record):
                    self.counts["repeated"] += 1
                elif not isinstance(record, CleanQuery):
                    outputs += self._steer(record)
                elif self._recent_ids.add(record):
                    self._sources.hold(record)
                else:
                    self.counts["repeated"] += 1
                for arrival in self._sources.release(self._settings.reorder_buffer_queries):
                    outputs += self._deliver(arrival)
                if isinstance(record, SourceStatus):
                    outputs += self._on_status()
        return outputs

    def clusters(self) -> list[SkillCluster]:
        """The present state of the clusters that are worth a look."""
        catalogues = [Catalogue(pool, self._context) for pool in self._pools.values()]
        return [catalogue.describe(cluster) for catalogue in catalogues for cluster in catalogue.listed()]

    def findings(self) -> list[SkillAlert]:
        """The alerts so far, each with its finding's present totals, trend and id. Dismissed ones are left out."""
        if self._totals is None:
            raise HubbubError("totals are kept only by a miner made with keep_totals=True")
        return self._totals.findings(self._pools.values())

    def standing(self, alerts: Sequence[SkillAlert]) -> list[SkillAlert]:
        """Those of the alerts whose clusters have not been dismissed since."""
        catalogues = {name: Catalogue(pool, self._context) for name, pool in self._pools.items()}
        return [each for each in alerts if not (view := catalogues.get((each.app, each.lang))) or view.review(each)]

    def assignments(self) -> Iterator[tuple[str, str | None]]:
        """Each unhandled query's id and its cluster as of the last window; None for noise."""
        ledger = self._context.ledger
        if ledger is None or not ledger.keeps_ids:
            raise HubbubError("assignments are kept only by a miner made with keep_assignments=True")
        with self._blas.limit(limits=1):
            clusters = {pool.key: pool.cluster_ids() for pool in self._pools.values()}
            waiting = [pair for pool in self._pools.values() for pair in pool.pending_assignments()]
        yield from ledger.resolve(clusters)
        yield from waiting

    def snapshot(self) -> bytes:
        pools, context = list(self._pools.values()), self._context
        intake = [self._sources, self._sweeps, self._recent_ids.to_bytes()]
        return state.dump([self._model, intake, self._syllabus, pools, dict(context.counts), context.ledger])

    def restore(self, snapshot: bytes) -> None:
        """A snapshot that another encoder's vectors went into is encoded again from its texts."""
        model, (sources, sweeps, ids), syllabus, pools, counts, ledger = state.load(snapshot)
        if model != self._model:
            reencoding.reencode_arrivals((entry[-1] for entry in sources.waiting), self._context.encoder)
            for pool in pools:
                reencoding.reencode_pool(pool, self._context.encoder)
        self._sources, self._sweeps, self._syllabus = sources, sweeps, syllabus
        self._recent_ids = RecentIds(self._settings.repeat_horizon_queries, ids)
        self._pools = {(pool.app, pool.lang): pool for pool in pools}
        self._context.counts = Counter(counts)
        if self._context.ledger is not None and ledger is not None:
            self._context.ledger = ledger

    def _steer(self, record: CleanDecision | CleanKnownSkill) -> list[Output]:
        try:
            if isinstance(record, CleanDecision):
                return self._report(decide(record, self._pools.values(), self._settings), [])
            self._syllabus.add(record, self._pools.values(), self._settings)
        except RefusedRecordError as error:
            return [Refusal(record, str(error))]
        return []

    def _deliver(self, arrival: Arrival) -> list[Output]:
        outputs: list[Output] = []
        key = (arrival.app, arrival.lang)
        pool = self._pools.pop(key, None)
        if pool is None:
            if len(self._pools) >= self._settings.max_pools:
                outputs += self._evict()
            pool = Pool(arrival.app, arrival.lang, self.counts["handled"] + self.counts["unhandled"])
            self._syllabus.teach(pool, self._settings)
        self._pools[key] = pool
        self.counts["handled" if arrival.handled else "unhandled"] += 1
        before, size = pool.hour, len(pool.micro.items)
        alerts = pool.add(arrival, self._context)
        if pool.hour != before and len(pool.micro.items) < size:  # some have faded
            pool.lineage.changed = True
        if alerts or pool.hour != before or pool.lineage.changed:
            outputs += self._report(pool, alerts)
        if before is not None and pool.hour != before:
            outputs += self._close_silent(before)
        return outputs

    def _on_status(self) -> list[Output]:
        sources, outputs = self._sources, []
        if sources.quiet:
            for pool in self._pools.values():
                outputs += self._close(pool) if sources.settled else self._report(pool, pool.on_quiet(self._context))
        elif math.isfinite(watermark_ms := sources.watermark_ms):
            # The apps that go on may all be another miner's.
            outputs += self._close_silent(int(watermark_ms) // HOUR_MS)
        return outputs

    def _close_silent(self, hour: int) -> list[Output]:
        """An app that has fallen silent has no query of its own to close its window."""
        if not self._sweeps.is_due(hour):
            return []
        silent = self._sweeps.unchanged({pool.key: pool.queries for pool in self._pools.values()})
        past = hour - self._settings.window_hours
        behind = [pool for pool in self._pools.values() if pool.hour is not None and pool.hour < past]
        return [output for pool in behind if pool.key in silent for output in self._close(pool)]

    def _close(self, pool: Pool) -> list[Output]:
        return self._report(pool, pool.on_quiet(self._context) + pool.close_window(self._context))

    def _report(self, pool: Pool, alerts: list[SkillAlert]) -> list[Output]:
        """What follows from a pool's latest step. A cluster comes before the alert that names it."""
        changes: list[SkillCluster | ClusterGone] = []
        if alerts or pool.lineage.changed:
            catalogue, pool.lineage.changed = Catalogue(pool, self._context), False
            catalogue.list_large()
            alerts = [reviewed for alert in alerts if (reviewed := catalogue.review(alert))]
            changes = catalogue.changes() if self._publishes else []
        if self._totals:
            self._totals.note(pool, alerts)
        return [*changes, *alerts]

    def _evict(self) -> list[Output]:
        """Drop the smallest of the quieter half, so that a flood of one-off app names cannot push out a real app."""
        names = [name for name, pool in self._pools.items() if not pool.lineage.decided] or list(self._pools)
        pool = self._pools.pop(min(names[: len(names) // 2 + 1], key=lambda name: self._pools[name].queries))
        self.counts["evicted_pools"] += 1
        outputs = self._report(pool, pool.close_window(self._context))
        self._context.keepers.pop(pool.key, None)
        if self._context.ledger is not None:
            self._context.ledger.settle(pool.key, pool.cluster_ids())
        return [*outputs, *(ClusterGone(cluster_id(pool.key, number), pool.app) for number in pool.lineage.published)]
