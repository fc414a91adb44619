"""The miner stage: queries in, alerts out. What it puts out depends on its input log alone."""

from collections import Counter
from collections.abc import Iterator, Sequence

from threadpoolctl import ThreadpoolController

from hubbub.errors import HubbubError
from hubbub.events.internal import CleanQuery, QueryRecord, SourceStatus
from hubbub.events.skills import SkillAlert
from hubbub.miner import state
from hubbub.miner.context import Context, Ledger
from hubbub.miner.heard import Arrival
from hubbub.miner.intake import RecentIds, Sources
from hubbub.miner.pool import Pool
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings.miner import MinerSettings


class Miner:
    """Mines one partition of the query log, which may hold any number of apps.

    With `keep_assignments` it remembers every unhandled query's id, so its memory grows with the input.
    """

    def __init__(self, settings: MinerSettings, encoder: SentenceEncoder, *, keep_assignments: bool = False) -> None:
        self._settings = settings
        self._model = encoder.name
        self._context = Context(settings, encoder, Ledger() if keep_assignments else None)
        self._sources = Sources()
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

    def process(self, records: Sequence[QueryRecord]) -> list[SkillAlert]:
        for record in records:
            if isinstance(record, CleanQuery) and record.vector is not None:
                self._require_own_model(record.model, f"query {record.id!r}")
        alerts: list[SkillAlert] = []
        # BLAS rounds differently with each thread count, and a replay must give the same alerts.
        with self._blas.limit(limits=1):
            for record in records:
                if isinstance(record, SourceStatus):
                    self._sources.report(record)
                elif self._sources.advance(record) and self._recent_ids.add(record):
                    self._sources.hold(record)
                else:
                    self.counts["repeated"] += 1
                for arrival in self._sources.release(self._settings.reorder_buffer_queries):
                    alerts += self._deliver(arrival)
                if isinstance(record, SourceStatus) and self._sources.quiet:
                    for pool in self._pools.values():
                        alerts += pool.on_quiet(self._context)
        return alerts

    def assignments(self) -> Iterator[tuple[str, str | None]]:
        """Each unhandled query's id and its cluster as of the last window; None for noise."""
        ledger = self._context.ledger
        if ledger is None:
            raise HubbubError("assignments are kept only by a miner made with keep_assignments=True")
        with self._blas.limit(limits=1):
            clusters = {pool.key: pool.cluster_ids() for pool in self._pools.values()}
            waiting = [pair for pool in self._pools.values() for pair in pool.pending_assignments()]
        yield from ledger.resolve(clusters)
        yield from waiting

    def snapshot(self) -> bytes:
        pools, context = list(self._pools.values()), self._context
        ids = self._recent_ids.to_bytes()
        return state.dump([self._model, self._sources, ids, pools, dict(context.counts), context.ledger])

    def restore(self, snapshot: bytes) -> None:
        model, sources, ids, pools, counts, ledger = state.load(snapshot)
        self._require_own_model(model, "the miner's snapshot")
        self._sources = sources
        self._recent_ids = RecentIds(self._settings.repeat_horizon_queries, ids)
        self._pools = {(pool.app, pool.lang): pool for pool in pools}
        self._context.counts = Counter(counts)
        if self._context.ledger is not None:
            self._context.ledger = ledger or Ledger()

    def _require_own_model(self, model: str, what: str) -> None:
        if model != self._model:
            raise HubbubError(
                f"{what} has vectors of {model!r}, but the miner's encoder is {self._model!r}; "
                "give every service the same model settings"
            )

    def _deliver(self, arrival: Arrival) -> list[SkillAlert]:
        alerts: list[SkillAlert] = []
        key = (arrival.app, arrival.lang)
        pool = self._pools.pop(key, None)
        if pool is None:
            if len(self._pools) >= self._settings.max_pools:
                alerts += self._evict()
            pool = Pool(arrival.app, arrival.lang, self.counts["handled"] + self.counts["unhandled"])
        self._pools[key] = pool
        self.counts["handled" if arrival.handled else "unhandled"] += 1
        before = pool.hour
        alerts += pool.add(arrival, self._context)
        if before is not None and pool.hour != before:
            # An app that has fallen silent has no query of its own to close its window.
            for other in self._pools.values():
                if other.hour is not None and other.hour + self._settings.window_hours < before:
                    alerts += other.on_quiet(self._context)
        return alerts

    def _evict(self) -> list[SkillAlert]:
        """Drop the smallest of the quieter half, so that a flood of one-off app names cannot push out a real app."""
        quieter = list(self._pools)[: len(self._pools) // 2 + 1]
        pool = self._pools.pop(min(quieter, key=lambda key: self._pools[key].queries))
        self.counts["evicted_pools"] += 1
        alerts = pool.close_window(self._context)
        if self._context.ledger is not None:
            self._context.ledger.settle(pool.key, pool.cluster_ids())
        return alerts
