"""Keeps the query partitions of one process roughly in step in event time while they work off a backlog."""

import asyncio
from contextlib import suppress

LEAD_MS = 3_600_000
"""How far a partition may be ahead of the slowest busy one: well under a window of the miner."""

_LONGEST_WAIT_SECONDS = 5  # so that a partition of much older events slows the others but cannot starve them


class Pacer:
    def __init__(self) -> None:
        self._reached_ms: dict[int, int] = {}
        self._changed = asyncio.Event()

    async def wait_for_turn(self, partition: int, ts_ms: int) -> None:
        """Hold a batch from around `ts_ms` while a busy partition is far behind it."""
        self._reached_ms[partition] = ts_ms
        self._wake()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                while ts_ms - min(self._reached_ms.values()) > LEAD_MS:
                    await self._changed.wait()

    def leave(self, partition: int) -> None:
        """The partition has nothing to read, so nobody waits for it."""
        if self._reached_ms.pop(partition, None) is not None:
            self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
