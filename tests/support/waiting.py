"""Wait on a condition instead of on the clock."""

import asyncio
import inspect
import time

_PAUSE = 0.05


def wait_for(condition, timeout=60, what=None):
    """Return the first true value of `condition()`, or fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        _check(deadline, timeout, what or condition)
        time.sleep(_PAUSE)
    return value


async def eventually(condition, timeout=60, what=None):
    """`wait_for`, for async tests. The condition may be a coroutine function."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        _check(deadline, timeout, what or condition)
        await asyncio.sleep(_PAUSE)


def _check(deadline, timeout, what):
    if time.monotonic() > deadline:
        raise AssertionError(f"still waiting after {timeout:g} s for {getattr(what, '__qualname__', what)}")
