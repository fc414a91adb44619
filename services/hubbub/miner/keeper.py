"""Keeps the clusters that decisions at the end of a file will name from being lost before then.

It steps in as late as it can. A ruling steers the grouping, so an early one would change the ids that people saw.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hubbub.miner.alerts import cluster_id
from hubbub.miner.likeness import Sample
from hubbub.miner.lineage import Cluster, Lineage
from hubbub.miner.micro import MicroClusters
from hubbub.miner.survey import Group


class Keeper:
    """Watches one pool during one run; it is not part of a snapshot."""

    def __init__(self, wanted_ids: Collection[str], pool_key: int, max_decided: int) -> None:
        self._wanted_ids, self._pool_key, self._max_decided = wanted_ids, pool_key, max_decided
        self._last_seen: dict[int, tuple[Sample, int]] = {}
        """By cluster, its sample and how many micro-clusters had been started, as of the last window."""

    def hold_fading(self, lineage: Lineage, micro: MicroClusters, now_ms: int | None) -> None:
        """Hold those that have begun to lose their core, before what is left of them drifts off with the id."""
        if watched := self._watched(lineage):
            present = {item.serial for item in micro.items}
            self._hold([each.number for each in watched if not present.issuperset(each.core)], lineage, now_ms)

    def follow(self, groups: list[Group], lineage: Lineage, micro: MicroClusters, now_ms: int | None) -> list[Cluster]:
        """Like `Lineage.follow`. If that loses a wanted cluster, it is done over with that one held."""
        self.hold_fading(lineage, micro, now_ms)
        while True:
            watched = [cluster.number for cluster in self._watched(lineage)]
            before = {number: replace(cluster) for number, cluster in lineage.clusters.items()}
            owners = [item.cluster for item in micro.items]
            followed = lineage.follow(groups, micro)
            lost = [number for number in watched if number not in lineage.clusters]
            if not lost:
                self._remember(lineage, micro)
                return followed
            lineage.clusters = before
            for item, owner in zip(micro.items, owners, strict=True):
                item.cluster = owner
            self._hold(lost, lineage, now_ms)

    def _watched(self, lineage: Lineage) -> list[Cluster]:
        """The wanted clusters that people can have seen, and that nothing holds yet."""
        clusters = (lineage.clusters.get(number) for number in self._last_seen)
        return [each for each in clusters if each and not each.ruling and (each.listed or each.alerted)]

    def _hold(self, numbers: list[int], lineage: Lineage, now_ms: int | None) -> None:
        for number in numbers:
            sample, started = self._last_seen.pop(number)
            if len(lineage.decided) < self._max_decided:
                lineage.clusters[number].rule(sample, started, now_ms)

    def _remember(self, lineage: Lineage, micro: MicroClusters) -> None:
        rows = {item.serial: row for row, item in enumerate(micro.items)}
        self._last_seen = {}
        for number, cluster in lineage.clusters.items():
            if not cluster.ruling and cluster_id(self._pool_key, number) in self._wanted_ids:
                core = [rows[serial] for serial in cluster.core if serial in rows]
                members = core or [row for row, item in enumerate(micro.items) if item.cluster == number]
                self._last_seen[number] = (Sample.of(micro, np.array(members)), micro.started)
