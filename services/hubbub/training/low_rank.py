"""A BERT-family model in PyTorch, frozen but for low-rank updates, which are saved as an adapter."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from hubbub.models.catalog import RELEASES


class LowRankBert(nn.Module):
    def __init__(self, base_model: str, *, rank: int, max_tokens: int, layers: int | None = None) -> None:
        super().__init__()
        revision = RELEASES[base_model].revision if base_model in RELEASES else None
        self.tokenizer = AutoTokenizer.from_pretrained(base_model, revision=revision)
        self.bert = AutoModel.from_pretrained(base_model, revision=revision, add_pooling_layer=False)
        self.bert.requires_grad_(False).eval()
        self.bert.encoder.layer = self.bert.encoder.layer[:layers]
        self.max_tokens = max_tokens
        self._updates: dict[str, tuple[nn.Parameter, nn.Parameter]] = {}
        for name, module in self.bert.named_modules():
            if isinstance(module, nn.Linear):
                down = nn.Parameter(torch.randn(rank, module.in_features) / math.sqrt(module.in_features))
                up = nn.Parameter(torch.zeros(module.out_features, rank))
                self._updates[f"{name}.weight"] = down, up
                module.register_forward_hook(partial(_add_update, down, up))

    def updates(self) -> list[nn.Parameter]:
        return [part for parts in self._updates.values() for part in parts]

    def adapter_tensors(self) -> dict[str, NDArray[np.float32]]:
        return {
            f"{name}.{suffix}": part.detach().numpy()
            for name, parts in self._updates.items()
            for suffix, part in zip(("lora_a", "lora_b"), parts, strict=True)
        }

    def forward(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> Tensor:
        """The mean of each text's, or pair's, last layer."""
        tokens = self.tokenizer(
            list(texts),
            padding=True,
            truncation=True,
            max_length=self.max_tokens,
            return_token_type_ids=True,
            return_tensors="pt",
        )
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            states = self.bert(**tokens).last_hidden_state
        mask = tokens["attention_mask"][..., None]
        pooled: Tensor = (states.float() * mask).sum(1) / mask.sum(1)
        return pooled


def _add_update(down: Tensor, up: Tensor, _module: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output + inputs[0] @ down.T @ up.T
