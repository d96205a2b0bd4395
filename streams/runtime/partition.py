"""An owned partition: transitions change an overlay of its table, and are committed in groups."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from streams.runtime.cursor import Cursor
from streams.runtime.outbox import Record
from streams.runtime.progress import PROGRESS_KEY
from streams.runtime.table import Table
from streams.runtime.timers import Pace, wait_for
from streams.runtime.writer import Writer

MAX_BYTES = 4 << 20
"""A transaction this large takes no more input until it is on its way."""
PACE = 0.12
BURST = 4
"""A transaction costs the broker as much as hundreds of records, so beyond a burst they come one per `PACE`."""
CROWD = 0.25
"""A transaction that ties up this share of its followers' capacity goes at once, or pacing would cap throughput."""
LINGER = 0.25
"""How long changes that nobody waits for may gather."""
HEARTBEAT = 3600
"""An idle partition still commits, which keeps its transactional id alive and its disk provably fresh."""


@dataclass(slots=True)
class _Transaction:
    rows: dict[bytes, bytes | None] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    followers: list[Callable[[bool], None]] = field(default_factory=list)
    size: int = 0
    crowd: float = 0


class Partition:
    """Call it from the event loop, and make each transition with no `await` in it, so that no commit can split one."""

    def __init__(self, number: int, table: Table, writer: Writer, changelog_id: str) -> None:
        self.number = number
        self.table = table
        self.progress = table.progress()
        self.progress.changelog_id = changelog_id
        self.inputs: list[Cursor] = []
        self.open = True
        """False once it takes no more transitions."""
        self._writer = writer
        self._next = _Transaction()
        self._under_way = _Transaction()
        self._dirty = asyncio.Event()
        self._pressed = asyncio.Event()
        self._crowded = asyncio.Event()
        self._room = asyncio.Event()

    def get(self, key: bytes) -> bytes | None:
        """A row as the latest transition left it."""
        for transaction in (self._next, self._under_way):
            if key in transaction.rows:
                return transaction.rows[key]
        return self.table.get(key)

    def write(self, rows: Mapping[bytes, bytes | None], records: Iterable[Record] = ()) -> None:
        """Add to the next transaction. A row of None is deleted."""
        transaction = self._next
        transaction.rows.update(rows)
        for value in rows.values():
            transaction.size += len(value or b".")
        for record in records:
            transaction.records.append(record)
            transaction.size += len(record.value or b".")
        self._dirty.set()
        if self.full:
            self._hurry()

    def press(self) -> None:
        """Someone is waiting for the next commit, so it should not linger."""
        self._pressed.set()

    def advance(self, topic: str, offset: int) -> None:
        self.progress.positions[topic] = offset
        self._dirty.set()

    def follow(self, follower: Callable[[bool], None], share: float = 0) -> None:
        """Call `follower(True)` once all written so far is committed, or `follower(False)` if that is in doubt.

        `share` is the part of the caller's capacity that stays tied up until then.
        """
        self._next.followers.append(follower)
        self._next.crowd += share
        self._dirty.set()
        if self._next.crowd >= CROWD:
            self._hurry()

    def _hurry(self) -> None:
        for event in (self._dirty, self._pressed, self._crowded):
            event.set()

    def committed(self, share: float = 0) -> asyncio.Future[bool]:
        """The same, as a future."""
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.follow(future.set_result, share)
        return future

    @property
    def full(self) -> bool:
        return self._next.size > MAX_BYTES

    async def room(self) -> None:
        while self.full and self.open:
            self._room.clear()
            await self._room.wait()

    async def catch_up(self, patience: float) -> None:
        """Wait until the input that is known to be waiting has been applied, or for `patience` seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                for cursor, end in [(cursor, cursor.end) for cursor in self.inputs]:
                    await cursor.reach(end)

    def close(self) -> None:
        """Take no more transitions. `commit_forever` commits what there is and returns."""
        self.open = False
        self._hurry()
        self._room.set()

    async def commit_forever(self) -> None:
        """Raises `WriterLost`, after which nothing in memory counts."""
        pace = Pace(PACE, BURST)
        try:
            while True:
                await wait_for(self._dirty, HEARTBEAT)
                await wait_for(self._pressed, LINGER)
                await wait_for(self._crowded, pace.take())
                last = not self.open
                await self._commit()
                if last:
                    return
        finally:
            self.close()
            for follower in self._under_way.followers + self._next.followers:
                follower(False)

    async def _commit(self) -> None:
        transaction = self._under_way = self._next
        self._next = _Transaction()
        if self.open:
            for event in (self._dirty, self._pressed, self._crowded):
                event.clear()
        self._room.set()
        positions = dict(self.progress.positions)
        self.progress.written_at = time.time()
        transaction.rows[PROGRESS_KEY] = self.progress.encode()

        offset = await self._writer.commit(transaction.rows, transaction.records)

        self.table.write(transaction.rows.items(), offset)
        self._under_way = _Transaction()
        for cursor in self.inputs:
            cursor.safe = positions.get(cursor.topic)
        for follower in transaction.followers:
            follower(True)
