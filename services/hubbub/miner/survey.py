"""One window's look at a pool: its groups, how sure each is, and which known skill each is near.

The known skills are the yardstick. They show how alike the queries of one skill are, in this language and this encoder.
"""

from dataclasses import dataclass

import numpy as np

from hubbub.miner import grouping, space, wording
from hubbub.miner.affinity import nearest_skills
from hubbub.miner.known import KnownSkills
from hubbub.miner.micro import MicroClusters
from hubbub.miner.vectors import Floats, Indices, Mask, members_by

_MAX_KNOWN_ROWS = 8000
_MIN_SAMPLE = 5
# What holds for a log without handled queries counts as this many known skills.
_PRIOR_SKILLS = 5
_PRIOR_FIT, _PRIOR_COHESION = 0.4, 0.38
_NOISE_FIT = 0.15
_LONER_FIT = 0.3
_LONER_QUERIES = 3
_MIN_STABILITY = 0.7
_CORE_SIZES, _MIN_COHESION_SHARES = (12, 30), (0.95, 0.62)
_MIN_CORE_SHARE = 0.4
_CLEAR_AFFINITY = 0.04
_REPEAT_COSINE = 0.55
_NEWER_SIGMAS = 3
_SHADOW_COSINE = 0.3
_DWARFING_RATIO = 1.3


@dataclass(slots=True)
class Group:
    rows: Indices
    """Its micro-clusters, the most typical first."""
    core: Indices
    """Those that fit it as well as most handled queries fit their skill, and are not cut off."""
    stability: float
    cohesion: float
    nearest_skill: str | None = None
    affinity: float = -1
    """How much nearer it is to that skill than a phrasing has to be."""

    @property
    def skill(self) -> str | None:
        """The known skill that it is a phrasing of."""
        return self.nearest_skill if self.affinity > 0 else None

    @property
    def clearly_known(self) -> bool:
        return self.affinity > _CLEAR_AFFINITY


@dataclass(slots=True)
class Survey:
    groups: list[Group]
    directions: Floats
    skill_cohesion: float

    def is_sound(self, group: Group) -> bool:
        """Whether it looks like one need rather than a heap of loosely related queries."""
        # Chance makes small loose groups but not large ones, and many real skills are broad.
        share = np.interp(len(group.core), _CORE_SIZES, _MIN_COHESION_SHARES)
        return bool(
            group.stability >= _MIN_STABILITY
            and group.cohesion >= share * self.skill_cohesion
            and len(group.core) >= _MIN_CORE_SHARE * len(group.rows)
        )

    def repeats(self, n: int, told: Mask) -> bool:
        """Whether group n is another way of saying what one of the `told` groups says.

        A neighbour that has drawn far more queries over the same stretch of the log casts a wider shadow. None
        falls on a group whose wordings are clearly newer than the neighbour's.
        """
        cosines, own = self.directions @ self.directions[n], self.groups[n].core
        since = np.quantile(own, 0.2)  # rows are in order of age
        for other in np.flatnonzero(told & (cosines > _SHADOW_COSINE)):
            theirs = self.groups[other].core
            if not len(theirs) or _is_newer(own, theirs):
                continue
            dwarfed = (theirs >= since).sum() > _DWARFING_RATIO * (own >= since).sum()
            if dwarfed or cosines[other] > _REPEAT_COSINE:
                return True
        return False


def _is_newer(rows: Indices, others: Indices) -> bool:
    error = np.sqrt(rows.var() / len(rows) + others.var() / len(others))
    return bool(rows.mean() - others.mean() > _NEWER_SIGMAS * error)


def survey(micro: MicroClusters, known: KnownSkills) -> Survey:
    count = len(micro.items)
    if not count:
        return Survey([], np.zeros((0, 0), np.float32), _PRIOR_COHESION)
    names = [name for name, skill in known.skills.items() if skill.sample]
    per_skill = max(_MIN_SAMPLE, _MAX_KNOWN_ROWS // max(len(names), 1))
    samples = [known.skills[name].sample[:per_skill] for name in names]
    skills = np.repeat(np.arange(len(names)), [len(sample) for sample in samples])
    texts = [item.exemplars[0].normalised for item in micro.items]
    known_texts = [each.text for sample in samples for each in sample]
    vectors = np.vstack(
        [micro.centres, *(each.vector for sample in samples for each in sample if each.vector is not None)]
    )
    points, examples = np.split(space.project(vectors.astype(np.float32), texts + known_texts), [count])

    least_fit, skill_cohesion = _yardstick(examples, skills)
    labels, fit, stability = grouping.group(
        points, skill_cohesion if len(names) >= _PRIOR_SKILLS else None, micro.ages()
    )
    # What is asked again and again, yet is like nothing else, is a group by itself.
    loners = (fit < _LONER_FIT) & np.array([item.queries >= _LONER_QUERIES for item in micro.items])
    labels[loners], fit[loners], stability[loners] = labels.max() + 1 + np.arange(loners.sum()), 1, 1
    in_core = (fit >= least_fit) & ~np.array(wording.fragments(texts, labels.tolist(), known_texts))
    groups = []
    for rows in members_by(labels):
        rows = rows[np.argsort(-fit[rows], kind="stable")]
        rows = rows[fit[rows] >= _NOISE_FIT]
        if len(rows) > 1 or loners[rows].any():
            core = rows[in_core[rows]]
            groups.append(Group(rows, core, float(stability[core].mean()) if len(core) else 0, 0))
    if not groups:
        return Survey([], np.zeros((0, 0), np.float32), skill_cohesion)

    typical = [group.core if len(group.core) > 1 else group.rows for group in groups]
    members, owners = (
        points[np.concatenate(typical)],
        np.repeat(np.arange(len(groups)), [len(rows) for rows in typical]),
    )
    directions, cohesions = grouping.centres(members, owners)
    for group, cohesion in zip(groups, cohesions.tolist(), strict=True):
        # Standardising takes away the pool's mean, and with it part of what a large group has in common.
        kept = max(1 - len(group.rows) / len(vectors), 0.5) ** 2
        group.cohesion = cohesion / kept if len(group.rows) > 1 else 1
    if names:
        # Spelling is left out, since other words for the same thing are just what an uncovered phrasing is.
        found = nearest_skills(
            grouping.centres(space.meaning_of(members), owners)[0],
            [[texts[row] for row in rows] for rows in typical],
            grouping.centres(space.meaning_of(examples), skills)[0],
            [[each.text for each in sample] for sample in samples],
        )
        for group, (skill, affinity) in zip(groups, found, strict=True):
            group.nearest_skill, group.affinity = names[skill], affinity
    return Survey(groups, directions, skill_cohesion)


def _yardstick(examples: Floats, skills: Indices) -> tuple[float, float]:
    """The fit that nine in ten handled queries have to their skill, and a typical skill's cohesion."""
    sampled = np.bincount(skills) >= _MIN_SAMPLE
    if not sampled.any():
        return _PRIOR_FIT, _PRIOR_COHESION
    fit = float(np.quantile(grouping.fit_to_others(examples, skills)[sampled[skills]], 0.1))
    cohesion = float(np.median(grouping.centres(examples, skills)[1][sampled]))
    return _blend(fit, _PRIOR_FIT, sampled), _blend(cohesion, _PRIOR_COHESION, sampled)


def _blend(measured: float, prior: float, sampled: Mask) -> float:
    return float((measured * sampled.sum() + prior * _PRIOR_SKILLS) / (sampled.sum() + _PRIOR_SKILLS))
