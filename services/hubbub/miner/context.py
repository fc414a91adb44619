"""What all pools of one miner share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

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


@saved
@dataclass(slots=True)
class Ledger:
    """Which micro-cluster each unhandled query joined, and what became of that, by pool."""

    pools: dict[int, PoolLedger] = field(default_factory=dict)

    def record(self, pool: int, ids: list[str], serials: list[int], heirs: dict[int, int]) -> None:
        entry = self.pools.setdefault(pool, PoolLedger())
        entry.ids += ids
        entry.serials += serials
        entry.heirs |= heirs

    def settle(self, pool: int, clusters: dict[int, str]) -> None:
        self.pools.setdefault(pool, PoolLedger()).settled |= clusters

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
