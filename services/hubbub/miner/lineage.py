"""Carries cluster ids from one window to the next, through the micro-clusters that stay.

A cluster that a person has decided on outlasts the grouping. Its pieces stay one cluster, it is not lost in a merge,
and once it has faded, a group that is like its sample brings it back.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from hubbub.miner import likeness
from hubbub.miner.heard import digest
from hubbub.miner.micro import MicroClusters
from hubbub.miner.state import saved
from hubbub.miner.survey import Group
from hubbub.miner.vectors import Indices, nearest, unit

MAX_MERGES_KEPT = 16
_NO_CLUSTER = -1
_SEEN_SHARE = 0.25
_FEWEST_SEEN = 3


@saved
@dataclass(slots=True)
class Ruling:
    """What people have decided about a cluster, and how to know it again."""

    samples: list[likeness.Sample]
    """Its own, then those of the clusters that people merged into it."""
    seen_below: int
    """Its micro-clusters with a lower serial are those that people decided on."""
    had_alert: bool
    verdict: Literal["accepted", "dismissed"] | None = None
    name: str | None = None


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
    ruling: Ruling | None = None
    listed: bool = False
    """Whether it has been large enough to be shown to people."""
    core: list[int] = field(default_factory=list)
    """Serials of micro-clusters, the most typical first. This and the next three are as the last window saw them."""
    stability: float = 0
    phrasing_of: str | None = None
    nearest_skill: str | None = None

    @property
    def is_told(self) -> bool:
        return self.alerted or self.ruling is not None

    def rule(self, sample: likeness.Sample, seen_below: int, now_ms: int | None) -> Ruling:
        """From now on it outlasts the grouping."""
        self.ruling = Ruling([sample], seen_below, self.alerted)
        if not self.alerted:
            self.alerted_ms, self.skill = now_ms, self.phrasing_of
        # People know of it now, so it needs no alert of its own.
        self.alerted, self.waiting, self.listed = True, False, True
        return self.ruling

    def take_in(self, other: "Cluster") -> None:
        if other.listed or other.is_told:
            self.merged = [*self.merged, *other.merged, other.number][-MAX_MERGES_KEPT:]


@saved
@dataclass(slots=True)
class Lineage:
    clusters: dict[int, Cluster] = field(default_factory=dict)
    changed: bool = False
    """Whether the clusters may differ from what was last published."""
    published: dict[int, int] = field(default_factory=dict)
    """A digest of each cluster's state, as it was last published."""

    @property
    def any_waiting(self) -> bool:
        return any(cluster.waiting for cluster in self.clusters.values())

    @property
    def decided(self) -> list[Cluster]:
        return [cluster for cluster in self.clusters.values() if cluster.ruling]

    def follow(self, groups: list[Group], micro: MicroClusters) -> list[Cluster]:
        """Give each group a cluster: the old one that it shares most with, or a new one."""
        before = np.array([item.cluster if item.cluster in self.clusters else _NO_CLUSTER for item in micro.items])
        shared = Counter((old, n) for n, group in enumerate(groups) for old in before[group.rows].tolist() if old >= 0)
        main_source = {n: old for (old, n), _ in reversed(shared.most_common())}
        # What people know a cluster by is its core. A stray at its edge must not carry the id off to other queries.
        cores = {number: set(each.core) for number, each in self.clusters.items() if each.is_told and each.core}
        for old, n in list(shared):
            if old in cores and cores[old].isdisjoint(micro.items[row].serial for row in groups[n].rows):
                del shared[old, n]
        main_heir: dict[int, int] = {}
        for (old, n), _ in shared.most_common():
            main_heir.setdefault(old, n)
        # A decision goes where the queries that people saw go, and not with what has joined them since.
        seen = self._seen_members(groups, micro)
        main_heir |= {old: n for (old, n), count in reversed(seen.most_common()) if count >= _FEWEST_SEEN}
        shared |= seen
        sources: list[list[Cluster]] = [[] for _ in groups]
        for (old, n), _ in shared.most_common():
            if main_heir.get(old) == n or seen[old, n] >= _SEEN_SHARE * len(groups[n].rows):
                sources[n].append(self.clusters[old])

        taken = {number for cluster in self.clusters.values() for number in (cluster.number, *cluster.merged)}
        followed, parts = [], []
        for n, alike in enumerate(self._recognise(groups, micro)):
            owners = _owners(sources[n], alike)
            if not owners:
                source = self.clusters.get(main_source.get(n, _NO_CLUSTER))
                parent = source.number if source and (source.listed or source.is_told) else None
                owners = [Cluster(_new_number(micro, groups[n].rows, taken), split_from=parent)]
            followed.append(owners[0])
            parts += [(owner, groups[n], rows) for owner, rows in _share_out(groups[n].rows, owners, before, micro)]
        self._settle(parts, micro)
        return followed

    def _seen_members(self, groups: list[Group], micro: MicroClusters) -> Counter[tuple[int, int]]:
        """By decided cluster and group, how many micro-clusters it had when the decision was made."""
        limits = {cluster.number: cluster.ruling.seen_below for cluster in self.clusters.values() if cluster.ruling}
        items = ((micro.items[row], n) for n, group in enumerate(groups if limits else ()) for row in group.rows)
        return Counter((item.cluster, n) for item, n in items if item.serial < limits.get(item.cluster, 0))

    def _recognise(self, groups: list[Group], micro: MicroClusters) -> list[Cluster | None]:
        """For each group, the decided cluster that it is like."""
        samples = [(each, sample) for each in self.clusters.values() if each.ruling for sample in each.ruling.samples]
        if not samples:
            return [None] * len(groups)
        vectors = [micro.centres[group.core if len(group.core) else group.rows] for group in groups]
        found = likeness.match(vectors, [sample.vectors for _, sample in samples])
        return [None if n is None else samples[n][0] for n in found]

    def _settle(self, parts: list[tuple[Cluster, Group, Indices]], micro: MicroClusters) -> None:
        clusters: dict[int, Cluster] = {}
        former_cores = {number: cluster.core for number, cluster in self.clusters.items() if cluster.is_told}
        for cluster, group, rows in sorted(parts, key=lambda part: -len(part[2])):
            if cluster.number not in clusters:
                clusters[cluster.number] = cluster
                cluster.core, cluster.stability = [], group.stability
                cluster.phrasing_of, cluster.nearest_skill = group.skill, group.nearest_skill
            for row in rows.tolist():
                micro.items[row].cluster = cluster.number
            core = (micro.items[row] for row in group.core.tolist())
            cluster.core += [item.serial for item in core if item.cluster == cluster.number]
        for number, cluster in clusters.items():
            cluster.core = cluster.core or former_cores.get(number, [])
        self.clusters = clusters | {cluster.number: cluster for cluster in self.decided}
        self.changed = True


