import asyncio
import random
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from connectors.vocabulary import Answer, Channel, Verdict
from streams.agents.dispatcher import Dispatcher
from streams.agents.owner import Owner
from streams.agents.sender import Sender
from streams.core.effects import SendDue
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


class Queue:
    """A provider that allows one request a minute, so the time a test takes moves no turn. Times are in minutes."""

    def __init__(self):
        self.owner, self.start = Mock(claimed_early=set(), leaving=False), time.time()
        connector = SimpleNamespace(settings=SimpleNamespace(rate=1 / 60, max_in_flight=10))
        self.dispatcher = Dispatcher(connector, Mock(), lambda: True, Health())
        self.dispatcher.turns.share(1)

    def add(self, name, rank, deadline):
        self.dispatcher.queue_send(
            self.owner, HANDLE, SendDue(name, Channel.SMS, "sms", rank, self.start + deadline * 60)
        )

    def waiting(self):
        return [entry[-1].notification_id for entry in self.dispatcher.sends]

    def deferred(self):
        return {call.args[1].notification_id: call.args[1].wait / 60 for call in self.owner.apply.call_args_list}


@pytest.fixture
async def queue():
    """Three sends, the last of which only just has a turn."""
    queue = Queue()
    for name in "abc":
        queue.add(name, rank=1, deadline=2.5)
    return queue


@pytest.mark.parametrize(("rank", "deadline"), [(0, 9), (1, 1.5)], ids=["more urgent", "due sooner"])
async def test_a_send_that_is_overtaken_past_its_deadline_is_deferred(queue, rank, deadline):
    queue.add("newcomer", rank, deadline)
    queue.add("patient", rank=2, deadline=4.5)

    await queue.dispatcher.defer_late()

    assert queue.deferred() == {"c": 3}
    assert queue.waiting() == ["newcomer", "a", "b", "patient"]


async def test_a_send_that_loses_its_turn_to_a_smaller_share_is_deferred(queue):
    queue.dispatcher.turns.share(0.5)

    await queue.dispatcher.defer_late()

    assert queue.deferred() == {"c": 4}


async def test_a_superseded_send_takes_nobodys_turn(queue):
    queue.add("replaces a", rank=0, deadline=9)
    queue.owner.keeper.awaits_turn = lambda due: due.notification_id != "a"

    await queue.dispatcher.defer_late()

    assert queue.deferred() == {}


async def test_a_repeated_command_takes_one_turn(queue):
    queue.add("a", rank=1, deadline=2.5)

    await queue.dispatcher.defer_late()

    assert queue.deferred() == {}


async def test_a_late_send_of_a_departing_partition_is_left_to_its_next_owner(queue):
    queue.add("newcomer", rank=0, deadline=9)
    queue.owner.leaving = True

    await queue.dispatcher.defer_late()

    assert queue.deferred() == {}


@pytest.mark.parametrize("seed", range(20))
async def test_in_any_order_of_arrival_exactly_those_with_a_turn_stay_queued(seed):
    queue, names = Queue(), list(range(60))
    random.Random(seed).shuffle(names)
    for name in names:
        queue.add(name, rank=1, deadline=39.5 + name / 1000)

    await queue.dispatcher.defer_late()

    assert queue.waiting() == list(range(40))
    assert sorted(queue.deferred()) == list(range(40, 60))
