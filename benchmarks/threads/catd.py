"""Context-aware thread detection (Tan et al. 2019): FLOW, MATCH and COMBINE, small enough to train on one core."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.threads.corpus import Corpus
from benchmarks.threads.running import Tuned, online, under_true_history
from hubbub.threader.history import History, Utterance, compact
from hubbub.threader.placing import Placement
from hubbub.training.schedule import descend
from hubbub.training.threads.labelled import Chat

Variant = Literal["flow", "match", "combine"]

THREADS = 12
CONTEXT_MESSAGES = 6
COMPONENTS = 48
CODE_WIDTH = 16
HIDDEN = 48
EPOCHS = 1
BATCH_SIZE = 64
LEARNING_RATE = 0.01
_MINUTE_EDGES = np.array([1, 2, 3, 5, 8, 15, 30, 60, 240])
_TURN_EDGES = np.array([2, 3, 4, 6, 9, 14, 22, 40])
_CODE_VALUES = 12
_CODES = 4


class Window(NamedTuple):
    """What one decision sees; in training, with a leading axis over decisions. A code of 0 is padding."""

    threads: np.ndarray
    """[THREADS, CONTEXT_MESSAGES, COMPONENTS], the latest thread first, each padded at its start."""
    codes: np.ndarray
    """[THREADS, CONTEXT_MESSAGES, 4]: the same speaker or not, minutes ago, messages ago, and who names whom."""
    message: np.ndarray
    names_someone: np.ndarray


class Reader:
    """Turns a room's history into windows, with vectors cut down to their principal components."""

    def __init__(self, chats: Sequence[Chat]) -> None:
        vectors = [item.message.vector for chat in chats for item in chat if item.message.vector is not None]
        sample = np.array([np.frombuffer(compact(vector), np.int8) for vector in vectors[:: len(vectors) // 8000 + 1]])
        pca = PCA(COMPONENTS, svd_solver="covariance_eigh").fit(functional.normalize(torch.tensor(sample).float()))
        self._mean = pca.mean_.astype(np.float32)
        self._axes = (pca.components_.T / np.sqrt(pca.explained_variance_.mean()) / 2).astype(np.float32)

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        if not vectors.shape[1]:  # nothing but filler
            return np.zeros((len(vectors), COMPONENTS), np.float32)
        wide = vectors.astype(np.float32)
        lengths = np.linalg.norm(wide, axis=1, keepdims=True)
        return (wide / np.maximum(lengths, 1) - self._mean) @ self._axes * (lengths > 0)

    def window(self, history: History, said: Utterance) -> tuple[Window, list[int]]:
        """Also the index in the history of each thread's last message."""
        rows = history.rows
        last = np.flatnonzero(rows["is_last_of_thread"])[::-1][:THREADS]
        members = rows["thread"] == rows["thread"][last, None]
        from_end = members[:, ::-1].cumsum(axis=1)[:, ::-1]
        thread, index = np.nonzero(members & (from_end <= CONTEXT_MESSAGES))
        slots = thread, CONTEXT_MESSAGES - from_end[thread, index]
        people = rows["person"][index]
        named = said.mentions[0].person if said.mentions else 0
        threads = np.zeros((THREADS, CONTEXT_MESSAGES, COMPONENTS), np.float16)
        threads[slots] = self._project(rows["vector"][index])
        codes = np.ones((len(index), _CODES), np.int8)
        codes[:, 0] += people == said.person
        codes[:, 1] += _MINUTE_EDGES.searchsorted((said.time_ms - rows["time_ms"][index]) / 60_000, "right")
        codes[:, 2] += _TURN_EDGES.searchsorted(said.turn - rows["turn"][index], "right")
        to = rows["to"][index]
        codes[:, 3] += (people == named) + 2 * (to == said.person) + 4 * ((to == named) & bool(named))
        padded = np.zeros((THREADS, CONTEXT_MESSAGES, _CODES), np.int8)
        padded[slots] = codes
        message = self._project(np.frombuffer(said.vector, np.int8)[None])[0]
        return Window(threads, padded, message, np.array(bool(named))), last.tolist()


class Network(nn.Module):
    def __init__(self, variant: Variant, reads_names: bool) -> None:
        super().__init__()
        self.variant, self.reads_names = variant, reads_names
        self.codes = nn.Embedding(_CODES * _CODE_VALUES, CODE_WIDTH)
        self.own_code = nn.Embedding(2, CODE_WIDTH)
        self.new_thread = nn.Parameter(torch.randn(COMPONENTS + CODE_WIDTH) / 2)
        self.lstm = nn.LSTM(COMPONENTS + CODE_WIDTH, HIDDEN, batch_first=True)
        self.gate = nn.Linear(HIDDEN, 1)
        self.score = nn.Linear(HIDDEN, 1)

    def forward(self, threads: Tensor, codes: Tensor, message: Tensor, names_someone: Tensor) -> Tensor:
        """[decisions, THREADS + 1]: the logit of each thread, and last that of a new one."""
        count, used = len(message), _CODES if self.reads_names else _CODES - 1
        present = codes[..., 0] > 0
        indices = (codes.long() + _CODE_VALUES * torch.arange(_CODES))[..., :used]
        one_hot = torch.zeros(*present.shape, _CODES * _CODE_VALUES).scatter_(-1, indices, 0.5)
        steps = torch.cat([threads.float(), one_hot @ self.codes.weight], -1) * present[..., None]
        new = functional.pad(self.new_thread[None], (0, 0, CONTEXT_MESSAGES - 1, 0))
        steps = torch.cat([steps, new.expand(count, 1, -1, -1)], 1)
        present = functional.pad(present, (0, 0, 0, 1))
        present[:, -1, -1] = True
        own = torch.cat([message, self.own_code(names_someone.long() * self.reads_names)], -1)[:, None]
        if self.variant != "match":
            steps = torch.cat([steps, own[:, None].expand(-1, THREADS + 1, -1, -1)], 2)
        states = self.lstm(steps.flatten(0, 1))[0].unflatten(0, (count, THREADS + 1))
        summary = states[:, :, -1]
        if self.variant != "flow":
            own_state = self.lstm(own)[0]
            match = self._match(states[:, :, :CONTEXT_MESSAGES], present, own_state)
            if self.variant == "match":
                summary = match
            else:
                gate = self.gate(_unit(match) - _unit(own_state)).sigmoid()
                summary = gate * summary + (1 - gate) * match
        return self.score(summary.tanh())[..., 0].masked_fill(~present[..., -1], -torch.inf)

    @staticmethod
    def _match(states: Tensor, present: Tensor, own_state: Tensor) -> Tensor:
        attention = (states * own_state[:, None]).sum(-1).masked_fill(~present, -1e4).softmax(-1)
        # Scaled so that the product's elements are about 1, like the states that COMBINE mixes them with.
        return HIDDEN * _unit((attention[..., None] * states).sum(2)) * _unit(own_state)


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)


class Catd(NamedTuple):
    reader: Reader
    network: Network

    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement:
        window, last = self.reader.window(history, said)
        with torch.inference_mode():
            logits = self.network(*(torch.from_numpy(part[None]) for part in window))[0].numpy()
        best = int(logits.argmax())
        return Placement(last[best] if best < THREADS else None, 1.0)


class Lessons(NamedTuple):
    reader: Reader
    windows: list[Tensor]
    answers: Tensor


def lessons_from(chats: Sequence[Chat]) -> Lessons:
    reader = Reader(chats)
    windows, answers = [], []

    def observe(history: History, said: Utterance, parent: int | None) -> None:
        window, last = reader.window(history, said)
        if parent is None or parent in last:
            windows.append(window)
            answers.append(THREADS if parent is None else last.index(parent))

    under_true_history(chats, observe)
    parts = [torch.from_numpy(np.stack(part)) for part in zip(*windows, strict=True)]
    return Lessons(reader, parts, torch.tensor(answers))


def train(lessons: Lessons, variant: Variant, reads_names: bool = False, epochs: int = EPOCHS) -> Network:
    torch.manual_seed(0)
    network = Network(variant, reads_names)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(lessons.answers)).split(BATCH_SIZE)]

    def loss_of(batch: Tensor) -> Tensor:
        return functional.cross_entropy(network(*(part[batch] for part in lessons.windows)), lessons.answers[batch])

    descend(network.parameters(), batches, loss_of, LEARNING_RATE)
    return network.eval()


@lru_cache(maxsize=1)
def _lessons(corpus: Corpus) -> Lessons:
    return lessons_from(corpus.training())


def tune(corpus: Corpus, variant: Variant, reads_names: bool = False) -> Tuned:
    lessons = _lessons(corpus)
    network = train(lessons, variant, reads_names)
    return Tuned({"decisions": len(lessons.answers)}, online(Catd(lessons.reader, network)))
