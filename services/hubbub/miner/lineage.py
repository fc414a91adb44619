"""Carries cluster ids from one window to the next, through the micro-clusters that stay."""

from collections import Counter
from dataclasses import dataclass, field

from hubbub.miner.micro import MicroCluster
from hubbub.miner.state import saved

_MAX_MERGES_KEPT = 16


@saved
@dataclass(slots=True)
class Cluster:
    number: int
    split_from: int | None = None
    merged: list[int] = field(default_factory=list)
    """The latest clusters that it took in."""
    waiting: bool = False
    """Whether it is to be reported if the next window confirms it."""
    alerted: bool = False
    alerted_ms: int | None = None
    skill: str | None = None
    """The known skill that its alert named."""
    burst_ms: int | None = None


@saved
@dataclass(slots=True)
class Lineage:
    clusters: dict[int, Cluster] = field(default_factory=dict)
    started: int = 0

    @property
    def any_waiting(self) -> bool:
        return any(cluster.waiting for cluster in self.clusters.values())

    def follow(self, groups: list[list[MicroCluster]]) -> list[Cluster]:
        """Give each group a cluster: the old one that it shares most with, or a new one."""
        shared = Counter(
            (item.cluster, n) for n, group in enumerate(groups) for item in group if item.cluster in self.clusters
        )
        main_heir: dict[int, int] = {}
        main_source: dict[int, int] = {}
        for (old, n), _ in shared.most_common():
            main_heir.setdefault(old, n)
            main_source.setdefault(n, old)
        heirs: dict[int, Cluster] = {}
        # An id that people have been told of outranks a larger cluster's.
        for old, n in sorted(main_heir.items(), key=lambda pair: not self.clusters[pair[0]].alerted):
            heir = heirs.setdefault(n, self.clusters[old])
            if heir.number != old:
                heir.merged = [*heir.merged, old][-_MAX_MERGES_KEPT:]
        for n, group in enumerate(groups):
            if n not in heirs:
                heirs[n] = Cluster(self.started, split_from=main_source.get(n))
                self.started += 1
            for item in group:
                item.cluster = heirs[n].number
        followed = [heirs[n] for n in range(len(groups))]
        self.clusters = {cluster.number: cluster for cluster in followed}
        return followed
