"""Due times in memory. They are made durable by the rows that they are rebuilt from."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from heapq import heapify, heappop, heappush

GRAIN = 0.05
"""Timers fire together, at most this often."""


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    """Return when `event` is set or `seconds` have passed."""
    if not event.is_set():
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()


class Timers:
    """At most one due time per key."""

    def __init__(self) -> None:
        self._due: dict[bytes, float] = {}
        self._heap: list[tuple[float, bytes]] = []  # Also holds times that were since moved or cancelled.
        self._sooner = asyncio.Event()

    def set(self, key: bytes, at: float | None) -> None:
        if at is None:
            self._due.pop(key, None)
        elif self._due.get(key) != at:
            self._due[key] = at
            if len(self._heap) > 2 * len(self._due) + 1000:
                self._heap[:] = [(at, key) for key, at in self._due.items()]
                heapify(self._heap)
            else:
                heappush(self._heap, (at, key))
            if self._heap[0][0] == at:
                self._sooner.set()

    def earliest(self) -> float | None:
        while self._heap and self._due.get(self._heap[0][1]) != self._heap[0][0]:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def pop_due(self, now: float) -> Iterator[bytes]:
        """Earliest first. Timers may be set between one key and the next."""
        while (at := self.earliest()) is not None and at <= now:
            key = heappop(self._heap)[1]
            del self._due[key]
            yield key

    async def sleep(self, at_most: float) -> None:
        """Until a timer may be due."""
        await asyncio.sleep(GRAIN)
        self._sooner.clear()
        at = self.earliest()
        await wait_for(self._sooner, at_most if at is None else min(at_most, at - time.time()))


class Pace:
    """Lets `burst` things happen at once, and from then on one every `gap` seconds."""

    def __init__(self, gap: float, burst: int) -> None:
        self._gap, self._slack = gap, gap * (burst - 1)
        self._turn = 0.0

    def take(self) -> float:
        """Seconds until the next turn, which is now taken."""
        now = time.monotonic()
        self._turn = max(min(self._turn, now) + self._gap, now - self._slack)
        return max(0, self._turn - now)
