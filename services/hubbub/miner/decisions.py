"""Applies people's decisions to the clusters."""

from collections.abc import Collection

import numpy as np

from hubbub.errors import RefusedRecordError
from hubbub.events.internal import CleanDecision
from hubbub.miner.alerts import cluster_id
from hubbub.miner.likeness import Sample
from hubbub.miner.lineage import MAX_MERGES_KEPT, Cluster, Ruling
from hubbub.miner.pool import Pool
from hubbub.settings.miner import MinerSettings


def decide(decision: CleanDecision, pools: Collection[Pool], settings: MinerSettings) -> Pool:
    """Returns the pool that changed. Raises RefusedRecordError, and then nothing has."""
    pool, cluster = _find(decision.cluster_id, decision.app, pools)
    if decision.decision == "reopen":
        _reopen(pool, cluster)
    elif decision.decision == "merge":
        its_pool, staying = _find(decision.into or "", decision.app, pools)
        if its_pool is not pool:
            raise RefusedRecordError("clusters of different apps or languages cannot be merged")
        _merge(pool, cluster, staying, settings)
    else:
        ruling = _rule(pool, cluster, settings)
        if decision.decision == "rename":
            ruling.name = decision.name
        else:
            ruling.verdict = "accepted" if decision.decision == "accept" else "dismissed"
    pool.lineage.changed = True
    return pool


def _find(wanted: str, app: str, pools: Collection[Pool]) -> tuple[Pool, Cluster]:
    # The app only brings a decision to the right miner; ids are unique without it.
    for pool in sorted(pools, key=lambda pool: pool.app != app):
        key = pool.key
        for cluster in pool.lineage.clusters.values():
            if cluster_id(key, cluster.number) == wanted:
                return pool, cluster
            if any(cluster_id(key, number) == wanted for number in cluster.merged):
                raise RefusedRecordError(f"the cluster {wanted} has been merged into {cluster_id(key, cluster.number)}")
    if all(pool.app != app for pool in pools):
        raise RefusedRecordError(f'there is no cluster {wanted!r}, and no query of the app {app!r}; is "app" right?')
    raise RefusedRecordError(f"the app {app!r} has no cluster {wanted!r}; it has faded or dissolved, or never existed")


def _rule(pool: Pool, cluster: Cluster, settings: MinerSettings) -> Ruling:
    if cluster.ruling is None:
        if len(pool.lineage.decided) >= settings.max_decided_clusters:
            raise RefusedRecordError(
                f"{settings.max_decided_clusters:,} clusters of this app and language carry a decision "
                "(HUBBUB_MAX_DECIDED_CLUSTERS); reopen one that no longer matters"
            )
        return cluster.rule(_sample(pool, cluster), pool.micro.started, pool.clock.now_ms)
    return cluster.ruling


def _reopen(pool: Pool, cluster: Cluster) -> None:
    if cluster.ruling and not cluster.ruling.had_alert:
        cluster.alerted, cluster.alerted_ms, cluster.skill = False, None, None
        for item in pool.micro.items:
            item.reported &= item.cluster != cluster.number
    cluster.ruling = None


def _sample(pool: Pool, cluster: Cluster) -> Sample:
    rows = {item.serial: row for row, item in enumerate(pool.micro.items) if item.cluster == cluster.number}
    if not rows:
        raise RefusedRecordError(f"the cluster {cluster_id(pool.key, cluster.number)} has faded")
    core = [rows[serial] for serial in cluster.core if serial in rows]
    return Sample.of(pool.micro, np.array(core or list(rows.values())))


def _merge(pool: Pool, leaving: Cluster, staying: Cluster, settings: MinerSettings) -> None:
    samples = leaving.ruling.samples if leaving.ruling else [_sample(pool, leaving)]
    ruling = _rule(pool, staying, settings)
    ruling.samples[1:] = [*ruling.samples[1:], *samples][-MAX_MERGES_KEPT:]
    ruling.seen_below = pool.micro.started
    leaving.listed = True
    staying.take_in(leaving)
    staying.core += leaving.core
    staying.skill = staying.skill or leaving.skill
    ruling.had_alert |= leaving.ruling.had_alert if leaving.ruling else leaving.alerted
    del pool.lineage.clusters[leaving.number]
    for item in pool.micro.items:
        if item.cluster == leaving.number:
            item.cluster = staying.number
