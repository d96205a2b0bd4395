"""On PYTHONPATH, makes a worker's agents and timer loops hang for good once the file $WEDGE_TRIGGER exists.

Only the hang and the shorter patience are ours: noticing it is left to the product.
"""

import asyncio
import os

from streams.agents.owner import Owner
from streams.runtime import health
from streams.runtime.timers import Timers

take, sleep = Owner.take, Timers.sleep


async def hang_if_triggered():
    if os.access(os.environ["WEDGE_TRIGGER"], os.F_OK):
        await asyncio.Event().wait()


async def wedged_take(self, batch):
    await hang_if_triggered()
    return await take(self, batch)


async def wedged_sleep(self, at_most):
    await hang_if_triggered()
    await sleep(self, min(at_most, 0.1))


health.STALL = 1.5
Owner.take, Timers.sleep = wedged_take, wedged_sleep
