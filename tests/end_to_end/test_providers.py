"""`gatecall run` on real Kafka, when a provider fails or allows fewer requests than there are texts."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from streams.agents.pacing import STRIKES
from streams.evidence.records import decode_evidence
from streams.sandbox.provider import SimulatedProvider
from streams.sandbox.travellers import traveller
from tests.support.waiting import wait_for

URGENT, IMPORTANT = timedelta(hours=3), timedelta(days=5)
"""How far off a cancelled flight is."""
NO_QUIET_HOURS = {"quiet_from": "00:00", "quiet_until": "00:00"}
NUMBERS = count()


def cancel(deployment, *departures):
    """Cancel a flight for one new traveller each, in this order. Gives their numbers, which name their itineraries."""
    now, numbers = datetime.now(UTC), [next(NUMBERS) for _ in departures]
    flight = {"segment_id": "S1", "carrier": "UA", "flight_number": "1018", "origin": "JFK", "destination": "LAX"}
    events = [
        {
            "event_id": str(number),
            "itinerary_id": str(number),
            "itinerary_version": 1,
            "occurred_at": now.isoformat(),
            "segments": [flight | {"departure": (now + departure).isoformat()}],
            "changes": [{"kind": "cancelled", "segment_id": "S1"}],
            "contacts": [traveller(number)],
        }
        for number, departure in zip(numbers, departures, strict=True)
    ]
    deployment.produce(*(json.dumps(event).encode() for event in events), partition=0)
    return numbers


def steps(deployment, type_, number):
    records = (decode_evidence(record.value()) for record in deployment.read(deployment.settings.topics.audit))
    return [record for record in records if (record.type, record.itinerary_id) == (type_, str(number))]


def served(provider, field, numbers):
    """Those of the travellers for whose `phone` or `email` the provider took a message, in the order it took them."""
    owners = {traveller(number)[field]: number for number in numbers}
    return [owners[entry.message.to] for entry in provider.taken() if entry.message.to in owners]


def refuse_credentials(provider):
    """Like `go_down`, it gives the number of failed requests that set an account aside."""
    provider.script(token="a-token-that-gatecall-lacks")
    return 1


def go_down(provider):
    provider.stop()
    return STRIKES


@pytest.mark.parametrize(("fail_first", "fail_second"), [(refuse_credentials, go_down), (go_down, refuse_credentials)])
def test_a_failing_provider_is_set_aside_for_the_second_and_then_for_email(
    deployment, provider, fail_first, fail_second
):
    with SimulatedProvider() as first, SimulatedProvider() as second:
        backup = {"type": "gateway", "channel": "sms", "url": second.url, "priority": 2}
        # No retry and no deadline falls within the test, so only setting a provider aside can move traffic.
        deployment.configure(
            providers={"sms": {"url": first.url}, "backup": backup},
            policy={"attempts": [0, 600], "fallback_after": 600},
        )
        service = deployment.run("intake", "worker")

        def set_aside():
            return [event["provider"] for event in service.events("provider failing")]

        texted = cancel(deployment, *[URGENT] * fail_first(first))
        wait_for(lambda: set_aside() == ["sms"])
        texted += cancel(deployment, URGENT)
        wait_for(lambda: len(second.taken()) >= len(texted))
        assert sorted(served(second, "phone", texted)) == texted
        assert [step.provider for step in steps(deployment, "send_requested", texted[-1])] == ["backup"]
        assert provider.ledger() == []

        emailed = cancel(deployment, *[URGENT] * fail_second(second))
        wait_for(lambda: set_aside() == ["sms", "backup"])
        emailed += cancel(deployment, URGENT)
        wait_for(lambda: len(provider.taken()) >= len(emailed))
        assert sorted(served(provider, "email", texted + emailed)) == emailed
        assert [step.provider for step in steps(deployment, "send_requested", emailed[-1])] == ["email"]
        assert [step.reason for step in steps(deployment, "fallback_started", emailed[-1])] == ["sms_provider_error"]


def test_a_rate_limit_texts_urgent_news_first_and_emails_those_whose_turn_is_too_late(deployment, provider):
    deployment.configure(providers={"sms": {"rate": 2}}, policy=NO_QUIET_HOURS | {"fallback_after": 20})
    deployment.run("intake", "worker")

    numbers = cancel(deployment, *[IMPORTANT] * 60, *[URGENT] * 3)
    important, urgent = numbers[:60], numbers[60:]

    wait_for(lambda: len(served(provider, "phone", urgent)) == 3)
    assert len(served(provider, "phone", important)) < 20, "the urgent texts waited behind the earlier ones"
    # At two a second, no more than forty of the sixty have a turn before their deadline.
    emailed = wait_for(lambda: len(so_far := served(provider, "email", numbers)) >= 15 and so_far)
    assert set(emailed) <= set(important)
    assert [step.reason for step in steps(deployment, "fallback_started", emailed[0])] == ["sms_throttled"]
    texts = [entry.at for entry in provider.ledger() if entry.message.channel == "sms"]
    assert len(texts) <= 2 * (texts[-1] - texts[0]) + 3
