"""Ranked alerts for people to read. Each kind has a name and a sign as well as a colour."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from hubbub.cli.page import Page
from hubbub.cli.terminal import counted, printable
from hubbub.events.skills import AlertKind, SkillAlert

_HEADINGS: dict[AlertKind, tuple[str, str]] = {
    "new_skill": ("+ New skill", "green"),
    "uncovered_phrasing": ("~ Missed phrasing", "yellow"),
    "burst": ("▲ Burst", "red"),
}
_EXAMPLES_SHOWN = 3


def show_alerts(alerts: Sequence[SkillAlert], counts: Mapping[str, int]) -> None:
    """Print the alerts in the order given, then what became of the queries."""
    page = Page()
    name_the_app = len({(alert.app, alert.lang) for alert in alerts}) > 1
    for rank, alert in enumerate(alerts, start=1):
        page.print(_card(page, f"{rank:>{len(str(len(alerts)))}}. ", alert, name_the_app), end="\n\n")
    if not alerts:
        page.print(Text("No alerts: no need recurs often enough, and no skill is far above its usual rate."))
    shares = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
    queries = counted(sum(counts.values()), "query", "queries")
    page.print(Text(f"{counted(len(alerts), 'alert')} from {queries} ({shares})", "dim"))


def _card(page: Page, rank: str, alert: SkillAlert, name_the_app: bool) -> Text:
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
        facts.append(printable(f"{alert.app}/{alert.lang}" if alert.lang else alert.app))
    rows = [Text(" · ".join(facts), "dim")]
    if alert.keywords:
        rows.append(Text(printable("keywords: " + ", ".join(alert.keywords)), "dim"))
    rows += [Text(f"“{printable(example.text)}”") for example in alert.examples[:_EXAMPLES_SHOWN]]
    bar = Text(" " * len(rank) + "│ ", colour)
    return Text("\n").join([page.hanging(Text(rank), heading), *(page.hanging(bar, row, bar) for row in rows)])
