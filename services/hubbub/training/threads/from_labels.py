"""Trains a ranker from nothing on chats with labelled links. The shipped rankers are made this way."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

import numpy as np
import structlog
from scipy.optimize import minimize
from scipy.special import logit

from hubbub.errors import HubbubError
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings.threader import ThreaderSettings
from hubbub.threader.ranker import Ranker
from hubbub.threader.stage import Threader
from hubbub.threader.weights import Calibration, RankerWeights
from hubbub.training.threads.examples import Collector, Examples
from hubbub.training.threads.fitting import Plan, fit, labelled_loss, stacked
from hubbub.training.threads.labelled import Chat, encode, from_first_label, thread_chats
from hubbub.training.threads.scores import confidence_and_outcome
from hubbub.training.threads.variants import Style, variants

_CONTEXT_MESSAGES = 100
_HELD_OUT_EVERY = 20
_STYLES: list[tuple[Style, bool]] = [
    ("busy", False),
    ("busy", True),
    ("quiet", False),
    ("quiet", True),
    ("social", True),
]
"""Each with whether leading nicks are taken off."""

log = structlog.get_logger(__name__)


def labelled_parts(chats: list[Chat]) -> list[Chat]:
    parts = [from_first_label(chat, _CONTEXT_MESSAGES) for chat in chats if any(item.parents for item in chat)]
    if not parts:
        raise HubbubError('no message has "gold": {"thread": ..., "parents": [...]}, which this training needs')
    return parts


def rewritten(chats: list[Chat], encoder: SentenceEncoder, random: Random) -> Iterator[list[Chat]]:
    """The chats once in each style."""
    encode(chats, encoder)
    for style, nickless in _STYLES:
        rooms = [room for chat in chats for room in variants(chat, random, style, nickless=nickless)]
        encode(rooms, encoder)
        yield rooms


def train_ranker(chats: list[Chat], encoder: SentenceEncoder, plan: Plan, members: int, seed: int) -> RankerWeights:
    chats, random, collector = labelled_parts(chats), Random(seed), Collector()
    held_out = chats[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
    sets = list(rewritten([chat for at, chat in enumerate(chats, 1) if at % _HELD_OUT_EVERY], encoder, random))

    log.info("training a rough ranker, whose threads are the history that the final one learns from")
    examples = collector.collect([room for at, rooms in enumerate(sets) for room in rooms[at::12] or rooms], None)
    rough = fit(examples, collector.vectors(), labelled_loss(examples), replace(plan, steps=plan.steps // 6 + 1), seed)
    ranker = Ranker(RankerWeights(stacked([rough]), encoder.name))
    examples = Examples.joined([collector.collect(rooms, ranker) for rooms in sets])

    log.info("training the ensemble", decisions=len(examples.pairs), members=members)
    vectors, loss = collector.vectors(), labelled_loss(examples)
    networks = [fit(examples, vectors, loss, plan, seed * members + at) for at in range(members)]
    weights = RankerWeights(stacked(networks), encoder.name)
    return calibrated(weights, held_out, encoder, random) if held_out else weights


def calibrated(weights: RankerWeights, chats: list[Chat], encoder: SentenceEncoder, random: Random) -> RankerWeights:
    """Platt scaling of the confidence, on rooms that the ranker did not learn from."""
    outcomes = [
        confidence_and_outcome(
            thread_chats([room], Threader(ThreaderSettings.model_construct(), placer=Ranker(weights)))
        )
        for rooms in rewritten(chats, encoder, random)
        for room in rooms
    ]
    confidence, right = np.concatenate(outcomes).T
    odds, sign = logit(confidence.clip(1e-3, 1 - 1e-3)), 1 - 2 * right
    slope, intercept = minimize(lambda line: np.logaddexp(0, sign * (line[0] * odds + line[1])).mean(), [1, 0]).x
    return replace(weights, calibration=Calibration(round(float(slope), 3), round(float(intercept), 3)))
