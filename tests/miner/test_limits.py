from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub.miner.heard import Heard
from hubbub.miner.micro import MicroCluster, count_users
from hubbub.miner.stage import Miner
from hubbub.miner.vectors import neighbours, unit
from hubbub.settings.miner import MinerSettings
from tests.miner.logs import END, Log, WordEncoder, findings, miner


def test_state_and_encoding_stop_growing():
    sizes, encoded = [], []
    for each in (500, 2000):
        encoder = WordEncoder()
        stage = Miner(MinerSettings(max_micro_clusters=128, repeat_horizon_queries=100), encoder)
        stage.process([*Log().usual((0, 5), each).records(), END])
        sizes.append(len(stage.snapshot()))
        encoded.append(encoder.encoded)
    assert sizes[1] < 1.05 * sizes[0]
    assert encoded[1] == encoded[0] > 0


def test_planted_groups_stay_apart_with_only_four_micro_clusters_each():
    log = Log()
    for _ in range(150):
        log.ask(log.word(), 30, (0, 5))
    stage = miner(max_micro_clusters=600)
    stage.process([*log.records(), END])
    pairs = Counter((query.split("-")[0], cluster) for query, cluster in stage.assignments() if cluster)
    sizes = Counter()
    for (_, cluster), count in pairs.items():
        sizes[cluster] += count
    assert sum(count > 15 and count >= 0.8 * sizes[cluster] for (_, cluster), count in pairs.items()) >= 135


def test_a_new_need_is_found_when_the_summary_is_full():
    log = Log().ask(None, 2000, (0, 24)).ask("parcel", 40, (18, 24))
    assert findings(miner(max_micro_clusters=256).process([*log.records(), END])) == [("new_skill", "parcel")]


def test_a_flood_of_app_names_does_not_push_out_a_real_app():
    log = Log().ask("parcel", 30, (0, 5))
    for n in range(200):
        log.ask(None, 1, (1, 5), app=f"junk{n}")
    stage = miner(max_pools=8)
    assert findings(stage.process([*log.records(), END])) == [("new_skill", "parcel")]
    assert stage.counts["evicted_pools"] == 201 - 8
    assert len(list(stage.assignments())) == 230


@pytest.mark.parametrize(("users", "tolerance"), [(20, 0), (5000, 0.25)])
def test_users_are_counted_once_across_micro_clusters(users, tolerance):
    items = [MicroCluster(n) for n in range(7)]
    for n in range(2 * users):
        items[n % 7].add(Heard(str(n), "", "", None, f"u{n % users}"))
    assert count_users(items) == pytest.approx(users, rel=tolerance)


@settings(max_examples=25)
@given(size=st.integers(2, 900), count=st.integers(1, 20))
def test_neighbours_are_exact(size, count):
    rows = unit(np.random.default_rng(size).normal(size=(size, 8)).astype(np.float32))
    table = rows @ rows.T
    np.fill_diagonal(table, -np.inf)
    found, cosines = neighbours(rows, count)
    np.testing.assert_allclose(cosines, -np.sort(-table)[:, : min(count, size - 1)], atol=1e-5)
    np.testing.assert_allclose(cosines, np.take_along_axis(table, found, 1), atol=1e-5)
