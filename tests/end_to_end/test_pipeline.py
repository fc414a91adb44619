"""`hubbub run all` with models in process, as a producer, a consumer and an operator meet it."""

import asyncio
import base64
import json

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from confluent_kafka.admin import ConfigResource

from hubbub.events.chat import ChatMessage, ThreadAssignment
from hubbub.events.codecs import PROTOBUF, decode_event, encode_event
from hubbub.events.internal import ClockTick
from hubbub.events.internal_codec import unpack
from tests.end_to_end.deployment import SERVICE_INPUTS, Deployment, by_room, embedded, json_lines, sample

pytestmark = pytest.mark.servers

TRACEPARENT = b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture(scope="module")
def live(kafka, tmp_path_factory):
    with Deployment(kafka.address, tmp_path_factory.mktemp("live")) as deployment:
        deployment.create("chat", 3, **{"max.message.bytes": str(16 << 20)})
        deployment.service = deployment.start("all", partitions=2, clock_tick_seconds=2)
        deployment.wait_for(deployment.service.is_ready)
        yield deployment


def message(room, number, text="is the build green again?"):
    return {"id": str(number), "room": room, "author": "ann", "text": text}


def wait_for_room(deployment, room, count):
    def placed():
        events = by_room(deployment.events("threads")).get(room, [])
        return len(events) >= count and events

    return deployment.wait_for(placed)


def wait_for_letter(deployment, original):
    def find():
        letters = deployment.events("dead-letters")
        return [letter for letter in letters if base64.b64decode(letter["value"]) == original]

    (letter,) = deployment.wait_for(find)
    return letter


def test_topics_follow_their_input_and_state_is_compacted(live):
    def config(topic):
        (answer,) = live.admin.describe_configs([ConfigResource("topic", live.prefix + topic)]).values()
        return {name: entry.value for name, entry in answer.result().items()}

    assert {live.partition_count(name) for name in ("chat", "chat.encoded", "threader.state", "threads")} == {3}
    assert {live.partition_count(name) for name in ("queries", "queries.encoded", "miner.state")} == {2}
    assert config("threader.state")["cleanup.policy"] == config("miner.state")["cleanup.policy"] == "compact"
    assert config("threads")["retention.ms"] == str(7 * 86_400_000)
    assert config("dead-letters")["retention.ms"] == str(3 * 86_400_000)


def test_a_sent_chat_comes_out_of_tail_as_embedded_threads_it(live):
    chat = sample("chat-en.jsonl")
    sent = live.command("send", "-", stdin="".join(json.dumps(event) + "\n" for event in chat) + "{oops\n")
    assert sent.returncode == 3
    assert f"line {len(chat) + 1}: not JSON" in sent.stderr
    assert f"Sent {len(chat)} events to {live.prefix}chat" in sent.stderr
    room = chat[0]["room"]
    wait_for_room(live, room, len(chat))
    tailed = live.command("tail", "threads", "--no-follow")
    assert by_room(json_lines(tailed.stdout))[room] == embedded("threads", chat)
    assert len(json_lines(live.command("tail", live.prefix + "threads", "-n", "2").stdout)) == 2
    opened = {event["thread_id"] for event in by_room(live.events("thread-summaries"))[room]}
    assert opened
    assert opened <= {event["thread_id"] for event in json_lines(tailed.stdout)}


def test_sent_queries_give_the_embedded_alerts_once_the_stream_is_quiet(live):
    queries = sample("queries.jsonl")
    sent = live.command("send", "-", stdin="".join(json.dumps(event) + "\n" for event in queries))
    assert (sent.returncode, sent.stderr) == (0, f"Sent {len(queries):,} events to {live.prefix}queries.\n")
    live.wait_until_mined()
    expected = embedded("skills", queries)
    assert expected
    assert live.events("skill-alerts") == expected
    assert live.service.metric("hubbub_alerts_total") == len(expected)


@pytest.mark.parametrize(
    ("topic", "original", "cause"),
    [
        ("chat", b"\xff\xfe not even text", "not JSON"),
        ("chat", b'{"room": "r", "text": "who wrote this?"}', '"author" is missing'),
        ("chat", json.dumps(message("r", 1, "x" * 1_000_000)).encode(), "over the size limit"),
        ("queries", b'{"user": "u1"}', '"text" is missing'),
        ("chat.clean", b"stray bytes for the encoder", "internal records"),
        ("chat.encoded", b"stray bytes for the threader", "internal records"),
        ("queries.encoded", b"stray bytes for the miner", "internal records"),
    ],
    ids=["binary", "field", "size", "query", "encoder", "threader", "miner"],
)
def test_a_bad_record_becomes_a_dead_letter_with_its_bytes_and_origin(live, topic, original, cause):
    live.publish(topic, [original])
    letter = wait_for_letter(live, original)
    (record,) = [record for record in live.records(topic) if record.value() == original]
    assert (letter["topic"], letter["partition"]) == (live.prefix + topic, record.partition())
    assert letter["offset"] == record.offset()
    assert cause in letter["reason"]
    assert not letter["truncated"]


def test_an_id_used_twice_is_dead_lettered_as_the_producer_wrote_it(live):
    twice = message("twice", 1, "another text under the same id")
    live.publish("chat", [message("twice", 1), twice, message("twice", 2)], key="room")
    assert wait_for_letter(live, json.dumps(twice).encode())["topic"] == live.prefix + "chat"
    assert [event["id"] for event in wait_for_room(live, "twice", 2)] == ["1", "2"]


def test_a_record_too_large_for_a_dead_letter_is_cut_and_the_room_goes_on(live):
    live.publish("chat", [message("huge", 1, "y" * (9 << 20)), message("huge", 2)], key="room")
    assert [event["id"] for event in wait_for_room(live, "huge", 1)] == ["2"]
    (letter,) = [letter for letter in live.events("dead-letters") if letter["truncated"]]
    assert base64.b64decode(letter["value"]).startswith(b'{"id": "1", "room": "huge"')


