"""Builds a Faust app whose agents take batches of committed records."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from pathlib import Path

from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from streams.runtime.connection import KafkaSettings
from streams.runtime.cursor import Batch
from streams.runtime.faust_internals import App, Batches
from streams.runtime.feed import Feed
from streams.runtime.health import Health

Stream = AsyncIterable[list[Batch]]


def make_app(group: str, kafka: KafkaSettings, data_dir: Path, health: Health, *, copartitioned: bool) -> App:
    """With `copartitioned`, one member gets partition N of every topic, and a second keeps a copy of its table."""
    app = App(
        group,
        {
            "loop": asyncio.get_running_loop(),
            "datadir": str(data_dir),
            "store": "rocksdb://",
            "table_standby_replicas": 1,
            "topic_allow_declare": False,
            "topic_disable_leader": True,
            "stream_wait_empty": False,
            "web_enabled": False,
        },
    )
    app.health = health
    app.feed = Feed(kafka, group, app.assignor if copartitioned else RoundRobinPartitionAssignor, health)
    return app


def add_agent(app: App, agent: Callable[[Stream], Awaitable[None]], *topics: str) -> None:
    """An exception in `agent` ends the process."""
    app.agent(app.topic(*topics, schema=Batches(), acks=False), name=agent.__name__)(agent)
