import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hubbub.models.adapters import save_adapter
from hubbub.models.errors import ModelError, ModelUnavailableError
from hubbub.models.loading import load_encoder, load_nsp, load_query_encoder
from hubbub.settings.models import ModelSettings
from tests.models.reference import PAIRS, TEXTS, save_tiny
from tests.triton_server import triton_server

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def triton(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triton")
    # Its own cache: the server compiles each model itself, as it would on another machine.
    with triton_server(folder, ["sbert", "bert", "nsp"], lang="en", model_cache=folder / "cache") as server:
        yield server


@pytest.mark.parametrize("model", ["sbert", "bert"])
def test_encoders_answer_with_the_in_process_bits(triton, model):
    served = load_encoder(ModelSettings(encoder=model, triton=triton.address))
    local = load_encoder(ModelSettings(encoder=model, lang="en"))
    texts = [*TEXTS, "ends in a null\0"]
    assert served.name == local.name
    assert np.array_equal(served.encode(texts), local.encode(texts))
    assert served.encode([]).shape == local.encode([]).shape


def test_nsp_answers_with_the_in_process_bits(triton):
    served, local = load_nsp(ModelSettings(triton=triton.address)), load_nsp(ModelSettings(lang="en"))
    assert served.name == local.name
    assert np.array_equal(served.score(PAIRS), local.score(PAIRS))


def test_large_and_concurrent_calls_each_get_their_own_rows(triton):
    served, local = load_encoder(ModelSettings(triton=triton.address)), load_encoder(ModelSettings(lang="en"))
    calls = [[f"{size} {number}" for number in range(size)] for size in (1100, 1, 7, 30, 2)]
    with ThreadPoolExecutor(len(calls)) as pool:
        for texts, vectors in zip(calls, pool.map(served.encode, calls), strict=True):
            assert np.array_equal(vectors, local.encode(texts))


def test_a_missed_deadline_can_be_retried(triton):
    with pytest.raises(ModelUnavailableError, match="Deadline"):
        load_encoder(ModelSettings(triton=triton.address, triton_timeout_s=1e-6)).encode(TEXTS)


def test_an_outage_can_be_waited_out_and_another_model_is_never_mixed_in(tmp_path, tiny):
    with triton_server(tmp_path / "triton", encoder=tiny, model_cache=tmp_path / "cache") as server:
        served = load_encoder(ModelSettings(triton=server.address))
        served.encode(TEXTS)
        with pytest.raises(ModelUnavailableError, match="nsp"):  # not loaded
            load_nsp(ModelSettings(triton=server.address)).score(PAIRS)
        server.stop()
        with pytest.raises(ModelUnavailableError, match=server.address):
            served.encode(TEXTS)
        save_tiny(tiny, seed=1)
        server.start()
        with pytest.raises(ModelError, match="changed from local@"):
            encode_when_back(served)


def test_the_servers_adapter_serves_queries_and_not_chat(tmp_path, tiny):
    own = {"encoder": tiny, "model_cache": tmp_path / "cache", "encoder_adapter": tmp_path / "adapter"}
    save_adapter(tmp_path / "adapter", load_encoder(ModelSettings(**own)).name, {}, layers=1)
    loaders = [load_encoder, load_query_encoder] * 4
    with triton_server(tmp_path / "triton", **own) as server, ThreadPoolExecutor(len(loaders)) as pool:
        served = list(pool.map(lambda load: load(ModelSettings(triton=server.address)).encode(TEXTS), loaders))
    assert not np.allclose(served[0], served[1])
    for load, vectors in zip(loaders, served, strict=True):
        assert np.array_equal(vectors, load(ModelSettings(**own)).encode(TEXTS))


def encode_when_back(served):
    for _ in range(300):
        with contextlib.suppress(ModelUnavailableError):
            return served.encode(TEXTS)
        time.sleep(0.1)
    pytest.fail("the client never reconnected")
