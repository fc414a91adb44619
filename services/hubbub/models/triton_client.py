"""The models, on a Triton server, over gRPC."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from hubbub.models.errors import ModelError, ModelUnavailableError

try:
    from tritonclient import grpc as triton
    from tritonclient.utils import InferenceServerException
except ImportError as error:
    raise ModelError(
        "HUBBUB_TRITON needs Hubbub's `kafka` extra. In Hubbub's source folder, run: pip install '.[kafka]'"
    ) from error

MAX_REQUEST_ROWS = 256  # Triton refuses a request above the model's max_batch_size
_REQUESTS_IN_FLIGHT = 4
_CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 2000),  # by default, a server that is back may go unnoticed for two minutes
]


class _TritonModel:
    def __init__(self, address: str, model: str, timeout_s: float, inputs: Sequence[str], output: str) -> None:
        self._client = triton.InferenceServerClient(address, channel_args=_CHANNEL_OPTIONS)
        self._pool = ThreadPoolExecutor(_REQUESTS_IN_FLIGHT, thread_name_prefix="triton")
        self._where = f"the model {model} on Triton at {address}"
        self._model = model
        self._timeout_s = timeout_s
        self._inputs = inputs
        self._output = output
        self._name: str | None = None
        self._parameters: dict[str, bool] = {}

    @property
    def name(self) -> str:
        """What the server runs, which its own settings decide. Asked once; every later answer must agree."""
        if self._name is None:
            self._name, _ = self._request([[""] * len(self._inputs)])
        return self._name

    def _infer(self, rows: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        if not rows:  # Triton takes no empty batch, and the result still needs its width
            return self._infer([[""] * len(self._inputs)])[:0]
        chunks = [rows[start : start + MAX_REQUEST_ROWS] for start in range(0, len(rows), MAX_REQUEST_ROWS)]
        answers = list((self._pool.map if len(chunks) > 1 else map)(self._request, chunks))
        for name, _ in answers:
            self._name = self._name or name
            if name != self._name:
                raise ModelError(f"{self._where} changed from {self._name} to {name}; their results cannot be mixed")
        return np.concatenate([values for _, values in answers])

    def _request(self, rows: Sequence[Sequence[str]]) -> tuple[str, NDArray[np.float32]]:
        inputs = []
        for name, texts in zip(self._inputs, zip(*rows, strict=True), strict=True):
            column = np.array([[text.encode()] for text in texts], dtype=object)
            inputs.append(triton.InferInput(name, column.shape, "BYTES").set_data_from_numpy(column))
        try:
            answer = self._client.infer(
                self._model, inputs, client_timeout=self._timeout_s, parameters=self._parameters
            )
        except InferenceServerException as error:
            if error.status() == "StatusCode.INVALID_ARGUMENT":
                raise ModelError(f"{self._where} refuses Hubbub's requests: {error.message()}") from error
            raise ModelUnavailableError(f"{self._where} is unavailable: {error.message()}") from error
        return answer.as_numpy("model")[0, 0].decode(), answer.as_numpy(self._output)


class TritonEncoder(_TritonModel):
    def __init__(self, address: str, model: str, timeout_s: float, *, for_queries: bool = False) -> None:
        super().__init__(address, model, timeout_s, ["text"], "vector")
        if for_queries:
            self._parameters = {"for_queries": True}

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._infer([(text,) for text in texts])


class TritonScorer(_TritonModel):
    def __init__(self, address: str, model: str, timeout_s: float) -> None:
        super().__init__(address, model, timeout_s, ["earlier", "later"], "probability")

    def score(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        return self._infer(pairs)[:, 0]
