"""The next-sentence recipe, a method that needs no training data.

Each open thread scores a weighted sum of BERT's probability that the message follows the thread's last few
messages, the cosine of the same two texts, a decay with time, and a bonus where the speaker spoke in it within a
minute. The best thread is joined unless it is under a threshold. Filler is left out of the threads' texts.
"""

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hubbub.models.protocols import NextSentenceScorer, SentenceEncoder
from hubbub.threader.history import THREAD_TIMEOUT_MS, History, Utterance
from hubbub.threader.placing import Placement

NSP_THREADS = 3
"""Only the threads that lead on the other terms are put to BERT, which is slow."""
_MINUTE_MS = 60_000

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Mix:
    """The defaults are what `python -m benchmarks.threads` finds on Ubuntu IRC."""

    context_messages: int = 5
    nsp: float = 0.0894
    cosine: float = 1.0
    recency: float = 0.417
    same_speaker: float = 0.424
    decay_minutes: float = 3.36
    threshold: float = 0.771

    def before_nsp(self, cosines: Floats, silent_minutes: Floats, same_speaker: Floats) -> Floats:
        recency = np.exp(-silent_minutes / self.decay_minutes)
        scores: Floats = self.cosine * cosines + self.recency * recency + self.same_speaker * same_speaker
        return scores


class OpenThread(NamedTuple):
    last_index: int
    text: str
    silent_minutes: float
    same_speaker: bool


def open_threads(history: History, said: Utterance, context_messages: int) -> list[OpenThread]:
    """The latest first."""
    ages_ms = (said.time_ms - history.times_ms(said.time_ms)).tolist()
    members: dict[str, list[int]] = {}
    for index in reversed(range(len(history.entries))):
        members.setdefault(history.entries[index][1].thread_id, []).append(index)
    threads = []
    for indices in members.values():
        if ages_ms[indices[0]] <= THREAD_TIMEOUT_MS:
            utterances = {index: history.entries[index][0] for index in indices}
            texts = [utterance.text for utterance in utterances.values() if utterance.vector][:context_messages]
            spoke = any(
                utterance.person == said.person and ages_ms[index] <= _MINUTE_MS
                for index, utterance in utterances.items()
            )
            threads.append(OpenThread(indices[0], " ".join(reversed(texts)), ages_ms[indices[0]] / _MINUTE_MS, spoke))
    return threads


class Recipe:
    def __init__(self, nsp: NextSentenceScorer, encoder: SentenceEncoder, mix: Mix | None = None) -> None:
        self._nsp, self._encoder, self._mix = nsp, encoder, mix or Mix()
        self._vectors: WeakKeyDictionary[History, dict[str, Floats]] = WeakKeyDictionary()
        """Of the texts that each room's last message needed: the next one needs nearly the same."""

    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement:
        mix = self._mix
        threads = open_threads(history, said, mix.context_messages)
        if not said.vector:  # filler goes where its speaker just was, or else to the latest thread
            ranked = sorted(threads, key=lambda thread: not thread.same_speaker)
            return Placement(ranked[0].last_index if ranked else None, 0.5)
        threads = [thread for thread in threads if thread.text]
        if not threads:
            return Placement(None, 1.0)
        scores = mix.before_nsp(*self.terms(history, said, threads))
        best = self._best(said, threads, scores, mix.threshold + sensitivity - 0.5)
        if best is None:
            return Placement(None, 0.5)
        share = float(scores[best]) / (mix.cosine + mix.recency + mix.same_speaker)
        return Placement(threads[best].last_index, min(max(share, 0.0), 1.0))

    def terms(self, history: History, said: Utterance, threads: list[OpenThread]) -> Floats:
        """[3, threads]: the arguments of `Mix.before_nsp`."""
        texts = [said.text, *(thread.text for thread in threads)]
        known = self._vectors.get(history, {})
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, self._encoder.encode(new), strict=True))
        self._vectors[history] = {text: known[text] for text in texts}
        vectors = np.array([known[text] for text in texts])
        cosines = (vectors[1:] * vectors[0]).sum(axis=1)
        return np.array([cosines, [each.silent_minutes for each in threads], [each.same_speaker for each in threads]])

    def _best(self, said: Utterance, threads: list[OpenThread], scores: Floats, threshold: float) -> int | None:
        """Add BERT's term, asking only where its answer could change the outcome."""
        weight = self._mix.nsp
        leaders: list[int] = np.argsort(-scores, kind="stable")[:NSP_THREADS].tolist()
        if scores[leaders[0]] > max([threshold, *(scores[leaders[1:]] + weight)]):
            return leaders[0]
        best, best_score = None, threshold
        for at in leaders:
            if scores[at] + weight <= best_score:
                break
            score = float(scores[at] + weight * self._nsp.score([(threads[at].text, said.text)])[0])
            if score > best_score:
                best, best_score = at, score
        return best
