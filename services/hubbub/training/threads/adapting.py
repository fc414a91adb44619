"""Adapts a ranker to one community from its explicit replies."""

from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hubbub.errors import HubbubError
from hubbub.models.protocols import SentenceEncoder
from hubbub.threader.features import Floats
from hubbub.threader.ranker import Ranker, choose
from hubbub.threader.weights import RankerWeights
from hubbub.training.threads.examples import PARENT, SAME_THREAD, UNKNOWN, Collector, Examples
from hubbub.training.threads.fitting import Plan, Tensors, fit, logits_of, missed, stacked
from hubbub.training.threads.labelled import Chat, Labelled, encode, without_replies

MIN_REPLIES = 50
MAX_MESSAGES = 200_000
_MAX_EXAMPLES = 20_000
"""Of replies, and as many of other messages: under 1 GB."""
_NESTED_SHARE = 0.05
_HELD_OUT_SHARE = 0.2
_PASSES = 6
_MIN_STEPS, _MAX_STEPS = 150, 1000


class Adaptation(NamedTuple):
    weights: RankerWeights
    """The better of the two."""
    trained_on: int
    held_out: int
    before: float
    after: float
    """The percentage of held-out replies that are placed right with `reply_to` hidden."""
    improved: bool
    """By more than chance."""


def latest_messages(chats: list[Chat]) -> list[Chat]:
    """The newest part of each room, so that time and memory stay bounded."""
    share = min(1.0, MAX_MESSAGES / sum(map(len, chats)))
    return [kept for chat in chats if (kept := chat[round(len(chat) * (1 - share)) :])]


def adapt(chats: list[Chat], weights: RankerWeights, encoder: SentenceEncoder, seed: int = 0) -> Adaptation:
    """The latest replies are held out."""
    chats = [_labelled_by_replies(chat) for chat in chats]
    items = sorted((item for chat in chats for item in chat), key=_when)
    replies = [item for item in items if item.parents][-_MAX_EXAMPLES:]
    _require_replies(len(replies))
    first_held_out = _when(replies[round(len(replies) * (1 - _HELD_OUT_SHARE))])
    others = [item for item in items if not item.parents and _when(item) < first_held_out]
    others = Random(seed).sample(others, min(len(others), 3 * len(replies), _MAX_EXAMPLES))

    encode(chats, encoder)
    collector = Collector()
    examples = collector.collect(chats, Ranker(weights), {item.message.source for item in replies + others})
    # Where every reply names its thread's first message, as in Slack, any message of the thread is a right parent.
    answered = {(item.message.room, item.parents[0]) for item in replies}
    nested = sum((item.message.room, item.message.id) in answered for item in replies)
    least = PARENT if nested > _NESTED_SHARE * len(replies) else SAME_THREAD
    examples = examples._replace(verdicts=np.where(examples.verdicts >= least, PARENT, UNKNOWN).astype(np.int8))
    vectors = collector.vectors()
    if weights.encoder != encoder.name:  # what it learned to read in another encoder's vectors does not carry over
        blank = {
            name: np.zeros((len(tensor), vectors.shape[1], tensor.shape[2]), dtype=np.float32)
            for name, tensor in weights.tensors.items()
            if name in ("gist", "new_gist")
        }
        weights = replace(weights, tensors=weights.tensors | blank, encoder=encoder.name)
    usable = (examples.verdicts == PARENT).any(axis=1)
    held_out = np.array([_when(item) >= first_held_out for item in collector.noted])
    if (usable & held_out).sum() < MIN_REPLIES * _HELD_OUT_SHARE / 2 or not (usable & ~held_out).any():
        raise HubbubError("too few `reply_to` ids name a recent message of their room to learn from")
    training, testing = examples.subset(np.flatnonzero(~held_out)), examples.subset(np.flatnonzero(usable & held_out))

    members = [
        {name: torch.from_numpy(tensor[member]) for name, tensor in weights.tensors.items()}
        for member in range(len(weights.tensors["pair"]))
    ]
    adapted = [_fine_tune(member, training, vectors, seed + at) for at, member in enumerate(members)]
    before, after = (_placed_right(networks, testing, vectors) for networks in (members, adapted))
    improved = bool(after.sum() - before.sum() > np.sqrt((after != before).sum()))  # by a standard deviation
    better = replace(weights, tensors=stacked(adapted)) if improved else weights
    return Adaptation(
        better, int((usable & ~held_out).sum()), len(before), 100 * before.mean(), 100 * after.mean(), improved
    )


def _when(item: Labelled) -> tuple[int, int]:
    return item.message.ts_ms or 0, item.message.source.offset


def _require_replies(count: int) -> None:
    if count < MIN_REPLIES:
        raise HubbubError(f"training needs at least {MIN_REPLIES} messages with a `reply_to`; the file has {count}")


def _labelled_by_replies(chat: Chat) -> Chat:
    """Each reply's `reply_to` becomes its label, with the start of its chain of replies as its thread."""
    roots: dict[str, str] = {}
    labelled = [Labelled(item.message) for item in without_replies(chat)]
    for at, item in enumerate(chat):
        message = item.message
        if message.reply_to and message.reply_to != message.id:
            roots[message.id] = roots.get(message.reply_to, message.reply_to)
            labelled[at] = labelled[at]._replace(thread=roots[message.id], parents=(message.reply_to,))
    return labelled


def _logits(member: Tensors, examples: Examples, vectors: Floats) -> Tensor:
    batches = torch.split(torch.arange(len(examples.pairs)), 1024)
    return torch.cat([logits_of(member, examples, torch.from_numpy(vectors), batch) for batch in batches])


def _start_log_odds(logits: Tensor) -> Tensor:
    return logits[:, -1] - logits[:, :-1].logsumexp(-1)


def _fine_tune(member: Tensors, examples: Examples, vectors: Floats, seed: int) -> Tensors:
    # Learning from replies alone would end in one thread per room, so every other message's odds of
    # starting a thread are held to what they were.
    parents = torch.from_numpy(examples.verdicts[:, :-1] == PARENT)
    starts = _start_log_odds(_logits(member, examples, vectors)).sigmoid() * ~parents.any(-1)

    def loss(logits: Tensor, batch: Tensor) -> Tensor:
        drift = torch.nn.functional.binary_cross_entropy_with_logits(_start_log_odds(logits), starts[batch])
        return missed(logits[:, :-1], parents[batch]) + drift

    steps = min(max(_PASSES * len(starts) // Plan.batch, _MIN_STEPS), _MAX_STEPS)
    return fit(examples, vectors, loss, Plan(steps=steps, learning_rate=1e-3, weight_decay=0), seed, start=member)


def _placed_right(members: list[Tensors], examples: Examples, vectors: Floats) -> NDArray[np.bool_]:
    all_logits = torch.stack([_logits(member, examples, vectors) for member in members]).mean(0).numpy()
    right = []
    for logits, threads, verdicts in zip(all_logits, examples.threads, examples.verdicts, strict=True):
        parent = choose(logits, (threads[:, None] == threads).astype(np.float32)).candidate
        right.append(parent is not None and verdicts[parent] == PARENT)
    return np.array(right)
