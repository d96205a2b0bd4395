"""Whether this process is making progress, and whether it has met a fault that must end it."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

STALL = 60.0

T = TypeVar("T")


class Health:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._beats: dict[str, float] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self.fault: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        """Resolves at the first fault. What memory holds can no longer be trusted, so the process must stop."""

    def beat(self, name: str) -> None:
        """`name` has work, and has just made progress."""
        self._beats[name] = self._clock()

    def excuse(self, names: Iterable[str]) -> None:
        """These are waiting out an outage, which a restart would not mend."""
        self._beats.update(dict.fromkeys(self._beats.keys() & set(names), self._clock()))

    def rest(self, name: str) -> None:
        self._beats.pop(name, None)

    def stalled(self) -> list[str]:
        return [name for name, beat in self._beats.items() if self._clock() - beat > STALL]

    def fail(self, error: BaseException) -> None:
        if not self.fault.done():
            self.fault.set_result(error)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` in the background. An exception in it is a fault."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
