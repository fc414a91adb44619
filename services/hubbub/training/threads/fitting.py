"""Fits the ranker's network with PyTorch."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hubbub.threader.features import Floats
from hubbub.threader.network import option_scores
from hubbub.training.schedule import descend
from hubbub.training.threads.examples import PARENT, SAME_THREAD, Examples

Tensors = dict[str, Tensor]
Loss = Callable[[Tensor, Tensor], Tensor]
"""From a batch's logits and its examples' indices."""

ABSENT = -1e4


@dataclass(frozen=True)
class Plan:
    steps: int = 4000
    batch: int = 128
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    dropout: float = 0.1
    blind_share: float = 0.15
    """Examples whose vectors are hidden, so that the ranker also serves encoders that it was not trained for."""
    gist: int = 24
    wide: int = 128
    narrow: int = 64


def untrained(examples: Examples, dimensions: int, plan: Plan) -> Tensors:
    gist, wide, narrow = plan.gist, plan.wide, plan.narrow
    with_bias = {
        "gist": (dimensions, gist),
        "new_gist": (dimensions, 2 * gist),
        "message": (examples.message.shape[-1], wide),
        "expected": (wide, gist),
        "pair": (examples.pairs.shape[-1], wide),
        "second": (wide, narrow),
        "salience": (narrow, 1),
        "context": (2 * narrow, narrow),
        "start_hidden": (narrow + wide, narrow),
        "start": (narrow, 1),
    }
    without_bias = {
        "message_gist": (2 * gist, wide),
        "pair_gist": (2 * gist, wide),
        "pair_cosine": (1, wide),
        "pair_message": (wide, wide),
        "context_room": (narrow + wide, narrow),
        "answer": (narrow, 1),
    }
    weights = {name: torch.randn(shape) / math.sqrt(2 * shape[0]) for name, shape in (with_bias | without_bias).items()}
    return weights | {f"{name}_bias": torch.zeros(1, shape[1]) for name, shape in with_bias.items()}


def logits_of(weights: Tensors, examples: Examples, vectors: Tensor, batch: Tensor, plan: Plan | None = None) -> Tensor:
    """[batch, options]. With a plan, noise is added as in training."""
    pairs, message, threads, vector_rows = (torch.from_numpy(array)[batch] for array in examples[:4])
    if plan:
        vector_rows = vector_rows * (torch.rand(len(batch), 1) >= plan.blind_share)

    def dropout(values: Tensor) -> Tensor:
        if not plan:
            return values
        kept = torch.rand(len(values), 1, values.shape[-1]) >= plan.dropout  # the same units for all rivals
        return values * (kept / (1 - plan.dropout)).to(values.dtype)

    return option_scores(  # type: ignore[no-any-return]
        torch,
        weights,
        pairs.float(),
        message.float()[:, None],
        (threads[:, :, None] == threads[:, None]).float(),
        torch.nn.functional.embedding(vector_rows, vectors),
        (threads[..., None] < 0) * ABSENT,
        dropout,
    )[..., 0]


def missed(logits: Tensor, right: Tensor) -> Tensor:
    """The mean negative log probability of the right options, over the decisions that have one."""
    return ((logits.logsumexp(-1) - logits.masked_fill(~right, ABSENT).logsumexp(-1)) * right.any(-1)).mean()


def labelled_loss(examples: Examples) -> Loss:
    """Picking the parent, and picking any message of the right thread."""
    verdicts = torch.from_numpy(examples.verdicts)
    return lambda logits, batch: (
        missed(logits, verdicts[batch] == PARENT) + missed(logits, verdicts[batch] >= SAME_THREAD)
    )


def fit(
    examples: Examples, vectors: Floats, loss: Loss, plan: Plan, seed: int, start: Tensors | None = None
) -> Tensors:
    """Train one network, from `start` or from nothing."""
    torch.manual_seed(seed)
    torch.set_float32_matmul_precision("medium")  # bfloat16 products, on CPUs that have them
    weights = {name: tensor.clone() for name, tensor in (start or untrained(examples, vectors.shape[1], plan)).items()}
    for tensor in weights.values():
        tensor.requires_grad_()
    standardised = _standardiser(examples, vectors) if start is None else (lambda weights: weights)
    count, table = len(examples.pairs), torch.from_numpy(vectors)
    order = torch.cat([torch.randperm(count) for _ in range(plan.steps * plan.batch // count + 1)])
    descend(
        weights.values(),
        torch.split(order, plan.batch)[: plan.steps],
        lambda batch: loss(logits_of(standardised(weights), examples, table, batch, plan), batch),
        plan.learning_rate,
        plan.weight_decay,
    )
    return {name: tensor.detach() for name, tensor in standardised(weights).items()}


def _standardiser(examples: Examples, vectors: Floats) -> Callable[[Tensors], Tensors]:
    """Folds each input's mean and spread into its first layer, so that signals need no scaling at run time."""
    sample = slice(None, None, max(1, len(examples.pairs) // 5000))
    inputs = {"pair": examples.pairs[sample][examples.threads[sample] >= 0], "message": examples.message[sample]}
    moments = {
        name: (values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64).clip(min=0.2))
        for name, values in inputs.items()
    }
    # Vectors are scaled up less than fully, which keeps the network from learning them by heart.
    moments["gist"] = moments["new_gist"] = np.zeros(vectors.shape[1]), np.full(vectors.shape[1], 0.5)
    scales = {name: torch.tensor(np.array(pair), dtype=torch.float32) for name, pair in moments.items()}

    def folded(weights: Tensors) -> Tensors:
        result = dict(weights)
        for name, (mean, spread) in scales.items():
            result[name] = weights[name] / spread[:, None]
            result[f"{name}_bias"] = weights[f"{name}_bias"] - mean @ result[name]
        return result

    return folded


def stacked(members: list[Tensors]) -> dict[str, Floats]:
    return {name: np.stack([member[name].numpy() for member in members]) for name in members[0]}
