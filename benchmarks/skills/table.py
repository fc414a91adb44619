"""Keeps each trial's clusters on disk, and scores all that are kept into Markdown tables."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.skills.corpus import Corpus
from benchmarks.skills.measures import scores
from benchmarks.skills.trials import Result, Trial

_COLUMNS = {
    "ari": ("ARI", ".1f"),
    "ri": ("RI", ".2f"),
    "silhouette": ("Silhouette", ".3f"),
    "coverage": ("Coverage", ".1f"),
    "clusters": ("Clusters", ".0f"),
    "cpu_s": ("CPU s", ".1f"),
    "note": ("Note", ""),
}


def result_path(cache_folder: Path, trial: Trial) -> Path:
    return cache_folder / f"{trial.key}.json"


def store(path: Path, result: Result | None) -> None:
    if result is None:
        path.unlink(missing_ok=True)
    else:
        path.write_text(json.dumps(asdict(result), default=np.ndarray.tolist), encoding="utf-8")


def render(
    trials: Sequence[Trial], cache_folder: Path, corpus_of: Callable[[str], Corpus], ids: Collection[str] = ()
) -> str:
    """A set of which `ids` names some queries is scored on those alone; the clusters are still the whole set's."""
    tables = []
    kept = (trial for trial in trials if result_path(cache_folder, trial).exists())
    for (heading, data_set), group in groupby(kept, lambda trial: (trial.table, trial.data_set)):
        corpus = corpus_of(data_set)
        rows = np.flatnonzero([query in ids for query in corpus.ids])
        rows = rows if len(rows) else np.arange(len(corpus.ids))
        cells = {trial: _scored(result_path(cache_folder, trial), corpus, rows) for trial in group}
        header, *body = _ari_grid(cells) if next(iter(cells)).column else _all_measures(cells)
        lines = (f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *body))
        tables.append(f"{heading} ({len(rows):,} of {len(corpus.ids):,} queries scored)\n\n" + "\n".join(lines))
    return "\n\n".join(tables)


def _scored(path: Path, corpus: Corpus, rows: np.ndarray) -> dict:
    stored = json.loads(path.read_bytes())
    each = [scores(np.array(corpus.intents)[rows], np.array(run)[rows]) for run in stored.pop("runs")]
    return stored | {name: mean(one[name] for one in each) for name in each[0]}


def _all_measures(cells: dict[Trial, dict]) -> list[list[str]]:
    shown = {name: form for name, form in _COLUMNS.items() if any(c[name] not in (None, "") for c in cells.values())}
    lines = [["Method", *(title for title, _ in shown.values())]]
    for trial, cell in cells.items():
        texts = ("" if cell[name] is None else format(cell[name], spec) for name, (_, spec) in shown.items())
        lines.append([trial.title, *texts])
    return lines


def _ari_grid(cells: dict[Trial, dict]) -> list[list[str]]:
    texts = {(trial.title, trial.column): f"{cell['ari']:.1f}" for trial, cell in cells.items()}
    titles, columns = (dict.fromkeys(names) for names in zip(*texts, strict=True))
    return [["ARI", *columns], *([title, *(texts.get((title, column), "") for column in columns)] for title in titles)]
