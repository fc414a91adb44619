"""The delivery promise. Each fault strikes while work is unfinished; the output must equal an uninterrupted run's."""

import signal
import time

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from hubbub.bus.state import Snapshot
from tests.end_to_end.deployment import SERVICE_INPUTS, by_room, embedded, sample

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def chat():
    return [event | {"room": f"room-{number}"} for event in sample("chat-en.jsonl") for number in range(16)]


@pytest.fixture(scope="module")
def threads(chat):
    return by_room(embedded("threads", chat))


def wait_until_midway(deployment, service, topic, share=0.2):
    def is_midway():
        done, total = deployment.progress(service, topic)
        return done > share * total

    deployment.wait_for(is_midway, pause_seconds=0.01)


def assert_unfinished(deployment, service, topic):
    done, total = deployment.progress(service, topic)
    assert done < 0.9 * total


def encoded_backlog(deployment, chat):
    """All the chat, waiting for a threader that takes it in small batches."""
    deployment.create("chat", 2)
    deployment.publish("chat", chat, key="room")
    upstream = deployment.start("ingest", "encoder", partitions=1)
    deployment.wait_for(lambda: len(deployment.records("chat.encoded")) == len(chat))
    assert upstream.stop() == 0
    deployment.settings["batch_records"] = 2


def test_kill_9_of_each_service_changes_nothing(deployment, chat, threads):
    queries = sample("queries.jsonl")
    deployment.create("chat", 2)
    deployment.create("queries", 1)  # from several, the order in which queries meet is not fixed
    deployment.publish("chat", chat, key="room")
    deployment.publish("queries", queries)
    for name, topics in SERVICE_INPUTS.items():
        # The miner dies some way past a snapshot.
        victim = deployment.start(name, batch_records=3, snapshot_seconds=0.5)
        for topic in topics:
            wait_until_midway(deployment, name, topic, share=0.6 if name == "miner" else 0.15)
        victim.stop(signal.SIGKILL)
        for topic in topics:
            assert_unfinished(deployment, name, topic)
        if name == "miner":
            assert deployment.records("miner.state")
        successor = deployment.start(name)
        deployment.wait_for(lambda: successor.metric("hubbub_consumer_lag") == 0 and successor.is_ready())  # noqa: B023
    deployment.wait_until_mined()
    assert by_room(deployment.wait_for_events("threads", len(chat))) == threads
    assert deployment.events("skill-alerts") == embedded("skills", queries) != []
    assert not deployment.records("dead-letters")


def test_a_paused_threader_cannot_contradict_its_successor(deployment, chat, threads):
    encoded_backlog(deployment, chat)
    paused = deployment.start("threader")
    wait_until_midway(deployment, "threader", "chat.encoded")
    paused.process.send_signal(signal.SIGSTOP)
    assert_unfinished(deployment, "threader", "chat.encoded")
    successor = deployment.start("threader")
    deployment.wait_for(lambda: successor.metric("hubbub_events_in_total"), pause_seconds=0.05)
    paused.process.send_signal(signal.SIGCONT)
    assert_unfinished(deployment, "threader", "chat.encoded")
    deployment.wait_for(lambda: paused.metric("hubbub_waits_total"))
    assert successor.stop() == 0  # the partitions go back, with the successor's state
    assert by_room(deployment.wait_for_events("threads", len(chat))) == threads


def test_services_wait_out_a_broker_restart_and_say_so(kafka, deployment, chat, threads):
    deployment.create("chat", 2)
    deployment.publish("chat", chat, key="room")
    running = deployment.start("all", batch_records=1, partitions=1)
    deployment.wait_for(lambda: running.metric("hubbub_events_out_total", topic="threads"), pause_seconds=0.05)
    kafka.stop()
    try:
        latecomer, leaver = deployment.start("encoder"), deployment.start("threader")
        for service in (running, latecomer, leaver):
            deployment.wait_for(lambda: "Kafka is unavailable" in service.get("/readyz")[1])  # noqa: B023
            assert (service.get("/readyz")[0], service.get("/healthz")[0]) == (503, 200)
            assert "Kafka is unavailable" in service.log()
        assert running.metric("hubbub_events_out_total", topic="threads") < len(chat)
        assert leaver.stop() == 0
        refused = deployment.command("send", "-", stdin='{"text": "hello"}')
        assert (refused.returncode, f"Kafka at {kafka.address} is unavailable" in refused.stderr) == (1, True)
    finally:
        kafka.start()
    assert by_room(deployment.wait_for_events("threads", len(chat))) == threads
    deployment.wait_for(lambda: running.is_ready() and latecomer.is_ready())


