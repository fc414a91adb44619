import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from hubbub.models import catalog, loading
from hubbub.models.adapters import save_adapter
from hubbub.models.errors import ModelError
from hubbub.models.loading import load_encoder, load_nsp, load_query_encoder
from tests.models import reference
from tests.models.reference import PAIRS, TEXTS

QUERY = "encoder.layer.0.attention.self.query.weight"


def random_adapter(network, spread):
    """An adapter's tensors, and `network` changed as they say."""
    random = np.random.default_rng(0)
    tensors = {}

    def draw(name, *shape):
        tensors[name] = random.normal(0, spread, shape).astype(np.float16)
        return torch.from_numpy(tensors[name]).float()

    with torch.no_grad():
        for name, weight in network.encoder.named_parameters(prefix="encoder"):
            if weight.ndim == 2:
                weight += draw(f"{name}.lora_b", len(weight), 4) @ draw(f"{name}.lora_a", 4, weight.shape[1])
            elif "LayerNorm.bias" in name:
                weight.copy_(draw(name, len(weight)))
    draw("classifier.weight", 1, network.config.hidden_size)
    draw("classifier.bias", 1)
    return tensors


def test_an_adapted_encoder_agrees_with_torch_and_has_its_own_name(tmp_path, settings, tiny):
    base = load_encoder(settings(encoder=tiny))
    network, tokenizer = reference.load(tiny)
    network.encoder.layer = network.encoder.layer[:2]
    save_adapter(tmp_path / "adapter", base.name, random_adapter(network, 0.2), layers=2, max_tokens=16)
    with_adapter = settings(encoder=tiny, encoder_adapter=tmp_path / "adapter")
    adapted, for_chat = load_query_encoder(with_adapter), load_encoder(with_adapter)
    assert for_chat.name == base.name
    assert np.array_equal(for_chat.encode(TEXTS), base.encode(TEXTS))
    expected = reference.mean_pooled(network, tokenizer, TEXTS, 16)
    assert reference.cosines(adapted.encode(TEXTS), expected).min() > 0.999
    assert reference.cosines(base.encode(TEXTS), expected).max() < 0.9
    assert adapted.name.startswith(f"{base.name}+")


def test_the_shipped_pair_scorer_is_used_and_agrees_with_torch(tmp_path, settings, monkeypatch):
    network, tokenizer = reference.load(catalog.ENGLISH_SBERT)
    network.encoder.layer = network.encoder.layer[:3]
    tensors = random_adapter(network, 0.1)
    save_adapter(tmp_path / "nsp-en.safetensors", catalog.ENGLISH_SBERT, tensors, layers=3, max_tokens=15)
    monkeypatch.setattr(loading, "SHIPPED_WEIGHTS", tmp_path)
    pooled = reference.mean_pooled(network, tokenizer, PAIRS, 15)
    expected = 1 / (1 + np.exp(-pooled @ tensors["classifier.weight"][0] - tensors["classifier.bias"]))
    assert np.ptp(expected) > 0.1
    assert load_nsp(settings(lang="en")).score(PAIRS) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("tensors", "metadata", "cause"),
    [
        ({}, {"format_version": "2"}, "format_version is 2"),
        ({}, {"base_model": catalog.ENGLISH_SBERT}, "was trained on sentence-transformers"),
        ({}, {"layers": "4"}, "only 3 layers"),
        ({"no.such.weight": np.ones(3)}, {}, "no tensor no.such.weight"),
        ({QUERY: np.ones((3, 3))}, {}, "has the shape"),
        ({QUERY: np.full((64, 64), np.inf)}, {}, "not finite"),
        ({f"{QUERY}.lora_b": np.ones((64, 2))}, {}, "has no lora_a"),
        ({}, {}, "needs classifier.weight"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(tmp_path, settings, tiny, tensors, metadata, cause):
    fitting = {"format_version": "1", "base_model": load_encoder(settings(encoder=tiny)).name}
    save_file(tensors, tmp_path / "adapter", fitting | metadata)
    with pytest.raises(ModelError, match=cause):
        load_nsp(settings(nsp=tiny, nsp_adapter=tmp_path / "adapter"))
