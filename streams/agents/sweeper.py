"""Slow upkeep of a partition's rows: forgets finished trips, and moves rows to a new root key."""

import asyncio
from collections.abc import AsyncIterator
from itertools import islice
from time import time

import structlog

from streams.agents.keeper import Keeper
from streams.agents.rows import DUE, HEAD, ITINERARY, KEY_CHECK, Rows
from streams.runtime.partition import Partition

INTERVAL = 6 * 3600
FIRST_AFTER = 600
"""Not at once, when a takeover has more pressing work."""
CHUNK = 200
PAUSE = 0.02

log = structlog.get_logger()


class Sweeper:
    def __init__(self, partition: Partition, keeper: Keeper, rows: Rows) -> None:
        """Raises `Mistake` if the rows are under a root key that we lack."""
        self._partition, self._keeper, self._rows = partition, keeper, rows
        check = partition.get(KEY_CHECK)
        self._mixed = check is not None and (rows.reseal(check) is not None or rows.is_mixed(check))
        # From our first write, rows may be under two keys. Should we stop early, the next owner must know.
        partition.write({KEY_CHECK: rows.seal(self._mixed)})

    async def sweep_forever(self) -> None:
        if self._mixed:
            await self.reseal()
        await asyncio.sleep(FIRST_AFTER)
        while True:
            await self.expire(time())
            await asyncio.sleep(INTERVAL)

    async def reseal(self) -> None:
        partition = self._partition
        for prefix in (HEAD, ITINERARY, DUE):
            async for key, row in self._walk(prefix):
                if resealed := self._rows.reseal(row):
                    partition.write({key: resealed})
        partition.write({KEY_CHECK: self._rows.seal(False)})
        partition.progress.purges += 1
        partition.follow(lambda done: log.info("rows resealed", partition=partition.number) if done else None)

    async def expire(self, now: float) -> None:
        async for key, row in self._walk(HEAD):
            handle, head = key[len(HEAD) :], self._rows.head(row)
            if head.keep_until < now and handle not in self._keeper.open:
                self._keeper.evict(handle)
                self._partition.write(self._rows.forget(handle, head))
                self._partition.progress.purges += 1

    async def _walk(self, prefix: bytes) -> AsyncIterator[tuple[bytes, bytes]]:
        """Each row as it stands when it is yielded."""
        keys = [b""]
        while keys := [key for key, _ in islice(self._partition.table.scan(prefix, keys[-1]), CHUNK)]:
            for key in keys:
                if row := self._partition.get(key):
                    yield key, row
            await asyncio.sleep(PAUSE)
            await self._partition.room()
