"""Fine-tunes the next-sentence cross-encoder on replies, against the wrong parents that the ranker likes best."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hubbub.errors import HubbubError
from hubbub.models.adapters import save_adapter
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings.threader import ThreaderSettings
from hubbub.threader.features import signals_for
from hubbub.threader.history import History, Utterance
from hubbub.threader.placing import Placement
from hubbub.threader.ranker import Ranker
from hubbub.threader.stage import Threader
from hubbub.threader.weights import RankerWeights
from hubbub.training.low_rank import LowRankBert
from hubbub.training.schedule import descend
from hubbub.training.threads.from_labels import labelled_parts
from hubbub.training.threads.labelled import Chat, Labelled, encode, thread_chats
from hubbub.training.threads.variants import without_leading_nicks

_BATCHES_SORTED_TOGETHER = 40


class Triple(NamedTuple):
    reply: str
    parent: str
    rival: str
    """The ranker's favourite among the messages of other threads."""


@dataclass(frozen=True)
class CrossEncoderPlan:
    steps: int = 1200
    triples_per_batch: int = 12
    learning_rate: float = 1.5e-3
    rank: int = 8
    layers: int = 6
    max_tokens: int = 64


class _TripleCollector:
    def __init__(self, ranker: Ranker, chat: Chat) -> None:
        self.triples: list[Triple] = []
        self._ranker = ranker
        self._labels: dict[str, Labelled] = {item.message.id: item for item in chat}

    def place(self, history: History, said: Utterance, sensitivity: float, may_ask_nsp: bool) -> Placement:
        signals = signals_for(history, said)
        if signals is None:
            return Placement(None, 1.0)
        label, logits = self._labels[said.id], self._ranker.logits(signals, said)
        ranked = [history.entries[index][0] for index in signals.candidates[np.argsort(-logits[:-1])].tolist()]
        parent = next((earlier for earlier in ranked if earlier.id in label.parents), None)
        rival = next(
            (earlier for earlier in ranked if self._labels[earlier.id].thread not in (None, label.thread)), None
        )
        if parent and rival and said.vector and parent.vector and rival.vector:
            self.triples.append(Triple(said.text, parent.text, rival.text))
        return self._ranker.decide(history, said, signals, logits, sensitivity, False)


def hard_triples(chats: list[Chat], weights: RankerWeights, encoder: SentenceEncoder, seed: int) -> list[Triple]:
    """Most leading nicks are taken off: the ranker sees those, and close calls are the messages without one."""
    random, ranker, triples = Random(seed), Ranker(weights), []
    chats = [without_leading_nicks(chat, random, share=0.8) for chat in labelled_parts(chats)]
    encode(chats, encoder)
    for chat in chats:
        collector = _TripleCollector(ranker, chat)
        thread_chats([chat], Threader(ThreaderSettings.model_construct(), placer=collector))
        triples += collector.triples
    if not triples:
        raise HubbubError("the file has no labelled reply with another thread beside it")
    return triples


def train_cross_encoder(triples: list[Triple], base_model: str, out: Path, plan: CrossEncoderPlan, seed: int) -> None:
    torch.manual_seed(seed)
    model = LowRankBert(base_model, rank=plan.rank, max_tokens=plan.max_tokens, layers=plan.layers)
    head = torch.nn.Linear(model.bert.config.hidden_size, 1)

    def loss_of(batch: list[Triple]) -> Tensor:
        pairs = [(earlier, triple.reply) for triple in batch for earlier in (triple.parent, triple.rival)]
        right, wrong = head(model(pairs)).reshape(-1, 2).T
        # The first term teaches the order; the other two make the output a probability.
        softplus = torch.nn.functional.softplus
        return (softplus(wrong - right) + (softplus(-right) + softplus(wrong)) / 2).mean()

    descend([*model.updates(), *head.parameters()], _batches(triples, plan, Random(seed)), loss_of, plan.learning_rate)
    classifier = {f"classifier.{name}": tensor.numpy() for name, tensor in head.state_dict().items()}
    save_adapter(out, base_model, model.adapter_tensors() | classifier, layers=plan.layers, max_tokens=plan.max_tokens)


def _batches(triples: list[Triple], plan: CrossEncoderPlan, random: Random) -> list[list[Triple]]:
    """Random batches of like length, which spend little on padding."""
    size, batches = plan.triples_per_batch, []
    wanted = plan.steps * size
    drawn = random.sample(triples, wanted, counts=[wanted // len(triples) + 1] * len(triples))
    for start in range(0, wanted, size * _BATCHES_SORTED_TOGETHER):
        group = drawn[start : start + size * _BATCHES_SORTED_TOGETHER]
        group.sort(key=lambda triple: len(triple.reply) + max(len(triple.parent), len(triple.rival)))
        batches += [group[at : at + size] for at in range(0, len(group), size)]
    random.shuffle(batches)
    return batches
