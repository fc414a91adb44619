"""Adapts a ranker to one community from its explicit replies."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hubbub.errors import HubbubError
from hubbub.models.protocols import SentenceEncoder
from hubbub.threader.features import Floats
from hubbub.threader.ranker import Ranker
from hubbub.threader.weights import RankerWeights
from hubbub.training.threads.examples import PARENT, Collector, Examples
from hubbub.training.threads.fitting import Plan, Tensors, fit, logits_of, missed, stacked
from hubbub.training.threads.labelled import Chat, Labelled, encode

MIN_REPLIES = 50
MAX_MESSAGES = 200_000
_HELD_OUT_SHARE = 0.2
_PASSES = 6
_MAX_STEPS = 1000


class Adaptation(NamedTuple):
    weights: RankerWeights
    """The better of the two."""
    trained_on: int
    held_out: int
    before: float
    after: float
    """The percentage of held-out replies whose parent is ranked first, with `reply_to` hidden."""

    @property
    def improved(self) -> bool:
        return self.after > self.before


def latest_messages(chats: list[Chat]) -> list[Chat]:
    """The newest part of each room, so that time and memory stay bounded."""
    share = min(1.0, MAX_MESSAGES / sum(map(len, chats)))
    return [kept for chat in chats if (kept := chat[round(len(chat) * (1 - share)) :])]


def adapt(chats: list[Chat], weights: RankerWeights, encoder: SentenceEncoder, seed: int = 0) -> Adaptation:
    """The last replies are held out."""
    _require_replies(sum(bool(item.message.reply_to) for chat in chats for item in chat))
    encode(chats, encoder)
    collector = Collector()
    examples = collector.collect([list(map(_hide_reply, chat)) for chat in chats], Ranker(weights), from_replies=True)
    vectors = collector.vectors()
    if weights.encoder != encoder.name:  # what it learned to read in another encoder's vectors does not carry over
        blank = {
            name: np.zeros((len(tensor), vectors.shape[1], tensor.shape[2]), dtype=np.float32)
            for name, tensor in weights.tensors.items()
            if name in ("gist", "new_gist")
        }
        weights = replace(weights, tensors=weights.tensors | blank, encoder=encoder.name)
    replies = np.flatnonzero((examples.verdicts == PARENT).any(axis=1))
    _require_replies(len(replies))
    trained_on, held_out = np.split(replies, [round(len(replies) * (1 - _HELD_OUT_SHARE))])

    members = [
        {name: torch.from_numpy(tensor[member]) for name, tensor in weights.tensors.items()}
        for member in range(len(weights.tensors["pair"]))
    ]
    others = np.setdiff1d(np.arange(held_out[0]), trained_on)
    others = np.random.default_rng(seed).permutation(others)[: 3 * len(trained_on)]
    training, testing = examples.subset(np.concatenate([trained_on, others])), examples.subset(held_out)
    adapted = [_fine_tune(member, training, vectors, seed + at) for at, member in enumerate(members)]
    result = Adaptation(
        weights, len(trained_on), len(held_out), *(_accuracy(nets, testing, vectors) for nets in (members, adapted))
    )
    return result._replace(weights=replace(weights, tensors=stacked(adapted))) if result.improved else result


def _require_replies(count: int) -> None:
    if count < MIN_REPLIES:
        raise HubbubError(
            f"training needs at least {MIN_REPLIES} messages whose `reply_to` names a recent message of their room; "
            f"the file has {count}"
        )


def _hide_reply(item: Labelled) -> Labelled:
    answered = item.message.reply_to
    known = answered not in (None, item.message.id)
    return Labelled(replace(item.message, reply_to=None), parents=(str(answered),) if known else ())


def _logits(member: Tensors, examples: Examples, vectors: Floats) -> Tensor:
    batches = torch.split(torch.arange(len(examples.pairs)), 1024)
    return torch.cat([logits_of(member, examples, torch.from_numpy(vectors), batch) for batch in batches])


def _start_log_odds(logits: Tensor) -> Tensor:
    return logits[:, -1] - logits[:, :-1].logsumexp(-1)


def _fine_tune(member: Tensors, examples: Examples, vectors: Floats, seed: int) -> Tensors:
    # Replies say nothing of when threads start. Learning from them alone would end in one thread per room,
    # so the odds of starting one are held to what they were.
    starts = _start_log_odds(_logits(member, examples, vectors)).sigmoid()
    parents = torch.from_numpy(examples.verdicts[:, :-1] == PARENT)

    def loss(logits: Tensor, batch: Tensor) -> Tensor:
        drift = torch.nn.functional.binary_cross_entropy_with_logits(_start_log_odds(logits), starts[batch])
        return missed(logits[:, :-1], parents[batch]) + drift

    steps = min(max(_PASSES * len(starts) // Plan.batch, 40), _MAX_STEPS)
    return fit(examples, vectors, loss, Plan(steps=steps, learning_rate=1e-3, weight_decay=0), seed, start=member)


def _accuracy(members: list[Tensors], examples: Examples, vectors: Floats) -> float:
    best = torch.stack([_logits(member, examples, vectors) for member in members]).mean(0)[:, :-1].argmax(-1).numpy()
    return 100 * float((examples.verdicts[np.arange(len(best)), best] == PARENT).mean())
