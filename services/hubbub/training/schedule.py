"""The optimiser loop that every model here is trained with."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import structlog
import torch
from torch import Tensor

BatchT = TypeVar("BatchT")

_WARM_UP_SHARE = 0.05
_REPORTS = 10

log = structlog.get_logger(__name__)


def descend(
    parameters: Iterable[Tensor],
    batches: Sequence[BatchT],
    loss_of: Callable[[BatchT], Tensor],
    learning_rate: float,
    weight_decay: float = 0.01,
) -> None:
    """AdamW over the batches, the rate rising briefly and then falling to zero."""
    trained, steps = list(parameters), len(batches)
    optimiser = torch.optim.AdamW(trained, learning_rate, weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP_SHARE * steps + 1), 1 - step / steps)
    )
    losses = []
    for step, batch in enumerate(batches, start=1):
        optimiser.zero_grad()
        loss = loss_of(batch)
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(trained, 2.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % max(steps // _REPORTS, 100) == 0:
            log.info("training", step=step, steps=steps, loss=round(sum(losses) / len(losses), 4))
            losses.clear()