def _owners(sources: list[Cluster], alike: Cluster | None) -> list[Cluster]:
    """Which clusters go on in a group, the main one first. `sources` are those it comes from, the largest first."""
    decided = [cluster for cluster in sources if cluster.ruling]
    free = [cluster for cluster in sources if not cluster.ruling]
    # An id that people have been told of outranks a larger cluster's.
    heir = max(free, key=lambda cluster: cluster.alerted, default=None)
    if alike and not decided and not (heir and heir.alerted):
        decided = [alike]
    # A decision on one need must not spread to another, so a larger or reported cluster is not taken in.
    if heir and decided and not heir.alerted and (alike in decided or sources[0].ruling):
        heir = None
    for cluster in free:
        if cluster is not heir:
            (heir or decided[0]).take_in(cluster)
    return [heir, *decided] if heir else decided


def _share_out(
    rows: Indices, owners: list[Cluster], before: Indices, micro: MicroClusters
) -> list[tuple[Cluster, Indices]]:
    """Each owner keeps what it had, and the other rows go with the nearest of those."""
    if len(owners) == 1:
        return [(owners[0], rows)]
    numbers, directions = before[rows], unit(micro.centres[rows].astype(np.float32))
    owned = np.isin(numbers, [owner.number for owner in owners])
    numbers[~owned] = numbers[owned][nearest(directions[~owned], directions[owned])[0]]
    return [(owner, rows[numbers == owner.number]) for owner in owners]


def _new_number(micro: MicroClusters, rows: Indices, taken: set[int]) -> int:
    """Made from the group's oldest query. Unlike a count, it cannot name another need when a longer log is mined."""
    oldest = micro.items[rows.min()].exemplars[0]
    number = digest(oldest.id, oldest.normalised)
    while number in taken:
        number = digest(number)
    taken.add(number)
    return number
