"""Hubbub's services as real processes, under a topic prefix of their own, seen through a stock Kafka client."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from functools import partial
from pathlib import Path

from confluent_kafka import OFFSET_INVALID, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from prometheus_client.parser import text_string_to_metric_families

from hubbub.events.internal import SourceStatus
from hubbub.events.internal_codec import unpack
from tests import needs

HUBBUB = Path(sys.executable).with_name("hubbub")
PATIENCE_SECONDS = 400
SERVICE_INPUTS = {
    "ingest": ("chat", "queries"),
    "encoder": ("chat.clean", "queries.clean"),
    "threader": ("chat.encoded",),
    "miner": ("queries.encoded",),
}
_LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def sample(name):
    return json_lines((needs.ROOT / "samples" / name).read_text(encoding="utf-8"))


def embedded(command, events):
    """What the embedded driver makes of the events."""
    lines = "".join(json.dumps(event) + "\n" for event in events)
    run = subprocess.run(
        [HUBBUB, command, "-", "--json", "--lang", "en"], input=lines, stdout=subprocess.PIPE, text=True, check=True
    )
    return json_lines(run.stdout)


def by_room(events):
    rooms = {}
    for event in events:
        rooms.setdefault(event["room"], []).append(event)
    return rooms


def _watermarks(consumer, place):
    """None for a partition so new that it has no leader yet."""
    try:
        return consumer.get_watermark_offsets(place, timeout=60)
    except KafkaException as error:
        if error.args[0].code() not in (KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.UNKNOWN_TOPIC_OR_PART):
            raise
        return None


class Service:
    def __init__(self, names, env, log_path):
        self.expected_to_run = True
        self._log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen([HUBBUB, "run", *names], env=env, stderr=log, cwd=log_path.parent)

    def log(self):
        return self._log_path.read_text()

    def get(self, path):
        """The status and body, or (None, "") while the service is not listening yet."""
        serving = [line for line in self.log().splitlines() if "serving metrics" in line]
        if not serving:
            return None, ""
        try:
            response = _LOOPBACK.open(f"http://127.0.0.1:{json.loads(serving[0])['port']}{path}", timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def metric(self, name, **labels):
        """The sum of the matching series, or None if there is none."""
        values = [
            series.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for series in family.samples
            if series.name == name and labels.items() <= series.labels.items()
        ]
        return sum(values) if values else None

    def stop(self, number=signal.SIGTERM):
        self.expected_to_run = False
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_SECONDS)


class Deployment:
    def __init__(self, address, folder):
        self.prefix = f"t{uuid.uuid4().hex[:8]}."
        self.client_options = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self.client_options)
        self.folder = folder
        self.settings = {
            "kafka": address,
            "topic_prefix": self.prefix,
            "lang": "en",
            "http_port": 0,
            "session_timeout_seconds": 3,
            "quiet_seconds": 1,
        }
        self._services = []
        self._group_readers = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for service in self._services:
            service.stop(signal.SIGKILL)
            print(f"--- {service.process.args[1:]}\n{service.log()}")  # shown if the test failed
        for consumer in self._group_readers.values():
            consumer.close()

    def start(self, *names, **settings):
        service = Service(names, self.env(**settings), self.folder / f"{len(self._services)}-{names[0]}.log")
        self._services.append(service)
        return service

    def command(self, *arguments, stdin=None, **settings):
        options = {"capture_output": True, "text": True, "timeout": PATIENCE_SECONDS}
        return subprocess.run([HUBBUB, *arguments], env=self.env(**settings), input=stdin, **options)

    def env(self, **settings):
        return os.environ | {f"HUBBUB_{name.upper()}": str(value) for name, value in (self.settings | settings).items()}

    def wait_for(self, condition, pause_seconds=0.2):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            for service in self._services:
                assert not service.expected_to_run or service.process.poll() is None, service.log()
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(pause_seconds)
        return result

    def create(self, topic, partitions, **config):
        self.admin.create_topics([NewTopic(self.prefix + topic, partitions, 1, config=config)])[
            self.prefix + topic
        ].result()
        self.wait_for(lambda: self.partition_count(topic) == partitions)

    def partition_count(self, topic):
        found = self.admin.list_topics(timeout=60).topics.get(self.prefix + topic)
        return len(found.partitions) if found else 0

    def producer(self, **options):
        return Producer(self.client_options | {"enable.idempotence": True, "message.max.bytes": 20 << 20} | options)

    def publish(self, topic, events, key=None, headers=None, **options):
        """Events are dicts or bytes. `key` names the field to key them by."""
        producer, failures = self.producer(**options), []
        for event in events:
            producer.produce(
                self.prefix + topic,
                event if isinstance(event, bytes) else json.dumps(event).encode(),
                event[key] if key else None,
                headers=headers,
                on_delivery=lambda error, _: error and failures.append(error),
            )
        assert producer.flush(PATIENCE_SECONDS) == 0
        assert not failures

    def records(self, topic):
        """Every committed record that the topic holds now."""
        places = self._places(topic, offset=0)
        if not places:
            return []
        options = {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = Consumer(self.client_options | options | {"fetch.wait.max.ms": 10})
        consumer.assign(places)
        records, unfinished = [], {place.partition for place in places}
        while unfinished:
            record = consumer.poll(PATIENCE_SECONDS)
            if not record.error():
                records.append(record)
            elif record.error().code() == KafkaError._PARTITION_EOF:
                unfinished.discard(record.partition())
        consumer.close()
        return records

    def events(self, topic):
        return [json.loads(record.value()) for record in self.records(topic)]

    def progress(self, service, topic):
        """How many offsets of the topic the service has committed, and how many there are."""
        if service not in self._group_readers:
            # Otherwise the answer is held back while any transaction is open, as after a kill.
            options = {"group.id": self.prefix + service, "isolation.level": "read_uncommitted"}
            self._group_readers[service] = Consumer(self.client_options | options | {"enable.auto.commit": False})
        consumer, places = self._group_readers[service], self._places(topic)
        if not places:
            return 0, 0
        done = sum(max(0, place.offset) for place in consumer.committed(places, timeout=60))
        return done, sum(self.wait_for(partial(_watermarks, consumer, place))[1] for place in places)

    def wait_until_mined(self):
        """Until ingest has read every query and said so, and the miner has committed all that followed."""

        def is_mined():
            done, total = self.progress("ingest", "queries")
            if done < total:
                return False
            for service, topic in (("encoder", "queries.clean"), ("miner", "queries.encoded")):
                done, total = self.progress(service, topic)
                if not done or total - done > 50:  # spares reading the topics; transaction markers make it inexact
                    return False
            records, idle = self.records("queries.encoded"), {}
            for record in records:
                content = unpack(record.value())
                is_status = isinstance(content, SourceStatus)
                source = content.partition if is_status else content.source.partition
                idle[record.partition(), source] = is_status and content.idle
            if not all(idle.values()) or len(records) != len(self.records("queries.clean")):
                return False
            last_offsets = {record.partition(): record.offset() for record in records}
            committed = self._group_readers["miner"].committed(self._places("queries.encoded"), timeout=60)
            return all(place.offset > last_offsets[place.partition] for place in committed)

        self.wait_for(is_mined, pause_seconds=1)

    def wait_for_events(self, topic, count):
        def enough():
            events = self.events(topic)
            return len(events) >= count and events

        return self.wait_for(enough, pause_seconds=0.5)

    def _places(self, topic, offset=OFFSET_INVALID):
        return [TopicPartition(self.prefix + topic, number, offset) for number in range(self.partition_count(topic))]
