"""`hubbub run`, `send` and `tail`."""

import asyncio
import json
import signal
from collections.abc import Sequence
from contextlib import aclosing
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from hubbub.cli.options import EXIT_SOME_REFUSED, kafka_option, known_option, lang_option, settings_from_flags
from hubbub.cli.terminal import counted, printable
from hubbub.errors import RefusedRecordError

if TYPE_CHECKING:
    from hubbub.bus.terminal_clients import KeyedJson
    from hubbub.events.skills import KnownSkill, SkillDecision
    from hubbub.formats.jsonl import Batch, Refused
    from hubbub.settings import Settings

_HTTP_PORTS = {"ingest": 9471, "encoder": 9472, "threader": 9473, "miner": 9474}
_PUBLIC_TOPICS = ("threads", "thread-summaries", "skill-alerts", "skills", "dead-letters", "chat", "queries")


def prepare_client(**flags: Any) -> "Settings":
    settings = settings_from_flags(**flags)

    from hubbub.bus.clients import quieten_clients
    from hubbub.logs import configure_logs

    configure_logs(settings.log_level)
    quieten_clients(debug=settings.log_level == "debug")
    return settings


@click.command()
@click.argument("services", nargs=-1, required=True, type=click.Choice([*_HTTP_PORTS, "all"]), metavar="SERVICE...")
@kafka_option
@click.option("--triton", metavar="HOST:PORT", help="Triton's gRPC address. Without it, models run in process.")
@lang_option
@click.option("--http-port", type=int, metavar="PORT", help="Where to serve /metrics, /healthz and /readyz.")
def run(services: tuple[str, ...], **flags: Any) -> None:
    """Run services on Kafka, until SIGTERM or Ctrl-C.

    SERVICE is ingest, encoder, threader, miner or all. Missing topics are created. To scale a service, start it again.

    \b
    Examples:
      hubbub run all --lang en
      hubbub run encoder --kafka broker:9092 --triton triton:8001
    """
    settings = prepare_client(**flags)

    from hubbub.bus.runner import run_services

    names = [name for name in _HTTP_PORTS if name in services or "all" in services]
    chosen = {name: import_module(f"hubbub.{name}.service").serve for name in names}
    port = _HTTP_PORTS[names[0]] if settings.http_port is None else settings.http_port
    asyncio.run(run_services(chosen, settings, port))


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option(
    "--to",
    type=click.Choice(["chat", "queries"]),
    help="The input topic. By default chat, if the first usable line has a room or an author, and otherwise queries.",
)
@known_option
@click.option("--app", help="The app that the --known skills belong to. By default, every app.")
@kafka_option
def send(file: str | None, to: str | None, known: tuple[str, ...], app: str | None, kafka: str | None) -> None:
    """Publish a file's events to Kafka: chat keyed by room, or queries keyed by app.

    FILE is JSON Lines, plain or gzipped, or - for stdin. A line that ingest would refuse is reported and not sent.
    Known skills are sent first, and need no FILE.
    """
    if not (file or known):
        raise click.UsageError("Missing argument 'FILE'.")
    if app is not None and not known:
        raise click.UsageError("--app goes with --known; a query names its own app.")
    settings = prepare_client(kafka=kafka)
    if known:
        from hubbub.formats.known import known_events, read_known

        events = known_events(read_known(known), app)
        asyncio.run(publish(events, settings))
        click.echo(f"Sent {counted(len(events), 'known skill')} to {settings.topic_prefix}queries.", err=True)
    if file:
        asyncio.run(_send(file, to, settings))


async def publish(events: "Sequence[SkillDecision | KnownSkill]", settings: "Settings") -> None:
    """Keyed like their app's queries, so that they keep their order."""
    from hubbub.bus.terminal_clients import open_sender
    from hubbub.bus.topics import Topic
    from hubbub.events.codecs import encode_event

    async with open_sender(settings) as send_batch:
        await send_batch([(Topic.QUERIES, (e.app or settings.default_app).encode(), encode_event(e)) for e in events])


