"""Kafka clients with safe options. aiokafka's own defaults lose data: acks=1, auto-commit, start at the end."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

from hubbub.bus.header_names import tolerate_any_header_name
from hubbub.bus.topics import MAX_RECORD_BYTES
from hubbub.settings.bus import BusSettings

KAFKA_ERRORS = (KafkaError, ConnectionError, TimeoutError)
"""What a call to Kafka can raise when a broker is away or has refused."""

TRANSACTION_TIMEOUT_SECONDS = 30
_CLOSE_TIMEOUT_SECONDS = 3


def quieten_clients(*, debug: bool) -> None:
    """The clients log every retry, many times a second. Services report the same faults once, with their cause."""
    for name in ("aiokafka", "faust", "mode"):
        logging.getLogger(name).setLevel(logging.INFO if debug else logging.CRITICAL)


def connection_options(settings: BusSettings) -> dict[str, Any]:
    """How to reach the cluster. Every client is made from these, Faust's too."""
    return {"bootstrap_servers": settings.kafka.split(","), "client_id": "hubbub"}


def new_consumer(settings: BusSettings, group: str | None = None, **options: Any) -> AIOKafkaConsumer:
    tolerate_any_header_name()
    session_timeout_ms = int(settings.session_timeout_seconds * 1000)
    return AIOKafkaConsumer(
        **connection_options(settings),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        # One fetch per broker is in flight, so a wait on empty partitions also holds up the busy ones.
        fetch_max_wait_ms=100,
        session_timeout_ms=session_timeout_ms,
        heartbeat_interval_ms=min(1000, session_timeout_ms // 4),
        rebalance_timeout_ms=60_000,
        **options,
    )


def new_producer(settings: BusSettings, transactional_id: str | None = None) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **connection_options(settings),
        transactional_id=transactional_id,
        transaction_timeout_ms=TRANSACTION_TIMEOUT_SECONDS * 1000,
        enable_idempotence=True,
        acks="all",
        compression_type="lz4",
        max_batch_size=512 << 10,
        max_request_size=MAX_RECORD_BYTES,
        # A new transaction often has to ask twice while the last one is being completed.
        retry_backoff_ms=20,
    )


async def close_client(closing: Awaitable[None]) -> None:
    """Wait for a client to close, but not for a broker that is away. Nothing depends on a clean close."""
    with suppress(*KAFKA_ERRORS):
        await asyncio.wait_for(closing, _CLOSE_TIMEOUT_SECONDS)


@asynccontextmanager
async def started(client: Any) -> AsyncIterator[Any]:
    """Like `async with client`, but it also closes a client that failed to start."""
    try:
        await client.start()
        yield client
    finally:
        await close_client(client.stop())
        if isinstance(client, AIOKafkaProducer):
            # `stop` waits for unsent records first; cut short, it leaves them being retried for ever.
            await close_client(client._sender.close())
            await close_client(client.client.close())
