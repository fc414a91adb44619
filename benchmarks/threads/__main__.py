"""Tunes every threading method on ubuntu-train, scores it, and prints the table (one-to-one / exact F).

DATA_FOLDER holds ubuntu-train, ubuntu-dev, other-channels-dev and linux-dev, each as .jsonl.gz. Results that are in
the cache folder are printed as they are; --only computes its rows afresh.
"""

import json
import os
import sys
import time
from functools import cache
from pathlib import Path

import click
import structlog
import torch
from threadpoolctl import threadpool_limits

from benchmarks.threads.corpus import TRACKS, Corpus
from benchmarks.threads.methods import METHODS
from benchmarks.threads.table import evaluate, render, result_path
from hubbub.errors import HubbubError


@click.command(help=__doc__)
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--cache",
    "cache_folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".scratch/thread-benchmark",
    show_default=True,
    help="The folder for vectors and results.",
)
@click.option("--only", multiple=True, type=click.Choice(list(METHODS)), help="Run this method again; repeatable.")
@click.option("--track", "tracks", multiple=True, type=click.Choice(list(TRACKS)), help="Run on this input only.")
def main(data_folder: Path, cache_folder: Path, only: tuple[str, ...], tracks: tuple[str, ...]) -> None:
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    cache_folder.mkdir(parents=True, exist_ok=True)
    for track in tracks or TRACKS:
        corpus_in = cache(
            lambda lang, track=track: Corpus(data_folder, cache_folder, TRACKS[track]._replace(lang=lang))
        )
        for name in only or METHODS:
            method, path = METHODS[name], result_path(cache_folder, name, track)
            if track in method.tracks and (only or not path.exists()):
                began_s = time.process_time()
                try:
                    result = evaluate(method, corpus_in(method.tracks[track].lang))
                except (HubbubError, OSError) as error:
                    raise click.ClickException(str(error)) from None
                path.write_text(json.dumps(result), encoding="utf-8")
                click.echo(f"{name}, {track}: {time.process_time() - began_s:.0f} s of CPU", err=True)
    click.echo(render(cache_folder))


if __name__ == "__main__":
    # One thread, so that CPU time is work and not waiting, and training gives the same weights on any number of cores.
    os.environ["HUBBUB_MODEL_THREADS"] = "1"
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main()
