"""The simulated provider's callbacks."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

import aiohttp
import msgspec
from standardwebhooks.webhooks import Webhook

from streams.sandbox.ledger import Counts, Entry

# Like a real provider, it soon gives up, and leaves the rest to polling.
_WAITS_BEFORE_TRIES = (0, 1, 4)
_signer = cache(Webhook)


class Webhooks:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._session: aiohttp.ClientSession | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    def schedule(self, entry: Entry, secret: str) -> None:
        if url := entry.message.callback_url:
            for at, status in entry.history:
                body = msgspec.json.encode(entry.report(status)).decode()
                task = asyncio.create_task(self._post(url, f"{entry.id}-{status}", body, at, secret))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    async def _post(self, url: str, webhook_id: str, body: str, at: float, secret: str) -> None:
        await asyncio.sleep(at - time.time())
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=500), timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=10)
        )
        for wait in _WAITS_BEFORE_TRIES:
            await asyncio.sleep(wait)
            now = datetime.now(UTC)
            headers = {
                "Content-Type": "application/json",
                "webhook-id": webhook_id,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": _signer(secret).sign(webhook_id, now, body),
            }
            with suppress(aiohttp.ClientError, TimeoutError):
                async with self._session.post(url, data=body, headers=headers, allow_redirects=False) as response:
                    if response.status // 100 == 2:
                        self._counts.webhooks += 1
                        return

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._session:
            await self._session.close()
            self._session = None
