"""A pool's clusters as people see them, and which of them have changed."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.events.fields import from_epoch_ms
from hubbub.events.skills import ClusterStatus, Example, SkillAlert, SkillCluster, Trend
from hubbub.miner import wording
from hubbub.miner.alerts import cluster_id
from hubbub.miner.clock import HOUR_MS
from hubbub.miner.context import Context
from hubbub.miner.heard import Heard, digest
from hubbub.miner.lineage import Cluster
from hubbub.miner.micro import MicroCluster, count_users
from hubbub.miner.pool import Pool

_SKILL_TREND_HOURS = 48
_WORDED_FROM = 200
_FIRST_MS_OF_YEAR_1 = -62_135_596_800_000  # what Go and .NET write for a time that was never set


class ClusterGone(NamedTuple):
    id: str
    app: str


class Catalogue:
    """A view of one pool at one moment."""

    def __init__(self, pool: Pool, context: Context) -> None:
        self._pool = pool
        self._key = pool.key
        self._context = context
        self._rows: dict[int, list[int]] = {number: [] for number in pool.lineage.clusters}
        for row, item in enumerate(pool.micro.items):
            if item.cluster in self._rows:
                self._rows[item.cluster].append(row)

    def list_large(self) -> None:
        """Mark those that have enough queries and users to be worth a look."""
        settings = self._context.settings
        for cluster in self._pool.lineage.clusters.values():
            members = self.members(cluster)
            if not cluster.listed and sum(item.queries for item in members) >= settings.min_queries:
                cluster.listed = count_users(members) + sum(item.anonymous for item in members) >= settings.min_users

    def listed(self) -> Iterator[Cluster]:
        for cluster in self._pool.lineage.clusters.values():
            if cluster.ruling or (self._rows[cluster.number] and (cluster.listed or cluster.alerted)):
                yield cluster

    def members(self, cluster: Cluster) -> list[MicroCluster]:
        return [self._pool.micro.items[row] for row in self._rows[cluster.number]]

    def find(self, wanted: str | None) -> Cluster | None:
        """The cluster that has this id, or has taken in the one that had it."""
        return self._by_id.get(wanted) if wanted else None

    def ids(self, cluster: Cluster) -> list[str]:
        """Its own, then those of the clusters that it took in."""
        return [cluster_id(self._key, number) for number in (cluster.number, *cluster.merged)]

    def changes(self) -> list[SkillCluster | ClusterGone]:
        """What differs from the last call. Heirs come before the tombstones of what they took in."""
        lineage, listed = self._pool.lineage, list(self.listed())
        before, lineage.published = lineage.published, {each.number: self._substance(each) for each in listed}
        changed = [self.describe(each) for each in listed if before.get(each.number) != lineage.published[each.number]]
        gone = [number for number in before if number not in lineage.published]
        return [*changed, *(ClusterGone(cluster_id(self._key, number), self._pool.app) for number in gone)]

    def describe(self, cluster: Cluster) -> SkillCluster:
        pool, members, name = self._pool, self.members(cluster), cluster.ruling.name if cluster.ruling else None
        heard = self._typical_first(cluster, members)
        examples = wording.varied(heard[:_WORDED_FROM])
        wordings: dict[str, str] = {}
        for each in heard:
            wordings.setdefault(each.normalised, each.text)
        keywords = self._vocabulary.keywords(list(wordings)[:_WORDED_FROM])
        own_id, *merged = self.ids(cluster)
        return SkillCluster(
            id=own_id,
            app=pool.app,
            lang=pool.lang,
            status=_status(cluster),
            name=name,
            label=name or wording.label(examples, keywords),
            keywords=keywords,
            examples=[Example(id=each.id, text=each.text) for each in examples],
            phrasings=list(wordings.values())[: self._context.settings.max_phrasings],
            queries=sum(item.queries for item in members),
            users=count_users(members),
            trend=self.cluster_trend(cluster),
            stability=round(min(max(cluster.stability, 0), 1), 3),
            skill=cluster.phrasing_of,
            nearest_skill=cluster.nearest_skill,
            merged=merged,
            split_from=None if cluster.split_from is None else cluster_id(self._key, cluster.split_from),
            ts=from_epoch_ms(pool.clock.now_ms),
            model=self._context.encoder.name,
        )

    def review(self, alert: SkillAlert) -> SkillAlert | None:
        """The alert with its trend, and under the name that people gave its cluster. None if they dismissed that."""
        cluster = self.find(alert.cluster_id)
        if cluster is None:
            return alert.model_copy(update={"trend": self._skill_trend(alert)})
        if _status(cluster) == "dismissed":
            return None
        label = (cluster.ruling and cluster.ruling.name) or alert.label
        return alert.model_copy(update={"trend": self.cluster_trend(cluster), "label": label})

    def cluster_trend(self, cluster: Cluster) -> Trend | None:
        counts = self._pool.micro.activity[self._rows[cluster.number]].sum(axis=0)
        return _trend(counts, self._pool.hour, self._context.settings.window_hours)

    def _skill_trend(self, alert: SkillAlert) -> Trend | None:
        skill = self._pool.known.skills.get(alert.skill or "")
        if skill is None or alert.cluster_id:
            return None
        return _trend(np.array([skill.this_hour, *skill.past_hours[1:_SKILL_TREND_HOURS]]), self._pool.hour, 1)

    def _substance(self, cluster: Cluster) -> int:
        """Leaves out what wavers from window to window with no new query: stability, and the choice of words."""
        members = [(item.serial, item.queries) for item in self.members(cluster)]
        name = cluster.ruling.name if cluster.ruling else None
        model = self._context.encoder.name
        return digest(members, _status(cluster), name, cluster.phrasing_of, cluster.merged, model)

    def _typical_first(self, cluster: Cluster, members: list[MicroCluster]) -> list[Heard]:
        if not members and cluster.ruling:
            return [heard for sample in cluster.ruling.samples for heard in sample.heard]
        ranks = {serial: rank for rank, serial in enumerate(cluster.core)}
        members = sorted(members, key=lambda item: ranks.get(item.serial, len(ranks)))
        return [item.exemplars[0] for item in members] + [each for item in members for each in item.exemplars[1:]]

    @cached_property
    def _by_id(self) -> dict[str, Cluster]:
        return {each: cluster for cluster in self._pool.lineage.clusters.values() for each in self.ids(cluster)}

    @cached_property
    def _vocabulary(self) -> wording.Vocabulary:
        handled = [each.text for skill in self._pool.known.skills.values() for each in skill.sample]
        return wording.Vocabulary([item.exemplars[0].normalised for item in self._pool.micro.items] + handled)


def _status(cluster: Cluster) -> ClusterStatus:
    if cluster.ruling and cluster.ruling.verdict:
        return cluster.ruling.verdict
    return "alerted" if cluster.alerted else "candidate"


def _trend(present_first: NDArray[Any], hour: int | None, step_hours: int) -> Trend | None:
    busy = np.flatnonzero(present_first)
    if hour is None or not len(busy):
        return None
    start_ms = max((hour // step_hours - int(busy[-1])) * step_hours * HOUR_MS, _FIRST_MS_OF_YEAR_1)
    queries = present_first[busy[0] : busy[-1] + 1][::-1].astype(np.int64).tolist()
    return Trend(start=from_epoch_ms(start_ms), step_hours=step_hours, queries=queries)
