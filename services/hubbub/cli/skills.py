"""`hubbub skills`."""

import json
import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hubbub.cli.options import input_file, json_option, known_option, lang_option, settings_from_flags
from hubbub.cli.terminal import printable
from hubbub.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.embedded import QueryPipeline

_OUTPUT_FILE = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)


@click.command()
@input_file
@json_option
@click.option(
    "--assignments",
    type=_OUTPUT_FILE,
    metavar="OUT",
    help="Write each unhandled query's final {id, cluster_id} to this file; noise has a null cluster.",
)
@click.option(
    "--clusters", type=_OUTPUT_FILE, metavar="OUT", help="Write each cluster's final state, for `hubbub export --from`."
)
@known_option
@click.option(
    "--decisions",
    type=click.Path(exists=True, dir_okay=False),
    help="Decisions on this log's clusters, as `hubbub decide --to` writes them.",
)
@lang_option
@click.option("--encoder-adapter", type=click.Path(exists=True, dir_okay=False), help="An adapter for the encoder.")
def skills(
    file: str,
    as_json: bool,
    assignments: Path | None,
    clusters: Path | None,
    known: tuple[str, ...],
    decisions: str | None,
    lang: str | None,
    encoder_adapter: str | None,
) -> None:
    """Find missing skills, missed phrasings and bursts in a query log.

    FILE is JSON Lines, plain or gzipped, or - for stdin, oldest first. A line needs only text; one that names
    no skill counts as unhandled:

    \b
      {"text": "wake me at six", "skill": "alarm", "confidence": 0.93, "user": "u1", "ts": 1772443800}

    \b
    Examples:
      hubbub skills queries.jsonl
      hubbub skills queries.jsonl.gz --json --assignments assigned.jsonl
      hubbub skills failures.jsonl --known nlu.yml --clusters clusters.jsonl
    """
    settings = settings_from_flags(lang=lang, encoder_adapter=encoder_adapter)
    inputs = [file, *known, *filter(None, [decisions])]
    for flag, out in (("--assignments", assignments), ("--clusters", clusters)):
        if out:
            _check_output(out, inputs, flag)
    if assignments and clusters and assignments.resolve() == clusters.resolve():
        raise click.BadParameter("it is also the file of --assignments", param_hint="--clusters")

    from hubbub.cli.files import InputFile, write_json_lines
    from hubbub.embedded import QueryPipeline

    pipeline = QueryPipeline(settings, keep_assignments=assignments is not None)
    sources = [InputFile(file, settings.max_record_bytes)]
    if decisions:
        sources.append(InputFile(decisions, settings.max_record_bytes, optional=True))
        pipeline.expect_decisions(sources[-1].read_ahead())
    if known:
        _teach(pipeline, known)
    unwritten = []
    for source in sources:
        pipeline.next_input()
        for alert in chain.from_iterable(source.through(pipeline.process)):
            if as_json and not decisions:
                write_json_lines([alert])
            elif as_json:  # a decision may yet dismiss it
                unwritten.append(alert)
            elif source.live:  # the ranking has to wait for an end that may never come
                click.echo(f"{alert.kind}: {printable(alert.label)}", err=True)
    unwritten += pipeline.finish()
    if assignments:
        _write_assignments(assignments, pipeline.assignments())
    if clusters:
        with clusters.open("wb") as rows:
            write_json_lines(pipeline.clusters(), rows)
    if as_json:
        write_json_lines(pipeline.standing(unwritten))
    else:
        from hubbub.cli.alert_view import show_alerts

        show_alerts(pipeline.findings(), pipeline.counts, pipeline.clusters())
    sources[0].warn(pipeline.notices())
    for source in sources:
        source.exit_if_any_refused()


def _teach(pipeline: "QueryPipeline", paths: Iterable[str]) -> None:
    from hubbub.events.codecs import encode_event
    from hubbub.formats.jsonl import Line, Refused
    from hubbub.formats.known import known_events, read_known

    events = known_events(read_known(paths))
    for result in pipeline.process([Line(n, encode_event(event)) for n, event in enumerate(events, start=1)]):
        if isinstance(result, Refused):
            raise HubbubError(f"the known skill {events[result.line - 1].known_skill!r}: {result.reason}")


def _check_output(out: Path, inputs: Iterable[str], flag: str) -> None:
    """Before the work, not after it."""
    if out.exists():
        stats = (os.fstat(0) if path == "-" else Path(path).stat() for path in inputs)
        if out.is_file() and any(os.path.samestat(out.stat(), stat) for stat in stats):
            raise click.BadParameter("it would overwrite the input", param_hint=flag)
    elif not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise click.BadParameter(f"{out.parent} is not a folder that can be written to", param_hint=flag)


def _write_assignments(out: Path, assignments: Iterable[tuple[str, str | None]]) -> None:
    with out.open("w", encoding="utf-8") as rows:
        for query_id, cluster_id in assignments:
            rows.write(json.dumps({"id": query_id, "cluster_id": cluster_id}) + "\n")
