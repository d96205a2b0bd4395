"""Starts a process's roles, and stops them on a signal or at the first fault."""

import asyncio
import fcntl
import gc
import os
import signal
from collections.abc import Collection
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path
from typing import Any

import structlog
from aiohttp import web

from streams import admin
from streams.agents.intake import Intake
from streams.agents.worker import Worker
from streams.mistakes import Mistake
from streams.roles import Role
from streams.runtime.health import Health
from streams.settings import Settings
from streams.web import monitoring

STOP_WITHIN = 45

log = structlog.get_logger()


def default_roles(settings: Settings) -> set[Role]:
    """Every role that is set up: the ingress needs a public URL, and the console a user."""
    wanted = {Role.INGRESS: settings.ingress.public_url, Role.CONSOLE: settings.console.users}
    return {role for role in Role if wanted.get(role, True)}


class Service:
    def __init__(self, settings: Settings, roles: Collection[Role], data_dir: Path) -> None:
        self._settings, self._roles, self._data_dir = settings, roles, data_dir
        self._health = Health()
        self._members: list[Intake | Worker] = []
        self._running = AsyncExitStack()
        self._started = False

    async def run(self) -> None:
        """Returns after a clean stop. Raises a fault with nothing cleaned up: recovery is the same as after a crash."""
        signalled = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, signalled.set)
        starting = self._health.spawn(self._start())
        await self._unless_fault(self._health.spawn(signalled.wait()))
        log.info("stopping")
        starting.cancel()
        self._started = False
        await self._unless_fault(self._health.spawn(asyncio.wait_for(self._running.aclose(), STOP_WITHIN)))
        log.info("stopped")

    async def _unless_fault(self, task: asyncio.Task[object]) -> None:
        either: list[asyncio.Future[Any]] = [task, self._health.fault]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._health.fault.done():
            raise self._health.fault.result()
        task.result()

    async def _start(self) -> None:
        settings, roles = self._settings, self._roles
        for warning in settings.policy.warnings():
            log.warning("policy", advice=warning)
        if settings.shadow:
            log.warning("shadow mode: nothing will be sent")
        probes = monitoring.make_app(self._health, self._ready, self._measure)
        await self._listen("monitoring", probes, settings.monitoring.host, settings.monitoring.port)
        await admin.patiently(lambda: asyncio.to_thread(admin.prepare_topics, settings))
        starters = {
            Role.INTAKE: self._start_intake,
            Role.WORKER: self._start_worker,
            Role.INGRESS: self._start_ingress,
            Role.CONSOLE: self._start_console,
        }
        await asyncio.gather(*(starters[role]() for role in roles))
        gc.freeze()
        # The default would trace every open notification again and again during a storm. A console by itself keeps
        # it: templates leave cycles behind, and collecting hundreds of pages at once stalls one for 100 ms.
        if set(roles) != {Role.CONSOLE}:
            gc.set_threshold(50_000, 20, 100)
        self._started = True
        while not self._ready():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        log.info("ready", roles=sorted(roles))

    def _ready(self) -> bool:
        return self._started and all(member.ready for member in self._members)

    def _measure(self) -> None:
        monitoring.measure_backlog(cursor for member in self._members for cursor in member.app.feed.cursors.values())
        for member in self._members:
            if isinstance(member, Worker):
                member.measure()

    async def _start_intake(self) -> None:
        await admin.patiently(lambda: asyncio.to_thread(admin.require_upstream, self._settings))
        await self._join(Intake(self._settings, self._own_folder(Role.INTAKE), self._health))

    async def _start_worker(self) -> None:
        settings, folder = self._settings, self._own_folder(Role.WORKER)
        changelog_id = await admin.patiently(lambda: asyncio.to_thread(admin.changelog_id, settings))
        schema_ids = await admin.patiently(lambda: admin.schema_ids(settings, folder))
        await self._join(Worker(settings, folder, self._health, schema_ids, changelog_id))

    async def _start_ingress(self) -> None:
        from streams.web.ingress.app import make_app

        await self._listen(
            Role.INGRESS, make_app(self._settings), self._settings.ingress.host, self._settings.ingress.port
        )

    async def _start_console(self) -> None:
        from streams.operations.canary import run_canary
        from streams.web.console.app import make_app

        settings = self._settings
        app = make_app(settings, self._own_folder(Role.CONSOLE))
        await self._listen(Role.CONSOLE, app, settings.console.host, settings.console.port)
        self._running.callback(self._health.spawn(run_canary(settings)).cancel)

    async def _join(self, member: Intake | Worker) -> None:
        await member.start()
        self._members.append(member)
        self._running.push_async_callback(member.stop)

    async def _listen(self, name: str, app: web.Application, host: str, port: int) -> None:
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=10)
        await runner.setup()
        self._running.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise Mistake(
                f"cannot listen on {host}:{port} ({error.strerror}); change {name}.host or {name}.port"
            ) from None
        log.info("listening", role=name, url=f"http://{host}:{runner.addresses[0][1]}")

    def _own_folder(self, role: Role) -> Path:
        """The first that no other process holds, so that several can share one data directory."""
        for number in count():
            folder = self._data_dir / f"{role}-{number}"
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                descriptor = os.open(folder, os.O_RDONLY)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Held until the process ends.
                break
            except BlockingIOError:
                os.close(descriptor)
            except OSError as error:
                raise Mistake(f"cannot use {folder}: {error.strerror}; choose another --data-dir") from None
        return folder
