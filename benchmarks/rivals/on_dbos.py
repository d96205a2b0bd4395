"""The job as a DBOS workflow: async steps, started directly, since a queue would cost it more writes and polling."""

import uvloop
from dbos import DBOS, SetWorkflowID
from job import DATABASE_URL, POLL_AFTER, Provider, obey

provider: Provider


@DBOS.step()
async def send(channel: str, number: int) -> str:
    return await provider.send(channel, number)


@DBOS.step()
async def status(message_id: str) -> str:
    return await provider.status(message_id)


@DBOS.workflow()
async def notification(number: int) -> None:
    message_id = await send("sms", number)
    await DBOS.sleep_async(POLL_AFTER)
    if await status(message_id) != "delivered":
        await send("email", number)


async def notify(number: int) -> None:
    with SetWorkflowID(f"notification-{number}"):
        await notification(number)


async def main() -> None:
    global provider
    provider = Provider()
    await obey(notify, at_once=900)


# With its default number of threads, which contend for the interpreter, it uses over half as much CPU again.
TUNING = {"max_executor_threads": 2, "sys_db_pool_size": 8, "log_level": "ERROR"}
DBOS(config={"name": "rival", "system_database_url": DATABASE_URL, **TUNING})
DBOS.launch()
uvloop.run(main())
