"""The measures of Kummerfeld et al. (2019), as percentages, over the messages that have a label."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from hubbub.events.chat import ThreadAssignment
from hubbub.training.threads.labelled import Labelled

_CONFIDENCE_BINS = 10

ItemT = TypeVar("ItemT")
Results = Sequence[tuple[Labelled, ThreadAssignment]]


class ThreadScores(NamedTuple):
    messages: int
    one_to_one: float
    """Messages in the right thread, once found and true threads are paired off as well as possible."""
    exact_f: float
    """F1 of the threads of two or more messages that are found exactly."""
    link_f: float | None
    """F1 of the links to parents, where the labels have them."""
    calibration_error: float
    """The mean gap between confidence and being right, over ten bins of confidence."""


def score_threads(results: Results) -> ThreadScores:
    scored = [(item, found) for item, found in results if item.thread is not None]
    true = [(found.room, item.thread) for item, found in scored]
    predicted = [(found.room, found.thread_id) for _, found in scored]
    link_f = None
    if all(item.parents for item, _ in scored):
        link_f = _f1(
            {(found.room, found.id, parent) for item, found in scored for parent in item.parents},
            {(found.room, found.id, found.parent_id or found.id) for _, found in scored},
        )
    confidence, right = confidence_and_outcome(results).T
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    error = 100 * float(np.abs(np.bincount(bins, confidence - right)).sum()) / max(len(right), 1)
    return ThreadScores(len(scored), one_to_one(true, predicted), exact_f(true, predicted), link_f, error)


def confidence_and_outcome(results: Results) -> np.ndarray:
    """[decisions, 2]: the confidence, and whether the parent is in the true thread or the message truly starts one."""
    threads = {(found.room, found.id): item.thread for item, found in results}
    seen = set()
    rows = []
    for item, found in results:
        starts = found.id in item.parents if item.parents else (found.room, item.thread) not in seen
        seen.add((found.room, item.thread))
        if item.thread is None or item.message.kind == "system" or item.message.reply_to:
            continue
        if found.parent_id is None:
            rows.append((found.confidence, starts))
        elif (parents_thread := threads.get((found.room, found.parent_id))) is not None:
            rows.append((found.confidence, parents_thread == item.thread))
    return np.array(rows, dtype=float).reshape(-1, 2)


def one_to_one(true: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    rows: dict[Hashable, int] = {}
    columns: dict[Hashable, int] = {}
    overlaps = Counter(
        (rows.setdefault(left, len(rows)), columns.setdefault(right, len(columns)))
        for left, right in zip(true, predicted, strict=True)
    )
    table = csr_array(([count + 1 for count in overlaps.values()], tuple(zip(*overlaps, strict=True))))
    # The matching must be full, so each true thread gets a spare partner that is worth no messages.
    table = hstack([table, eye_array(len(rows))], format="csr")
    matched = table[min_weight_full_bipartite_matching(table, maximize=True)].sum() - len(rows)
    return 100 * float(matched) / len(true)


def exact_f(true: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    def groups(names: Sequence[Hashable]) -> set[tuple[int, ...]]:
        members = defaultdict(list)
        for at, name in enumerate(names):
            members[name].append(at)
        return {tuple(group) for group in members.values() if len(group) > 1}

    return _f1(groups(true), groups(predicted))


def _f1(true: set[ItemT], found: set[ItemT]) -> float:
    return 200 * len(true & found) / max(1, len(true) + len(found))
