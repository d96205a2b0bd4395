"""Feeds a topic's committed records to a sink, from a thread, and knows how current the sink is."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import NamedTuple, Protocol

import structlog
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from streams.runtime.connection import KafkaSettings
from streams.runtime.reader import open_reader

log = structlog.get_logger()

BATCH = 2000
CHECK_EVERY = 5.0
TIMEOUT = 5.0


class Fetched(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None


class Sink(Protocol):
    def open(self, source: str) -> dict[int, int]:
        """Where to go on from, by partition. What was stored from another `source` must be dropped."""

    def apply(self, batch: Sequence[Fetched], offsets: Mapping[int, int]) -> None:
        """Store the records together with the offsets that follow them."""

    def tend(self, starts: Mapping[int, int], caught_up: bool) -> None:
        """Called every few seconds, with each partition's first offset."""

    def delete(self) -> None: ...

    def close(self) -> None: ...


class _Extent(NamedTuple):
    source: str
    starts: dict[int, int]
    ends: dict[int, int]
    at: float


class Follower:
    """It waits out any fault, and starts again from what the sink has stored."""

    def __init__(self, kafka: KafkaSettings, topic: str, sink: Sink) -> None:
        self.opened = False
        """The sink is known to mirror this very topic, so it may be read."""
        self.as_of: float | None = None
        """The sink has every record that was committed before this time."""
        self.behind = 0
        """Offsets left to read, at the last check."""
        self._kafka, self._topic, self._sink = kafka, topic, sink
        self._stopping, self._asked = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"follow {topic}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    async def stop(self) -> None:
        self._stopping.set()
        await asyncio.to_thread(self._thread.join, 3 * TIMEOUT)

    async def catch_up(self, patience: float) -> bool:
        """Wait until the sink has all that was committed before the call. False if that takes too long."""
        asked_at = time.time()
        self._asked.set()
        while not (done := (self.as_of or 0) >= asked_at) and time.time() < asked_at + patience:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return done

    def _run(self) -> None:
        admin = AdminClient(self._kafka.librdkafka() | {"log_level": 0})
        while not self._stopping.is_set():
            try:
                self._follow(admin)
            except KafkaException as error:
                log.warning("console_waiting_for_kafka", topic=self._topic, error=error.args[0].str())
                self._stopping.wait(1)
            except Exception as error:
                log.exception("console_index_failed", topic=self._topic)
                self.opened, self.as_of = False, None
                if type(error) is sqlite3.DatabaseError:  # Its subclasses, such as a full disk, are not damage.
                    self._sink.delete()
                self._stopping.wait(1)
        self._sink.close()

    def _follow(self, admin: AdminClient) -> None:
        extent = self._measure(admin)
        source, stored = extent.source, self._sink.open(extent.source)
        if not stored:
            self.as_of = None
        offsets = {partition: max(start, stored.get(partition, 0)) for partition, start in extent.starts.items()}
        goals = [extent]
        with closing(open_reader(self._kafka)) as reader:
            reader.assign([TopicPartition(self._topic, p, stored.get(p, OFFSET_BEGINNING)) for p in offsets])
            while self._is_same(source, offsets, extent):
                self.opened = True
                while True:
                    self._read(reader, offsets)
                    self.behind = _left(extent, offsets)
                    while goals and not _left(goals[0], offsets):
                        self.as_of = goals.pop(0).at
                    if self._stopping.is_set():
                        return
                    if self._asked.is_set() or time.time() > extent.at + CHECK_EVERY:
                        break
                self._sink.tend(extent.starts, time.time() - (self.as_of or 0) < 10 * CHECK_EVERY)
                self._asked.clear()
                goals.append(extent := self._measure(admin))
        log.warning("index_discarded", topic=self._topic, why="the topic was made again, or has lost its tail")
        self.opened, self.as_of = False, None
        self._sink.delete()

    @staticmethod
    def _is_same(source: str, offsets: Mapping[int, int], extent: _Extent) -> bool:
        return extent.source == source and all(offsets.get(p, 0) <= end for p, end in extent.ends.items())

    def _read(self, reader: Consumer, offsets: dict[int, int]) -> None:
        batch, moved = [], {}
        for message in reader.consume(BATCH, 0.1):
            partition, offset, error = message.partition(), message.offset(), message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            assert partition is not None
            assert offset is not None
            if error:
                moved[partition] = offset  # Past the markers that end transactions, which are never handed to us.
            else:
                moved[partition] = offset + 1
                batch.append(Fetched(partition, offset, message.key(), message.value()))
        if moved:
            self._sink.apply(batch, moved)
            offsets.update(moved)

    def _measure(self, admin: AdminClient) -> _Extent:
        """On a connection of its own, since a reader's would queue behind its fetches."""
        at = time.time()
        described = admin.describe_topics(TopicCollection([self._topic]), request_timeout=TIMEOUT)[self._topic].result()

        def listed(spec: OffsetSpec) -> dict[int, int]:
            wanted = {TopicPartition(self._topic, partition.id): spec for partition in described.partitions}
            found = admin.list_offsets(wanted, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=TIMEOUT)
            return {place.partition: answer.result().offset for place, answer in found.items()}

        # A topic's id differs on another cluster, and after it was deleted and made again.
        source = f"{self._topic} {described.topic_id}"
        first, last = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
        return _Extent(source, listed(first), listed(last), at)


def _left(extent: _Extent, offsets: Mapping[int, int]) -> int:
    return sum(max(0, end - offsets.get(partition, 0)) for partition, end in extent.ends.items())