def test_traceparent_and_meta_reach_the_result(live):
    live.publish("chat", [message("traced", 1) | {"meta": {"a": "b"}}], "room", {"traceparent": TRACEPARENT})
    assert wait_for_room(live, "traced", 1)[0]["meta"] == {"a": "b"}
    (record,) = [record for record in live.records("threads") if record.key() == b"traced"]
    assert dict(record.headers()) == {"content-type": b"application/json", "traceparent": TRACEPARENT}


@pytest.mark.parametrize("codec", [0, 1], ids=["plain", "gzip"])
def test_a_header_name_that_is_not_utf8_does_not_stop_the_partition(live, codec):
    """C and Go clients send a header's name as it is, and the broker does not check it."""
    room = f"latin-{codec}"

    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    async def publish():
        async with AIOKafkaProducer(bootstrap_servers=live.settings["kafka"]) as producer:
            batch = producer.create_batch()
            batch._builder = _DefaultRecordBatchBuilderPy(2, codec, 0, -1, -1, 0, 16384)
            for number, name in enumerate(["plain", Latin1("café"), "plain"]):
                value = json.dumps(message(room, number)).encode()
                batch.append(key=None, value=value, timestamp=None, headers=[(name, b""), ("traceparent", TRACEPARENT)])
            await (await producer.send_batch(batch, live.prefix + "chat", partition=0))

    asyncio.run(publish())
    assert [event["id"] for event in wait_for_room(live, room, 3)] == ["0", "1", "2"]
    results = [record for record in live.records("threads") if record.key() == room.encode()]
    assert {dict(record.headers())["traceparent"] for record in results} == {TRACEPARENT}


def test_an_aborted_transaction_is_not_read(live):
    producer = live.producer(**{"transactional.id": live.prefix + "producer"})
    producer.init_transactions()
    for number, finish in ((1, producer.abort_transaction), (2, producer.commit_transaction)):
        producer.begin_transaction()
        producer.produce(live.prefix + "chat", json.dumps(message("aborted", number)), "aborted")
        producer.flush()
        finish()
    assert [event["id"] for event in wait_for_room(live, "aborted", 1)] == ["2"]


def test_an_unkeyed_room_is_still_threaded_in_one_place(live):
    live.publish("chat", [message("unkeyed", n) for n in range(30)], **{"sticky.partitioning.linger.ms": 0})
    sequence = [event["seq"] for event in wait_for_room(live, "unkeyed", 30)]
    assert sequence == list(range(sequence[0], sequence[0] + 30))


def test_clock_ticks_reach_every_chat_partition(live):
    def ticked():
        records = [record for record in live.records("chat.encoded") if not record.value().startswith(b"stray")]
        return {record.partition() for record in records if isinstance(unpack(record.value()), ClockTick)} == {0, 1, 2}

    live.wait_for(ticked)


def test_metrics_and_health_cover_every_service_and_name_no_room(live):
    service = live.service
    live.publish("chat", [message("secret-room", 1)], key="room")
    live.publish("queries", [{"text": "yes", "outcome": "ignore"}, {"text": "order a secret pizza"}])
    wait_for_room(live, "secret-room", 1)
    live.wait_for(lambda: service.metric("hubbub_events_dropped_total", service="ingest", reason="ignored"))
    for name, topics in SERVICE_INPUTS.items():
        for topic in topics:
            live.wait_for(lambda: service.metric("hubbub_events_in_total", service=name, topic=topic))  # noqa: B023
        live.wait_for(lambda: service.metric("hubbub_consumer_lag", service=name) == 0)  # noqa: B023
        assert service.metric("hubbub_batch_records_count", service=name) > 0
        assert service.metric("hubbub_stage_seconds_sum", service=name) > 0
    assert service.metric("hubbub_events_out_total", topic="threads") == len(live.records("threads"))
    assert service.metric("hubbub_open_threads") > 0
    assert "secret" not in service.get("/metrics")[1] + service.log()
    for path in ("/healthz", "/readyz"):
        assert service.get(path) == (200, json.dumps({name: [] for name in SERVICE_INPUTS}))


def test_protobuf_goes_in_and_comes_out_and_sigterm_exits_cleanly(deployment):
    deployment.create("chat", 1)
    chat = sample("chat-en.jsonl")[:20]
    values = [encode_event(ChatMessage(**event), as_protobuf=True) for event in chat]
    deployment.publish("chat", values, headers={"content-type": PROTOBUF})
    service = deployment.start("ingest", "encoder", "threader", output_format="protobuf", partitions=1)
    deployment.wait_for(lambda: len(deployment.records("threads")) == len(chat))
    expected, records = embedded("threads", chat), deployment.records("threads")
    assert {dict(record.headers())["content-type"] for record in records} == {PROTOBUF.encode()}
    decoded = [decode_event(ThreadAssignment, record.value(), PROTOBUF) for record in records]
    assert decoded == [ThreadAssignment(**event) for event in expected]
    assert json_lines(deployment.command("tail", "threads", "--no-follow").stdout) == expected
    assert service.stop() == 0
    assert "Traceback" not in service.log()
    assert [path.suffix for path in deployment.folder.iterdir()] == [".log"]


def test_topics_that_do_not_line_up_are_refused_at_start(deployment):
    deployment.create("chat.encoded", 2)
    deployment.create("threader.state", 3)
    run = deployment.command("run", "threader")
    assert run.returncode == 1
    assert f"{deployment.prefix}chat.encoded has 2, {deployment.prefix}threader.state has 3" in run.stderr
