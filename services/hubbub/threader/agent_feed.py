"""The hand-over from the Faust agent, which gets one record at a time, to the worker, which takes all at hand."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from aiokafka import ConsumerRecord

from hubbub.bus.worker import POLL_SECONDS
from hubbub.threader.faust_app import NO_OFFSET


class AgentFeed:
    """A bounded buffer that keeps each batch until the next is asked for, so that a failed one can be given again."""

    def __init__(self, max_records: int, fetch_progress: Callable[[], tuple[int, int] | None]) -> None:
        self._max_records = max_records
        self._fetch_progress = fetch_progress
        self._records: list[ConsumerRecord] = []
        self._last_put = NO_OFFSET
        self._next_offset = 0
        self._is_closed = False
        self._has_records = asyncio.Event()
        self._has_room = asyncio.Event()

    async def put(self, record: ConsumerRecord, follows: int) -> None:
        """Faust drops records in several places. Offsets have gaps anyway, so each record names the one before it."""
        if follows > self._last_put:
            raise ConnectionError(f"Faust left out a record before offset {record.offset}; reading again")
        if record.offset <= self._last_put:
            return
        while len(self._records) >= 2 * self._max_records and not self._is_closed:
            self._has_room.clear()
            await self._has_room.wait()
        self._last_put = record.offset
        self._records.append(record)
        self._has_records.set()

    def close(self) -> None:
        self._is_closed = True
        self._has_room.set()

    async def seek(self, offset: int) -> None:
        self._next_offset = offset

    async def take(self) -> tuple[Sequence[ConsumerRecord], int]:
        if not self._forget_done():
            self._has_records.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._has_records.wait()
        if batch := self._forget_done()[: self._max_records]:
            self._next_offset = batch[-1].offset + 1
            return batch, self._next_offset
        # Transaction markers after the last record are not lag.
        last_fetched, position = self._fetch_progress() or (None, 0)
        return (), max(self._next_offset, position if last_fetched == self._last_put else 0)

    def _forget_done(self) -> list[ConsumerRecord]:
        self._records = [record for record in self._records if record.offset >= self._next_offset]
        self._has_room.set()
        return self._records
