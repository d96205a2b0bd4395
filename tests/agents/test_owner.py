import asyncio
from types import SimpleNamespace

from streams.agents import owner as owner_module
from streams.agents.owner import CATCH_UP, Owner
from streams.evidence.settings import generate_keys
from streams.runtime.health import Health
from tests.agents.harness import MemoryPartition, make_tools


async def test_input_that_never_catches_up_holds_no_timer_past_the_limit(monkeypatch):
    now, fired, done = 1000, {}, asyncio.Event()

    async def never_caught_up(patience):
        nonlocal now
        now += patience

    def fire(handle, _):
        fired[handle] = now
        if len(fired) == len(due):
            done.set()

    async def sleep(at_most):
        await asyncio.sleep(0)

    partition = MemoryPartition()
    partition.catch_up = never_caught_up
    monkeypatch.setattr(owner_module, "time", SimpleNamespace(time=lambda: now))
    owner = Owner(partition, make_tools(generate_keys()), Health())
    owner.apply, owner.keeper.timers.sleep = fire, sleep
    recovered = now + CATCH_UP
    due = {b"first": recovered, b"during its wait": recovered + 1, b"late in its wait": recovered + CATCH_UP - 1}
    for handle, at in due.items():
        owner.keeper.timers.set(handle, at)

    serving = asyncio.create_task(owner.serve())
    await done.wait()
    serving.cancel()

    assert max(fired[handle] - at for handle, at in due.items()) == CATCH_UP
