"""`hubbub clusters`, `decide` and `export`: on Kafka, or on the files of `hubbub skills`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hubbub.cli.options import json_option, kafka_option
from hubbub.errors import HubbubError, RefusedRecordError

if TYPE_CHECKING:
    from hubbub.events.skills import SkillCluster

_MAX_LINE_BYTES = 8 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_ARGUMENT_BY_DECISION = {"accept": None, "dismiss": None, "merge": "into", "rename": "name", "reopen": None}

_from_option = click.option(
    "--from",
    "file",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    help="A file that `hubbub skills --clusters` wrote, in place of Kafka's skills topic.",
)


@click.command()
@_from_option
@json_option
@kafka_option
def clusters(file: str | None, as_json: bool, kafka: str | None) -> None:
    """List the miner's clusters as they stand: id, status, queries and label, the most important first."""
    from hubbub.cli.alert_view import show_clusters
    from hubbub.cli.files import write_json_lines

    (write_json_lines if as_json else show_clusters)(_load(file, kafka))


@click.command()
@click.argument("ids", nargs=-1, metavar="[CLUSTER]...")
@click.option("--format", "form", type=click.Choice(["csv", "rasa"]), default="csv", show_default=True)
@_from_option
@kafka_option
def export(ids: tuple[str, ...], form: str, file: str | None, kafka: str | None) -> None:
    """Write clusters' phrasings to stdout, as CSV or Rasa NLU YAML. By default, of all alerted or accepted ones.

    \b
    Examples:
      hubbub export c5f0e3a91b7d2 --format rasa > parcel.yml
      hubbub export --from clusters.jsonl > phrasings.csv
    """
    from hubbub.formats import phrasings

    text = phrasings.WRITERS[form](phrasings.choose(_load(file, kafka), ids))
    # Without a byte order mark, Excel misreads Korean and Chinese.
    sys.stdout.buffer.write(text.encode("utf-8-sig" if form == "csv" else "utf-8"))


@click.command()
@click.argument("decision", type=click.Choice(list(_ARGUMENT_BY_DECISION)))
@click.argument("cluster")
@click.argument("argument", required=False, metavar="[INTO|NAME]")
@click.option(
    "--to",
    "file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Add it to this file, for `hubbub skills --decisions`, in place of sending it to Kafka.",
)
@kafka_option
def decide(decision: str, cluster: str, argument: str | None, file: Path | None, kafka: str | None) -> None:
    """Accept, dismiss, merge or rename a cluster. A dismissed one stays quiet; reopen takes decisions back.

    \b
    Examples:
      hubbub decide dismiss c5f0e3a91b7d2
      hubbub decide merge c5f0e3a91b7d2 c09b44e6d1a70
      hubbub decide rename c09b44e6d1a70 "Track a parcel" --to decisions.jsonl
    """
    from pydantic_core import to_json

    from hubbub.events.codecs import decode_event
    from hubbub.events.skills import SkillDecision

    field = _ARGUMENT_BY_DECISION[decision]
    if (field is None) != (argument is None):
        raise click.UsageError(f"{decision} takes CLUSTER {f'and {field.upper()}' if field else 'alone'}.")
    try:
        fields = {"decision": decision, "cluster_id": cluster} | ({field: argument} if field else {})
        event = decode_event(SkillDecision, to_json(fields))
    except (RefusedRecordError, ValueError) as error:
        raise click.UsageError(str(error)) from None
    if file:
        with file.open("a+b") as lines:
            lines.seek(0)
            if lines.read(2) == _GZIP_MAGIC:
                raise HubbubError(f"{file} is gzipped, and a plain line would damage it; unpack it first")
            lines.seek(max(lines.seek(0, os.SEEK_END) - 1, 0))
            line_end = b"" if lines.read() in (b"", b"\n") else b"\n"  # an editor may have left the last line open
            lines.write(line_end + to_json(event, exclude_none=True) + b"\n")
        return

    import asyncio

    from hubbub.cli.kafka import prepare_client, publish
    from hubbub.formats.phrasings import choose

    # The miner has the last word, but its refusal would only show among the dead letters.
    named = choose(_load(None, kafka), [cluster, *filter(None, [event.into])])
    if len({(each.app, each.lang) for each in named}) > 1:
        raise HubbubError("clusters of different apps or languages cannot be merged")
    event.app, settings = named[0].app, prepare_client(kafka=kafka)
    asyncio.run(publish([event], settings))
    click.echo(f"Sent the decision to {settings.topic_prefix}queries.", err=True)


def _load(file: str | None, kafka: str | None) -> "list[SkillCluster]":
    from hubbub.miner.ranking import rank_clusters

    if file:
        return rank_clusters(_read(file))

    import asyncio

    from hubbub.bus.terminal_clients import read_clusters
    from hubbub.cli.kafka import prepare_client

    return rank_clusters(asyncio.run(read_clusters(prepare_client(kafka=kafka))))


def _read(file: str) -> "list[SkillCluster]":
    from hubbub.events.codecs import decode_event
    from hubbub.events.skills import SkillCluster
    from hubbub.formats.jsonl import Refused, read_batches

    found = []
    for line in (line for batch in read_batches(file, _MAX_LINE_BYTES) for line in batch):
        if isinstance(line, Refused):
            raise HubbubError(f"{file}: {line}")
        try:
            found.append(decode_event(SkillCluster, line.value))
        except RefusedRecordError as error:
            raise HubbubError(
                f"{file}: line {line.number} is not a cluster that `hubbub skills --clusters` wrote: {error}"
            ) from None
    return found
