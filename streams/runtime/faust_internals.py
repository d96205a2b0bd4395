"""Every private part of Faust and aiokafka that we touch, each with its reason.

Faust gives us agents, group membership with co-partitioning and standbys, and RocksDB tables. Its own fetch loop and
recovery can drop records, skip rows after an error and commit what was never written, and they cost tens of
microseconds a record. So this transport hands agents whole batches from a `Feed`, and tells a `Member` when
partitions come and go. tests/runtime/test_faust_internals.py fails if an upgrade moves any of these parts.
"""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, cast

import faust
from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError
from faust.app.base import BootStrategy as StockBootStrategy
from faust.tables import TableManager
from faust.transport import base
from faust.transport.drivers import aiokafka as stock
from faust.types import TP, ConsumerMessage
from mode import Service
from mode.utils.locks import Event
from rocksdict import Rdict

from streams.runtime.cursor import Batch
from streams.runtime.feed import Feed
from streams.runtime.health import Health
from streams.runtime.timers import Pace

FETCH_GAP = 0.035


class Member(Protocol):
    def assigned(self, partitions: set[TopicPartition]) -> None:
        """Nothing is fetched from a partition until it is followed on the feed."""

    async def revoked(self) -> None:
        """Every rebalance revokes everything, and waits for this to return."""


_stock_contains_abort_marker = PartitionRecords._contains_abort_marker


def _contains_abort_marker(self: PartitionRecords, batch: object) -> bool:
    """Kafka's cleaner leaves empty control batches. aiokafka raises on one and never gets past it."""
    try:
        return bool(_stock_contains_abort_marker(self, batch))
    except KafkaError:
        return False


PartitionRecords._contains_abort_marker = _contains_abort_marker


def rejoin(feed: Feed) -> None:
    """Ask for a rebalance. aiokafka has no public way to."""
    feed.client._coordinator.request_rejoin()


def _pace_fetches(feed: Feed) -> None:
    """aiokafka fetches again the moment it can, so under a trickle each record pays for a round trip of its own."""
    fetcher, paces = feed.client._fetcher, defaultdict[int, Pace](lambda: Pace(FETCH_GAP, burst=3))
    fetch = fetcher._proc_fetch_request

    async def paced(assignment: object, broker: int, request: object) -> object:
        await asyncio.sleep(paces[broker].take())
        return await fetch(assignment, broker, request)

    fetcher._proc_fetch_request = paced


class Disks:
    """The RocksDB databases under a Faust table, which itself can be used only while it handles a single record."""

    def __init__(self, table: Any) -> None:
        self._store = table.data
        self._opened: dict[int, Rdict] = {}
        self.offset_key: bytes = self._store.offset_key

    def open(self, partition: int) -> Rdict:
        database = self._opened[partition] = self._store._db_for_partition(partition)
        return cast(Rdict, database)

    def close(self, partition: int) -> None:
        """Faust only drops its reference, which leaves the files locked while anyone else has one."""
        ours, theirs = self._opened.pop(partition, None), self._store._dbs.pop(partition, None)
        if (database := theirs if ours is None else ours) is not None:
            database.close()

    def wipe(self, partition: int) -> None:
        self.close(partition)
        if (path := Path(self._store.partition_path(partition))).exists():
            shutil.rmtree(path)


class Batches(faust.Schema):  # type: ignore[type-arg]
    """The value of each Faust event is a list of `Batch`, all from one topic."""

    def loads_key(self, *_: Any, **__: Any) -> None:
        return None

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, app: "App") -> None:
        self._app = app

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        app = self._app
        try:
            app.on_rebalance_start()
            await app.member.revoked()
            await app.feed.commit()
            app.feed.leave_all()
            await app.consumer.on_partitions_revoked({TP(*partition) for partition in revoked})  # type: ignore[attr-defined]
        except Exception as error:  # aiokafka would log it and carry on.
            app.health.fail(error)

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        app = self._app
        try:
            app.feed.hold(assigned)
            await app.consumer.on_partitions_assigned({TP(*partition) for partition in assigned})  # type: ignore[attr-defined]
            app.flow_control.resume()
            app.on_rebalance_end()
            app.member.assigned(set(assigned))
        except Exception as error:
            app.health.fail(error)


class _Consumer(base.Consumer):
    """Runs on the application's own loop, so a process that hangs stops its heartbeat and loses its partitions."""

    app: "App"

    async def on_start(self) -> None:
        feed = self.app.feed
        await feed.client.start()
        _pace_fetches(feed)
        self._loops = [
            self.app.health.spawn(loop)
            for loop in (feed.run(self._deliver), feed.watch_agents(), feed.keep_committing())
        ]

    async def on_stop(self) -> None:
        for loop in getattr(self, "_loops", ()):
            loop.cancel()
        await self.app.feed.client.stop()

    async def _deliver(self, batches: list[Batch]) -> None:
        first = batches[0]
        topic, partition = tp = TP(first.cursor.topic, first.cursor.partition)
        value: Any = batches
        message = ConsumerMessage(topic, partition, first.start, 0, 0, None, None, value, None, tp=tp)
        message.generation_id = self.app.consumer_generation_id  # A stream drops any other.
        await self.callback(message)

    async def subscribe(self, topics: Any) -> None:
        self.app.feed.client.subscribe(set(topics), listener=_Listener(self.app))

    def assignment(self) -> set[TP]:
        return {TP(*partition) for partition in self.app.feed.client.assignment()}

    async def create_topic(self, *_: Any, **__: Any) -> None:
        """Our own admin step has made and checked them."""

    def _unused(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("only Faust's fetch loop, offset commits and recovery call this")

    _commit = _getmany = _new_topicpartition = _seek = _to_message = seek_to_committed = seek_wait = _unused
    earliest_offsets = highwater = highwaters = key_partition = position = topic_partitions = _unused


class _Transport(stock.Transport):
    Consumer = _Consumer


class _NoRecovery(Service):
    """Stands where Faust's recovery would. `Ownership` restores each partition after fencing it."""

    def __init__(self) -> None:
        super().__init__()
        self.completed = Event()
        self.completed.set()

    def on_partitions_revoked(self, *_: Any) -> None: ...

    async def on_rebalance(self, *_: Any) -> None: ...


class _Tables(TableManager):
    async def on_start(self) -> None:
        """As Faust's, less a fixed second of sleep."""
        self._recovery = _NoRecovery()  # type: ignore[assignment]
        await self._update_channels()


class App(faust.App):
    """Set `feed`, `member` and `health` before it starts."""

    class BootStrategy(StockBootStrategy):
        enable_kafka_producer = False
        enable_web = False  # It would serve table contents to anyone.

    feed: Feed
    member: Member
    health: Health

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        super().__init__(name, TableManager=_Tables, **settings)

    async def next_changelog_fetch(self) -> list[Batch]:
        return cast(list[Batch], (await cast(_Tables, self.tables).changelog_queue.get()).value)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    _new_producer_transport = _new_transport

    async def _on_agent_error(self, agent: Any, exc: BaseException) -> None:
        """Faust would restart the agent, past the record that it failed on."""
        self.health.fail(exc)

    async def crash(self, reason: BaseException) -> None:
        self.health.fail(reason)
