"""Our place in one topic partition, for as long as one assignment lasts."""

import asyncio
import time
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

SLICE = 0.005


class Fetched(Protocol):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]]


@dataclass(eq=False, slots=True)
class Cursor:
    topic: str
    partition: int
    fetched: int
    """Everything below this offset has been handed to an agent."""
    done: int
    """Everything below this offset has been through its agent."""
    end: int
    """Where the committed log ended when Kafka last said."""
    safe: int | None = None
    """What to commit as the group's offset. Set it only when the results are durable."""
    live: bool = True
    """False once the assignment is over. Records still on their way are dropped, and their next owner reads them."""
    reached: float = field(default_factory=time.time)
    """No waiting record is older than this."""
    moved: asyncio.Event = field(default_factory=asyncio.Event)

    async def reach(self, offset: int) -> None:
        while self.done < offset:
            self.moved.clear()
            await self.moved.wait()


@dataclass(frozen=True, slots=True)
class Batch:
    """All committed records from `start` up to `end`. There may be none, if those offsets were aborted."""

    cursor: Cursor
    start: int
    end: int
    records: Sequence[Fetched] = field(repr=False)

    def check_order(self) -> None:
        """Faust can drop what it has fetched. Going on from a later batch would turn that into silent loss."""
        cursor = self.cursor
        if self.start != cursor.done:
            raise RuntimeError(f"{cursor.topic}[{cursor.partition}] skipped from offset {cursor.done} to {self.start}")

    def finish(self) -> None:
        cursor = self.cursor
        cursor.done = self.end
        if self.records:
            cursor.reached = self.records[-1].timestamp / 1000
        cursor.moved.set()


async def live_batches(stream: AsyncIterable[list[Batch]]) -> AsyncIterator[Batch]:
    """The batches of an agent's stream, each finished when the next is asked for."""
    async for batches in stream:
        for batch in batches:
            if batch.cursor.live:
                batch.check_order()
                yield batch
                batch.finish()


class Slices:
    """Lets a long run of synchronous work share the event loop."""

    def __init__(self) -> None:
        self._until = time.monotonic() + SLICE

    @property
    def spent(self) -> bool:
        return time.monotonic() > self._until

    async def next(self) -> None:
        await asyncio.sleep(0)
        self._until = time.monotonic() + SLICE
