import re
from datetime import UTC, datetime, timedelta

import pytest
from rich.console import Console

from streams.sandbox import storm
from streams.sandbox.ledger import Entry, Submission
from streams.sandbox.script import Behaviour
from streams.sandbox.storm import Burst
from streams.sandbox.storm_demo import run_storm
from streams.sandbox.tally import Tally
from streams.sandbox.travellers import traveller


@pytest.mark.parametrize(("burst", "flights", "size"), [(Burst.STANDARD, 76, 10_596), (Burst.STRESS, 386, 40_972)])
def test_each_burst_has_its_documented_size(burst, flights, size):
    assert (len(storm.flights(burst)), storm.size(burst)) == (flights, size)


@pytest.mark.parametrize("now", [datetime(2027, 3, 13, 20, tzinfo=UTC), datetime(2027, 11, 7, 4, 30, tzinfo=UTC)])
def test_every_passenger_gets_one_urgent_cancellation_even_when_the_clocks_change(now):
    events = list(storm.events(Burst.STANDARD, now))
    assert len({event.itinerary_id for event in events}) == len(events) == storm.size(Burst.STANDARD)
    assert [event.contacts[0].phone for event in events] == [traveller(n)["phone"] for n in range(len(events))]
    assert all(timedelta(0) < event.segments[0].departure - now < timedelta(hours=48) for event in events)


def test_no_two_travellers_share_a_phone_and_every_phone_is_fictional():
    phones = {traveller(n)["phone"] for n in range(70_000)}
    assert len(phones) == 70_000
    assert {phone[5:10] for phone in phones} == {"55501"}


def sent(number, channel="sms", behaviour=Behaviour.DELIVER, at=1.0, taken=True):
    to = traveller(number)["phone" if channel == "sms" else "email"]
    message = Submission(channel=channel, to=to, text="Cancelled")
    return Entry(at=at, key=f"{at}", digest=0, message=message, behaviour=behaviour, taken=taken, delay=1)


def tally_of(*entries):
    tally = Tally(travellers=2, start=0)
    tally.add(entries)
    return tally


def test_a_fallback_or_a_retry_that_was_not_taken_is_no_duplicate():
    tally = tally_of(
        sent(0, behaviour=Behaviour.THROTTLE, taken=False),
        sent(0, at=2),
        sent(1, behaviour=Behaviour.REJECT),
        sent(1, "email", at=70),
    )
    assert tally.sound
    assert (tally.reached_within(60), tally.time_to_reach(0.5), tally.time_to_reach(0.99)) == (1, 3, 71)


def test_a_second_text_is_a_duplicate_even_under_another_key():
    tally = tally_of(sent(0), sent(1), sent(1, at=2))
    assert (tally.duplicates, tally.sound) == (1, False)


@pytest.mark.parametrize("behaviour", [Behaviour.REJECT, Behaviour.SILENT, Behaviour.BOUNCE])
def test_a_text_that_was_accepted_but_never_arrived_is_a_miss(behaviour):
    tally = tally_of(sent(0), sent(1, behaviour=behaviour))
    assert (tally.missed, tally.time_to_reach(1), tally.sound) == (1, None, False)


def test_a_message_to_someone_else_fails_the_burst():
    tally = tally_of(sent(0), sent(1), sent(2))
    assert (tally.strays, tally.sound) == (1, False)


def test_two_flights_of_the_storm_reach_everyone_with_no_duplicate(tmp_path, monkeypatch):
    two = storm.flights(Burst.STANDARD)[:2]
    monkeypatch.setattr(storm, "flights", lambda _: two)
    console = Console(record=True, width=200)
    assert run_storm(Burst.STANDARD, tmp_path, console)
    report = dict(re.findall(r"^(\S.*?) {3,}(\d+)(?: MB)?$", console.export_text(), re.MULTILINE))
    assert int(report["Texts in the provider's ledger"]) == storm.size(Burst.STANDARD)
    assert 0.03 < int(report["Fallback emails"]) / storm.size(Burst.STANDARD) < 0.2
    assert report["Duplicates"] == report["Travellers missed"] == "0"
    assert int(report["Worker's peak memory, sampled"]) > 0
