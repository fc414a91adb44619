"""The skill benchmark's own methods, on planted clusters. No model and no peer library is needed."""

import gzip
import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from benchmarks.skills import algorithms, fusion, mining, peers
from benchmarks.skills.__main__ import main
from benchmarks.skills.measures import NOISE, means_of, scores, silhouette
from benchmarks.skills.scalings import scaled
from benchmarks.skills.trials import TRIALS
from hubbub.settings import Settings

GROUPS, SIZE = 12, 25
TRUTH = np.repeat(np.arange(GROUPS), SIZE)
CHANCE = np.random.default_rng(0)
POINTS = normalize(CHANCE.normal(size=(GROUPS, 64))[TRUTH] + 0.4 * CHANCE.normal(size=(len(TRUTH), 64))).astype("f4")


def ari(labels):
    return scores(TRUTH, labels)["ari"]


def test_noise_counts_as_groups_of_one_and_against_coverage():
    found = scores(["a", "a", "b", "b"], np.array([7, 7, NOISE, NOISE]))
    assert found == pytest.approx({"ari": 400 / 7, "ri": 500 / 6, "coverage": 50, "clusters": 1})


def test_silhouette_prefers_the_planted_clusters_and_is_undefined_for_one():
    assert silhouette(POINTS, TRUTH) > 0.5 > silhouette(POINTS, np.roll(TRUTH, SIZE // 2))
    assert silhouette(POINTS, np.where(TRUTH == 0, 0, NOISE)) is None


@pytest.mark.parametrize(
    ("scaling", "column"),
    [
        ("none", [1, 1, 4]),
        ("standardisation", [-(0.5**0.5), -(0.5**0.5), 2**0.5]),
        ("min-max", [0, 0, 1]),
        ("mean-normalisation", [-1 / 3, -1 / 3, 2 / 3]),
    ],
)
def test_scalings(scaling, column):
    vectors = np.array([[1, 5, 9], [1, 5, 3], [4, 5, 2]])  # the middle dimension is constant
    assert scaled(vectors, scaling, l2=False)[:, 0] == pytest.approx(column)
    assert np.linalg.norm(scaled(vectors, scaling), axis=1) == pytest.approx(1)


def test_the_elbow_is_at_the_planted_number():
    assert algorithms.elbow(POINTS, range(4, 41, 4)) == GROUPS


def test_cosine_k_means_ignores_length_where_euclidean_does_not():
    stretched = POINTS * np.resize([1, 20], len(POINTS))[:, None]
    assert ari(algorithms.k_means(stretched, GROUPS, 0, "cosine")) > 85
    assert ari(algorithms.k_means(stretched, GROUPS, 0)) < 50


def test_hierarchical_and_dbscan_find_the_planted_clusters():
    assert ari(algorithms.hierarchical(POINTS, GROUPS, "average")) == 100
    assert ari(algorithms.dbscan(POINTS, algorithms.dbscan_radius(POINTS))) > 95


def test_fusion_mends_runs_that_each_merge_other_clusters():
    runs = [np.where(2 * run == TRUTH, 2 * run + 1, TRUTH) for run in range(5)]
    assert max(map(ari, runs)) < 95
    assert ari(fusion.fuse(POINTS, runs, fusion.Rules())) == 100


def test_a_centre_of_one_run_does_not_recur():
    runs = [np.where(TRUTH == 0, 1, TRUTH), *[TRUTH] * 4]
    assert len(fusion.recurring_centres(POINTS, runs, fusion.Rules())) == GROUPS
    assert len(fusion.recurring_centres(POINTS, runs, fusion.Rules(min_recurrence=0))) == GROUPS + 1


def test_a_pair_that_always_shared_a_cluster_stays_together():
    run = TRUTH.copy()
    run[0] = TRUTH[-1]
    together = fusion.fuse(POINTS, [run] * 3, fusion.Rules())
    parted = fusion.fuse(POINTS, [run] * 3, fusion.Rules(min_together=None))
    assert together[0] == together[-1]
    assert parted[0] == parted[1] != parted[-1]


def test_a_small_cluster_becomes_noise():
    labels = fusion.fuse(POINTS[SIZE - 4 :], [TRUTH[SIZE - 4 :]] * 2, fusion.Rules())
    assert np.flatnonzero(labels == NOISE).tolist() == [0, 1, 2, 3]


def test_the_gate_keeps_out_runs_that_disagree():
    shuffled = [np.random.default_rng(seed).permutation(TRUTH) for seed in range(6)]
    runs = [*shuffled, TRUTH, TRUTH]
    assert ari(fusion.fuse(POINTS, runs, fusion.Rules())) == 100
    assert ari(fusion.fuse(POINTS, runs, fusion.Rules(min_ari=-1))) < 50


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.permutations(range(GROUPS)), min_size=1, max_size=4))
def test_fusion_does_not_depend_on_how_runs_number_their_clusters(numberings):
    assert ari(fusion.fuse(POINTS, [np.array(numbers)[TRUTH] for numbers in numberings], fusion.Rules())) == 100


