"""Scores the miner on public data, with the real encoders and default settings. docs/skills.md names the sources."""

import gzip
import json
import runpy
import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest

from hubbub.encoder.stage import add_vectors
from hubbub.events.internal import CleanQuery, Source, SourceStatus
from hubbub.ingest.stage import Ingest
from hubbub.miner.stage import Miner
from hubbub.models.loading import load_query_encoder
from hubbub.settings import Settings
from tests import needs

pytestmark = pytest.mark.quality
END = SourceStatus(0, 1, idle=True)
QUICK_QUERIES = 4500


@pytest.fixture(scope="module")
def scorer():
    return runpy.run_path(str(needs.shared("tools/score.py")))


@pytest.fixture(scope="module")
def encoder():
    return load_query_encoder(Settings(lang="en"))


def public(name):
    return gzip.decompress(needs.shared(f"data/skills/{name}.jsonl.gz").read_bytes()).splitlines()


def stream(kind):
    files = sorted(needs.shared("data/skills").glob("clinc150-*"))
    command = [sys.executable, needs.shared("tools/make_stream.py"), kind, "1", *files]
    return subprocess.run(command, check=True, capture_output=True).stdout.splitlines()


def encoded(lines, encoder):
    ingest = Ingest(Settings())
    records = [ingest.query(line, Source(0, n)) for n, line in enumerate(lines)]
    queries = [record for record in records if isinstance(record, CleanQuery)]
    add_vectors(queries, encoder)
    return queries


def out_of_step(queries, partitions=4):
    """Deal the queries to partitions at random, which then take turns in runs of up to a day and a half."""
    chance, queues = Random(1), [[] for _ in range(partitions)]
    for query in queries:
        partition = chance.randrange(partitions)
        queues[partition].append(replace(query, source=Source(partition, len(queues[partition]))))
    log = [SourceStatus(0, partitions, idle=False)]
    for partition, queue in enumerate(queues):
        queue.append(SourceStatus(partition, partitions, idle=True))
    while any(queues):
        queue, run = chance.choice(queues), chance.randint(200, 1500)
        log += queue[:run]
        del queue[:run]
    return log


def score_alerts(scorer, lines, alerts):
    return scorer["score_alerts"](list(map(json.loads, lines)), [alert.model_dump(mode="json") for alert in alerts])


@pytest.fixture(scope="module")
def week(scorer, encoder):
    lines = stream("week")
    queries = encoded(lines, encoder)
    miner = Miner(Settings(), encoder, keep_assignments=True)
    alerts = miner.process([*queries, END])
    return lines, queries, miner, alerts, score_alerts(scorer, lines, alerts)


@pytest.mark.parametrize(
    ("name", "lang", "least_ari"), [("clinc150-test", "en", 73.5), ("massive-en", "en", 44), ("massive-ko", "ko", 30)]
)
def test_clusters_without_being_told_how_many(scorer, name, lang, least_ari):
    lines, encoder = public(name)[:QUICK_QUERIES], load_query_encoder(Settings(lang=lang))
    miner = Miner(Settings(), encoder, keep_assignments=True)
    miner.process([*encoded(lines, encoder), END])
    found = [{"id": query, "cluster_id": cluster} for query, cluster in miner.assignments()]
    scores = scorer["score_skills"](list(map(json.loads, lines)), found)
    print(name, scores)
    assert scores["ari"] >= least_ari
    assert scores["coverage"] >= 95


def test_alerts_of_a_week(week):
    *_, miner, alerts, scores = week
    lasting = {cluster for _, cluster in miner.assignments()}
    kept = [alert.cluster_id in lasting for alert in alerts if alert.cluster_id]
    print(scores, f"{sum(kept)} of {len(kept)} ids last")
    assert scores["f1"] >= 84
    assert min(scores[kind]["f1"] for kind in ("new_skill", "uncovered_phrasing", "burst")) >= 65
    assert scores["median_delay"] <= 27
    assert sum(kept) >= 0.93 * len(kept)


def test_partitions_out_of_step_score_as_ordered_ones(scorer, encoder, week):
    lines, queries, *_ = week
    days = queries[: len(queries) // 3]
    ordered, mixed = (Miner(Settings(), encoder).process(log) for log in ([*days, END], out_of_step(days)))
    assert len(ordered) > 20
    assert score_alerts(scorer, lines, mixed)["f1"] == pytest.approx(score_alerts(scorer, lines, ordered)["f1"], abs=5)


def test_a_week_of_noise_raises_at_most_one_alert(encoder):
    alerts = Miner(Settings(), encoder).process([*encoded(stream("noise"), encoder), END])
    print(len(alerts), "alerts")
    assert len(alerts) <= 1


def test_an_outbreak_s_first_needs_are_named_as_they_take_off(encoder):
    lines = [line for line in public("bing-january-2020") if json.loads(line)["ts"] < "2020-01-24"]
    alerts = Miner(Settings(), encoder).process([*encoded(lines, encoder), END])
    assert {"symptoms", "wuhan"} <= {alert.keywords[0] for alert in alerts if alert.ts.day <= 22}
    assert len({alert.label for alert in alerts}) == len(alerts) <= 35
