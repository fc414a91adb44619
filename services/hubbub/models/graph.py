"""Builds the int8 ONNX graph of a BERT encoder.

Texts are packed end to end, without padding, as one [tokens, hidden] matrix. Only attention needs to know where a text
ends: it loops over the runs of texts of equal length. Every other operator works on one token at a time, the int8
scale included, and integer sums are exact. So a text's output does not depend on what it is packed with.

Inputs
    words      float16 [tokens, hidden]  rows of the word table, which stays outside the graph
    positions  int64 [tokens]            index within the text
    types      int64 [tokens]            token type
    run_starts int64 [runs, 1]           each run's first token
    run_ends   int64 [runs, 1]           the token after its last
    run_shapes int64 [runs, 3]           texts, tokens per text, hidden
Output
    hidden     float32 [tokens, hidden]  the last layer
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from hubbub.models.checkpoint import POSITIONS, TOKEN_TYPES, Checkpoint
from hubbub.models.smoothing import smoothing_scales

_CONTRIB = "com.microsoft"
_ZERO_POINT = 128
_GELU_MINIMUM = 0.17  # no output of GELU lies further below zero
_GELU_ZERO_POINT = 16  # so nearly all of the 256 levels can go to its positive side

Quantised = tuple[str, str, str]  # uint8 values, one scale per token, zero point


class _Builder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.weights = checkpoint.weights
        self.smoothing = smoothing_scales(checkpoint)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._numbers = count()
        self._tokens_axis, self._hidden_axis = self.constant([0], np.int64), self.constant([1], np.int64)
        token_count = self.op("Shape", "positions")
        self._zero_points = {level: self.constant(level, np.uint8) for level in (_ZERO_POINT, _GELU_ZERO_POINT)}
        self._zero_rows = {level: self.op("Expand", zero, token_count) for level, zero in self._zero_points.items()}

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
        smoothing = self.smoothing[f"{name}.attention"]
        quantised = self.quantise(self.op("Mul", hidden, self.constant(1 / smoothing)))
        query, key, value = (self.multiply(quantised, weight[part] * smoothing) for part in _DENSE_PARTS[:3])
        # Softmax cancels the key's bias, and passes the value's bias through to the next product.
        query = self.op("Add", query, self.constant(bias["attention.self.query"]))
        context = self.attend(query, key, value)
        mixer = weight["attention.output.dense"]
        mixed_bias = bias["attention.output.dense"] + _exact_product(mixer, bias["attention.self.value"])
        mixed = self.multiply(self.quantise(context), mixer)
        hidden = self.add_and_normalise(mixed, hidden, f"{name}.attention.output", mixed_bias)

        smoothing = self.smoothing[f"{name}.intermediate"]
        quantised = self.quantise(self.op("Mul", hidden, self.constant(1 / smoothing)))
        wide = self.multiply(quantised, weight["intermediate.dense"] * smoothing)
        wide = self.op("Add", wide, self.constant(bias["intermediate.dense"]))
        wide = self.op("Gelu", wide, domain=_CONTRIB)  # faster than BiasGelu
        narrow = self.multiply(self.quantise_gelu(wide), weight["output.dense"])
        return self.add_and_normalise(narrow, hidden, f"{name}.output", bias["output.dense"])

    def quantise(self, values: str) -> Quantised:
        peak = self.op("ReduceMax", self.op("Abs", values), self._hidden_axis, keepdims=0)
        return self._quantise(values, peak, _ZERO_POINT)

    def quantise_gelu(self, values: str) -> Quantised:
        floor = self.constant(_GELU_MINIMUM * (255 - _GELU_ZERO_POINT) / _GELU_ZERO_POINT)
        peak = self.op("Max", self.op("ReduceMax", values, self._hidden_axis, keepdims=0), floor)
        return self._quantise(values, peak, _GELU_ZERO_POINT)

    def _quantise(self, values: str, peak: str, zero_point: int) -> Quantised:
        scales = self.op("Mul", peak, self.constant(1 / (255 - zero_point)))
        levels = self.op("QuantizeLinear", values, scales, self._zero_rows[zero_point], axis=0)
        return levels, self.op("Unsqueeze", scales, self._hidden_axis), self._zero_points[zero_point]

    def multiply(self, quantised: Quantised, weight: NDArray[np.float32]) -> str:
        """The product with a [out, in] weight, stored as int8 with one scale per output."""
        levels, scales, zero = quantised
        weight_scales = np.maximum(np.abs(weight).max(axis=1), np.float32(1e-12)) / np.float32(127)
        weight_levels = self.constant(np.rint(weight / weight_scales[:, None]).T, np.int8)
        inputs = (levels, weight_levels, scales, self.constant(weight_scales), zero)
        return self.op("MatMulIntegerToFloat", *inputs, domain=_CONTRIB)

    def attend(self, *projections: str) -> str:
        outer, self.nodes = self.nodes, []
        step, going, done = (f"{name}_{next(self._numbers)}" for name in ("step", "going", "done"))
        start, end, shape = (self.op("Gather", table, step) for table in ("run_starts", "run_ends", "run_shapes"))
        texts = [
            self.op("Reshape", self.op("Slice", each, start, end, self._tokens_axis), shape) for each in projections
        ]
        context = self.op("Attention", *texts, q_num_heads=self.checkpoint.heads, kv_num_heads=self.checkpoint.heads)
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

    def add_and_normalise(self, update: str, hidden: str, name: str, bias: NDArray[np.float32] | None = None) -> str:
        """Not SkipLayerNormalization, whose CPU kernel takes six times as long as these three operators."""
        total = self.op("Add", update if bias is None else self.op("Add", update, self.constant(bias)), hidden)
        affine = (self.constant(self.weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias"))
        return self.op("LayerNormalization", total, *affine, epsilon=self.checkpoint.epsilon)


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
    builder.nodes.append(helper.make_node("Size", ["run_starts"], ["run_count"]))
    hidden = builder.embed()
    for layer in range(checkpoint.layers):
        hidden = builder.layer(hidden, f"encoder.layer.{layer}")
    builder.nodes.append(helper.make_node("Identity", [hidden], ["hidden"]))
    width = checkpoint.weights[POSITIONS].shape[1]
    inputs = [
        _tensor("words", TensorProto.FLOAT16, ["tokens", width]),
        _tensor("positions", TensorProto.INT64, ["tokens"]),
        _tensor("types", TensorProto.INT64, ["tokens"]),
        _tensor("run_starts", TensorProto.INT64, ["runs", 1]),
        _tensor("run_ends", TensorProto.INT64, ["runs", 1]),
        _tensor("run_shapes", TensorProto.INT64, ["runs", 3]),
    ]
    output = _tensor("hidden", TensorProto.FLOAT, ["tokens", width])
    return _model(helper.make_graph(builder.nodes, "bert", inputs, [output], builder.constants))


def build_probe() -> ModelProto:
    """A graph that multiplies its [1, 64] input `levels` by the largest weights, to show whether the CPU saturates."""
    node = helper.make_node("MatMulInteger", ["levels", "weights"], ["sums"])
    weights = numpy_helper.from_array(np.full((64, 16), 127, dtype=np.int8), "weights")
    levels, sums = _tensor("levels", TensorProto.UINT8, [1, 64]), _tensor("sums", TensorProto.INT32, [1, 16])
    return _model(helper.make_graph([node], "probe", [levels], [sums], [weights]))


def _model(graph: GraphProto) -> ModelProto:
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid(_CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=11)


def _exact_product(matrix: NDArray[np.float32], vector: NDArray[np.float32]) -> NDArray[np.float32]:
    """Without BLAS, whose last bits differ between builds and would make two machines' graphs differ."""
    return np.asarray((matrix.astype(np.float64) * vector).sum(axis=1), dtype=np.float32)


def _tensor(name: str, kind: int, shape: Sequence[int | str] = ()) -> Any:
    return helper.make_tensor_value_info(name, kind, shape)


def _sequence(name: str) -> Any:
    return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)
