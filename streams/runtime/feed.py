"""Fetches batches for a member of a consumer group, from the offsets that it asks for."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from streams.mistakes import Mistake
from streams.runtime.connection import KafkaSettings
from streams.runtime.cursor import Batch, Cursor
from streams.runtime.health import Health

READ_AHEAD = 2000
"""Offsets fetched and not yet done, past which a partition is paused. A slow agent holds up only its own topic."""
UPKEEP = 0.5

log = structlog.get_logger()


class Feed:
    def __init__(self, kafka: KafkaSettings, group: str, assignor: object, health: Health) -> None:
        self._kafka = kafka
        self._health = health
        self.cursors: dict[TopicPartition, Cursor] = {}
        self._throttled: set[TopicPartition] = set()
        self._committed: dict[TopicPartition, int] = {}
        self.client = AIOKafkaConsumer(
            group_id=group,
            client_id=group,
            partition_assignment_strategy=[assignor],
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",
            session_timeout_ms=round(kafka.session_timeout * 1000),
            heartbeat_interval_ms=round(kafka.session_timeout * 100),
            rebalance_timeout_ms=60_000,
            request_timeout_ms=65_000,
            metadata_max_age_ms=30_000,
            fetch_max_wait_ms=200,
            max_partition_fetch_bytes=2**19,
            **kafka.aiokafka(),
        )

    def hold(self, partitions: Iterable[TopicPartition]) -> None:
        """Fetch nothing from newly assigned partitions until they are followed."""
        for partition in partitions:
            self.client.seek(partition, 0)
            self.client.pause(partition)

    async def extent(self, partition: TopicPartition) -> tuple[int, int]:
        """The log's first offset and its end."""
        first = await _patiently(lambda: self.client.beginning_offsets([partition]))
        end = await _patiently(lambda: self.client.end_offsets([partition]))
        return first[partition], end[partition]

    async def committed(self, partition: TopicPartition) -> int | None:
        offset: int | None = await _patiently(lambda: self.client.committed(partition))
        return offset

    def follow(self, partition: TopicPartition, offset: int | None, extent: tuple[int, int]) -> Cursor:
        """Start fetching at `offset`, or at the log's start if there is none."""
        first, end = extent
        if offset is None or (self._kafka.skip_lost_input and not first <= offset <= end):
            offset = first
        self.cursors[partition] = cursor = Cursor(
            partition.topic, partition.partition, fetched=offset, done=offset, end=end
        )
        self.client.seek(partition, offset)
        self.client.resume(partition)
        return cursor

    def leave(self, partition: TopicPartition) -> None:
        if cursor := self.cursors.pop(partition, None):
            cursor.live = False
            self._throttled.discard(partition)
            self.client.pause(partition)

    def leave_all(self) -> None:
        for partition in list(self.cursors):
            self.leave(partition)
        self._committed.clear()

    async def run(self, deliver: Callable[[list[Batch]], Awaitable[None]]) -> None:
        """Hand each fetch to `deliver`, one call per topic."""
        swept = 0.0
        while True:
            try:
                fetched = await self.client.getmany(timeout_ms=20 if self._throttled else round(UPKEEP * 1000))
            except OffsetOutOfRangeError as error:
                (topic, partition), offset = next(iter(error.args[0].items()))
                raise Mistake(
                    f"offset {offset} is no longer in {topic}[{partition}], so records were deleted before they were "
                    "read; to go on without them, start once with kafka.skip_lost_input: true"
                ) from None
            # A position can also move with no record to show for it, past aborted transactions.
            sweep = time.monotonic() - swept > UPKEEP
            swept = time.monotonic() if sweep else swept
            by_topic: dict[str, list[Batch]] = {}
            for partition in list(self.cursors if sweep else fetched):
                if cursor := self.cursors.get(partition):
                    position = await self.client.position(partition)
                    if cursor.done >= cursor.end:
                        cursor.reached = time.time()
                    cursor.end = max(cursor.end, self.client.last_stable_offset(partition) or 0)
                    if position > cursor.fetched:
                        batch = Batch(cursor, cursor.fetched, position, fetched.get(partition, ()))
                        by_topic.setdefault(cursor.topic, []).append(batch)
                        cursor.fetched = position
            self._throttle(fetched)
            for batches in by_topic.values():
                await deliver(batches)

    def _throttle(self, fetched: Iterable[TopicPartition]) -> None:
        for partition in self._throttled.union(fetched).intersection(self.cursors):
            cursor = self.cursors[partition]
            if cursor.fetched - cursor.done > READ_AHEAD:
                self._throttled.add(partition)
                self.client.pause(partition)
            elif partition in self._throttled:
                self._throttled.remove(partition)
                self.client.resume(partition)

    async def watch_agents(self) -> None:
        """An agent that has records waiting and finishes none of them is stalled."""
        before: dict[str, int] = {}
        while True:
            await asyncio.sleep(1)
            cursors = self.cursors.values()
            waiting = {cursor.topic for cursor in cursors if cursor.done < cursor.fetched}
            after = {topic: sum(cursor.done for cursor in cursors if cursor.topic == topic) for topic in waiting}
            for topic in before.keys() - waiting:
                self._health.rest(topic)
            for topic, _ in after.items() - before.items():
                self._health.beat(topic)
            before = after

    async def commit(self) -> None:
        """Commit the safe offsets. A failure only means that some records are read again."""
        safe = {
            partition: cursor.safe
            for partition, cursor in self.cursors.items()
            if cursor.safe is not None and cursor.safe != self._committed.get(partition)
        }
        if safe:
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(self.client.commit(safe), 5)
                self._committed |= safe

    async def keep_committing(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self.commit()


async def _patiently(ask: Callable[[], Awaitable[Any]]) -> Any:
    while True:
        try:
            return await ask()
        except KafkaError as error:
            log.warning("waiting for Kafka", cause=type(error).__name__)
            await asyncio.sleep(1)
