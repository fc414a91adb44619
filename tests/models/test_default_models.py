import functools
import subprocess
import sys

import numpy as np
import pytest
import transformers
from hypothesis import given, settings, strategies

from hubbub.models import catalog
from hubbub.models.hub import fetch
from hubbub.models.loading import load_encoder, load_nsp
from hubbub.settings.models import ModelSettings
from tests.models import reference
from tests.models.reference import PAIRS, TEXTS

LONG_TEXT = " ".join(TEXTS) * 30


@functools.cache
def encoder(lang, threads):
    return load_encoder(ModelSettings(lang=lang, model_threads=threads))


@pytest.mark.parametrize(
    ("lang", "name", "max_tokens"), [("en-GB", catalog.ENGLISH_SBERT, 256), (None, catalog.MULTILINGUAL_SBERT, 128)]
)
def test_sentence_encoders_agree_with_transformers(lang, name, max_tokens):
    texts = [*TEXTS, LONG_TEXT]
    vectors = encoder(lang, 1).encode(texts)
    cosines = reference.cosines(vectors, reference.mean_pooled(*reference.load(name), texts, max_tokens))
    assert encoder(lang, 1).name == name
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-6)
    assert cosines.mean() > 0.997
    assert cosines.min() > 0.99


@pytest.mark.parametrize(("lang", "name"), [("en", catalog.ENGLISH_BERT), ("ko", catalog.MULTILINGUAL_BERT)])
def test_stock_bert_agrees_with_transformers_as_encoder_and_as_nsp(lang, name):
    chosen = ModelSettings(lang=lang, encoder="bert", nsp="bert")
    bert, nsp = load_encoder(chosen), load_nsp(chosen)
    network, tokenizer = reference.load(name, transformers.BertForNextSentencePrediction)
    cosines = reference.cosines(bert.encode(TEXTS), reference.mean_pooled(network.bert, tokenizer, TEXTS))
    expected = [float(each.logits.softmax(1)[0, 0]) for each in reference.outputs(network, tokenizer, PAIRS)]
    assert bert.name == nsp.name == name
    assert cosines.mean() > 0.99
    assert nsp.score(PAIRS) == pytest.approx(expected, abs=0.05)
    assert nsp.score(PAIRS).tolist() == [nsp.score([pair])[0] for pair in PAIRS]


@pytest.mark.parametrize("lang", ["en-GB", None])
@settings(max_examples=10, derandomize=True, deadline=None)
@given(strategies.lists(strategies.sampled_from(TEXTS) | strategies.text(max_size=60), min_size=1, max_size=30))
def test_a_vector_is_the_same_alone_and_in_any_batch_on_any_threads(lang, texts):
    alone = np.concatenate([encoder(lang, 1).encode([text]) for text in texts])
    assert np.array_equal(encoder(lang, 1).encode(texts), alone)
    assert np.array_equal(encoder(lang, 3).encode(texts), alone)


def test_a_copy_of_a_default_model_has_its_name_and_vectors(tmp_path):
    folder = fetch(catalog.ENGLISH_SBERT, "HUBBUB_ENCODER")
    copy = load_encoder(ModelSettings(encoder=str(folder), model_cache=tmp_path))
    assert copy.name == catalog.ENGLISH_SBERT
    assert np.array_equal(copy.encode(TEXTS), encoder("en-GB", 1).encode(TEXTS))


def test_a_cached_model_opens_without_the_hub_or_the_compiler():
    encoder(None, 1)
    program = """
import sys
from hubbub.models.loading import ModelSettings, load_encoder
load_encoder(ModelSettings()).encode(["hello"])
print(sorted({"huggingface_hub", "onnx", "torch", "transformers"} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("[]\n", "")
