import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from hubbub.models import catalog, runtime
from hubbub.models.cpus import usable_cpus
from hubbub.models.errors import ModelError
from hubbub.models.loading import load_encoder, load_nsp
from tests.models import reference
from tests.models.reference import TEXTS


@pytest.mark.parametrize(
    ("family", "dtype"),
    [("bert", torch.bfloat16), ("distilbert", torch.float32), ("roberta", torch.float16), ("xlm-roberta", torch.float)],
)
def test_each_family_agrees_with_transformers(tmp_path, settings, family, dtype):
    folder = reference.save_tiny(tmp_path / "model", family, transformers.AutoModelForMaskedLM, dtype)
    texts = TEXTS[:5]  # this vocabulary's unknown token has RoBERTa's padding id
    texts = [" ".join(filter(str.isalpha, text.split())) for text in texts]
    vectors = load_encoder(settings(encoder=folder)).encode(texts)
    assert reference.cosines(vectors, reference.mean_pooled(*reference.load(folder), texts)).min() > 0.9995


@pytest.mark.parametrize("pooling", ["cls", "max", "mean"])
def test_sentence_transformers_pooling_and_token_limit_are_respected(tmp_path, settings, tiny, pooling):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    theirs = SentenceTransformer(modules=[Transformer(tiny, max_seq_length=12), Pooling(64, pooling)], device="cpu")
    theirs.save(str(tmp_path / "saved"), create_model_card=False)
    vectors = load_encoder(settings(encoder=str(tmp_path / "saved"))).encode(TEXTS)
    assert reference.cosines(vectors, theirs.encode(TEXTS)).min() > 0.999


def test_a_plain_vocabulary_file_serves_as_tokenizer(settings, tiny):
    expected = load_encoder(settings(encoder=tiny)).encode(TEXTS)
    Path(tiny, "tokenizer.json").unlink()
    Path(tiny, "vocab.txt").write_text("\n".join(reference.VOCABULARY))
    assert np.array_equal(load_encoder(settings(encoder=tiny)).encode(TEXTS), expected)


def test_new_weights_in_the_same_folder_get_a_new_name(settings, tiny):
    before = load_encoder(settings(encoder=tiny))
    after = load_encoder(settings(encoder=reference.save_tiny(tiny, seed=1)))
    assert before.name != after.name
    assert not np.allclose(before.encode(TEXTS), after.encode(TEXTS))


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_keep_their_order_however_many_texts_there_are(settings, tiny, threads):
    encoder = load_encoder(settings(encoder=tiny, model_threads=threads))
    assert np.array_equal(encoder.encode(TEXTS * 300), np.tile(encoder.encode(TEXTS), (300, 1)))
    assert encoder.encode([]).shape == (0, 64)


def test_the_weights_for_cpus_without_vnni_give_the_same_bits(settings, tiny, monkeypatch):
    expected = load_encoder(settings(encoder=tiny)).encode(TEXTS)
    monkeypatch.setattr(runtime, "_saturates", lambda folder: True)
    assert np.array_equal(load_encoder(settings(encoder=tiny)).encode(TEXTS), expected)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", json.dumps({"model_type": "mpnet"}), "architecture is mpnet"),
        ("config.json", json.dumps({"model_type": "bert", "hidden_act": "relu"}), "hidden_act is relu"),
        ("config.json", "{", "config.json is not JSON"),
        ("config.json", None, "no config.json"),
        ("model.safetensors", None, "no model.safetensors"),
        ("model.safetensors", "cut short", "header"),
        ("tokenizer.json", None, "neither tokenizer.json nor vocab.txt"),
        ("tokenizer.json", "{}", "tokenizer.json is unreadable"),
        ("modules.json", json.dumps([{"type": "sentence_transformers.models.Dense"}]), "Dense module"),
    ],
)
def test_an_unusable_checkpoint_is_refused_with_its_cause(tmp_path, settings, tiny, file, content, cause):
    if content is None:
        Path(tiny, file).unlink()
    else:
        Path(tiny, file).write_text(content)
    with pytest.raises(ModelError, match=f"{tiny}.*{cause}"):
        load_encoder(settings(encoder=tiny))
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_checkpoint_without_a_next_sentence_head_scores_no_pairs(settings, tiny):
    with pytest.raises(ModelError, match="no next-sentence head"):
        load_nsp(settings(nsp=tiny))


def test_without_network_the_message_names_the_model_and_the_way_to_a_folder(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub"), "HUBBUB_MODEL_CACHE": str(tmp_path)}
    program = "from hubbub.models.loading import ModelSettings, load_encoder; load_encoder(ModelSettings())"
    result = subprocess.run([sys.executable, "-c", program], env=os.environ | offline, capture_output=True, text=True)
    assert f"ModelError: cannot download the model {catalog.MULTILINGUAL_SBERT}" in result.stderr
    assert "HUBBUB_ENCODER=FOLDER" in result.stderr


def test_first_uses_may_race(tmp_path, settings, tiny):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: load_encoder(settings(encoder=tiny)).encode(TEXTS), range(3))
    assert all(np.array_equal(first, other) for other in others)
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_a_damaged_cache_is_named(tmp_path, settings, tiny):
    load_encoder(settings(encoder=tiny))
    [graph] = (tmp_path / "cache").glob("*/graph.onnx")
    graph.write_bytes(graph.read_bytes()[:100])
    with pytest.raises(ModelError, match=f"{graph.parent} is damaged"):
        load_encoder(settings(encoder=tiny))


@pytest.mark.parametrize(("limit", "expected"), [("max 100000", 8), ("150000 100000", 2), ("6400000 100000", 8)])
def test_threads_follow_the_containers_cpu_limit(tmp_path, monkeypatch, limit, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)), raising=False)
    (tmp_path / "cpu.max").write_text(f"{limit}\n")
    assert usable_cpus(tmp_path) == expected
