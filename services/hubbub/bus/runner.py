"""Runs services in one process, with their metrics and health, until a signal or a crash."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import structlog
from threadpoolctl import threadpool_limits

from hubbub.bus import metrics
from hubbub.bus.clients import KAFKA_ERRORS
from hubbub.bus.cluster import open_cluster
from hubbub.bus.handler import Context
from hubbub.bus.health import Health, serve_http
from hubbub.bus.topics import Topic
from hubbub.bus.waiting import retry_delays, say_waiting
from hubbub.settings import Settings

Service = Callable[[Context], Coroutine[Any, Any, None]]
"""Works until `context.stopping` is set. If it raises one of `KAFKA_ERRORS`, it is called again."""

_PROBE_SECONDS = 2
_SHUTDOWN_SECONDS = 25  # within the 30 that Kubernetes allows

log = structlog.get_logger(__name__)


async def run_services(services: Mapping[str, Service], settings: Settings, port: int) -> None:
    """Return after SIGTERM or SIGINT, once the batches in hand are committed. One service's crash stops all."""
    # The limit is the process's, so one stage lifting its own must not change how another's sums are rounded.
    threadpool_limits(1, user_api="blas")
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    asyncio.get_running_loop().set_exception_handler(_report_stray_error)
    healths = [Health(name) for name in services]
    async with serve_http(healths, settings.http_host, port):
        tasks = [asyncio.create_task(_keep_up(services[each.service], each, settings, stopping)) for each in healths]
        for task in tasks:
            task.add_done_callback(lambda _: stopping.set())
        await stopping.wait()
        log.info("stopping")
        finished, late = await asyncio.wait(tasks, timeout=_SHUTDOWN_SECONDS)
        for task in late:
            task.cancel()
        for task in finished:
            task.result()


def _report_stray_error(loop: asyncio.AbstractEventLoop, details: dict[str, Any]) -> None:
    """A failed producer leaves its error in every future that it holds; the worker has reported it once."""
    if not isinstance(details.get("exception"), KAFKA_ERRORS):
        loop.default_exception_handler(details)


async def _keep_up(service: Service, health: Health, settings: Settings, stopping: asyncio.Event) -> None:
    delays = retry_delays()
    stage_thread = ThreadPoolExecutor(1, thread_name_prefix=health.service)
    while not stopping.is_set():
        try:
            async with open_cluster(settings) as cluster:
                context = Context(health.service, settings, cluster, health, stage_thread, stopping)
                probe = asyncio.create_task(_probe(context))
                try:
                    await service(context)
                finally:
                    probe.cancel()
        except KAFKA_ERRORS as error:
            say_waiting(health, "kafka", error)
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), next(delays))


async def _probe(context: Context) -> None:
    """Measure lag. Asking also notices a broker that is away, which to a consumer looks like silence."""
    cluster = context.cluster
    while True:
        owned = {cluster.locate(*key): key for key in context.positions}
        try:
            async with asyncio.timeout(2 * _PROBE_SECONDS):
                ends = await cluster.end_offsets(list(owned) or [cluster.locate(Topic.DEAD_LETTERS, 0)])
        except KAFKA_ERRORS as error:
            say_waiting(context.health, "kafka", error)
        else:
            context.health.set_working("kafka")
            for place, key in owned.items():
                if key in context.positions:
                    metrics.LAG.labels(context.service, *key).set(max(0, ends[place] - context.positions[key]))
        await asyncio.sleep(_PROBE_SECONDS)