async def _send(file: str, to: str | None, settings: "Settings") -> None:
    from hubbub.bus.terminal_clients import open_sender
    from hubbub.cli.files import InputFile

    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's would not interrupt a read from stdin
    source = InputFile(file, settings.max_record_bytes)
    router = _Router(to, settings)
    sent = 0
    async with open_sender(settings) as send_batch:
        for batch in source.through(router.route):
            await send_batch(batch)
            sent += len(batch)
    click.echo(f"Sent {counted(sent, 'event')} to {settings.topic_prefix}{router.to}.", err=True)
    source.exit_if_any_refused()


class _Router:
    """Checks lines as ingest will, and finds their topic and key."""

    def __init__(self, to: str | None, settings: "Settings") -> None:
        from hubbub.ingest.stage import Ingest

        self.to = to
        self._ingest = Ingest(settings)
        self._default_app = settings.default_app

    def route(self, batch: "Batch") -> "list[KeyedJson | Refused]":
        from hubbub.bus.topics import Topic
        from hubbub.formats.jsonl import Refused

        routed: list[KeyedJson | Refused] = []
        for line in batch:
            if isinstance(line, Refused):
                routed.append(line)
                continue
            try:
                to = self.to or _guess_topic(line.value)
                routed.append((Topic(to), self._key(to, line.value).encode(), line.value))
                self.to = to
            except RefusedRecordError as error:
                routed.append(Refused(line.number, str(error)))
        return routed

    def _key(self, to: str, value: bytes) -> str:
        from hubbub.events.internal import Source

        if to == "chat":
            return self._ingest.chat(value, Source(0, 0)).room
        return getattr(self._ingest.query(value, Source(0, 0)), "app", None) or self._default_app


def _guess_topic(value: bytes) -> str:
    from pydantic_core import from_json

    try:
        fields = from_json(value)
    except ValueError:
        return "chat"  # either decoder gives the same reason
    return "chat" if isinstance(fields, dict) and fields.keys() & {"room", "author"} else "queries"


@click.command()
@click.argument("topic")
@click.option("--new", "only_new", is_flag=True, help="Leave out what is already in the topic.")
@click.option("--follow/--no-follow", default=True, help="Wait for more (the default), or stop at the topic's end.")
@click.option("-n", "--count", type=click.IntRange(min=1), help="Stop after this many events.")
@kafka_option
def tail(topic: str, only_new: bool, follow: bool, count: int | None, kafka: str | None) -> None:
    """Print the events of a Kafka topic as JSON Lines, from its start, whether they are JSON or protobuf.

    TOPIC is threads, thread-summaries, skill-alerts, skills, dead-letters, chat or queries, with or without the prefix.
    A cluster that is gone from skills shows as {"id": ..., "gone": true}.
    """
    settings = prepare_client(kafka=kafka)
    name = topic if topic in _PUBLIC_TOPICS else topic.removeprefix(settings.topic_prefix)
    if name not in _PUBLIC_TOPICS:
        raise click.BadParameter(f"choose from {', '.join(_PUBLIC_TOPICS)}", param_hint="TOPIC")
    if asyncio.run(_tail(name, settings, only_new, follow, count)):
        raise click.exceptions.Exit(EXIT_SOME_REFUSED)


async def _tail(name: str, settings: "Settings", only_new: bool, follow: bool, count: int | None) -> int:
    """Returns how many records could not be read."""
    from hubbub.bus.records import decode_public
    from hubbub.bus.terminal_clients import read_topic
    from hubbub.bus.topics import Topic
    from hubbub.cli.files import write_json_lines

    refused = 0
    async with aclosing(read_topic(settings, Topic(name), only_new=only_new, follow=follow)) as batches:
        async for records in batches:
            for record in records:
                try:
                    if name == Topic.SKILLS and record.value is None:
                        click.echo(json.dumps({"id": record.key.decode(errors="replace"), "gone": True}))
                    else:
                        write_json_lines([decode_public(Topic(name), record)])
                except RefusedRecordError as error:
                    refused += 1
                    origin = f"partition {record.partition}, offset {record.offset}"
                    click.echo(f"{origin}: {printable(str(error))}", err=True)
                    continue
                if count is not None and not (count := count - 1):
                    return refused
    return refused
