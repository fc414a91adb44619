"""Trains a low-rank adapter that draws texts of one meaning together and pushes the others away."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import normalize

from hubbub.models.adapters import save_adapter
from hubbub.training.encoder.lessons import Lessons
from hubbub.training.low_rank import LowRankBert
from hubbub.training.schedule import descend

_CHUNK_TEXTS = 24


@dataclass(frozen=True)
class EncoderPlan:
    steps: int = 150
    lessons_per_batch: int = 24
    texts_per_lesson: int = 3
    learning_rate: float = 1.5e-3
    temperature: float = 0.1
    rank: int = 8
    max_tokens: int = 48
    kept_share: float = 0.55
    """How much of the update is saved. Part of the way serves needs that the log does not hold better than all."""


def train_adapter(lessons: Lessons, checkpoint: str, model_name: str, out: Path, plan: EncoderPlan, seed: int) -> None:
    """`checkpoint` is a hub name or folder, and `model_name` the `name` of the encoder that it gives."""
    torch.manual_seed(seed)
    model, random = LowRankBert(checkpoint, rank=plan.rank, max_tokens=plan.max_tokens), Random(seed)

    def loss_of(batch: list[list[str]]) -> Tensor:
        vectors = _encode(model, [text for lesson in batch for text in lesson])
        owners = torch.arange(len(batch)).repeat_interleave(plan.texts_per_lesson)
        itself = torch.eye(len(vectors), dtype=torch.bool)
        chances = (vectors @ vectors.T / plan.temperature).masked_fill(itself, -torch.inf).log_softmax(dim=1)
        return -chances[(owners[:, None] == owners) & ~itself].mean()

    batches = [lessons.batch(plan.lessons_per_batch, plan.texts_per_lesson, random) for _ in range(plan.steps)]
    descend(model.updates(), batches, loss_of, plan.learning_rate)
    scale = plan.kept_share**0.5  # the update is the product of two tensors
    save_adapter(out, model_name, {name: tensor * scale for name, tensor in model.adapter_tensors().items()})


def _encode(model: LowRankBert, texts: list[str]) -> Tensor:
    """Unit vectors, computed in chunks of like length, which spend little on padding."""
    order = torch.tensor([len(text) for text in texts]).argsort(stable=True)
    vectors = torch.cat([model([texts[n] for n in chunk]) for chunk in torch.split(order, _CHUNK_TEXTS)])
    return normalize(vectors[order.argsort()])
