"""The `hubbub` command: finds a subcommand, and turns what goes wrong into a message and an exit status."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from hubbub.cli.terminal import printable
from hubbub.errors import HubbubError

_EXIT_INTERRUPTED = 130  # as a shell reports SIGINT
_EXIT_PIPE_CLOSED = 141  # and SIGPIPE

# Each command's module and summary. A module is imported only to run its command, so that --help is quick.
_COMMANDS = {
    "threads": ("threads", "Sort a chat file into threads."),
    "skills": ("skills", "Find missing skills, missed phrasings and bursts in a query log."),
    "clusters": ("clusters", "List the miner's clusters as they stand."),
    "decide": ("clusters", "Accept, dismiss, merge or rename a cluster."),
    "export": ("clusters", "Write clusters' phrasings as CSV or Rasa NLU YAML."),
    "run": ("kafka", "Run services on Kafka."),
    "send": ("kafka", "Publish a file's events to Kafka."),
    "tail": ("kafka", "Print the events of a Kafka topic."),
    "train": ("train", "Train a model on your own data."),
    "evaluate": ("train", "Score Hubbub on a labelled file."),
}
_EXTRA_BY_MODULE = {
    **dict.fromkeys(["aiohttp", "aiokafka", "faust", "grpc", "mode", "prometheus_client", "tritonclient"], "kafka"),
    **dict.fromkeys(["sklearn", "torch", "transformers"], "train"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"hubbub.cli.{_COMMANDS[cmd_name][0]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
            ctx.exit(_EXIT_PIPE_CLOSED)
        except KeyboardInterrupt:
            ctx.exit(_EXIT_INTERRUPTED)
        except (HubbubError, OSError) as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from None
        except ModuleNotFoundError as error:
            extra = _EXTRA_BY_MODULE.get((error.name or "").partition(".")[0])
            if extra is None:
                raise
            raise click.ClickException(
                f"this needs Hubbub's `{extra}` extra ({error.name} is not installed). "
                f"In Hubbub's source folder, run: pip install '.[{extra}]'"
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="hubbub", prog_name="hubbub")
def main() -> None:
    """Sort group chat into threads, and find out what an assistant's users want and do not get.

    \b
      hubbub threads chat.jsonl
      hubbub skills queries.jsonl.gz --lang en

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some records were refused.
    """
