"""`hubbub skills`."""

import json
import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import click

from hubbub.cli.options import input_file, json_option, lang_option, settings_from_flags
from hubbub.cli.terminal import printable


@click.command()
@input_file
@json_option
@click.option(
    "--assignments",
    type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
    metavar="OUT",
    help="Write each unhandled query's final {id, cluster_id} to this file; noise has a null cluster.",
)
@lang_option
def skills(file: str, as_json: bool, assignments: Path | None, lang: str | None) -> None:
    """Find missing skills, missed phrasings and bursts in a query log.

    FILE is JSON Lines, plain or gzipped, or - for stdin, oldest first. A line needs only text; one that names
    no skill counts as unhandled:

    \b
      {"text": "wake me at six", "skill": "alarm", "confidence": 0.93, "user": "u1", "ts": 1772443800}

    \b
    Examples:
      hubbub skills queries.jsonl
      hubbub skills queries.jsonl.gz --json --assignments clusters.jsonl
    """
    settings = settings_from_flags(lang=lang)
    if assignments:
        _check_output(assignments, file)

    from hubbub.cli.files import InputFile, write_json_lines
    from hubbub.embedded import QueryPipeline

    source = InputFile(file, settings.max_record_bytes)
    pipeline = QueryPipeline(settings, keep_assignments=assignments is not None)
    alerts = []
    for alert in chain.from_iterable(source.through(pipeline.process)):
        if as_json:
            write_json_lines([alert])
            continue
        alerts.append(alert)
        if source.live:  # the ranking has to wait for an end that may never come
            click.echo(f"{alert.kind}: {printable(alert.label)}", err=True)
    alerts += pipeline.finish()
    if assignments:
        _write_assignments(assignments, pipeline.assignments())
    if as_json:
        write_json_lines(alerts)
    else:
        from hubbub.cli.alert_view import show_alerts
        from hubbub.miner.ranking import rank_alerts

        show_alerts(rank_alerts(alerts), pipeline.counts)
    source.warn(pipeline.notices())
    source.exit_if_any_refused()


def _check_output(out: Path, file: str) -> None:
    """Before the work, not after it."""
    if out.exists():
        if os.path.samestat(out.stat(), os.fstat(0) if file == "-" else Path(file).stat()) and out.is_file():
            raise click.BadParameter("it would overwrite the input", param_hint="--assignments")
    elif not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise click.BadParameter(f"{out.parent} is not a folder that can be written to", param_hint="--assignments")


def _write_assignments(out: Path, assignments: Iterable[tuple[str, str | None]]) -> None:
    with out.open("w", encoding="utf-8") as rows:
        for query_id, cluster_id in assignments:
            rows.write(json.dumps({"id": query_id, "cluster_id": cluster_id}) + "\n")
