"""Decides which findings are worth an alert, once each, and words them."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hubbub.events.fields import from_epoch_ms
from hubbub.events.skills import AlertKind, Example, SkillAlert
from hubbub.miner import wording
from hubbub.miner.bursts import find_bursts
from hubbub.miner.clock import DAY_MS, HOUR_MS
from hubbub.miner.heard import Heard, digest
from hubbub.miner.known import KnownSkill, KnownSkills
from hubbub.miner.lineage import Cluster
from hubbub.miner.micro import MicroCluster, MicroClusters, count_users
from hubbub.miner.survey import Group, Survey
from hubbub.settings.miner import MinerSettings

_SKILL_BURST_HOURS = (1, 2, 4, 8)
_MIN_WORDINGS = 3
_SMALL_POOL = 400
_QUERIES_PER_DOUBLING = 1.4
_REPORTED_SHARE, _REPORTED_SHARE_IF_YOUNG = 0.15, 0.7
_PATIENCE_MULTIPLE = 1.5
_SURE_MULTIPLE = 2
_REPEATS_THAT_COUNT = 3


def cluster_id(pool_key: int, number: int) -> str:
    return f"c{digest(pool_key, number) >> 15:012x}"


@dataclass
class Reporter:
    """Raises one pool's alerts at one moment."""

    app: str
    lang: str | None
    pool_key: int
    now_ms: int | None
    model: str
    settings: MinerSettings
    micro: MicroClusters
    known: KnownSkills

    def needs(self, survey: Survey, clusters: list[Cluster], *, patient: bool) -> list[SkillAlert]:
        """New skills and uncovered phrasings. With `patient`, a small finding must hold for a second window."""
        alerts = []
        cores = [[self.micro.items[row] for row in group.core] for group in survey.groups]
        told = np.array(
            [
                cluster.alerted or self._was_reported(group)
                for cluster, group in zip(clusters, survey.groups, strict=True)
            ]
        )
        told_skills = ({cluster.skill for cluster in clusters} - {None}) | self._lately_named_skills()
        # Chance clumps grow with the pool, and so must the evidence.
        needed = self.settings.min_queries + _QUERIES_PER_DOUBLING * math.log2(
            max(len(self.micro.items) / _SMALL_POOL, 1)
        )
        for n in sorted(range(len(cores)), key=lambda n: -len(cores[n])):
            group, cluster, core = survey.groups[n], clusters[n], cores[n]
            waited, cluster.waiting = cluster.waiting, False
            # Nearness to a known skill is evidence too, and names the finding whatever its neighbours are.
            clear = group.clearly_known
            least = self.settings.min_queries if clear else needed
            if cluster.alerted or (told[n] and not clear):
                continue
            if not survey.is_sound(group) or not self._is_enough(core, least):
                continue
            skill = group.skill
            if skill in told_skills or (not clear and survey.repeats(n, told)):
                continue
            if patient and not waited and not self._is_enough(core, _PATIENCE_MULTIPLE * needed):
                cluster.waiting = True
                continue
            members = [self.micro.items[row] for row in group.rows]
            kind: AlertKind = "new_skill" if skill is None else "uncovered_phrasing"
            queries, users = sum(item.queries for item in members), count_users(members)
            if alert := self._alert(kind, cluster, skill, _exemplars(core), queries, users, group.stability):
                alerts.append(alert)
                told[n], cluster.alerted, cluster.alerted_ms, cluster.skill = True, True, self.now_ms, skill
                if skill is not None:
                    told_skills.add(skill)
                    self.known.skills[skill].missed_ms = self.now_ms
        # What joins a reported cluster is old news too, should it split off later.
        for cluster, core in zip(clusters, cores, strict=True):
            for item in core if cluster.alerted else ():
                item.reported = True
        return alerts

    def cluster_bursts(self, groups: list[Group], clusters: list[Cluster]) -> list[SkillAlert]:
        """Bursts of clusters that were reported a day or more ago; the rise of a younger one is that same finding."""
        if self.now_ms is None:
            return []
        alerts = []
        window_ms = self.settings.window_hours * HOUR_MS
        traffic = self.micro.activity.sum(axis=0)
        watched = [(g, c, c.alerted_ms) for g, c in zip(groups, clusters, strict=True) if c.alerted_ms is not None]
        for group, cluster, alerted_ms in watched:
            windows = max(self.now_ms // window_ms - alerted_ms // window_ms, 0) + 1
            counts = self.micro.activity[group.rows, :windows].sum(axis=0, keepdims=True)
            step_hours = self.settings.window_hours
            for burst in find_bursts(counts, traffic[:windows], step_hours, (1,), self.settings, len(watched)):
                since_ms = self.now_ms // window_ms * window_ms
                heard = self._since(_exemplars([self.micro.items[row] for row in group.rows]), since_ms)
                # One stuck device swells a single micro-cluster, which keeps only a few exemplars.
                spread = np.minimum(
                    self.micro.activity[group.rows, 0], [_voices(self.micro.items[row]) for row in group.rows]
                ).sum()
                if spread >= burst.queries / 2 and self._starts_burst(cluster, heard):
                    users = _count_named(heard)
                    alerts.append(
                        self._alert("burst", cluster, group.skill, heard, burst.queries, users, group.stability)
                    )
        return [alert for alert in alerts if alert is not None]

    def skill_bursts(self) -> list[SkillAlert]:
        if self.now_ms is None or not self.known.skills:
            return []
        alerts = []
        names, counts = list(self.known.skills), self.known.hourly()
        for burst in find_bursts(counts, self.known.traffic, 1, _SKILL_BURST_HOURS, self.settings, len(names)):
            skill = self.known.skills[names[burst.series]]
            heard = self._since(skill.recent[::-1], (self.now_ms // HOUR_MS + 1 - burst.steps) * HOUR_MS)
            if self._starts_burst(skill, heard):
                users = round(_count_named(heard) * burst.queries / len(heard))
                excess = 1 - burst.usual / burst.queries
                alerts.append(self._alert("burst", None, names[burst.series], heard, burst.queries, users, excess))
        return [alert for alert in alerts if alert is not None]

    def _since(self, heard: list[Heard], since_ms: int) -> list[Heard]:
        return [each for each in heard if each.ts_ms is not None and since_ms <= each.ts_ms <= (self.now_ms or 0)]

    def _starts_burst(self, series: KnownSkill | Cluster, heard: list[Heard]) -> bool:
        """Whether many people are behind it, and the series has been calm for a day."""
        voices = Counter(each.user or each.normalised for each in heard)
        if len(heard) < wording.MIN_EXAMPLES or len(voices) < self.settings.min_users:
            return False
        if self.settings.min_users > 1 and max(voices.values()) > len(heard) / 2:
            return False
        last_ms, series.burst_ms = series.burst_ms, self.now_ms
        return last_ms is None or abs((self.now_ms or 0) - last_ms) > DAY_MS

    def _lately_named_skills(self) -> set[str]:
        """These have had their alert, even if its cluster has since been taken into another."""
        since_ms = (self.now_ms or 0) - self.settings.half_life_days * DAY_MS
        skills = self.known.skills.items()
        return {name for name, skill in skills if skill.missed_ms is not None and skill.missed_ms > since_ms}

    def _was_reported(self, group: Group) -> bool:
        """Whether it split off a reported cluster. A young need is excused: its first queries had to lodge in one."""
        if not len(group.core):
            return False
        young = np.quantile(group.core, 0.15) > len(self.micro.items) / 2  # rows are in order of age
        share = _REPORTED_SHARE_IF_YOUNG if young else _REPORTED_SHARE
        return sum(self.micro.items[row].reported for row in group.core) > share * len(group.core)

    def _is_enough(self, core: list[MicroCluster], needed: float) -> bool:
        if self._evidence(core) < needed:
            return False
        users = count_users(core)
        if len(core) < _MIN_WORDINGS and users < _SURE_MULTIPLE * self.settings.min_queries:
            return False
        return users + sum(item.anonymous for item in core) >= self.settings.min_users

    def _evidence(self, core: list[MicroCluster]) -> float:
        """How many queries it counts for. However many wordings a user tries, they supply one user's share."""
        voices, least_queries, least_users = sum(map(_voices, core)), self.settings.min_queries, self.settings.min_users
        if least_users == 1:
            return voices
        wordings = Counter(user for item in core for user in item.users)
        # In whole numbers, so that `min_users` full shares come to exactly `min_queries`.
        return voices - sum(max(count * least_users - least_queries, 0) for count in wordings.values()) / least_users

    @cached_property
    def _vocabulary(self) -> wording.Vocabulary:
        handled = [each.text for skill in self.known.skills.values() for each in skill.sample]
        return wording.Vocabulary([item.exemplars[0].normalised for item in self.micro.items] + handled)

    def _alert(
        self,
        kind: AlertKind,
        cluster: Cluster | None,
        skill: str | None,
        heard: list[Heard],
        queries: int,
        users: int,
        stability: float,
    ) -> SkillAlert | None:
        heard = [each for each in heard if each.ts_ms is None or self.now_ms is None or each.ts_ms <= self.now_ms]
        examples = wording.varied(heard)
        if len(examples) < wording.MIN_EXAMPLES:
            return None
        keywords = self._vocabulary.keywords(list(dict.fromkeys(each.normalised for each in heard)))
        number = None if cluster is None else cluster.number
        return SkillAlert(
            id=f"a{digest(self.pool_key, kind, number, skill, self.now_ms):016x}",
            kind=kind,
            app=self.app,
            lang=self.lang,
            cluster_id=None if number is None else cluster_id(self.pool_key, number),
            skill=skill,
            label=wording.label(examples, keywords),
            keywords=keywords,
            examples=[Example(id=each.id, text=each.text) for each in examples],
            queries=queries,
            users=min(users, queries),
            stability=round(min(max(stability, 0), 1), 3),
            ts=from_epoch_ms(self.now_ms),
            model=self.model,
        )


def _voices(item: MicroCluster) -> int:
    """How many queries it counts for: one user's, or nameless, repeats of a wording soon stop counting."""
    return count_users([item]) + min(item.anonymous, _REPEATS_THAT_COUNT)


def _count_named(heard: list[Heard]) -> int:
    return len({each.user for each in heard} - {None})


def _exemplars(items: list[MicroCluster]) -> list[Heard]:
    """Every micro-cluster's first exemplar, then the others."""
    return [item.exemplars[0] for item in items] + [each for item in items for each in item.exemplars[1:]]
