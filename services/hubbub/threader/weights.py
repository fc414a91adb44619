"""The file that holds a trained ranker."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hubbub.errors import HubbubError
from hubbub.models.catalog import SHIPPED_WEIGHTS

FORMAT_VERSION = 1
ENGLISH = SHIPPED_WEIGHTS / "ranker-en.safetensors"
MULTILINGUAL = SHIPPED_WEIGHTS / "ranker-multilingual.safetensors"


@dataclass(frozen=True)
class Calibration:
    confidence_slope: float = 1.0
    confidence_intercept: float = 0.0
    """With the slope, maps the log odds of the chosen thread to those of its being right."""


@dataclass(frozen=True)
class RankerWeights:
    tensors: dict[str, NDArray[np.float32]]
    """Each with a leading axis over the members of the ensemble."""
    encoder: str
    """The encoder whose vectors it learned to read."""
    calibration: Calibration = field(default_factory=Calibration)

    def save(self, path: Path) -> None:
        about = {"version": FORMAT_VERSION, "encoder": self.encoder, "calibration": asdict(self.calibration)}
        halves = {name: np.ascontiguousarray(tensor, dtype=np.float16) for name, tensor in self.tensors.items()}
        unfinished = path.with_name(f"{path.name}.part")
        unfinished.write_bytes(save(halves, metadata={"hubbub_ranker": json.dumps(about)}))
        unfinished.replace(path)

    @classmethod
    def load(cls, path: Path) -> "RankerWeights":
        try:
            with safe_open(path, framework="numpy") as file:
                described = (file.metadata() or {}).get("hubbub_ranker")
                tensors = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError) as error:
            raise HubbubError(f"cannot read the ranker {path}: {error}") from error
        if described is None:
            raise HubbubError(f"{path} is not a ranker; `hubbub train threads` writes one")
        about = json.loads(described)
        if about["version"] > FORMAT_VERSION:
            raise HubbubError(f"the ranker {path} has format {about['version']}, which needs a newer Hubbub")
        return cls(tensors, about["encoder"], Calibration(**about["calibration"]))


def ranker_for(encoder: str, own: Path | None = None) -> RankerWeights:
    """The user's ranker, or the shipped one for `encoder`.

    For any other encoder the multilingual one serves: it then reads how alike vectors are, but not what they say.
    """
    weights = RankerWeights.load(own or ENGLISH)
    if weights.encoder == encoder:
        return weights
    if own:
        raise HubbubError(
            f"the ranker {own} was trained for the encoder {weights.encoder}, but messages are encoded by {encoder}; "
            "use the same --lang and encoder as in training"
        )
    return RankerWeights.load(MULTILINGUAL)
