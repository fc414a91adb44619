"""What runs inside Triton's Python backend. It must work on numpy 1.26, which some Triton builds require."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import triton_python_backend_utils as backend  # type: ignore[import-not-found]
from numpy.typing import NDArray

from hubbub.models.loading import load_encoder, load_nsp, load_query_encoder
from hubbub.models.protocols import SentenceEncoder
from hubbub.settings.models import ModelSettings


class _Served:
    """Answers all the requests of one dynamic batch with one call of the model."""

    inputs: tuple[str, ...]
    output: str
    name: str

    def infer(self, rows: Sequence[tuple[str, ...]]) -> NDArray[np.float32]:
        raise NotImplementedError

    def execute(self, requests: Sequence[Any]) -> list[Any]:
        responses: list[Any] = [None] * len(requests)
        rows: list[tuple[str, ...]] = []
        spans = {}
        for index, request in enumerate(requests):
            try:
                own = list(zip(*(_texts(request, name) for name in self.inputs), strict=True))
            except UnicodeDecodeError as error:  # one client's mistake must not fail the others' requests
                refusal = backend.TritonError(f"a text is not UTF-8: {error}", backend.TritonError.INVALID_ARG)
                responses[index] = backend.InferenceResponse(error=refusal)
            else:
                spans[index] = slice(len(rows), len(rows) + len(own))
                rows += own
        values = self.infer(rows)
        names = np.full((len(rows), 1), self.name.encode(), dtype=object)
        for index, span in spans.items():
            tensors = [backend.Tensor(self.output, values[span]), backend.Tensor("model", names[span])]
            responses[index] = backend.InferenceResponse(tensors)
        return responses


class _ServedEncoder(_Served):
    inputs = ("text",)
    output = "vector"

    def __init__(self, encoder: SentenceEncoder) -> None:
        self._encoder = encoder
        self.name = encoder.name

    def infer(self, rows: Sequence[tuple[str, ...]]) -> NDArray[np.float32]:
        return self._encoder.encode([text for (text,) in rows])


class ServedSbert:
    """Where there is an adapter, it serves only the requests that have the parameter `for_queries`."""

    def settings(self) -> ModelSettings:
        return ModelSettings(triton=None)

    def initialize(self, arguments: dict[str, str]) -> None:
        settings = self.settings()
        self._stock = _ServedEncoder(load_encoder(settings))
        self._adapted = _ServedEncoder(load_query_encoder(settings)) if settings.encoder_adapter else self._stock

    def execute(self, requests: Sequence[Any]) -> list[Any]:
        wanted = [self._adapted if json.loads(r.parameters()).get("for_queries") else self._stock for r in requests]
        responses = {
            served: iter(served.execute([r for r, own in zip(requests, wanted, strict=True) if own is served]))
            for served in set(wanted)
        }
        return [next(responses[served]) for served in wanted]


class ServedBert(ServedSbert):
    def settings(self) -> ModelSettings:
        settings = super().settings()
        # An adapter belongs to the encoder that the settings name.
        return (
            settings if settings.encoder == "bert" else ModelSettings(triton=None, encoder="bert", encoder_adapter=None)
        )


class ServedNsp(_Served):
    inputs = ("earlier", "later")
    output = "probability"

    def initialize(self, arguments: dict[str, str]) -> None:
        self._scorer = load_nsp(ModelSettings(triton=None))
        self.name = self._scorer.name

    def infer(self, rows: Sequence[tuple[str, ...]]) -> NDArray[np.float32]:
        return self._scorer.score([(earlier, later) for earlier, later in rows])[:, None]


def _texts(request: Any, name: str) -> list[str]:
    return [text.decode() for text in backend.get_input_tensor_by_name(request, name).as_numpy().ravel()]
