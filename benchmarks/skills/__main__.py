"""Compares ways to cluster an assistant's queries, and Hubbub's miner with its peers. Prints Markdown tables.

DATA_FOLDER holds clinc150-test, massive-en, massive-ko and massive-zh, each as .jsonl.gz. Results that are in the
cache folder are printed as they are; --only computes its rows afresh. The peers need the `bench` dependency group.
"""

import os
import sys
import time
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import click
import structlog
from threadpoolctl import threadpool_limits

from benchmarks.skills.corpus import Corpus
from benchmarks.skills.table import render, result_path, store
from benchmarks.skills.trials import TRIALS, Trial
from hubbub.errors import HubbubError

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--cache",
    "cache_folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/skill-benchmark",
    show_default=True,
    help="The folder for vectors and results.",
)
@click.option("--only", multiple=True, metavar="PATTERN", help="Run these rows again, such as 'side-*'; repeatable.")
@click.option("--list", "list_rows", is_flag=True, help="Print the rows' names and stop.")
@click.option("--adapter", type=_FILE, help="An adapter of the English sentence encoder, for encoder-adapted.")
@click.option("--ids", "ids_file", type=_FILE, help="Query ids, one a line: their sets are scored on them alone.")
def main(
    data_folder: Path,
    cache_folder: Path,
    only: tuple[str, ...],
    list_rows: bool,
    adapter: Path | None,
    ids_file: Path | None,
) -> None:
    if list_rows:
        click.echo("\n".join(trial.key for trial in TRIALS))
        return
    due = _matching(only) if only else [trial for trial in TRIALS if not result_path(cache_folder, trial).exists()]
    ids = set(ids_file.read_text(encoding="utf-8").split()) if ids_file else set()
    corpus_of = cache(lambda name: Corpus(name, data_folder, cache_folder, adapter))
    cache_folder.mkdir(parents=True, exist_ok=True)
    try:
        for trial in due:
            began_s = time.process_time()
            store(result_path(cache_folder, trial), trial.run(corpus_of(trial.data_set)))
            click.echo(f"{trial.key}: {time.process_time() - began_s:.0f} s of CPU", err=True)
        click.echo(render(TRIALS, cache_folder, corpus_of, ids))
    except (HubbubError, FileNotFoundError) as error:
        raise click.ClickException(str(error)) from None
    except ModuleNotFoundError as error:
        raise click.ClickException(f"{error}; install the peers with `uv pip install --group bench`") from None


def _matching(patterns: tuple[str, ...]) -> list[Trial]:
    for pattern in patterns:
        if not any(fnmatchcase(trial.key, pattern) for trial in TRIALS):
            raise click.BadParameter(f"no row is called {pattern!r}; --list names them", param_hint="--only")
    return [trial for trial in TRIALS if any(fnmatchcase(trial.key, pattern) for pattern in patterns)]


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    # One thread, so that CPU time is work and not waiting. The variables reach the libraries that load later.
    os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    with threadpool_limits(1):
        main()
