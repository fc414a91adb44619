"""The order in which people should read alerts and clusters."""

from collections.abc import Iterable

from hubbub.events.skills import SkillAlert, SkillCluster


def rank_alerts(alerts: Iterable[SkillAlert]) -> list[SkillAlert]:
    """Most people affected first (queries, where users are not named), discounted by how unsure the cluster is."""
    return sorted(alerts, key=lambda alert: (-(alert.users or alert.queries) * alert.stability, alert.id))


def rank_clusters(clusters: Iterable[SkillCluster]) -> list[SkillCluster]:
    return sorted(clusters, key=lambda cluster: (-(cluster.users or cluster.queries) * cluster.stability, cluster.id))
