"""Collects training examples by running the threader, so that they hold its own history, mistakes included."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.errors import HubbubError
from hubbub.events.internal import Source
from hubbub.settings.threader import ThreaderSettings
from hubbub.threader.features import MAX_CANDIDATES, Floats, Signals, signals_for
from hubbub.threader.history import History, Utterance
from hubbub.threader.placing import Placement
from hubbub.threader.ranker import Ranker
from hubbub.threader.stage import Threader
from hubbub.training.threads.labelled import Chat, Labelled, thread_chats

UNKNOWN, OTHER_THREAD, SAME_THREAD, PARENT = -1, 0, 1, 2


class Examples(NamedTuple):
    """Decisions, padded to MAX_CANDIDATES. The last of the options is "starts a thread"."""

    pairs: NDArray[np.float16]
    message: NDArray[np.float16]
    threads: NDArray[np.int8]
    """Equal for candidates of one predicted thread; -1 for padding."""
    vector_rows: NDArray[np.int32]
    """Rows of the collector's table of vectors, the new message's last."""
    verdicts: NDArray[np.int8]
    """[decisions, options]"""

    def subset(self, decisions: NDArray[np.intp]) -> "Examples":
        return Examples._make(array[decisions] for array in self)

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Collector:
    """A placer that notes each decision's signals and labels on the way."""

    def __init__(self) -> None:
        self._vector_rows: dict[bytes, int] = {b"": 0}
        self._ranker: Ranker | None = None
        self._labels: dict[str, Labelled] = {}
        self._notes: list[tuple[np.ndarray, ...]] = []
        self._wanted: Container[Source] | None = None
        self.noted: list[Labelled] = []
        """The message of each example of the last collection."""

    def collect(
        self, chats: Sequence[Chat], ranker: Ranker | None, wanted: Container[Source] | None = None
    ) -> Examples:
        """One example for each labelled message. Without a ranker, a rule of thumb makes the history.

        Given `wanted`, the labels are explicit replies, which the history obeys as it does in use,
        and the examples are the wanted messages, labelled or not.
        """
        self._ranker, self._wanted, self.noted = ranker, wanted, []
        for chat in chats:
            self._labels = {item.message.id: item for item in chat}
            thread_chats([chat], Threader(ThreaderSettings.model_construct(), placer=self))
        notes, self._notes = self._notes, []
        if not notes:
            raise HubbubError("the file has no labelled message that could answer an earlier one")
        return Examples._make(map(np.array, zip(*notes, strict=True)))

    def vectors(self) -> Floats:
        width = max(map(len, self._vector_rows))
        packed = b"".join(vector.ljust(width, b"\0") for vector in self._vector_rows)
        table = np.frombuffer(packed, dtype=np.int8).reshape(-1, width).astype(np.float32)
        table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1)
        return table

    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement:
        label = self._labels[said.id]
        signals = signals_for(history, said)
        if signals is None:
            return Placement(None, 1.0)
        candidates = [history.entries[index][0] for index in signals.candidates.tolist()]
        verdicts = [self._verdict(label, candidate.id) for candidate in candidates]
        start = UNKNOWN if not label.parents else PARENT if said.id in label.parents else OTHER_THREAD
        labelled = max(*verdicts, start) >= SAME_THREAD
        if labelled if self._wanted is None else label.message.source in self._wanted:
            self._note(signals, [*candidates, said], [*verdicts, start])
            self.noted.append(label)
        if self._wanted is not None and label.parents:
            return Placement(self._obeyed_parent(history, label), 1.0)
        if self._ranker is None:
            people = {said.person, *(mention.person for mention in said.mentions)}
            involved = [at for at, candidate in enumerate(candidates) if candidate.person in people]
            return Placement(int(signals.candidates[involved[-1]]) if involved else None, 1.0)
        return self._ranker.decide(history, said, signals, self._ranker.logits(signals, said), sensitivity, False)

    def _obeyed_parent(self, history: History, label: Labelled) -> int | None:
        verdicts = [self._verdict(label, earlier.id) for earlier, _ in history.entries]
        best = max(range(len(verdicts)), key=lambda index: (verdicts[index], index))
        return best if verdicts[best] >= SAME_THREAD else None

    def _verdict(self, label: Labelled, candidate_id: str) -> int:
        if candidate_id in label.parents:
            return PARENT
        thread = self._labels[candidate_id].thread
        if label.thread is not None and label.thread == (candidate_id if thread is None else thread):
            return SAME_THREAD
        return UNKNOWN if thread is None or label.thread is None else OTHER_THREAD

    def _note(self, signals: Signals, utterances: list[Utterance], verdicts: list[int]) -> None:
        count = len(signals.candidates)
        options = [*range(count), MAX_CANDIDATES]
        pairs = np.zeros((MAX_CANDIDATES, signals.pairs.shape[1]), dtype=np.float16)
        pairs[:count] = signals.pairs
        threads = np.full(MAX_CANDIDATES, -1, dtype=np.int8)
        threads[:count] = signals.same_thread.argmax(axis=1)
        rows = np.zeros(MAX_CANDIDATES + 1, dtype=np.int32)
        rows[options] = [self._vector_rows.setdefault(said.vector, len(self._vector_rows)) for said in utterances]
        padded_verdicts = np.full(MAX_CANDIDATES + 1, UNKNOWN, dtype=np.int8)
        padded_verdicts[options] = verdicts
        self._notes.append((pairs, signals.message.astype(np.float16), threads, rows, padded_verdicts))
