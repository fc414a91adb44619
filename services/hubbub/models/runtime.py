"""Runs a compiled graph on the CPU: token ids in, one pooled vector per text out.

ONNX Runtime gets one thread, and whole batches run side by side instead. No thread waits for another inside a batch, so
none spins, and the number of threads cannot change the order of any sum.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from hubbub.models.compiled import GRAPH_FILE, PROBE_FILE, WORDS_FILE
from hubbub.models.tokens import Tokens

BATCH_TOKENS = 384  # enough to spread an operator's fixed cost, few enough to stay in the CPU's caches
_MIN_SHARE_TOKENS = 32  # less work than this is not worth handing to another thread
_WINDOW = 1024  # inputs that are tokenised and sorted together, while the window before them runs

Input = TypeVar("Input")


class Runtime:
    """Safe to call from several threads."""

    def __init__(self, folder: Path, pooling: str, threads: int) -> None:
        self._session = _open_session(folder / GRAPH_FILE, unsigned_weights=_saturates(folder))
        self._words = np.asarray(np.load(folder / WORDS_FILE, mmap_mode="r"))  # only the rows in use are ever read
        self._width: int = self._words.shape[1]
        self._pooling = pooling
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="model")

    def pooled(
        self, inputs: Sequence[Input], tokenise: Callable[[Sequence[Input]], list[Tokens]]
    ) -> NDArray[np.float32]:
        """One row per input. For mean pooling it is the mean of the last layer over the input's tokens."""
        result = np.empty((len(inputs), self._width), dtype=np.float32)

        def fill(rows: list[int], batch: list[Tokens]) -> None:
            result[rows] = self._run(batch)

        running: Iterator[None] = iter(())
        for start in range(0, len(inputs), _WINDOW):
            window = tokenise(inputs[start : start + _WINDOW])
            plan = self._plan([len(tokens.ids) for tokens in window])
            rows = [[start + index for index in batch] for batch in plan]
            batches = [[window[index] for index in batch] for batch in plan]
            apply = self._pool.map if self._threads > 1 and len(plan) > 1 else map
            previous, running = running, apply(fill, rows, batches)
            list(previous)
        list(running)
        return result

    def _plan(self, lengths: list[int]) -> list[list[int]]:
        """Indices in batches of about equal size, longest first, so that equal lengths lie together."""
        total = sum(lengths)
        rounds = -(-total // (BATCH_TOKENS * self._threads))
        share = max(total / (rounds * self._threads), _MIN_SHARE_TOKENS)
        batches: dict[int, list[int]] = {}
        planned = 0
        for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
            batches.setdefault(int((planned + lengths[index] / 2) / share), []).append(index)
            planned += lengths[index]
        return list(batches.values())

    def _run(self, batch: list[Tokens]) -> NDArray[np.float32]:
        runs = [(len(list(same)), length) for length, same in groupby(len(tokens.ids) for tokens in batch)]
        bounds = np.cumsum([0, *(texts * length for texts, length in runs)], dtype=np.int64)
        ids = _packed([tokens.ids for tokens in batch])
        feed = {
            "words": self._words[ids],
            "positions": _packed([range(len(tokens.ids)) for tokens in batch]),
            "types": _packed([tokens.types or [0] * len(tokens.ids) for tokens in batch]),
            "run_starts": bounds[:-1, None],
            "run_ends": bounds[1:, None],
            "run_shapes": np.array([(texts, length, self._width) for texts, length in runs], dtype=np.int64),
        }
        (hidden,) = self._session.run(None, feed)
        parts = zip(np.split(hidden, bounds[1:-1]), runs, strict=True)
        return np.concatenate([self._pool_run(part.reshape(*run, -1)) for part, run in parts])

    def _pool_run(self, hidden: NDArray[np.float32]) -> NDArray[np.float32]:
        if self._pooling == "cls":
            return hidden[:, 0]
        if self._pooling == "max":
            return np.asarray(hidden.max(axis=1))
        return np.asarray(hidden.sum(axis=1) / np.float32(hidden.shape[1]))


def _open_session(graph: Path, *, unsigned_weights: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every batch shape
    options.log_severity_level = 3
    if unsigned_weights:
        options.add_session_config_entry("session.x64quantprecision", "1")  # the work of the graph optimiser
    else:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # it finds nothing to do
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _saturates(folder: Path) -> bool:
    """Without VNNI, x86 sums uint8 x int8 products in 16 bits. Unsigned weights are exact there, but half as fast."""
    probe = _open_session(folder / PROBE_FILE, unsigned_weights=False)
    (sums,) = probe.run(None, {"levels": np.full((1, 64), 255, dtype=np.uint8)})
    return bool((sums != 64 * 255 * 127).any())


def _packed(rows: Sequence[Sequence[int]]) -> NDArray[np.int64]:
    return np.fromiter(chain.from_iterable(rows), dtype=np.int64)
