import asyncio
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

from schemas.itinerary import ItineraryChanged
from streams.agents import keeper as keeper_module
from streams.agents.keeper import Keeper
from streams.agents.rows import ITINERARY, KEY_CHECK
from streams.agents.sweeper import Sweeper
from streams.core.inputs import Acknowledged, Changed, Claim, Tick
from streams.dead_letters import read_dead_letter
from streams.evidence.records import decode_evidence
from streams.evidence.settings import generate_keys
from streams.mistakes import Mistake
from streams.runtime.table import DiskFault
from streams.topics import handle_of
from tests.agents.harness import MemoryPartition, make_tools
from tests.support.waiting import eventually

EXAMPLE = ItineraryChanged.model_validate_json((Path(__file__).parents[2] / "examples/cancellation.json").read_bytes())
HANDLE, KEYS = handle_of(EXAMPLE.itinerary_id), generate_keys()
TOOLS = make_tools(KEYS)


def change(keeper, version=1, gate=None):
    changes = {"changes": [{"kind": "gate", "segment_id": "outbound", "current": gate}]} if gate else {}
    event = ItineraryChanged.model_validate(EXAMPLE.model_dump() | {"itinerary_version": version} | changes)
    return keeper.apply(HANDLE, Changed(event), itinerary_id=event.itinerary_id)


def audit(partition):
    return [decode_evidence(record.value) for record in partition.records if record.topic == TOOLS.topics.audit]


def test_notification_rows_lie_in_version_order():
    partition = MemoryPartition()
    keeper = Keeper(partition, TOOLS)
    for version in (2, 255, 256, 70_000):
        change(keeper, version, gate=f"G{version}")

    ends = [key[len(ITINERARY + HANDLE) :] for key, _ in partition.table.scan(ITINERARY + HANDLE)]

    assert [int.from_bytes(end[:8]) for end in ends[1:]] == [2, 255, 256, 70_000]


def test_a_send_awaits_its_turn_until_it_is_superseded_or_claimed():
    keeper = Keeper(MemoryPartition(), TOOLS)
    [first] = change(keeper, 1, gate="G1").actions
    assert keeper.awaits_turn(first)

    [second] = change(keeper, 2, gate="G2").actions
    assert (keeper.awaits_turn(first), keeper.awaits_turn(second)) == (False, True)

    keeper.apply(HANDLE, Claim(second.notification_id, second.channel, second.provider))
    assert not keeper.awaits_turn(second)


def test_a_core_that_raises_loses_only_that_transition_and_quotes_nothing(monkeypatch):
    partition = MemoryPartition()
    keeper = Keeper(partition, TOOLS)
    change(keeper)

    def broken(itinerary, *_):
        itinerary.notifications.clear()
        raise ValueError("+12025550101")

    with monkeypatch.context() as patch:
        patch.setattr(keeper_module, "decide", broken)
        assert keeper.apply(HANDLE, Tick()) is None

    [letter] = [read_dead_letter(r.value) for r in partition.records if r.topic == TOOLS.topics.dead_letters]
    assert "ValueError" in letter.reason
    assert "2025550101" not in letter.reason
    assert audit(partition)[-1].type == "decision_failed"
    assert keeper.timers.earliest() > time.time() + 60
    assert [step.reason for step in change(keeper).steps if step.type == "change_ignored"] == ["duplicate"]
    assert [record.partition_sequence for record in audit(partition)] == list(range(1, len(audit(partition)) + 1))


def test_an_observation_cannot_start_an_itinerary_that_it_does_not_name():
    partition = MemoryPartition()
    assert Keeper(partition, TOOLS).apply(HANDLE, Acknowledged("0123456789")) is None
    assert partition.rows == {}


async def test_rows_go_a_month_after_the_trip_and_a_later_event_starts_a_new_chain():
    partition = MemoryPartition()
    keeper = Keeper(partition, TOOLS)
    sweeper, departure = Sweeper(partition, keeper, TOOLS.rows), EXAMPLE.segments[0].departure.timestamp()
    [opened] = change(keeper).standings
    await sweeper.expire(departure + 40 * 86400)
    assert len(partition.rows) > 1, "open work is never swept"
    keeper.apply(HANDLE, Acknowledged(opened.notification_id))

    await sweeper.expire(departure + 29 * 86400)
    assert len(partition.rows) > 1
    await sweeper.expire(departure + 31 * 86400)
    assert list(partition.rows) == [KEY_CHECK]

    change(keeper, version=2)
    assert len({record.chain for record in audit(partition) if record.sequence == 1}) == 2


async def test_rows_move_to_a_new_root_key_so_that_the_old_one_can_go():
    partition, new_root = MemoryPartition(), generate_keys()["root"]
    keeper = Keeper(partition, TOOLS)
    Sweeper(partition, keeper, TOOLS.rows)
    change(keeper)
    both, only_new = make_tools(KEYS | {"root": f"{new_root},{KEYS['root']}"}), make_tools(KEYS | {"root": new_root})
    with pytest.raises(Mistake, match=r"not in keys\.root"):
        Sweeper(partition, keeper, only_new.rows)

    await Sweeper(partition, keeper, both.rows).reseal()

    assert all(only_new.rows.open(row) for row in partition.rows.values())


async def test_a_reseal_that_was_cut_short_is_taken_up_by_the_next_owner():
    partition, new_root = MemoryPartition(), generate_keys()["root"]
    keeper = Keeper(partition, TOOLS)
    Sweeper(partition, keeper, TOOLS.rows)
    change(keeper)
    both = make_tools(KEYS | {"root": f"{new_root},{KEYS['root']}"})
    Sweeper(partition, keeper, both.rows)

    sweeping = asyncio.create_task(Sweeper(partition, keeper, both.rows).sweep_forever())

    await eventually(lambda: not any(map(both.rows.reseal, partition.rows.values())))
    sweeping.cancel()


def test_a_woken_itinerary_stays_due_whatever_comes_before_its_timer():
    keeper = Keeper(MemoryPartition(), TOOLS)
    change(keeper)

    keeper.wake(HANDLE, now=1)
    change(keeper)

    assert list(keeper.timers.pop_due(2)) == [HANDLE]
    keeper.apply(HANDLE, Tick())
    assert keeper.timers.earliest() > time.time()


def test_a_disk_that_cannot_be_read_is_not_blamed_on_the_input():
    partition = MemoryPartition()
    partition.get = Mock(side_effect=DiskFault)
    with pytest.raises(DiskFault):
        change(Keeper(partition, TOOLS))
    assert partition.records == []
