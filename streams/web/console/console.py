"""The running console: its index, the threads that feed it, and its background duties."""

import asyncio
import math
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import ParamSpec, TypeVar

import structlog
from aiohttp import web
from msgspec import Struct

from streams import metrics
from streams.evidence import custody
from streams.evidence.keyring import Keyring
from streams.mistakes import Mistake
from streams.runtime.outbox import Outbox
from streams.settings import Settings
from streams.web.console.access import Access, User
from streams.web.console.answers import Answers
from streams.web.console.follower import Follower
from streams.web.console.pauses import Pauses
from streams.web.console.problems import Problem
from streams.web.console.timelines import Timeline

log = structlog.get_logger()

PATIENCE = 10.0
"""Seconds that a request waits for Kafka."""
CURRENT_WITHIN = 20.0
METRICS_EVERY = 5.0

P = ParamSpec("P")
T = TypeVar("T")


class Status(Struct):
    """`current` is false while the index is being built, is far behind, or cannot reach Kafka."""

    current: bool
    as_of: datetime | None
    behind: int
    paused: list[str]
    shadow: bool


class Console:
    outbox: Outbox

    def __init__(self, settings: Settings, data_dir: Path) -> None:
        self.settings = settings
        self.access = Access(settings.console)
        self.keyring = Keyring(settings.keys)
        self.answers = Answers(data_dir, self.keyring, settings.policy.objective)
        self._pauses = Pauses()
        self.audit = Follower(settings.kafka, settings.topics.audit, self.answers.audit)
        self.keys = Follower(settings.kafka, settings.topics.keys, self.answers.keys)
        self.shared = Follower(settings.kafka, settings.topics.shared, self._pauses)
        self._followers = (self.audit, self.keys, self.shared)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            self.outbox = stack.enter_context(closing(Outbox(self.settings.kafka, PATIENCE)))
            for follower in self._followers:
                follower.start()
            stack.push_async_callback(lambda: asyncio.gather(*(each.stop() for each in self._followers)))
            # A small index is whole by the first request. A large one is served as it grows, with a warning.
            await asyncio.gather(*(each.catch_up(2) for each in self._followers))
            stack.callback(asyncio.create_task(self._keep_metrics()).cancel)
            # A sweep may be cut short at any point, so shutdown does not wait for one.
            stack.callback((stopping := threading.Event()).set)
            threading.Thread(target=self._sweep, args=[stopping], name="sweep", daemon=True).start()
            yield

    def status(self) -> Status:
        as_of = min(follower.as_of or 0 for follower in self._followers)
        return Status(
            current=time.time() - as_of < CURRENT_WITHIN,
            as_of=datetime.fromtimestamp(as_of, UTC) if as_of else None,
            behind=sum(follower.behind for follower in self._followers),
            paused=list(self._pauses.paused()),
            shadow=self.settings.shadow,
        )

    async def read(self, question: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Ask the index, off the event loop."""
        if not (self.audit.opened and self.keys.opened):
            raise Problem(503, "The console is waiting for Kafka, or is starting a new index. Try again shortly.")
        try:
            return await asyncio.to_thread(question, *args, **kwargs)
        except sqlite3.DatabaseError as error:
            log.warning("console_index_unreadable", error=str(error))
            raise Problem(503, f"The index cannot be read ({error}). If this lasts, delete it.") from None

    async def timeline(self, itinerary_id: str, notification_id: str | None = None) -> Timeline:
        return await self.look_up(self.answers.timeline, itinerary_id, notification_id)

    async def look_up(self, question: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """An `evidence_uri` can be followed before the index has read its record, so a miss is checked."""
        with suppress(Problem):
            return await self.read(question, *args, **kwargs)
        current = await self.audit.catch_up(PATIENCE / 2)
        try:
            return await self.read(question, *args, **kwargs)
        except Problem:
            if current:
                raise
            raise Problem(503, "The index is behind Kafka, and has not come to this yet. Try again shortly.") from None

    async def set_metrics(self) -> None:
        metrics.CALL_LIST.set((await self.read(self.answers.calls, size=0)).total)
        reach = await self.read(self.answers.ratio, "reach", "1h", time.time())
        final_state = await self.read(self.answers.ratio, "final_state", "24h", time.time())
        for objective, ratio in ("reach", reach), ("final_state", final_state):
            metrics.OBJECTIVE.labels(objective).set(math.nan if ratio is None else ratio)

    async def _keep_metrics(self) -> None:
        while True:
            if self.audit.as_of:  # Half an index would raise false alarms.
                with suppress(Problem):
                    await self.set_metrics()
            await asyncio.sleep(METRICS_EVERY)

    def _sweep(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                log.info("retention_swept", erased=custody.sweep(self.settings))
            except Mistake as mistake:
                log.error("retention_sweep_failed", error=str(mistake))
            except Exception:
                log.exception("retention_sweep_failed")
            stopping.wait(self.settings.evidence.sweep_interval)


CONSOLE = web.AppKey("console", Console)
USER = web.RequestKey("user", User)
