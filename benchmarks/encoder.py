"""Hubbub's encoder beside sentence-transformers' default `encode`: the same model and texts, in one run.

    python benchmarks/encoder.py queries.jsonl --lang en

The two take turns, each with its default threads on the CPU, and each one's best round counts. Loading is not timed.
Only distinct texts are used, and every round has texts of its own, so that no cache helps either side.
"""

import gzip
import json
import os
import random
import time
from pathlib import Path

import click
import numpy as np
from sentence_transformers import SentenceTransformer

from hubbub.models.cpus import usable_cpus
from hubbub.models.loading import encoder_recipe, load_encoder
from hubbub.settings.models import ModelSettings

WARM_UP_TEXTS = 64


def read_texts(path: Path) -> list[str]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        texts = sorted({json.loads(line)["text"] for line in file if line.strip()})
    random.Random(0).shuffle(texts)
    return texts


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--lang", help="`en` for the English encoder; the multilingual one without it.")
@click.option("--texts", "round_size", default=2000, show_default=True, help="Texts in a round, at most.")
@click.option("--rounds", default=3, show_default=True)
def main(file: Path, lang: str | None, round_size: int, rounds: int) -> None:
    texts = read_texts(file)
    warm_up, texts = texts[:WARM_UP_TEXTS], texts[WARM_UP_TEXTS:]
    round_size = min(round_size, len(texts) // rounds)
    if round_size < 1:
        raise click.ClickException(f"{file} has too few distinct texts")
    settings = ModelSettings(lang=lang, triton=None, encoder_adapter=None)
    model = encoder_recipe(settings).model
    ours, theirs = load_encoder(settings), SentenceTransformer(model, device="cpu")
    sides = {"hubbub": (ours.encode, "false"), "sentence_transformers": (theirs.encode, "true")}
    ours.encode([" ".join(warm_up)] * 32)  # enough text to make it load its whole tokenizer
    theirs.encode(warm_up)

    wall_s = dict.fromkeys(sides, float("inf"))
    cpu_s = dict(wall_s)
    cosines = []
    for start in range(0, rounds * round_size, round_size):
        vectors = []
        for side, (encode, parallel_tokenizer) in sides.items():
            os.environ["TOKENIZERS_PARALLELISM"] = parallel_tokenizer  # each side's own default
            began_wall, began_cpu = time.perf_counter(), time.process_time()
            vectors.append(encode(texts[start : start + round_size]))
            wall_s[side] = min(wall_s[side], time.perf_counter() - began_wall)
            cpu_s[side] = min(cpu_s[side], time.process_time() - began_cpu)
        cosines.append((vectors[0] * vectors[1]).sum(axis=1) / np.linalg.norm(vectors[1], axis=1))

    report = {
        "model": model,
        "cpus": usable_cpus(),
        "texts_per_round": round_size,
        "texts_per_s": {side: round(round_size / seconds) for side, seconds in wall_s.items()},
        "speedup": round(wall_s["sentence_transformers"] / wall_s["hubbub"], 2),
        "speedup_in_cpu_time": round(cpu_s["sentence_transformers"] / cpu_s["hubbub"], 2),
        "mean_cosine": round(float(np.mean(cosines)), 5),
        "lowest_cosine": round(float(np.min(cosines)), 5),
    }
    click.echo(json.dumps(report))


if __name__ == "__main__":
    main()
