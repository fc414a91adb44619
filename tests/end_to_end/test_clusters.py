"""Known skills, the skills topic and decisions on a real broker, through a crash and a change of encoder."""

import base64
import json
import signal

import numpy as np
import pytest
import yaml
from confluent_kafka.admin import ConfigResource

from hubbub.events.codecs import PROTOBUF, encode_event
from hubbub.events.internal import CleanMessage, CleanQuery
from hubbub.events.internal_codec import unpack
from hubbub.events.skills import SkillDecision
from hubbub.ingest.privacy import hash_user
from hubbub.models.adapters import save_adapter
from hubbub.models.loading import load_encoder
from hubbub.settings import Settings
from tests import needs
from tests.end_to_end.deployment import json_lines, sample

pytestmark = pytest.mark.servers

FAILURES = [query | {"app": "home"} for query in sample("queries.jsonl") if query["skill"] == "fallback"]


def clusters(deployment):
    latest = {record.key().decode(): record.value() for record in deployment.records("skills")}
    return {key: json.loads(value) for key, value in latest.items() if value is not None}


def contents(deployment, topic, cls):
    return [content for record in deployment.records(topic) if isinstance(content := unpack(record.value()), cls)]


def test_decisions_and_ids_outlast_a_crash_and_a_change_of_encoder(deployment, tmp_path):
    def run(*arguments, **options):
        done = deployment.command(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def state_when(condition):
        return deployment.wait_for(lambda: condition(state := clusters(deployment)) and state, pause_seconds=0.5)

    deployment.settings |= {"partitions": 2, "settle_seconds": 1, "snapshot_seconds": 3600}
    lines = "".join(json.dumps(query) + "\n" for query in FAILURES)
    run("send", "-", "--known", needs.ROOT / "samples/nlu.yml", stdin=lines)
    service = deployment.start("ingest", "encoder", "miner")
    alerts = deployment.wait_for_events("skill-alerts", 3)
    deployment.wait_until_mined()
    assert sorted(alert["skill"] or "" for alert in alerts) == ["", "", "lights"]
    phone, parcel, lights = (
        next(key for key, cluster in clusters(deployment).items() if word in cluster["keywords"])
        for word in ("phone", "parcel", "lights")
    )
    (config,) = deployment.admin.describe_configs([ConfigResource("topic", deployment.prefix + "skills")]).values()
    assert config.result()["cleanup.policy"].value == "compact"

    run("decide", "merge", lights, parcel)
    dismissal = SkillDecision(decision="dismiss", cluster_id=phone, app="home")
    deployment.publish("queries", [encode_event(dismissal, as_protobuf=True)], headers={"content-type": PROTOBUF})
    stray = {"decision": "accept", "cluster_id": "c0", "app": "home"}
    deployment.publish("queries", [stray])
    before = state_when(lambda state: lights not in state and state[phone]["status"] == "dismissed")
    (letter,) = deployment.wait_for_events("dead-letters", 1)
    assert "has no cluster 'c0'" in letter["reason"]
    assert json.loads(base64.b64decode(letter["value"])) == stray
    assert f"merged into {parcel}" in deployment.command("decide", "accept", lights).stderr
    assert {"id": lights, "gone": True} in json_lines(run("tail", "skills", "--no-follow"))

    # A week later the same is asked again. Half of it gets the old encoder's vectors, and is left unread.
    again = [query | {"id": f"{query['id']}b", "ts": query["ts"].replace("-03-", "-04-")} for query in FAILURES]
    service.stop(signal.SIGKILL)
    service = deployment.start("ingest", "encoder")
    deployment.publish("queries", again[:45], key="app")
    deployment.wait_for(
        lambda: any(q.id == again[44]["id"] for q in contents(deployment, "queries.encoded", CleanQuery))
    )
    service.stop()
    stock, chance = load_encoder(Settings(lang="en")).name, np.random.default_rng(0)
    weight = "encoder.layer.5.output.dense.weight"
    change = {
        f"{weight}.lora_a": chance.normal(0, 0.02, (4, 1536)),
        f"{weight}.lora_b": chance.normal(0, 0.1, (384, 4)),
    }
    save_adapter(tmp_path / "adapter", stock, change)
    deployment.publish("queries", again[45:], key="app")
    deployment.publish("chat", [{"room": "r", "author": "ann", "text": "is the build green?"}], key="room")
    deployment.start("ingest", "encoder", "miner", encoder_adapter=tmp_path / "adapter")
    deployment.wait_until_mined()

    after = state_when(
        lambda state: all(state[key]["queries"] >= 1.8 * before[key]["queries"] for key in (phone, parcel))
    )
    assert (after[phone]["status"], after[parcel]["merged"]) == ("dismissed", [lights])
    assert after[phone]["model"].startswith(f"{stock}+")
    assert {query.model for query in contents(deployment, "queries.encoded", CleanQuery)} == {
        stock,
        after[phone]["model"],
    }
    assert [message.model for message in contents(deployment, "chat.encoded", CleanMessage)] == [stock]
    assert [alert for alert in deployment.events("skill-alerts") if alert["kind"] != "burst"] == alerts
    (intent,) = yaml.safe_load(run("export", parcel, "--format", "rasa"))["nlu"]
    assert {"- track my package", "- cut the lights"} <= set(intent["examples"].splitlines())
    assert f"{phone}  dismissed" in run("clusters")


def test_ingest_workers_share_one_random_key_for_user_hashes(deployment):
    deployment.create("queries", 2)
    workers = [deployment.start("ingest") for _ in range(2)]
    deployment.wait_for(lambda: all(worker.is_ready() for worker in workers))

    def hashes_after_asking(total):
        producer = deployment.producer()
        for partition in range(2):
            producer.produce(
                deployment.prefix + "queries", b'{"text": "find my phone", "user": "ann"}', partition=partition
            )
        producer.flush()
        deployment.wait_for(lambda: len(contents(deployment, "queries.clean", CleanQuery)) == total)
        return {query.user for query in contents(deployment, "queries.clean", CleanQuery)}

    (hashed,) = hashes_after_asking(2)
    assert hashed != hash_user("ann", b"")
    for worker in workers:
        worker.stop()
    successor = deployment.start("ingest")
    assert hashes_after_asking(4) == {hashed}
    assert deployment.records("ingest.key")[0].value().hex() not in successor.log()
