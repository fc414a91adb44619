"""Evens out the channels that enter a layer's int8 products (SmoothQuant, Xiao et al. 2023).

A few of BERT's channels are far larger than the rest, and would use up a token's 256 levels. Dividing channel j by s[j]
and multiplying the weights that read it by s[j] changes no product. With s = sqrt(peak value / weight norm), both sides
share the difficulty. The same channels are large in any text, so a few fixed lines are enough to find them.
"""

import numpy as np
from numpy.typing import NDArray

from hubbub.models.checkpoint import POSITIONS, TOKEN_TYPES, WORDS, Checkpoint

_LINES = (
    "ok",
    "Does anyone know why the printer on floor 3 keeps stopping?",
    "sam: try again later, it worked for me :)",
    "remind me to water the plants at seven",
    "오늘 저녁에 같이 밥 먹을 사람?",
    "明天早上会下雨吗",
    "¿Dónde está mi pedido? Danke schön! Спасибо.",
)

Doubles = NDArray[np.float64]


def smoothing_scales(checkpoint: Checkpoint) -> dict[str, NDArray[np.float32]]:
    """s for each layer's `attention` and `intermediate` input, under names such as `encoder.layer.0.attention`."""
    trial = _Trial(checkpoint)
    hidden = trial.embed()
    scales = {}
    for layer in range(checkpoint.layers):
        name = f"encoder.layer.{layer}"
        projections = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        scales[f"{name}.attention"] = trial.scales(hidden, projections)
        context = trial.attend(*(trial.dense(hidden, projection) for projection in projections))
        mixed = trial.dense(context, f"{name}.attention.output.dense")
        hidden = trial.normalise(hidden + mixed, f"{name}.attention.output")
        scales[f"{name}.intermediate"] = trial.scales(hidden, [f"{name}.intermediate.dense"])
        wide = trial.dense(hidden, f"{name}.intermediate.dense")
        wide *= 0.5 + 0.5 * np.tanh(0.7979 * (wide + 0.044715 * wide**3))  # near enough to GELU
        hidden = trial.normalise(hidden + trial.dense(wide, f"{name}.output.dense"), f"{name}.output")
    return scales


class _Trial:
    """BERT on the fixed lines. In float64 and coarsely rounded, so that every machine finds the same scales."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._weights = checkpoint.weights
        self._lines = [checkpoint.tokenizer.encode(line).ids[: checkpoint.max_tokens] for line in _LINES]

    def embed(self) -> Doubles:
        positions = self._weights[POSITIONS][self._checkpoint.first_position :].astype(np.float64)
        hidden = np.concatenate([self._weights[WORDS][ids] + positions[: len(ids)] for ids in self._lines])
        if TOKEN_TYPES in self._weights:
            hidden += self._weights[TOKEN_TYPES][0]
        return self.normalise(hidden, "embeddings")

    def dense(self, values: Doubles, name: str) -> Doubles:
        return values @ self._weights[f"{name}.weight"].T.astype(np.float64) + self._weights[f"{name}.bias"]

    def normalise(self, values: Doubles, name: str) -> Doubles:
        spread = np.sqrt(values.var(axis=1, keepdims=True) + self._checkpoint.epsilon)
        standard: Doubles = (values - values.mean(axis=1, keepdims=True)) / spread
        return standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]

    def attend(self, *projections: Doubles) -> Doubles:
        tokens = len(projections[0])
        query, key, value = (each.reshape(tokens, self._checkpoint.heads, -1).swapaxes(0, 1) for each in projections)
        line = np.repeat(np.arange(len(self._lines)), [len(ids) for ids in self._lines])
        logits = np.where(line[:, None] == line, query @ key.swapaxes(1, 2) / np.sqrt(key.shape[2]), -np.inf)
        shares = np.exp(logits - logits.max(axis=2, keepdims=True))
        context: Doubles = shares / shares.sum(axis=2, keepdims=True) @ value
        return context.swapaxes(0, 1).reshape(tokens, -1)

    def scales(self, hidden: Doubles, readers: list[str]) -> NDArray[np.float32]:
        weight = np.concatenate([self._weights[f"{name}.weight"] for name in readers], dtype=np.float64)
        ratio = np.maximum(np.abs(hidden).max(axis=0), 1e-3) / np.maximum(np.linalg.norm(weight, axis=0), 1e-3)
        return np.asarray(np.exp2(np.rint(2 * np.log2(ratio)) / 4), dtype=np.float32)  # the root, in quarter octaves
