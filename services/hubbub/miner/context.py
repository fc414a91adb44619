"""What all pools of one miner share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hubbub.miner.keeper import Keeper
from hubbub.miner.state import saved
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings.miner import MinerSettings


@saved
@dataclass(slots=True)
class PoolLedger:
    ids: list[str] = field(default_factory=list)
    serials: list[int] = field(default_factory=list)
    heirs: dict[int, int] = field(default_factory=dict)
    settled: dict[int, str] = field(default_factory=dict)
    """The last cluster of micro-clusters that are gone."""
    queries: dict[int, int] = field(default_factory=dict)
    """How many queries each micro-cluster stands for, with those of the ones that it is heir to."""
    faded_queries: dict[str, int] = field(default_factory=dict)
    """The same for micro-clusters that have faded, by their last cluster."""


@saved
@dataclass(slots=True)
class Ledger:
    """Which micro-cluster each unhandled query joined, and what became of that, by pool.

    Without `keeps_ids` it only counts them.
    """

    keeps_ids: bool = True
    pools: dict[int, PoolLedger] = field(default_factory=dict)

    def record(self, pool: int, ids: list[str], serials: list[int], heirs: dict[int, int]) -> None:
        entry = self.pools.setdefault(pool, PoolLedger())
        for serial in serials:
            entry.queries[serial] = entry.queries.get(serial, 0) + 1
        for serial, heir in heirs.items():
            entry.queries[heir] = entry.queries.get(heir, 0) + entry.queries.pop(serial, 0)
        if self.keeps_ids:
            entry.ids += ids
            entry.serials += serials
            entry.heirs |= heirs

    def settle(self, pool: int, clusters: dict[int, str]) -> None:
        entry = self.pools.setdefault(pool, PoolLedger())
        for serial, cluster in clusters.items():
            entry.faded_queries[cluster] = entry.faded_queries.get(cluster, 0) + entry.queries.pop(serial, 0)
        if self.keeps_ids:
            entry.settled |= clusters

    def keep_counts(self, pool: int, serials: Iterable[int]) -> None:
        """Forget the counts of all other micro-clusters, which left as noise."""
        if entry := self.pools.get(pool):
            entry.queries = {serial: entry.queries.get(serial, 0) for serial in serials}

    def total(self, pool: int, serials: Iterable[int], clusters: Iterable[str]) -> int:
        """The queries of these micro-clusters, and of the faded ones of these clusters."""
        entry = self.pools.get(pool, PoolLedger())
        present = sum(entry.queries.get(serial, 0) for serial in serials)
        return present + sum(entry.faded_queries.get(cluster, 0) for cluster in clusters)

    def resolve(self, clusters: dict[int, dict[int, str]]) -> Iterator[tuple[str, str | None]]:
        for pool, entry in self.pools.items():
            final: dict[int, str | None] = {**entry.settled, **clusters.get(pool, {})}
            for serial, heir in reversed(entry.heirs.items()):  # an heir leaves later than what it inherits
                final[serial] = final.get(heir)
            yield from zip(entry.ids, map(final.get, entry.serials), strict=True)


@dataclass(slots=True)
class Context:
    settings: MinerSettings
    encoder: SentenceEncoder
    ledger: Ledger | None
    counts: Counter[str] = field(default_factory=Counter)
    wanted_ids: frozenset[str] = frozenset()
    """The clusters that decisions yet to come will name."""
    keepers: dict[int, Keeper] = field(default_factory=dict)

    def keeper(self, pool_key: int) -> Keeper | None:
        if self.wanted_ids and pool_key not in self.keepers:
            self.keepers[pool_key] = Keeper(self.wanted_ids, pool_key, self.settings.max_decided_clusters)
        return self.keepers.get(pool_key)
