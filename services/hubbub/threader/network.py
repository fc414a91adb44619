"""The ranker's network, written once for NumPy (running) and PyTorch (training), which share these operations."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

Array = Any
"""A NumPy array or a PyTorch tensor."""


def option_scores(
    xp: ModuleType,
    weights: Mapping[str, Array],
    pairs: Array,
    message: Array,
    same_thread: Array,
    vectors: Array,
    padding: Array = 0.0,
    dropout: Callable[[Array], Array] = lambda values: values,
) -> Array:
    """Logits [..., candidates + 1, 1]: answering each candidate and, last, starting a thread.

    The inputs are those of `Signals`, with `message` as [..., 1, signals]. Leading axes are a batch, or
    the members of an ensemble where the weights have one. `padding` is very negative for absent candidates.
    """

    def layer(name: str, values: Array) -> Array:
        return values @ weights[name] + weights[f"{name}_bias"]

    def relu(values: Array) -> Array:
        return xp.relu(values) if hasattr(xp, "relu") else xp.maximum(values, 0)

    # A few learned directions of the sentence vectors tell questions, answers and thanks apart.
    earlier = dropout(layer("gist", vectors[..., :-1, :]))
    new = dropout(layer("new_gist", vectors[..., -1:, :]))
    about_message = relu(layer("message", message) + new @ weights["message_gist"])
    fit = earlier * layer("expected", about_message)
    cosine = vectors[..., :-1, :] @ vectors[..., -1:, :].swapaxes(-1, -2)
    hidden = layer("pair", pairs) + xp.concatenate([earlier, fit], axis=-1) @ weights["pair_gist"]
    hidden = hidden + cosine * weights["pair_cosine"]
    hidden = relu(layer("second", dropout(relu(hidden + about_message @ weights["pair_message"]))))

    # Attention lets each candidate see its own thread, and its rivals.
    salience = layer("salience", hidden) + padding
    attention = xp.exp(salience - xp.amax(salience, axis=-2, keepdims=True)) + 1e-6 * (padding == 0)
    attention = attention / attention.sum(axis=-2, keepdims=True)
    attended = attention * hidden
    thread = (same_thread @ attended) / (same_thread @ attention + 1e-6)
    room = xp.concatenate([attended.sum(axis=-2, keepdims=True), about_message], axis=-1)
    context = relu(layer("context", xp.concatenate([hidden, thread], axis=-1)) + room @ weights["context_room"])
    answers = salience + dropout(context) @ weights["answer"]
    starts = layer("start", dropout(relu(layer("start_hidden", room))))
    return xp.concatenate([answers, starts], axis=-2)