def test_means_skip_labels_that_do_not_occur():
    assert means_of(np.array([[1.0], [5.0], [3.0]]), np.array([9, 2, 9])).tolist() == [[5], [2]]


def test_noise_is_reassigned_to_the_nearest_cluster():
    holed = np.where(np.arange(len(TRUTH)) % 3, 2 * TRUTH, NOISE)
    assert np.array_equal(peers.reassigned(POINTS, holed), 2 * TRUTH)


def test_the_miners_labels_line_up_with_the_texts_when_ingest_drops_one():
    texts = [f"{chr(97 + group) * 6} request {row}" for row, group in enumerate(TRUTH)]

    class Planted:
        name = "planted"

        def encode(self, batch):
            return POINTS[[texts.index(text) for text in batch]]

    queries = mining.encoded_queries(["?!", *texts], Settings(), Planted())
    labels = mining.mine(queries, len(texts) + 1, Settings(), Planted())
    assert labels[0] == NOISE
    assert ari(labels[1:]) > 95


def test_rows_have_distinct_names():
    assert len({trial.key for trial in TRIALS}) == len(TRIALS)


@pytest.fixture
def command(tmp_path):
    # Two of the songs are labelled as alarms, which no method can know.
    cases = [("will it rain", "weather")] * 10 + [("play a song", "music")] * 10 + [("set an alarm", "alarm")] * 10
    cases[10:12] = [("play a song", "alarm")] * 2
    lines = (
        json.dumps({"id": f"q{n}", "text": text, "gold": {"intent": name}}) for n, (text, name) in enumerate(cases)
    )
    (tmp_path / "clinc150-test.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return lambda *options: CliRunner().invoke(main, [str(tmp_path), "--cache", str(tmp_path / "cache"), *options])


def test_a_stored_row_is_printed_again_and_can_be_scored_on_a_part(command, tmp_path):
    assert "| TF-IDF | 80.8 |" in command("--only", "encoder-tf*").stdout
    (tmp_path / "ids").write_text("\n".join(f"q{n}" for n in range(30) if n not in (10, 11)))
    again = command("--only", "encoder-adapted", "--ids", str(tmp_path / "ids"))
    assert "28 of 30 queries" in again.stdout
    assert "| TF-IDF | 100.0 |" in again.stdout
    assert "adapted" not in again.stdout


def test_a_wrong_row_name_or_a_missing_set_is_named(command):
    wrong, missing = command("--only", "nothing"), command("--only", "side-hubbub.massive-ko")
    assert (wrong.exit_code, missing.exit_code) == (2, 1)
    assert "'nothing'" in wrong.stderr
    assert "massive-ko.jsonl.gz" in missing.stderr