def test_a_failed_send_commits_nothing_until_it_can_succeed(deployment):
    deployment.create("chat", 1)
    deployment.create("threads", 1, **{"max.message.bytes": "100"})
    chat = sample("chat-en.jsonl")
    deployment.publish("chat", chat, key="room")
    service = deployment.start("ingest", "encoder", "threader", partitions=1)
    deployment.wait_for(lambda: "MessageSizeTooLarge" in service.get("/readyz")[1])
    assert deployment.progress("threader", "chat.encoded")[0] == 0
    limit = ConfigEntry("max.message.bytes", "1000000", incremental_operation=AlterConfigOpType.SET)
    topic = ConfigResource("topic", deployment.prefix + "threads", incremental_configs=[limit])
    deployment.admin.incremental_alter_configs([topic])[topic].result()
    assert deployment.wait_for_events("threads", len(chat)) == embedded("threads", chat)


def test_a_miner_told_to_stop_leaves_a_snapshot_that_the_next_goes_on_from(deployment):
    queries = sample("queries.jsonl")
    deployment.create("queries", 1)
    deployment.publish("queries", queries)
    deployment.start("ingest", "encoder", partitions=1)
    deployment.wait_for(lambda: deployment.progress("encoder", "queries.clean")[0] > len(queries) / 2)
    miner = deployment.start("miner", batch_records=1, partitions=1)
    wait_until_midway(deployment, "miner", "queries.encoded")
    assert miner.stop() == 0
    assert_unfinished(deployment, "miner", "queries.encoded")
    snapshot = Snapshot.from_entries({record.key(): record.value() for record in deployment.records("miner.state")})
    assert snapshot.offset == deployment.progress("miner", "queries.encoded")[0]
    deployment.start("miner")
    deployment.wait_until_mined()
    assert deployment.events("skill-alerts") == embedded("skills", queries) != []


@pytest.mark.parametrize("count", [2, 10], ids=["shorter", "longer"])
def test_an_input_topic_that_was_created_again_is_refused_rather_than_dropped_as_repeats(deployment, count):
    chat = sample("chat-en.jsonl")
    deployment.create("chat", 1)
    deployment.publish("chat", [b"{"] * 3 + chat[:5])
    service = deployment.start("ingest", partitions=1)
    deployment.wait_for(lambda: len(deployment.records("chat.clean")) == 5)
    assert service.stop() == 0
    deployment.admin.delete_topics([deployment.prefix + "chat"])[deployment.prefix + "chat"].result()
    deployment.wait_for(lambda: not deployment.partition_count("chat"))
    deployment.create("chat", 1)
    deployment.publish("chat", chat[5 : 5 + count])
    service = deployment.start("ingest")
    service.expected_to_run = False
    deployment.wait_for(lambda: service.process.poll() is not None or len(deployment.records("chat.clean")) > 5)
    assert f"{deployment.prefix}chat has been deleted and created again" in service.log()
    assert service.process.returncode == 1


def test_input_that_is_read_again_after_its_offsets_were_lost_is_threaded_once(deployment):
    chat = sample("chat-en.jsonl")
    deployment.create("chat", 1)
    deployment.publish("chat", chat[:5])
    service = deployment.start("ingest", partitions=1)
    deployment.wait_for(lambda: len(deployment.records("chat.clean")) == 5)
    assert service.stop() == 0
    deployment.admin.delete_consumer_groups([deployment.prefix + "ingest"])[deployment.prefix + "ingest"].result()
    deployment.publish("chat", chat[5:])
    deployment.start("ingest", "encoder", "threader")
    assert deployment.wait_for_events("threads", len(chat)) == embedded("threads", chat)
    assert len(deployment.records("chat.clean")) == 5 + len(chat)


@pytest.mark.parametrize("interruption", [signal.SIGSTOP, signal.SIGTERM], ids=["behind", "stopped"])
def test_input_that_expires_unread_is_logged_and_counted(deployment, interruption):
    chat = sample("chat-en.jsonl")
    deployment.create("chat", 1)
    deployment.publish("chat", chat[:5])
    service = deployment.start("ingest", partitions=1, session_timeout_seconds=60)
    deployment.wait_for(lambda: service.metric("hubbub_events_in_total") == 5)
    if interruption == signal.SIGTERM:
        assert service.stop() == 0
    else:
        service.process.send_signal(signal.SIGSTOP)
        time.sleep(1)  # its last fetch comes back empty
    deployment.publish("chat", chat[5:])
    (deletion,) = deployment.admin.delete_records([TopicPartition(deployment.prefix + "chat", 0, 25)]).values()
    deletion.result()
    if interruption == signal.SIGTERM:
        service = deployment.start("ingest")
    service.process.send_signal(signal.SIGCONT)
    deployment.wait_for(lambda: len(deployment.records("chat.clean")) == 10)
    assert service.metric("hubbub_events_dropped_total", reason="expired") == 20
    assert "records expired unread" in service.log()
