"""The intake role: upstream's records become sealed changes or dead letters. It has no table and owns nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog
from aiokafka import TopicPartition

from schemas.registry import Registry, RegistryUnavailable
from streams import metrics
from streams.admission import Admission
from streams.dead_letters import Source
from streams.evidence.keyring import Keyring
from streams.mistakes import Mistake
from streams.runtime.app import Stream, add_agent, make_app
from streams.runtime.cursor import Batch, Slices
from streams.runtime.health import Health
from streams.runtime.outbox import KafkaRefused, KafkaUnavailable, Outbox, Record
from streams.settings import Settings

T = TypeVar("T")
log = structlog.get_logger()


class Intake:
    def __init__(self, settings: Settings, data_dir: Path, health: Health) -> None:
        self._settings, self._health = settings, health
        self._registry = Registry(settings.registry)
        self._admission = Admission(settings, Keyring(settings.keys), self._registry)
        self._outbox = Outbox(settings.kafka, timeout=20)
        self._following: list[asyncio.Task[None]] | None = None
        self.app = make_app(f"{settings.prefix}.intake", settings.kafka, data_dir, health, copartitioned=False)
        self.app.member = self
        add_agent(self.app, self.admit, *settings.upstream_topics)

    async def admit(self, stream: Stream) -> None:
        """An offset becomes safe to commit only once Kafka has what its record became."""
        async for fetched in stream:
            batches = [batch for batch in fetched if batch.cursor.live]
            records = [record for batch in batches for record in await self._records(batch)]
            if records:
                await self._persist(partial(self._outbox.write, records))
            for batch in batches:
                batch.finish()
                batch.cursor.safe = batch.end
            if dead := sum(record.topic == self._settings.topics.dead_letters for record in records):
                metrics.DEAD_LETTERS.labels("intake").inc(dead)
                log.warning("dead letters written", count=dead, topic=batches[0].cursor.topic)

    async def _records(self, batch: Batch) -> list[Record]:
        batch.check_order()
        records, slices = [], Slices()
        for each in batch.records:
            source = Source(batch.cursor.topic, batch.cursor.partition, each.offset)
            records.append(
                await self._persist(partial(self._admission.admit, source, each.key, each.value, each.headers))
            )
            if slices.spent:
                await slices.next()
        return records

    async def _persist(self, step: Callable[[], Awaitable[T]]) -> T:
        """Wait out an outage. The feed keeps up the group's heartbeat meanwhile."""
        while True:
            try:
                return await step()
            except KafkaRefused as refusal:
                raise Mistake(f"Kafka refused a write to {self._settings.prefix}'s topics: {refusal}") from None
            except (RegistryUnavailable, KafkaUnavailable) as outage:
                metrics.REGISTRY_WAITS.inc(isinstance(outage, RegistryUnavailable))
                log.warning("waiting", cause=str(outage))
                self._health.excuse(self._settings.upstream_topics)
                await asyncio.sleep(1)

    def assigned(self, partitions: set[TopicPartition]) -> None:
        self._following = [self._health.spawn(self._follow(partition)) for partition in partitions]

    async def _follow(self, partition: TopicPartition) -> None:
        feed = self.app.feed
        feed.follow(partition, await feed.committed(partition), await feed.extent(partition))

    async def revoked(self) -> None:
        for task in self._following or ():
            task.cancel()
        self._following = None

    @property
    def ready(self) -> bool:
        return self._following is not None and all(task.done() for task in self._following)

    async def start(self) -> None:
        await self.app.start()

    async def stop(self) -> None:
        await self.app.feed.commit()
        await self.app.stop()
        self._outbox.close()
        await self._registry.aclose()
