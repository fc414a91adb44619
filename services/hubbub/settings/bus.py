"""Settings of the Kafka driver."""

from typing import Literal

from pydantic import Field

from hubbub.settings.base import Addresses, SettingsGroup


class BusSettings(SettingsGroup):
    kafka: Addresses = "127.0.0.1:9092"
    """Kafka's bootstrap servers, as `host:port` separated by commas."""

    topic_prefix: str = Field("hubbub.", pattern=r"^[A-Za-z0-9._-]{0,200}$")
    """What the name of every topic, consumer group and transactional id starts with."""

    partitions: int = Field(4, ge=1)
    """Partitions of a new input topic; the topics behind an input are created with as many as it has."""

    replication: int | None = Field(None, ge=1)
    """Replicas of a new topic; by default 3, or the number of brokers where there are fewer."""

    retention_hours: int = Field(168, ge=1)
    """How long a new input, internal or result topic keeps its records."""

    dead_letter_retention_hours: int = Field(72, ge=1)
    """How long a new dead-letter topic keeps its records, which hold unmasked originals."""

    output_format: Literal["json", "protobuf"] = "json"
    """How events on the public result topics are written."""

    batch_records: int = Field(1000, ge=1)
    """The most records that a service takes into one transaction; it never waits for a batch to fill."""

    session_timeout_seconds: float = Field(10, ge=1, le=60)
    """How long a silent worker keeps its partitions before others take them over."""

    quiet_seconds: float = Field(5, gt=0)
    """How long a query partition must have nothing to read before the miner stops waiting for it."""

    settle_seconds: float = Field(60, gt=0)
    """How much longer all query partitions must stay empty before the miner closes its last window completely."""

    clock_tick_seconds: float = Field(60, gt=0)
    """How often ingest tells the threader the time, by which idle rooms are freed."""

    snapshot_seconds: float = Field(120, gt=0)
    """How often the miner saves its state, which bounds what it reads again after a crash."""

    http_host: str = "127.0.0.1"
    """The address on which a service serves metrics and health."""

    http_port: int | None = Field(None, ge=0, le=65535)
    """The port for metrics and health: by default 9471 to 9474 for ingest, encoder, threader and miner; 0 picks one."""
