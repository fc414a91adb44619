"""The default method: a learned ranker scores each candidate parent, and the scores add up per thread."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hubbub.models.protocols import NextSentenceScorer
from hubbub.threader.features import Floats, Signals, signals_for
from hubbub.threader.history import History, Utterance
from hubbub.threader.network import option_scores
from hubbub.threader.placing import Placement
from hubbub.threader.weights import RankerWeights
from hubbub.threader.words import code_of

SENSITIVITY_SPAN_LOGITS = 10.0
START_BIAS = 0.4
LEISURE_START_BIAS = -1.3
"""Added to the logit of starting a thread. Trained on support, the ranker cuts leisurely social talk too readily."""
CLOSE_CALL_SHARE = 0.7
"""A decision is close when the best thread has less than this share of the probability."""
NSP_PAIRS = 3
NSP_WEIGHT = 0.5


class Choice(NamedTuple):
    candidate: int | None
    share: float


def log_odds(probability: float) -> float:
    bounded = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(bounded / (1 - bounded))


def choose(logits: Floats, same_thread: Floats) -> Choice:
    """The likeliest parent within the likeliest thread, or None where starting a thread is likelier."""
    shares = np.exp(logits - logits.max())
    shares /= shares.sum()
    thread_shares = same_thread @ shares[:-1]
    best = int(thread_shares.argmax())
    if shares[-1] > thread_shares[best]:
        return Choice(None, float(shares[-1]))
    return Choice(int((shares[:-1] * same_thread[best]).argmax()), float(thread_shares[best]))


def rivals(logits: Floats, same_thread: Floats) -> list[int]:
    """The best candidate of each of the few likeliest threads."""
    found: list[int] = []
    for candidate in np.argsort(-logits[:-1], kind="stable").tolist():
        if len(found) == NSP_PAIRS or (found and logits[candidate] < logits.max() - 3):
            break
        if not same_thread[candidate, found].any():
            found.append(candidate)
    return found


class Ranker:
    def __init__(self, weights: RankerWeights, nsp_loader: Callable[[], NextSentenceScorer] | None = None) -> None:
        self.weights = weights
        self._nsp_loader = nsp_loader
        self._encoder = code_of(weights.encoder)
        self._dimensions = weights.tensors["gist"].shape[-2]

    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement:
        signals = signals_for(history, said)
        if signals is None:
            return Placement(None, 1.0)
        return self.decide(history, said, signals, self.logits(signals, said), sensitivity, may_ask_nsp)

    def logits(self, signals: Signals, said: Utterance) -> Floats:
        """The ensemble's mean log probability of each option."""
        vectors = signals.vectors
        if said.model != self._encoder or vectors.shape[1] != self._dimensions:
            vectors = np.zeros((len(vectors), self._dimensions), dtype=np.float32)
        inputs = signals.pairs, signals.message[None], signals.same_thread, vectors
        logits: Floats = option_scores(np, self.weights.tensors, *inputs).mean(axis=0)[:, 0]
        return logits

    def decide(
        self, history: History, said: Utterance, signals: Signals, logits: Floats, sensitivity: float, may_ask_nsp: bool
    ) -> Placement:
        tuning = self.weights.calibration
        logits = logits.copy()
        logits[-1] += START_BIAS + LEISURE_START_BIAS * signals.leisure
        logits[-1] += SENSITIVITY_SPAN_LOGITS * (sensitivity - 0.5)
        choice = choose(logits, signals.same_thread)
        asked = may_ask_nsp and choice.share < CLOSE_CALL_SHARE and self._ask_nsp(history, said, signals, logits)
        if asked:
            choice = choose(logits, signals.same_thread)
        odds = math.exp(tuning.confidence_slope * log_odds(choice.share) + tuning.confidence_intercept)
        parent = None if choice.candidate is None else int(signals.candidates[choice.candidate])
        return Placement(parent, odds / (1 + odds), asked)

    def _ask_nsp(self, history: History, said: Utterance, signals: Signals, logits: Floats) -> bool:
        """Move the rival threads' logits, in place, by what the cross-encoder makes of their best candidates."""
        if self._nsp_loader is None or not said.vector:
            return False
        asked = rivals(logits, signals.same_thread)
        pairs = [(history.entries[signals.candidates[candidate]][0].text, said.text) for candidate in asked]
        for candidate, follows in zip(asked, self._nsp_loader().score(pairs).tolist(), strict=True):
            logits[:-1] += signals.same_thread[candidate] * (NSP_WEIGHT * log_odds(follows))
        return True
