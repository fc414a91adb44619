"""Runs one method on one track, keeps the result, and prints all that are kept."""

import gc
import json
import time
from pathlib import Path
from typing import Any

from benchmarks.threads.corpus import TRACKS, Corpus
from benchmarks.threads.methods import METHODS, Method
from benchmarks.threads.running import measure


def result_path(cache_folder: Path, method: str, track: str) -> Path:
    return cache_folder / f"{method}.{track}.json"


def evaluate(method: Method, corpus: Corpus) -> dict[str, Any]:
    tuned = method.tune(corpus)
    columns = {}
    for name in corpus.track.columns:
        chats = corpus.column(name)
        gc.collect()  # or the method would pay for walking the training data
        began_s = time.process_time()
        found = tuned.run(chats)
        cpu_ms = 1000 * (time.process_time() - began_s) / len(found)
        one_to_one, exact_f = measure(found)
        columns[name] = {"one_to_one": one_to_one, "exact_f": exact_f, "cpu_ms": cpu_ms}
    return {"settings": tuned.settings, "columns": columns}


def render(cache_folder: Path) -> str:
    """A Markdown table, and under it what the tuning chose."""
    names = [name for track in TRACKS.values() for name in track.columns]
    rows = [["Method", *names, "CPU ms a message"], ["---"] * (len(names) + 2)]
    chosen = []
    for key, method in METHODS.items():
        paths = {track: result_path(cache_folder, key, track) for track in method.tracks}
        results = {track: json.loads(path.read_bytes()) for track, path in paths.items() if path.exists()}
        cells = {name: cell for result in results.values() for name, cell in result["columns"].items()}
        if cells:
            scores = [
                "{one_to_one:.1f} / {exact_f:.1f}".format(**cells[name]) if name in cells else "" for name in names
            ]
            rows.append([method.title, *scores, f"{cells[names[0]]['cpu_ms']:.2f}" if names[0] in cells else ""])
        chosen += [
            f"- {key}, {track}: {json.dumps(each['settings'])}" for track, each in results.items() if each["settings"]
        ]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *chosen])
