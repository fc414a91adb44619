"""The whole path on real Kafka and real Triton."""

import gzip
import json
import subprocess
import sys

import pytest

from tests import needs
from tests.end_to_end.deployment import by_room, embedded, json_lines, sample
from tests.triton_server import triton_server

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def triton(tmp_path_factory):
    with triton_server(tmp_path_factory.mktemp("triton"), ["sbert", "nsp"], lang="en") as server:
        yield server


def output_of(tool, *arguments):
    command = [sys.executable, needs.shared(f"tools/{tool}"), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def written(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def without_gold(events):
    return [{name: value for name, value in event.items() if name != "gold"} for event in events]


@pytest.mark.quality
def test_public_data_on_four_partitions_comes_out_as_it_does_embedded(deployment, triton, tmp_path):
    chat = without_gold(
        json_lines(gzip.decompress(needs.shared("data/threads/ubuntu-dev.jsonl.gz").read_bytes()).decode())
    )
    clinc = sorted(needs.shared("data/skills").glob("clinc150-*.jsonl.gz"))
    week = json_lines(output_of("make_stream.py", "week", "1", *clinc))
    queries = without_gold(week)
    deployment.create("chat", 4)
    deployment.create("queries", 4)
    deployment.publish("chat", chat, key="room")
    deployment.publish("queries", queries)
    service = deployment.start("all", triton=triton.address, session_timeout_seconds=10, quiet_seconds=5)
    expected_threads, expected_alerts = embedded("threads", chat), embedded("skills", queries)
    deployment.wait_for(lambda: (service.metric("hubbub_events_out_total", topic="threads") or 0) >= len(chat), 1)
    deployment.wait_until_mined()

    threads = deployment.events("threads")
    assert sorted(event["id"] for event in threads) == sorted(event["id"] for event in chat)
    assert by_room(threads) == by_room(expected_threads)
    assert not deployment.records("dead-letters")
    assert len({record.partition() for record in deployment.records("queries")}) > 1
    forwarded = [record for record in deployment.records("queries.encoded") if record.key()]
    assert len(forwarded) + (service.metric("hubbub_events_dropped_total", service="ingest") or 0) == len(queries)

    def f1(alerts):
        files = written(tmp_path / "week.jsonl", week), written(tmp_path / "alerts.jsonl", alerts)
        return json.loads(output_of("score.py", "alerts", *files))["f1"]

    on_kafka, in_process = f1(deployment.events("skill-alerts")), f1(expected_alerts)
    print(f"alert F1: {on_kafka} on Kafka, {in_process} embedded; {len(threads)} messages, {len(queries)} queries")
    assert in_process > 0
    assert abs(on_kafka - in_process) <= 5
    assert service.stop() == 0


def test_services_wait_for_triton_say_so_and_skip_nothing(deployment, triton):
    chat, queries = sample("chat-en.jsonl"), sample("queries.jsonl")
    deployment.create("chat", 1)
    deployment.create("queries", 1)
    deployment.publish("chat", chat[:10], key="room")
    upstream = deployment.start("ingest", "encoder", "threader", triton=triton.address)
    deployment.wait_for_events("threads", 10)
    miner = deployment.start("miner", triton=triton.address)
    deployment.wait_for(miner.is_ready)
    triton.stop()
    try:
        deployment.publish("chat", chat[10:], key="room")
        deployment.wait_for(lambda: upstream.metric("hubbub_waits_total", service="encoder", on="model"))
        assert (upstream.get("/readyz")[0], upstream.get("/healthz")[0]) == (503, 200)
        assert "Triton" in upstream.get("/readyz")[1]
        assert "Triton" in upstream.log()
        assert len(deployment.records("threads")) == 10
        assert upstream.stop() == 0
        # An encoder with its model in process gets the queries as far as the miner, which needs Triton midway.
        deployment.publish("queries", queries)
        deployment.start("ingest", "encoder")
        deployment.start("threader", triton=triton.address)
        deployment.wait_for(lambda: miner.metric("hubbub_waits_total", on="model"))
    finally:
        triton.start()
    deployment.wait_until_mined()
    assert deployment.wait_for_events("threads", len(chat)) == embedded("threads", chat)
    assert deployment.events("skill-alerts") == embedded("skills", queries) != []
    deployment.wait_for(miner.is_ready)
