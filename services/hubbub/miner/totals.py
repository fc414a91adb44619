"""What each alert's finding has come to by the end of a file."""

from collections.abc import Iterable
from dataclasses import dataclass

from hubbub.events.skills import SkillAlert
from hubbub.miner.catalogue import Catalogue
from hubbub.miner.clock import DAY_MS, HOUR_MS
from hubbub.miner.context import Context
from hubbub.miner.known import HISTORY_HOURS, KnownSkill
from hubbub.miner.micro import count_users
from hubbub.miner.pool import Pool


@dataclass(slots=True)
class _Burst:
    alert: SkillAlert
    skill: KnownSkill
    queries_before: int
    last_ms: int


class Totals:
    """Follows the alerts of one run. It grows with their number, and is not part of a snapshot."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._alerts: dict[str, SkillAlert] = {}
        self._bursts: dict[int, list[_Burst]] = {}

    def note(self, pool: Pool, alerts: list[SkillAlert]) -> None:
        """To be called with a pool's new alerts, and whenever its hour has passed."""
        bursts = self._bursts.setdefault(pool.key, [])
        for burst in list(bursts):
            if (last_ms := burst.skill.burst_ms or 0) - burst.last_ms > DAY_MS:
                bursts.remove(burst)  # that is another burst
            elif last_ms > burst.last_ms:
                burst.last_ms, first = last_ms, burst.alert
                queries = max(_queries_by_then(burst.skill, pool) - burst.queries_before, first.queries)
                reviewed = Catalogue(pool, self._context).review(first) or first
                totals = {"queries": queries, "users": first.users * queries // first.queries}
                self._alerts[first.id] = reviewed.model_copy(update=totals)
        for alert in alerts:
            self._alerts[alert.id] = alert
            if alert.cluster_id is None and (skill := pool.known.skills.get(alert.skill or "")):
                before = _queries_by_then(skill, pool) - alert.queries
                bursts.append(_Burst(alert, skill, before, skill.burst_ms or 0))
        if self._context.ledger is not None:
            self._context.ledger.keep_counts(pool.key, (item.serial for item in pool.micro.items))

    def findings(self, pools: Iterable[Pool]) -> list[SkillAlert]:
        """The alerts with their findings' totals, less the dismissed. Those whose clusters have merged are one."""
        by_name = {(pool.app, pool.lang): (pool.key, Catalogue(pool, self._context)) for pool in pools}
        ledger, findings = self._context.ledger, {}
        for alert in self._alerts.values():
            key, catalogue = by_name.get((alert.app, alert.lang), (0, None))
            if catalogue is None or ledger is None or (cluster := catalogue.find(alert.cluster_id)) is None:
                findings[alert.id] = alert
            elif reviewed := catalogue.review(alert):
                members, ids = catalogue.members(cluster), catalogue.ids(cluster)
                if alert.kind == "burst":
                    findings[alert.id] = reviewed.model_copy(update={"cluster_id": ids[0], "trend": alert.trend})
                elif ids[0] not in findings or alert.cluster_id == ids[0]:
                    queries = max(ledger.total(key, (item.serial for item in members), ids), alert.queries)
                    totals = {"cluster_id": ids[0], "queries": queries, "users": max(count_users(members), alert.users)}
                    findings[ids[0]] = reviewed.model_copy(update=totals)
        return list(findings.values())


def _queries_by_then(skill: KnownSkill, pool: Pool) -> int:
    """The skill's queries up to the end of the hour in which it was last seen bursting."""
    hours = min((pool.hour or 0) - (skill.burst_ms or 0) // HOUR_MS, HISTORY_HOURS)
    return skill.queries - (skill.this_hour + int(skill.past_hours[1:hours].sum()) if hours > 0 else 0)
