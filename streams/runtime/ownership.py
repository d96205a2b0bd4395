"""Takes partitions over and hands them on: fence, restore, serve, drain, commit.

Only the newest writer of a partition can commit, it has read every earlier commit, and no disk holds anything
uncommitted. So a partition's history is one line, whatever crashes or freezes.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Generic, Protocol, TypeVar

import structlog
from aiokafka import TopicPartition

from streams.runtime.app import Stream
from streams.runtime.connection import KafkaSettings
from streams.runtime.cursor import Batch, Cursor, live_batches
from streams.runtime.faust_internals import App, Batches, Disks, rejoin
from streams.runtime.partition import Partition
from streams.runtime.table import OPTIONS, Table
from streams.runtime.writer import Writer, WriterLost

PURGE_GAP = 600
"""Purging rewrites a whole table, so requests that come in a rush share one."""

log = structlog.get_logger()


class Tenant(Protocol):
    """The application's side of one owned partition."""

    async def serve(self) -> None:
        """Runs until it is cancelled."""

    async def drain(self) -> None:
        """Start nothing new, and return when what was started has been written. Called once, last."""


T = TypeVar("T", bound=Tenant)


class Ownership(Generic[T]):
    def __init__(
        self,
        app: App,
        kafka: KafkaSettings,
        *,
        changelog: str,
        changelog_id: str,
        partitions: int,
        inputs: Sequence[str],
        wakers: Sequence[str],
        tenant: Callable[[Partition], T],
        on_assignment: Callable[[int], None],
    ) -> None:
        """`inputs` are read from the stored positions. `wakers` only repeat what rows say, so start at the end."""
        self._app, self._feed, self._kafka = app, app.feed, kafka
        self._changelog, self._changelog_id, self._count = changelog, changelog_id, partitions
        self._inputs, self._wakers, self._tenant = inputs, wakers, tenant
        self._on_assignment = on_assignment
        topic = app.topic(changelog, schema=Batches(), acks=False)
        self._disks = Disks(app.Table("rows", changelog_topic=topic, partitions=partitions, options=dict(OPTIONS)))
        self._tables: dict[int, Table] = {}
        self._tenures: dict[int, asyncio.Task[None]] = {}
        self._copies: list[asyncio.Task[Cursor]] = []
        self._settled = False
        self._retired = False
        self._purging = asyncio.Lock()
        self.tenants: dict[int, T] = {}

    @property
    def ready(self) -> bool:
        return self._settled and self.tenants.keys() == self._tenures.keys()

    def assigned(self, partitions: set[TopicPartition]) -> None:
        if self._retired:
            return
        kept = {number for topic, number in partitions if topic == self._changelog}
        owned = {number for topic, number in partitions if topic == self._inputs[0]}
        for number in range(self._count):
            if number not in kept:  # Left on disk, it would keep erased data and go stale.
                self._tables.pop(number, None)
                self._disks.wipe(number)
            elif number not in self._tables:
                self._tables[number] = Table(self._disks, number, self._changelog_id)
        self._on_assignment(len(owned))
        spawn = self._app.health.spawn
        self._tenures = {number: spawn(self._own(number)) for number in owned}
        self._copies = [spawn(self._follow_changelog(number)) for number in kept - owned]
        self._settled = True
        log.info("partitions assigned", owned=sorted(owned), standby=sorted(kept - owned))

    async def revoked(self) -> None:
        self._settled = False
        tasks: list[asyncio.Task[object]] = [*self._tenures.values(), *self._copies]
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        if tasks:
            await asyncio.wait(tasks)
        async with self._purging:
            self._tenures, self._copies = {}, []

    async def retire(self) -> None:
        """Hand everything on, for good."""
        self._retired = True
        await self.revoked()
        await self._feed.commit()
        self._feed.leave_all()
        for number in self._tables:
            self._disks.close(number)

    async def batches(self, stream: Stream) -> AsyncIterator[tuple[T, Batch]]:
        """An agent's batches, each with the tenant that it is for."""
        async for batch in live_batches(stream):
            if (tenant := self.tenants.get(batch.cursor.partition)) is not None:
                yield tenant, batch

    async def restore_forever(self) -> None:
        """Copy changelogs to disk, for partitions being taken over and for standbys."""

        async def fetches() -> AsyncIterator[list[Batch]]:
            while True:
                yield await self._app.next_changelog_fetch()

        async for batch in live_batches(fetches()):
            self._tables[batch.cursor.partition].write(((r.key, r.value) for r in batch.records), batch.end - 1)

    async def purge_forever(self) -> None:
        purged: dict[int, float] = {}
        while True:
            await asyncio.sleep(1)
            for number in list(self._tables):
                async with self._purging:
                    table = self._tables.get(number) if self._settled else None
                    if table and time.monotonic() >= purged.get(number, 0) and table.purge_is_due():
                        await asyncio.to_thread(table.purge)
                        purged[number] = time.monotonic() + PURGE_GAP
                        log.info("table purged", partition=number)

    async def _follow_changelog(self, number: int) -> Cursor:
        changelog = TopicPartition(self._changelog, number)
        extent = await self._feed.extent(changelog)
        return self._feed.follow(changelog, max(extent[0], self._tables[number].next_offset()), extent)

    async def _own(self, number: int) -> None:
        writer = Writer(self._kafka, self._app.conf.id, self._changelog, number)
        try:
            restoring = await self._follow_changelog(number)
            barrier = await writer.fence()
            await restoring.reach(barrier + 1)
            self._feed.leave(TopicPartition(self._changelog, number))
            await self._serve(Partition(number, self._tables[number], writer, self._changelog_id))
        except WriterLost as loss:
            # Whether it is still ours is the group's to say. A new assignment fences and restores from the start.
            log.warning("partition lost", partition=number, cause=str(loss))
            await asyncio.sleep(1)
            rejoin(self._feed)
        finally:
            await asyncio.shield(writer.close())

    async def _serve(self, partition: Partition) -> None:
        number = partition.number
        sources = [TopicPartition(topic, number) for topic in (*self._inputs, *self._wakers)]
        extents = await asyncio.gather(*map(self._feed.extent, sources))
        tenant = self.tenants[number] = self._tenant(partition)
        for source, extent in zip(sources, extents, strict=True):
            if source.topic in self._inputs:
                partition.inputs.append(
                    self._feed.follow(source, partition.progress.positions.get(source.topic, 0), extent)
                )
            else:
                self._feed.follow(source, extent[1], extent)
        log.info("partition recovered", partition=number)

        committing = asyncio.create_task(partition.commit_forever())
        serving = self._app.health.spawn(tenant.serve())
        try:
            await asyncio.wait([committing])
        finally:
            del self.tenants[number]
            serving.cancel()
            await asyncio.shield(self._app.health.spawn(tenant.drain()))
            partition.close()
            await asyncio.wait([committing])
            if (error := committing.exception()) and not isinstance(error, WriterLost):
                raise error
        committing.result()
