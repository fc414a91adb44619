"""The next-sentence recipe, a method that needs no training data.

Each open thread scores a weighted sum of BERT's probability that the message follows the thread's last few
messages, the cosine of the same two texts, a decay with time, and a bonus where the speaker spoke in it within a
minute. The best thread is joined unless it is under a threshold. Filler is left out of the threads' texts.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hubbub.models.protocols import NextSentenceScorer, SentenceEncoder
from hubbub.threader.history import THREAD_TIMEOUT_MS, History, Utterance
from hubbub.threader.placing import Placement

MAX_THREADS = 10
"""Only the threads that were active last are tried, as each costs a pass through BERT."""
_SAME_SPEAKER_MS = 60_000


@dataclass(frozen=True)
class Mix:
    context_messages: int = 3
    nsp: float = 0.3
    cosine: float = 0.5
    recency: float = 0.2
    same_speaker: float = 0.3
    decay_minutes: float = 5.0
    threshold: float = 0.45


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
    for indices in list(members.values())[:MAX_THREADS]:
        if ages_ms[indices[0]] <= THREAD_TIMEOUT_MS:
            utterances = {index: history.entries[index][0] for index in indices}
            texts = [utterance.text for utterance in utterances.values() if utterance.vector][:context_messages]
            spoke = any(
                utterance.person == said.person and ages_ms[index] <= _SAME_SPEAKER_MS
                for index, utterance in utterances.items()
            )
            threads.append(OpenThread(indices[0], " ".join(reversed(texts)), ages_ms[indices[0]] / 60_000, spoke))
    return threads


class Recipe:
    def __init__(self, nsp: NextSentenceScorer, encoder: SentenceEncoder, mix: Mix | None = None) -> None:
        self._nsp, self._encoder, self._mix = nsp, encoder, mix or Mix()

    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement:
        mix = self._mix
        threads = open_threads(history, said, mix.context_messages)
        if not said.vector:  # filler goes where its speaker just was, or else to the latest thread
            ranked = sorted(threads, key=lambda thread: not thread.same_speaker)
            return Placement(ranked[0].last_index if ranked else None, 0.5)
        threads = [thread for thread in threads if thread.text]
        if not threads:
            return Placement(None, 1.0)
        vectors = self._encoder.encode([said.text, *(thread.text for thread in threads)])
        partial = mix.cosine * (vectors[1:] * vectors[0]).sum(axis=1)
        partial += [
            mix.recency * math.exp(-thread.silent_minutes / mix.decay_minutes) + mix.same_speaker * thread.same_speaker
            for thread in threads
        ]
        best, best_score = None, mix.threshold + sensitivity - 0.5
        for at in np.argsort(-partial, kind="stable").tolist():
            if partial[at] + mix.nsp <= best_score:  # not even a certain BERT would change the outcome
                break
            score = float(partial[at] + mix.nsp * self._nsp.score([(threads[at].text, said.text)])[0])
            if score > best_score:
                best, best_score = threads[at].last_index, score
        most = mix.nsp + mix.cosine + mix.recency + mix.same_speaker
        return Placement(best, 0.5 if best is None else min(max(best_score / most, 0.0), 1.0))
