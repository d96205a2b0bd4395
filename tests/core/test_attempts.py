import re
from itertools import pairwise, permutations

import pytest

from tests.core.harness import (
    CANCELLED,
    SILENT,
    UNREACHABLE,
    acknowledge,
    event,
    gate,
    play,
    receipts,
    reply,
    throttled,
)

NEWS = event(0, 1, CANCELLED)
TIMEOUT = {"answer": "timeout"}


def test_there_are_three_attempts_with_the_same_message():
    played = play(NEWS, sms=[UNREACHABLE] * 4)
    assert played.sent == ["sms @0", "sms @30", "email @45", "sms @120"]
    first, second, _, third = (each.message for each in played.requests)
    assert first == second == third
    assert re.fullmatch(r"[A-Za-z0-9_-]+", first.idempotency_key)


def test_the_email_has_attempts_of_its_own():
    played = play(NEWS, sms=[receipts((20, "failed"))], email=[UNREACHABLE] * 4)
    assert played.sent == ["sms @0", "email @20", "email @50", "email @140"]
    assert played.outcomes == ["unreached"]


@pytest.mark.parametrize(
    ("answer", "reason"), [(UNREACHABLE, "sms_provider_error"), ({"answer": 503}, "sms_outcome_unknown")]
)
def test_the_last_attempt_falls_back_with_its_reason(answer, reason):
    played = play(NEWS, sms=[answer] * 2, idempotent=True, policy={"attempts": [0, 10]})
    assert (played.sent, played.fallbacks) == (["sms @0", "sms @10", "email @10"], [reason])


def test_a_429_uses_no_attempt_and_its_wait_doubles_to_a_limit():
    played = play(NEWS, sms=[throttled()] * 7)
    assert [each.at for each in played.requests if each.message.channel == "sms"] == [0, 1, 3, 7, 15, 31, 61, 91]
    assert ("email @31" in played.sent, played.fallbacks) == (True, ["sms_throttled"])


def test_a_wait_that_ends_at_the_deadline_is_not_yet_a_reason_to_fall_back():
    assert play(NEWS, sms=[throttled(45)]).fallbacks == ["sms_deadline"]


def test_a_provider_cannot_make_us_spin_with_a_wait_of_nothing():
    played = play(NEWS, sms=[throttled(0)] * 5)
    assert [each.at for each in played.requests] == [0, 0, 0, 0, 8, 24]


def test_nothing_is_sent_after_the_window():
    assert play(NEWS, sms=[throttled(1799)]).sent == ["sms @0", "email @0", "sms @1799"]
    assert play(NEWS, sms=[throttled(1800)]).sent == ["sms @0", "email @0"]


def test_the_window_lasts_while_any_of_the_news_is_useful():
    inputs = event(0, 1, gate("A1", "B2"), CANCELLED | {"segment_id": "S3"}, departs=40)
    assert play(inputs, sms=[throttled(60)]).sent == ["sms @0", "email @0", "sms @60"]


def test_short_lived_news_falls_back_at_half_its_life_and_expires_with_it():
    played = play(event(0, 1, gate("A1", "B2"), departs=60), sms=[SILENT])
    assert played.sent == ["sms @0", "email @30"]
    assert {each.message.expires_at - played.start for each in played.requests} == {60}


def test_a_failure_after_the_news_is_useless_sends_nothing_and_is_on_record():
    played = play(event(0, 1, gate("A1", "B2"), departs=60), sms=[receipts((3, "delivered"), (90, "failed"))])
    assert (played.sent, played.fallbacks) == (["sms @0"], [])
    assert [step.status for step in played.steps("notification_closed")] == ["reached", "unreached"]


def test_an_acknowledgement_ends_retries():
    assert play(NEWS, acknowledge(15), sms=[TIMEOUT], idempotent=True).sent == ["sms @0"]


def test_a_stop_after_acceptance_leaves_the_deadline_in_charge():
    assert play(NEWS, reply(10, "STOP"), sms=[SILENT]).fallbacks == ["sms_deadline"]


def test_withdrawn_consent_ends_retries():
    played = play(NEWS, event(10, 2, contacts=[{"sms_consent": None}]), sms=[UNREACHABLE])
    assert (played.sent, played.fallbacks) == (["sms @0", "email @10"], ["sms_no_consent"])


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_receipt_that_beats_a_timeout_prevents_fallback_and_retry(idempotent):
    played = play(NEWS, sms=[receipts((4, "delivered"), answer="timeout")], idempotent=idempotent)
    assert (played.sent, played.outcomes) == (["sms @0"], ["reached"])


def test_a_callback_settles_an_unknown_outcome():
    played = play(NEWS, sms=[receipts((90, "delivered"), answer=500)], email=[{"answer": 400}])
    assert (played.fallbacks, played.outcomes) == (["sms_outcome_unknown"], ["reached"])


@pytest.mark.parametrize("order", list(permutations(["pending", "delivered", "failed"])))
def test_a_failure_outranks_delivered_in_any_order_and_each_observation_is_kept(order):
    played = play(event(0, 1, CANCELLED, contacts=[{"email": None}]), sms=[receipts(*enumerate(order * 2, 1))])
    assert played.outcomes == ["unreached"]
    assert [step.status for step in played.steps("delivery_observed")] == list(order)


def test_polls_slow_to_a_quarter_of_an_hour_and_give_up_after_a_day():
    played = play(NEWS, sms=[SILENT])
    polls = [at for at, channel in played.polls if channel == "sms"]
    assert polls[:10] == [5, 15, 35, 75, 155, 315, 635, 1275, 2175, 3075]
    assert max(later - earlier for earlier, later in pairwise(polls)) == 900
    gave_up = played.entries[-2]
    assert (gave_up.at, gave_up.what.status, gave_up.what.reason) == (86400, "unknown", "gave_up")
    assert len(played.steps("delivery_observed")) == 3


def test_a_provider_that_reports_nothing_is_not_waited_for_but_still_has_its_deadline():
    played = play(NEWS, sms=[SILENT], webhooks=False, polling=False)
    assert (played.sent, played.polls, played.elapsed < 86400) == (["sms @0", "email @45"], [], True)


def test_urgent_news_unconfirmed_after_ten_minutes_is_on_the_call_list_until_a_receipt():
    played = play(NEWS, sms=[receipts((700, "delivered"))], email=[SILENT])
    assert [entry.at for entry in played.entries if entry.what.type == "call_needed"] == [600]
    assert not played.notifications[0].needs_call


def test_jitter_only_adds_differs_between_itineraries_and_spares_the_deadline():
    def times(itinerary_id):
        played = play(event(0, 1, CANCELLED, itinerary_id=itinerary_id), sms=[UNREACHABLE] * 2, jitter=True)
        return tuple(each.at for each in played.requests)

    runs = {times(f"IT-{n}") for n in range(20)}
    assert len(runs) == 20
    assert times("IT-0") in runs
    assert all(a == 0 and 30 <= b <= 36 and c == 45 and 120 <= d <= 144 for a, b, c, d in runs)
