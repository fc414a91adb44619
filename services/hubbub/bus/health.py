"""Liveness, readiness and the small HTTP server that shows them beside the metrics."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import structlog
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from hubbub.errors import HubbubError

STUCK_SECONDS = 600

log = structlog.get_logger(__name__)


class Health:
    """One service's condition. It is ready when none of its parts is waiting, and live unless its stage is stuck."""

    def __init__(self, service: str) -> None:
        self.service = service
        self.stage_entered_at: float | None = None
        self._waiting: dict[object, str] = {"group": "joining the consumer group"}

    def set_waiting(self, part: object, reason: str, *, is_fault: bool = True) -> None:
        if is_fault and reason not in self._waiting.values():
            log.warning("waiting", service=self.service, reason=reason)
        self._waiting[part] = reason

    def set_working(self, part: object) -> None:
        if self._waiting.pop(part, None) and not self._waiting:
            log.info("ready", service=self.service)

    def forget(self, part: object) -> None:
        self._waiting.pop(part, None)

    def why_not_ready(self) -> list[str]:
        return sorted(set(self._waiting.values()))

    def why_not_live(self) -> list[str]:
        entered_at = self.stage_entered_at
        stuck = entered_at is not None and time.monotonic() - entered_at > STUCK_SECONDS
        return [f"the stage has not returned for {STUCK_SECONDS} s"] if stuck else []


def _answer(problems: dict[str, list[str]]) -> web.Response:
    return web.json_response(problems, status=503 if any(problems.values()) else 200)


@asynccontextmanager
async def serve_http(services: Sequence[Health], host: str, port: int) -> AsyncIterator[None]:
    async def live(_: web.Request) -> web.Response:
        return _answer({health.service: health.why_not_live() for health in services})

    async def ready(_: web.Request) -> web.Response:
        return _answer({health.service: health.why_not_ready() for health in services})

    app = web.Application()
    app.add_routes([web.get("/healthz", live), web.get("/readyz", ready), web.get("/metrics", make_aiohttp_handler())])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise HubbubError(
                f"Cannot serve metrics and health on {host}:{port} ({error.strerror}). "
                "Choose another port with HUBBUB_HTTP_PORT, or 0 for any free one."
            ) from error
        log.info("serving metrics and health", host=host, port=runner.addresses[0][1])
        yield
    finally:
        await runner.cleanup()
