"""What runs inside Triton's Python backend. It must work on numpy 1.26, which some Triton builds require."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import triton_python_backend_utils as backend  # type: ignore[import-not-found]
from numpy.typing import NDArray

from hubbub.models.loading import load_encoder, load_nsp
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


class ServedSbert(_Served):
    inputs = ("text",)
    output = "vector"

    def settings(self) -> ModelSettings:
        return ModelSettings(triton=None)

    def initialize(self, arguments: dict[str, str]) -> None:
        self._encoder = load_encoder(self.settings())
        self.name = self._encoder.name

    def infer(self, rows: Sequence[tuple[str, ...]]) -> NDArray[np.float32]:
        return self._encoder.encode([text for (text,) in rows])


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
