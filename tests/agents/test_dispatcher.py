import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from connectors.vocabulary import Answer, Verdict
from streams.agents.dispatcher import Dispatcher
from streams.agents.owner import Owner
from streams.agents.sender import Sender
from streams.core.inputs import Changed
from streams.runtime.health import Health
from tests.agents.harness import MemoryPartition
from tests.agents.test_keeper import EXAMPLE, HANDLE, TOOLS


@pytest.fixture
async def queued():
    """A send that is due, at a provider that throttles it."""
    partition, health = MemoryPartition(), Health()
    partition.committed = AsyncMock(return_value=True)
    owner = Owner(partition, TOOLS, health)
    connector = SimpleNamespace(
        settings=SimpleNamespace(rate=None, max_in_flight=10), send=AsyncMock(return_value=Answer(Verdict.THROTTLED))
    )
    sender = Sender("sms", connector, health, lease=600, on_answer=Mock(), forward=Mock())
    dispatcher = Dispatcher(connector, sender, lambda: True, health)
    [due] = owner.keeper.apply(HANDLE, Changed(EXAMPLE), itinerary_id=EXAMPLE.itinerary_id).actions
    yield owner, dispatcher, due
    await asyncio.gather(*owner.calls)
    assert connector.send.await_count == 1


async def test_only_one_command_is_dropped_for_a_send_that_was_claimed_early(queued):
    owner, dispatcher, due = queued
    dispatcher.offer(owner, HANDLE, due)

    dispatcher.queue_send(owner, HANDLE, due)
    assert len(dispatcher.sends) == 0
    dispatcher.queue_send(owner, HANDLE, due)
    assert len(dispatcher.sends) == 1


async def test_no_command_is_dropped_once_the_early_claim_has_its_result(queued):
    owner, dispatcher, due = queued
    dispatcher.offer(owner, HANDLE, due)
    await asyncio.gather(*owner.calls)

    dispatcher.queue_send(owner, HANDLE, due)

    assert len(dispatcher.sends) == 1
