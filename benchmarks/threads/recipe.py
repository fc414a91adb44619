"""Tunes the product's next-sentence recipe.

BERT is too slow to run for each trial. So the terms are computed once, with the true threads as history, and the
weights are those under which most messages then go to the right thread. A history of its own making is less tidy and
scores lower, so the threshold is then lowered as far as helps online.
"""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import NamedTuple

import numpy as np

from benchmarks.threads.cache import Remembered
from benchmarks.threads.corpus import Corpus
from benchmarks.threads.running import Point, Tuned, best_of, online, search, under_true_history
from hubbub.models.loading import load_encoder, load_nsp
from hubbub.models.protocols import NextSentenceScorer, SentenceEncoder
from hubbub.settings import Settings
from hubbub.threader.history import MAX_MESSAGES, History, Utterance
from hubbub.threader.recipe import NSP_THREADS, Mix, Recipe, open_threads
from hubbub.training.threads.labelled import Chat, from_first_label

WARM_UP_MESSAGES = 30
"""Of each room, not scored: threads that began before the labels would look new."""
ROOM_MESSAGES = 80
CONTEXT_MESSAGES = (1, 3, 5)
TRIALS = 1500
THRESHOLD_SHIFTS = (0, -0.1, -0.2)
_RANGES = {"recency": (0.05, 2), "same_speaker": (0.05, 2), "decay_minutes": (0.5, 60), "threshold": (0.2, 2)}
"""The weights are relative to the cosine's."""
_NSP_RANGE = (0.02, 1)


class Decisions(NamedTuple):
    terms: np.ndarray
    """[3, decisions, threads], padded with threads that cannot win."""
    answers: np.ndarray
    """The right thread, or -1 for a new one."""
    pairs: list[list[tuple[str, str]]]

    def leaders(self, mix: Mix) -> np.ndarray:
        return np.argsort(-mix.before_nsp(*self.terms), axis=1, kind="stable")[:, :NSP_THREADS]

    def accuracy(self, mix: Mix, follows: np.ndarray | float = 0.0) -> float:
        scores = mix.before_nsp(*self.terms) + mix.nsp * follows
        chosen = np.where(scores.max(axis=1) > mix.threshold, scores.argmax(axis=1), -1)
        return float((chosen == self.answers).mean())


def _decisions(chats: Sequence[Chat], recipe: Recipe, context_messages: int, warm_up: int) -> Decisions:
    terms, answers, pairs = [], [], []

    def observe(history: History, said: Utterance, parent: int | None) -> None:
        threads = [thread for thread in open_threads(history, said, context_messages) if thread.text]
        if said.vector and threads and said.turn >= warm_up:
            padded = np.tile([[-np.inf], [0.0], [0.0]], MAX_MESSAGES)
            padded[:, : len(threads)] = recipe.terms(history, said, threads)
            terms.append(padded)
            answers.append(next((at for at, thread in enumerate(threads) if thread.last_index == parent), -1))
            pairs.append([(thread.text, said.text) for thread in threads])

    under_true_history(chats, observe)
    return Decisions(np.stack(terms, axis=1)[:, :, : max(map(len, pairs))], np.array(answers), pairs)


def best_mix(
    chats: Sequence[Chat], nsp: NextSentenceScorer, encoder: SentenceEncoder, warm_up: int = WARM_UP_MESSAGES
) -> tuple[Mix, Point]:
    """The context's length is chosen without BERT, and then all weights with it. Also the accuracy after each step."""
    by_length = {length: _decisions(chats, Recipe(nsp, encoder), length, warm_up) for length in CONTEXT_MESSAGES}

    def without_bert(length: int) -> Mix:
        point = search(lambda point: by_length[length].accuracy(Mix(length, nsp=0, **point)), _RANGES, {}, TRIALS)
        return Mix(length, nsp=0, **point)

    rough = max(map(without_bert, CONTEXT_MESSAGES), key=lambda mix: by_length[mix.context_messages].accuracy(mix))
    length = rough.context_messages
    decisions = by_length[length]
    follows = np.full(decisions.terms.shape[1:], -np.inf)
    for row, pairs, leaders in zip(follows, decisions.pairs, decisions.leaders(rough), strict=True):
        asked = leaders[: len(pairs)]
        row[asked] = nsp.score([pairs[at] for at in asked])
    ranges = _RANGES | {"nsp": _NSP_RANGE}
    mix = Mix(length, **search(lambda point: decisions.accuracy(Mix(length, **point), follows), ranges, {}, 2 * TRIALS))
    return mix, {
        "decisions": len(follows),
        "right_without_bert": round(100 * decisions.accuracy(rough), 1),
        "right_with_bert": round(100 * decisions.accuracy(mix, follows), 1),
    }


def _tuned_settings(corpus: Corpus, nsp: NextSentenceScorer) -> Point:
    remembered = Remembered(nsp, corpus.cache_folder), corpus.encoder
    chats = [from_first_label(chat, 0) for chat in corpus.tuning]
    mix, about = best_mix([chat[:ROOM_MESSAGES] for chat in chats], *remembered)
    shifted = [replace(mix, threshold=round(mix.threshold + shift, 3)) for shift in THRESHOLD_SHIFTS]
    best = best_of((Tuned(asdict(each), online(Recipe(*remembered, each))) for each in shifted), chats).settings
    for model in remembered:
        model.save()
    return best | about


def tune(corpus: Corpus) -> Tuned:
    """With the multilingual models it runs as shipped, on the weights found for the English ones."""
    settings = Settings(lang=corpus.track.lang, method="recipe")
    nsp, encoder = load_nsp(settings), load_encoder(settings)
    chosen = _tuned_settings(corpus, nsp) if settings.english else asdict(Mix())
    mix = Mix(**{field.name: chosen[field.name] for field in fields(Mix)})
    # Scoring goes without the cache, so that its time is real. Loading is kept out of that time.
    nsp.score([("Ready?", "Yes.")])
    encoder.encode(["Ready?"])
    return Tuned(chosen, online(Recipe(nsp, encoder, mix)))
