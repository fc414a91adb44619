"""Reads a BERT-family checkpoint into one form, whatever its family calls things."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches numpy bfloat16, in which some checkpoints are saved)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import BertWordPieceTokenizer, Tokenizer

from hubbub.models.errors import ModelError

Weights = dict[str, NDArray[np.float32]]

WORDS = "embeddings.word_embeddings.weight"
POSITIONS = "embeddings.position_embeddings.weight"
TOKEN_TYPES = "embeddings.token_type_embeddings.weight"

_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_FAMILIES = ("bert", "distilbert", *_ROBERTAS)
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls", "max": "max", "max_tokens": "max"}
_RENAMES = (
    (r"^(bert|roberta|distilbert)\.", ""),
    (r"\.gamma$", ".weight"),
    (r"\.beta$", ".bias"),
    (r"^transformer\.", "encoder."),
    (r"\.q_lin\.", ".self.query."),
    (r"\.k_lin\.", ".self.key."),
    (r"\.v_lin\.", ".self.value."),
    (r"\.out_lin\.", ".output.dense."),
    (r"\.sa_layer_norm\.", ".attention.output.LayerNorm."),
    (r"\.ffn\.lin1\.", ".intermediate.dense."),
    (r"\.ffn\.lin2\.", ".output.dense."),
    (r"\.output_layer_norm\.", ".output.LayerNorm."),
)


@dataclass
class Checkpoint:
    weights: Weights  # under BertModel's names
    tokenizer: Tokenizer  # neither pads nor truncates
    layers: int
    heads: int
    epsilon: float
    first_position: int
    max_tokens: int
    pooling: str
    lower_case: bool
    fingerprint: str  # equal for two checkpoints only if they give the same vectors


def canonical_name(name: str) -> str:
    """What BertModel calls the tensor."""
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def read_checkpoint(folder: Path, model: str) -> Checkpoint:
    """Raises ModelError, naming `model`, for whatever could not be run faithfully."""
    try:
        return _read(folder)
    except KeyError as error:
        raise ModelError(f"cannot use the model {model}: it lacks {error}") from error
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"cannot use the model {model}: {error}") from error


def _read(folder: Path) -> Checkpoint:
    if not (folder / "config.json").is_file():
        raise ValueError("it has no config.json")
    config = _read_json(folder / "config.json")
    _check_architecture(config)
    pooling = _read_pooling(folder)
    weights_file = folder / "model.safetensors"
    if not weights_file.is_file():
        raise ValueError("it has no model.safetensors (transformers' save_pretrained writes one; pickles are not read)")
    weights = {
        canonical_name(name): tensor.astype(np.float32, copy=False) for name, tensor in load_file(weights_file).items()
    }
    tokenizer_config = _read_json(folder / "tokenizer_config.json")
    sentence_config = _read_json(folder / "sentence_bert_config.json")
    tokenizer, tokenizer_file = _read_tokenizer(folder, tokenizer_config)
    first_position = config.get("pad_token_id", 1) + 1 if config["model_type"] in _ROBERTAS else 0
    positions = len(weights[POSITIONS]) - first_position
    stated_tokens = sentence_config.get("max_seq_length") or tokenizer_config.get("model_max_length") or positions
    shape = {
        "layers": config.get("n_layers") or config["num_hidden_layers"],
        "heads": config.get("n_heads") or config["num_attention_heads"],
        "epsilon": config.get("layer_norm_eps", 1e-12),
        "first_position": first_position,
        "max_tokens": int(min(stated_tokens, positions)),
        "pooling": pooling,
        "lower_case": bool(sentence_config.get("do_lower_case")),
    }
    casing = [tokenizer_config.get(key) for key in ("do_lower_case", "strip_accents", "tokenize_chinese_chars")]
    identity = json.dumps([shape, casing, file_digest(weights_file), file_digest(tokenizer_file)])
    return Checkpoint(weights, tokenizer, **shape, fingerprint=hashlib.sha256(identity.encode()).hexdigest()[:12])


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise ValueError(f"{path.name} is not JSON ({error})") from error


def _check_architecture(config: dict[str, Any]) -> None:
    if (family := config.get("model_type")) not in _FAMILIES:
        raise ValueError(f"its architecture is {family}, and Hubbub runs {', '.join(_FAMILIES)}")
    required = {"hidden_act": "gelu", "activation": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    for key, value in required.items():
        if config.get(key, value) != value:
            raise ValueError(f"its {key} is {config[key]}, and Hubbub runs only {value}")


def _read_pooling(folder: Path) -> str:
    """The pooling that a sentence-transformers checkpoint asks for; the mean for a plain one."""
    pooling = "mean"
    for module in _read_json(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind not in ("Transformer", "Pooling", "Normalize"):
            raise ValueError(f"it has a {kind} module, and Hubbub runs only Transformer, Pooling and Normalize")
        if kind == "Pooling":
            config = _read_json(folder / module["path"] / "config.json")
            if not config:
                raise ValueError(f"it has no {module['path']}/config.json")
            flags = [key.removeprefix("pooling_mode_") for key in config if "pooling_mode_" in key and config[key]]
            modes = config.get("pooling_mode") or flags
            mode = modes if isinstance(modes, str) else "+".join(modes)
            if mode not in _POOLINGS:
                raise ValueError(f"its pooling is {mode}, and Hubbub runs mean, cls or max")
            pooling = _POOLINGS[mode]
    return pooling


def _read_tokenizer(folder: Path, config: dict[str, Any]) -> tuple[Tokenizer, Path]:
    whole, vocabulary = folder / "tokenizer.json", folder / "vocab.txt"
    if not whole.is_file() and not vocabulary.is_file():
        raise ValueError("it has neither tokenizer.json nor vocab.txt")
    if not whole.is_file() and not re.fullmatch(r"((Distil)?BertTokenizer(Fast)?)?", config.get("tokenizer_class", "")):
        raise ValueError(f"it has no tokenizer.json, and its {config['tokenizer_class']} needs code of its own")
    source = whole if whole.is_file() else vocabulary
    try:
        if source == whole:
            tokenizer = Tokenizer.from_file(str(whole))
        else:
            word_pieces = BertWordPieceTokenizer(
                str(vocabulary),
                lowercase=config.get("do_lower_case", True),
                strip_accents=config.get("strip_accents"),
                handle_chinese_chars=config.get("tokenize_chinese_chars", True),
            )
            tokenizer = Tokenizer.from_str(word_pieces.to_str())
    except Exception as error:  # tokenizers raises nothing narrower
        raise ValueError(f"{source.name} is unreadable ({error})") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer, source
