"""The floor: asyncpg and aiohttp with group commit. It has no rendering, sealing, evidence chain or recovery."""

import asyncio
import time

import asyncpg
import uvloop
from job import DATABASE_URL, POLL_AFTER, Provider, obey

UPSERT = """
INSERT INTO notifications SELECT * FROM unnest($1::bigint[], $2::text[], $3::float8[])
ON CONFLICT (id) DO UPDATE SET state = excluded.state, due = excluded.due
"""


class Store:
    def __init__(self, connection: asyncpg.Connection) -> None:
        self._connection = connection
        self._rows: list[tuple[int, str, float]] = []
        self._committed = asyncio.Event()

    async def save(self, number: int, state: str, due: float = 0) -> None:
        self._rows.append((number, state, due))
        await self._committed.wait()

    async def commit_forever(self) -> None:
        while True:
            await asyncio.sleep(0.02)
            if self._rows:
                rows, committed, self._rows, self._committed = self._rows, self._committed, [], asyncio.Event()
                await self._connection.execute(UPSERT, *zip(*rows, strict=True))
                committed.set()


async def main() -> None:
    connection = await asyncpg.connect(DATABASE_URL)
    await connection.execute("CREATE TABLE notifications (id bigint PRIMARY KEY, state text, due float8)")
    store, provider = Store(connection), Provider()

    async def notify(number: int) -> None:
        await store.save(number, "sms_requested")
        message_id = await provider.send("sms", number)
        await store.save(number, message_id, time.time() + POLL_AFTER)
        await asyncio.sleep(POLL_AFTER)
        if await provider.status(message_id) != "delivered":
            await store.save(number, "email_requested")
            await provider.send("email", number)
        await store.save(number, "closed")

    await asyncio.gather(store.commit_forever(), obey(notify, at_once=20_000))


uvloop.run(main())
