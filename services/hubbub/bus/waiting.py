"""How a service waits for Kafka or a model, and says so."""

from collections.abc import Iterator
from itertools import chain, repeat

from aiokafka.errors import BrokerResponseError, InvalidProducerEpoch, ProducerFenced

from hubbub.bus import metrics
from hubbub.bus.health import Health
from hubbub.models.errors import ModelUnavailableError


def retry_delays() -> Iterator[float]:
    """Seconds between attempts. The first is longer than a heartbeat, by which a fenced worker learns to leave."""
    return chain((1.5, 2.0, 3.0), repeat(5.0))


def say_waiting(health: Health, part: object, error: BaseException) -> None:
    if isinstance(error, ModelUnavailableError):
        on, reason = "model", str(error)
    elif isinstance(error, ProducerFenced | InvalidProducerEpoch):
        on, reason = "owner", "another worker has taken over a partition"
    elif isinstance(error, BrokerResponseError) and not error.retriable:
        on, reason = "kafka", f"Kafka refuses a request: {error}"
    else:
        on, reason = "kafka", f"Kafka is unavailable: {str(error) or 'no answer in time'}"
    metrics.WAITS.labels(health.service, on).inc()
    health.set_waiting(part, reason)
