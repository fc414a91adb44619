"""Builds the int8 ONNX graph of a BERT encoder.

Texts are packed end to end, without padding, as one [tokens, hidden] matrix. Only attention needs to know where a text
ends: it loops over the runs of texts of equal length. Every other operator works on one token at a time, the int8
scale included, and integer sums are exact. So a text's output does not depend on what it is packed with.

Inputs
    words      float16 [tokens, hidden]  rows of the word table, which stays outside the graph
    positions  int64 [tokens]            index within the text
    types      int64 [tokens]            token type
    run_sizes  int64 [runs]              tokens in each run
    run_shapes int64 [runs, 3]           texts, tokens per text, hidden
Output
    hidden     float32 [tokens, hidden]  the last layer
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from hubbub.models.checkpoint import POSITIONS, TOKEN_TYPES, Checkpoint

_CONTRIB = "com.microsoft"
_GELU_MINIMUM = 0.17  # no output of GELU lies further below zero
_GELU_ZERO_POINT = 16  # so nearly all of the 256 levels can go to its positive side

Quantised = tuple[str, str, str]  # uint8 values, one scale per token, zero point


class _Builder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.weights = checkpoint.weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._numbers = count()

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        name = f"constant_{next(self._numbers)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype=dtype), name))
        return name

    def op(self, kind: str, *inputs: str, domain: str = "", **attributes: Any) -> str:
        name = f"{kind}_{next(self._numbers)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, domain=domain, **attributes))
        return name

    def embed(self) -> str:
        positions = self.constant(self.weights[POSITIONS][self.checkpoint.first_position :])
        place = self.op("Gather", positions, "positions")
        if TOKEN_TYPES in self.weights:
            place = self.op("Add", place, self.op("Gather", self.constant(self.weights[TOKEN_TYPES]), "types"))
        return self.add_and_normalise(self.op("Cast", "words", to=TensorProto.FLOAT), place, "embeddings")

    def layer(self, hidden: str, name: str) -> str:
        weight = {part: self.weights[f"{name}.{part}.weight"] for part in _DENSE_PARTS}
        bias = {part: self.weights[f"{name}.{part}.bias"] for part in _DENSE_PARTS}
        quantised = self.quantise(hidden)
        query, key, value = (self.multiply(quantised, weight[part]) for part in _DENSE_PARTS[:3])
        # Softmax cancels the key's bias, and passes the value's bias through to the next product.
        query = self.op("Add", query, self.constant(bias["attention.self.query"]))
        context = self.attend(query, key, value)
        mixer = weight["attention.output.dense"]
        mixed_bias = bias["attention.output.dense"] + _exact_product(mixer, bias["attention.self.value"])
        mixed = self.multiply(self.quantise(context), mixer)
        hidden = self.add_and_normalise(mixed, hidden, f"{name}.attention.output", mixed_bias)

        wide = self.multiply(self.quantise(hidden), weight["intermediate.dense"])
        wide = self.op("BiasGelu", wide, self.constant(bias["intermediate.dense"]), domain=_CONTRIB)
        narrow = self.multiply(self.quantise_gelu(wide), weight["output.dense"])
        return self.add_and_normalise(narrow, hidden, f"{name}.output", bias["output.dense"])

    def quantise(self, values: str) -> Quantised:
        return self._quantise(values, self.op("Abs", values), floor=1e-6, zero_point=128)

    def quantise_gelu(self, values: str) -> Quantised:
        floor = _GELU_MINIMUM * (255 - _GELU_ZERO_POINT) / _GELU_ZERO_POINT
        return self._quantise(values, values, floor=floor, zero_point=_GELU_ZERO_POINT)

    def _quantise(self, values: str, sizes: str, *, floor: float, zero_point: int) -> Quantised:
        peak = self.op("Max", self.op("ReduceMax", sizes, axes=[1], keepdims=0), self.constant(floor))
        scales = self.op("Mul", peak, self.constant(1 / (255 - zero_point)))
        zero = self.constant(zero_point, np.uint8)
        levels = self.op("QuantizeLinear", values, scales, self.op("Expand", zero, "token_count"), axis=0)
        return levels, self.op("Unsqueeze", scales, self.constant([1], np.int64)), zero

    def multiply(self, quantised: Quantised, weight: NDArray[np.float32]) -> str:
        """The product with a [out, in] weight, stored as int8 with one scale per output."""
        levels, scales, zero = quantised
        weight_scales = np.maximum(np.abs(weight).max(axis=1), np.float32(1e-12)) / np.float32(127)
        weight_levels = self.constant(np.rint(weight / weight_scales[:, None]).T, np.int8)
        inputs = (levels, weight_levels, scales, self.constant(weight_scales), zero)
        return self.op("MatMulIntegerToFloat", *inputs, domain=_CONTRIB)

    def attend(self, *projections: str) -> str:
        runs = [self.op("SplitToSequence", projection, "run_sizes") for projection in projections]
        outer, self.nodes = self.nodes, []
        step, going, done = (f"{name}_{next(self._numbers)}" for name in ("step", "going", "done"))
        shape = self.op("Gather", "run_shapes", step)
        texts = [self.op("Reshape", self.op("SequenceAt", run, step), shape) for run in runs]
        context = self.op("MultiHeadAttention", *texts, domain=_CONTRIB, num_heads=self.checkpoint.heads)
        extended = self.op("SequenceInsert", done, self.op("Flatten", context, axis=2))
        body = helper.make_graph(
            self.nodes,
            f"attention_{step}",
            [_tensor(step, TensorProto.INT64), _tensor(going, TensorProto.BOOL), _sequence(done)],
            [_tensor(going, TensorProto.BOOL), _sequence(extended)],
        )
        self.nodes = outer
        contexts = self.op("Loop", "run_count", "", self.op("SequenceEmpty"), body=body)
        return self.op("ConcatFromSequence", contexts, axis=0)

    def add_and_normalise(self, update: str, hidden: str, name: str, *bias: NDArray[np.float32]) -> str:
        tensors = (self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"], *bias)
        inputs = (update, hidden, *map(self.constant, tensors))
        return self.op("SkipLayerNormalization", *inputs, domain=_CONTRIB, epsilon=self.checkpoint.epsilon)


_DENSE_PARTS = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


def build_graph(checkpoint: Checkpoint) -> ModelProto:
    """Raises KeyError, with the tensor's name, if one is missing."""
    builder = _Builder(checkpoint)
    builder.nodes += [
        helper.make_node("Shape", ["positions"], ["token_count"]),
        helper.make_node("Size", ["run_sizes"], ["run_count"]),
    ]
    hidden = builder.embed()
    for layer in range(checkpoint.layers):
        hidden = builder.layer(hidden, f"encoder.layer.{layer}")
    builder.nodes.append(helper.make_node("Identity", [hidden], ["hidden"]))
    width = checkpoint.weights[POSITIONS].shape[1]
    inputs = [
        _tensor("words", TensorProto.FLOAT16, ["tokens", width]),
        _tensor("positions", TensorProto.INT64, ["tokens"]),
        _tensor("types", TensorProto.INT64, ["tokens"]),
        _tensor("run_sizes", TensorProto.INT64, ["runs"]),
        _tensor("run_shapes", TensorProto.INT64, ["runs", 3]),
    ]
    output = _tensor("hidden", TensorProto.FLOAT, ["tokens", width])
    graph = helper.make_graph(builder.nodes, "bert", inputs, [output], builder.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def _exact_product(matrix: NDArray[np.float32], vector: NDArray[np.float32]) -> NDArray[np.float32]:
    """Without BLAS, whose last bits differ between builds and would make two machines' graphs differ."""
    return np.asarray((matrix.astype(np.float64) * vector).sum(axis=1), dtype=np.float32)


def _tensor(name: str, kind: int, shape: Sequence[int | str] = ()) -> Any:
    return helper.make_tensor_value_info(name, kind, shape)


def _sequence(name: str) -> Any:
    return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)
