"""Ranked alerts for people to read. Each kind has a name and a sign as well as a colour."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from rich.text import Text

from hubbub.cli.page import Page
from hubbub.cli.terminal import counted, printable
from hubbub.events.skills import AlertKind, SkillAlert, SkillCluster, Trend

_HEADINGS: dict[AlertKind, tuple[str, str]] = {
    "new_skill": ("+ New skill", "green"),
    "uncovered_phrasing": ("~ Missed phrasing", "yellow"),
    "burst": ("▲ Burst", "red"),
}
_EXAMPLES_SHOWN = 3
_BARS = "·▁▂▃▄▅▆▇█"
_MAX_BARS = 48


def show_alerts(alerts: Sequence[SkillAlert], counts: Mapping[str, int], clusters: Sequence[SkillCluster] = ()) -> None:
    """Print the alerts in the order given, then what became of the queries."""
    page = Page()
    name_the_app = len({(alert.app, alert.lang) for alert in alerts}) > 1
    by_id = {cluster.id: cluster for cluster in clusters}
    dismissed = sum(cluster.status == "dismissed" for cluster in clusters)
    for rank, alert in enumerate(alerts, start=1):
        number = f"{rank:>{len(str(len(alerts)))}}. "
        page.print(_card(page, number, alert, by_id.get(alert.cluster_id or ""), name_the_app), end="\n\n")
    if not alerts and not dismissed:
        page.print(Text("No alerts: no need recurs often enough, and no skill is far above its usual rate."))
    shares = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
    queries = counted(sum(counts.values()), "query", "queries")
    left_out = f"; {counted(dismissed, 'cluster')} dismissed" if dismissed else ""
    page.print(Text(f"{counted(len(alerts), 'alert')} from {queries} ({shares}){left_out}", "dim"))


def show_clusters(clusters: Sequence[SkillCluster]) -> None:
    page = Page()
    name_the_app = len({(cluster.app, cluster.lang) for cluster in clusters}) > 1
    for cluster in clusters:
        margin = f"{printable(cluster.id)}  {cluster.status:<9} {cluster.queries:>7,}  "
        line = Text(printable(cluster.label), "dim" if cluster.status == "dismissed" else "bold")
        if cluster.skill:
            line.append(f"  → {printable(cluster.skill)}", "yellow")
        if name_the_app:
            line.append(f"  ({_app(cluster)})", "dim")
        page.print(page.hanging(Text(margin), line))
    page.print(Text(counted(len(clusters), "cluster"), "dim"))


def _app(event: SkillAlert | SkillCluster) -> str:
    return printable(f"{event.app}/{event.lang}" if event.lang else event.app)


def _plot(trend: Trend, until: datetime | None) -> str:
    counts, step = trend.queries, timedelta(hours=trend.step_hours)
    if until and trend.start:  # the quiet steps since
        counts = counts + [0] * min((until - trend.start) // step + 1 - len(counts), _MAX_BARS - len(counts))
    bars = "".join(_BARS[math.ceil(count / max(counts) * (len(_BARS) - 1))] for count in counts)
    since = f" from {trend.start:%Y-%m-%d %H:%M}" if trend.start else ""
    return f"trend: {bars}  up to {max(counts):,} in {counted(trend.step_hours, 'hour')},{since}"


def _card(page: Page, rank: str, alert: SkillAlert, cluster: SkillCluster | None, name_the_app: bool) -> Text:
    kind, colour = _HEADINGS[alert.kind]
    heading = Text.assemble((kind, f"bold {colour}"), "  ", (printable(alert.label), "bold"))
    if alert.skill and alert.skill != alert.label:
        heading.append(f"  → {printable(alert.skill)}", colour)
    facts = [counted(alert.queries, "query", "queries")]
    if alert.users:
        facts.append(counted(alert.users, "user"))
    if alert.kind != "burst":
        facts.append(f"stability {alert.stability:.2f}")
    if alert.ts:
        facts.append(f"raised {alert.ts:%Y-%m-%d %H:%M} UTC")
    if name_the_app:
        facts.append(_app(alert))
    if alert.cluster_id:
        facts.append(printable(alert.cluster_id))
    if cluster and cluster.status == "accepted":
        facts.append("accepted")
    rows = [Text(" · ".join(facts), "dim")]
    if alert.trend:
        rows.append(Text(_plot(alert.trend, cluster.ts if cluster and alert.kind != "burst" else None), "dim"))
    if alert.keywords:
        rows.append(Text(printable("keywords: " + ", ".join(alert.keywords)), "dim"))
    rows += [Text(f"“{printable(example.text)}”") for example in alert.examples[:_EXAMPLES_SHOWN]]
    bar = Text(" " * len(rank) + "│ ", colour)
    return Text("\n").join([page.hanging(Text(rank), heading), *(page.hanging(bar, row, bar) for row in rows)])
