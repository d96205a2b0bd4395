"""What both rivals share: the provider's protocol, and the orders that the benchmark gives on standard input.

A rival makes its input in its own process, which spares it the work that Gatecall's intake and broker do.
"""

import asyncio
import gc
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp

POLL_AFTER = 5
DATABASE_URL, PROVIDER_URL = sys.argv[1:3]


class Provider:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(PROVIDER_URL, connector=aiohttp.TCPConnector(limit=400))

    async def send(self, channel: str, number: int) -> str:
        message = {"channel": channel, "to": f"{channel}-{number}", "text": "Flight UA1018 is cancelled."}
        async with self._session.post("/messages", json=message, headers={"Idempotency-Key": message["to"]}) as answer:
            return str((await answer.json())["id"])

    async def status(self, message_id: str) -> str:
        async with self._session.get(f"/messages/{message_id}") as answer:
            return str((await answer.json())["status"])


async def obey(notify: Callable[[int], Awaitable[Any]], at_once: int) -> None:
    """Each order is `first count rate`, where a rate of 0 is a backlog."""
    room = asyncio.Semaphore(at_once)
    loop = asyncio.get_running_loop()
    gc.freeze()  # As Gatecall does.
    gc.set_threshold(50_000, 20, 100)
    print("ready", flush=True)
    while order := await asyncio.to_thread(sys.stdin.readline):
        first, count, rate = map(int, order.split())
        start = loop.time()
        async with asyncio.TaskGroup() as group:
            for number in range(count):
                if rate:
                    await asyncio.sleep(start + number / rate - loop.time())
                await room.acquire()
                group.create_task(notify(first + number)).add_done_callback(lambda _: room.release())
        print("done", flush=True)
