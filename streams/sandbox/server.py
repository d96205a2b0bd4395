"""An HTTP server on loopback, in a thread of its own, so that blocking and async callers can both use it."""

import asyncio
import threading
from abc import ABC, abstractmethod
from concurrent.futures import Future
from typing import Self

import uvloop
from aiohttp import web

from streams.sandbox.ports import LOOPBACK, free_port


class LocalServer(ABC):
    """A context manager. After `stop()` connections are refused; `start()` brings back the same port and state."""

    def __init__(self, port: int | None = None, host: str = LOOPBACK) -> None:
        self.host = host
        self.port = port or free_port()
        self.url = f"http://{host}:{self.port}"
        self._running: tuple[threading.Thread, asyncio.AbstractEventLoop, asyncio.Event] | None = None

    @abstractmethod
    def runner(self) -> web.BaseRunner:
        """What to serve. It is called in the server's thread, at each start."""

    async def stopped(self) -> None:  # noqa: B027
        """Release what was opened while serving."""

    def start(self) -> None:
        if self._running is None:
            listening: Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = Future()
            thread = threading.Thread(target=lambda: uvloop.run(self._serve(listening)), daemon=True)
            thread.start()
            self._running = (thread, *listening.result())

    def stop(self) -> None:
        if self._running:
            (thread, loop, stopping), self._running = self._running, None
            loop.call_soon_threadsafe(stopping.set)
            thread.join()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def _serve(self, listening: "Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]]") -> None:
        stopping = asyncio.Event()
        try:
            runner = self.runner()
            await runner.setup()
            await web.TCPSite(runner, self.host, self.port, backlog=4096).start()
        except Exception as error:
            listening.set_exception(error)
            return
        listening.set_result((asyncio.get_running_loop(), stopping))
        await stopping.wait()
        await runner.cleanup()
        await self.stopped()
