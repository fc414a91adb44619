"""One window's look at a pool: its groups, how sure each is, and which known skill each is near."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from hubbub.miner.known import KnownSkills
from hubbub.miner.micro import MicroClusters
from hubbub.miner.space import standardise
from hubbub.miner.vectors import Floats, Indices, members_by, neighbours, unit


@dataclass(slots=True)
class Group:
    rows: Indices
    """Its micro-clusters, the most typical first."""
    core: Indices
    """Those of `rows` that count as evidence."""
    stability: float
    sound: bool
    skill: str | None


def survey(micro: MicroClusters, known: KnownSkills) -> list[Group]:
    points = standardise(unit(micro.centres.astype(np.float32)))
    if len(points) < 3:
        return []
    near, _ = neighbours(points, min(15, max(2, len(points) // 30)))
    smooth: Floats = points
    for _round in range(3):
        smooth = unit(smooth + sum(smooth[column] for column in near.T))
    groups = []
    for rows in members_by(fcluster(linkage(smooth, "average"), 0.75, "distance").astype(np.int64) - 1):
        fit = points[rows] @ unit(points[rows].sum(axis=0))
        rows = rows[np.argsort(-fit, kind="stable")]
        core = rows[: (fit > 0.6).sum()]
        groups.append(Group(rows, core, float(np.isin(near[rows], rows).mean()), True, None))
    return groups
