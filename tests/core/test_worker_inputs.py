"""What only the running service can bring about: queues, crashes, pauses, providers, operators and erasure."""

import pytest

from connectors.vocabulary import Delivery, Trace, Verdict
from streams.core import decide as decide_module
from streams.core.consent import Choice
from streams.core.effects import OptOutLearned, PollDue
from streams.core.inputs import (
    Acknowledged,
    Claim,
    Deferred,
    EmailOrdered,
    Erased,
    Inherited,
    Noted,
    ReachedByPhone,
    Withdrawn,
)
from streams.core.notice import Rendered
from tests.core.harness import (
    BEN,
    CANCELLED,
    DAYTIME,
    EMAIL,
    HOUR,
    MAIL,
    PHONE,
    SMS,
    Trip,
    event,
    gate,
    provider,
    rows,
    seat,
)

MAIL_DUE = (MAIL, "mail")


@pytest.fixture
def trip():
    trip = Trip()
    trip.cancel()
    return trip


def stored(trip):
    head, notifications = rows(trip.itinerary)
    return head + b"".join(notifications.values())


def test_the_state_follows_a_text_and_its_fallback(trip):
    states = [trip.of().state]
    for channel in SMS, MAIL:
        send = trip.claim(channel)
        states.append(trip.of().state)
        trip.answer(send)
        states.append(trip.of().state)
        trip.report(send, Delivery.FAILED if channel is SMS else Delivery.DELIVERED)
        states.append(trip.of().state)
    assert (
        " ".join(states) == "queued sms_requested sms_pending sms_failed email_requested email_pending email_delivered"
    )
    assert (trip.of().closed, trip.agenda.open) == (True, False)


def test_the_deadline_fires_while_the_text_is_still_queued(trip):
    assert (trip.agenda.wake_at, trip.agenda.waiting_phones) == (DAYTIME.timestamp() + 45, (PHONE,))
    trip.tick(45)
    assert trip.queued() == [(SMS, "texts"), MAIL_DUE]


def test_a_receipt_that_was_waiting_is_applied_before_an_overdue_deadline(trip):
    send = trip.claim()
    trip.answer(send, at=50)
    trip.report(send)
    trip.tick()
    assert trip.queued() == []


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda trip: trip.change(event(1, 2, {"kind": "reinstated"})),
        lambda trip: trip.world.choose(PHONE, Choice(True, 0)),
        lambda trip: trip.world.pauses.add(SMS),
        lambda trip: setattr(trip, "elapsed", 1800),
        lambda trip: trip.give(Erased("ana", "dpo", "request")),
    ],
)
def test_a_claim_rechecks_everything(trip, meanwhile):
    meanwhile(trip)
    assert trip.claim() is None


def test_a_repeated_claim_or_answer_does_nothing(trip):
    send = trip.claim()
    assert trip.give(Claim(send.notification_id, SMS, "texts")).actions == []
    trip.answer(send, Verdict.THROTTLED, retry_after=5)
    assert trip.answer(send, Verdict.THROTTLED, retry_after=500).touched == set()


def test_our_own_rate_limit_counts_as_a_429(trip):
    trip.give(Deferred(trip.of().notification_id, SMS, 60))
    assert (trip.of().fallback_reason, trip.claim()) == ("sms_throttled", None)
    trip.tick(60)
    assert trip.claim().request == 1


def test_a_withdrawn_request_uses_no_attempt_and_its_number_is_not_reused(trip):
    trip.give(Withdrawn(trip.claim().notification_id, SMS, 1))
    assert trip.claim().request == 2
    assert [step.attempt for step in trip.recorded("send_requested")] == [1, 1]


def test_a_new_owner_queues_sends_and_polls_again(trip):
    trip.actions.clear()
    trip.give(Inherited())
    trip.answer(trip.claim())
    trip.tick(5)
    assert trip.agenda.outstanding
    assert [type(each) for each in trip.give(Inherited(), 6).actions] == [PollDue]


def test_an_inherited_claim_is_an_unknown_outcome_that_a_late_answer_settles(trip):
    send = trip.claim()
    trip.give(Inherited(), 12)
    assert (trip.of().fallback_reason, trip.queued()) == ("sms_outcome_unknown", [MAIL_DUE])
    trip.answer(send, at=13)
    assert [type(each) for each in trip.tick(18).actions] == [PollDue]


def test_an_inherited_claim_that_proves_never_made_is_sent_after_all(trip):
    send = trip.claim()
    trip.give(Inherited(), 12)
    trip.give(Withdrawn(send.notification_id, SMS, 1))
    assert trip.claim().message == send.message


@pytest.mark.parametrize("verdict", [Verdict.NEVER_LEFT, Verdict.REFUSED])
def test_a_request_that_was_provably_not_taken_moves_to_the_second_provider(verdict):
    trip = Trip(provider("first"), provider("second"))
    trip.cancel()
    trip.answer(trip.claim(), verdict)
    send = trip.claim()
    assert (send.provider, send.message.callback_url.endswith("second"), trip.of().fallback_reason) == (
        "second",
        True,
        None,
    )
    trip.answer(send, Verdict.REFUSED)
    assert (trip.queued(), trip.of().fallback_reason) == ([MAIL_DUE], "sms_provider_error")


def test_a_claim_for_a_provider_that_was_set_aside_is_queued_for_the_next():
    trip = Trip(provider("first"), provider("second"))
    trip.cancel()
    trip.world.accounts[SMS][0] = provider("first", available=False)
    assert (trip.claim(), trip.queued()) == (None, [(SMS, "second")])


def test_a_request_that_may_have_been_taken_never_moves():
    trip = Trip(provider("first", idempotent=True), provider("second"))
    trip.cancel()
    trip.answer(trip.claim(), Verdict.UNKNOWN)
    trip.world.accounts[SMS][0] = provider("first", available=False, idempotent=True)
    trip.tick(1)
    trip.tick(31)
    assert (trip.queued(), trip.of().fallback_reason) == ([MAIL_DUE], "sms_provider_error")
    trip.world.accounts[SMS][0] = provider("first", idempotent=True)
    trip.tick(61)
    assert trip.claim().provider == "first"


@pytest.mark.parametrize(("resumed_at", "sent"), [(1799, True), (1800, False)])
def test_a_pause_falls_back_at_once_and_holds_the_text_within_its_window(resumed_at, sent):
    trip = Trip()
    trip.world.pauses.add(SMS)
    trip.cancel()
    assert (trip.queued(), trip.of().fallback_reason) == ([MAIL_DUE], "sms_paused")
    trip.world.pauses.clear()
    trip.tick(resumed_at)
    assert ((SMS, "texts") in trip.queued()) is sent


def test_low_news_sits_out_a_pause_of_email():
    trip = Trip()
    trip.world.pauses.add(MAIL)
    trip.change(event(0, 1, seat()))
    assert trip.queued() == []
    trip.tick(1800)
    assert (trip.queued(), trip.of().fallback_reason) == ([(SMS, "texts")], "email_failed")


def test_a_channel_with_no_provider_is_skipped():
    trip = Trip()
    trip.world.accounts[SMS] = []
    trip.cancel()
    assert (trip.queued(), trip.of().fallback_reason) == ([MAIL_DUE], "sms_no_provider")


def test_shadow_mode_records_the_wording_and_going_live_does_not_send_it():
    trip = Trip()
    trip.world.shadow = True
    trip.cancel()
    assert "cancelled" in trip.recorded("channel_ended")[0].wording.text
    assert (trip.of().outcome, trip.of().closed, trip.of().needs_call) == ("not_sent", True, False)
    trip.world.shadow = False
    trip.cancel()
    assert trip.actions == []


def test_a_text_with_no_room_for_every_fact_is_followed_by_the_email_at_once(trip):
    trip.world.render = lambda *_: Rendered(text="Much has changed", template_version="1", locale="en", left_out=2)
    assert trip.claim() is not None
    assert (trip.queued(), trip.of().fallback_reason) == ([MAIL_DUE], "sms_too_long")
    assert trip.recorded("send_requested")[0].details == {"left_out": "2"}


def test_a_providers_opt_out_is_remembered(trip):
    trip.answer(trip.claim(), Verdict.OPTED_OUT)
    assert (OptOutLearned(PHONE) in trip.actions, trip.of().fallback_reason) == (True, "sms_opted_out")


def test_a_receipt_for_another_message_decides_nothing(trip):
    send = trip.claim()
    trip.answer(send)
    trip.report(send, provider_message_id="someone-elses")
    assert (trip.of().state, trip.recorded("delivery_observed")[0].status) == ("sms_pending", "unmatched")


def test_a_chatty_provider_cannot_grow_a_row_or_hide_a_final_state(trip):
    send = trip.claim()
    for n in range(100):
        trip.report(send, Delivery.PENDING, provider_status=f"hop-{n}")
    trip.report(send)
    assert (len(trip.recorded("delivery_observed")), trip.of().outcome) == (33, "reached")


@pytest.mark.parametrize("reason", ["unsubscribed", "no_unsubscribe_link"])
def test_marketing_needs_a_way_out_that_has_not_been_taken(reason):
    trip, contacts = Trip(), [{"marketing_consent": "newsletter", "email": "Ana@Example.com"}]
    if reason == "unsubscribed":
        trip.world.choose(EMAIL, Choice(True, 0))
    else:
        trip.world.public_url = None
    trip.change(event(0, 1, seat(), category="marketing", contacts=contacts))
    assert (trip.queued(), trip.recorded("news_withheld")[0].reason) == ([], reason)
    trip.change(event(0, 2, seat(), contacts=contacts))
    assert trip.claim(MAIL).message.to == "Ana@example.com"


def test_an_operator_can_order_the_email_but_not_a_second_one(trip):
    for _ in range(2):
        trip.give(EmailOrdered(trip.of().notification_id, "olive"))
    assert (trip.queued().count(MAIL_DUE), trip.of().fallback_reason) == (1, "operator")
    assert [(step.actor, step.status) for step in trip.recorded("operator_acted")] == [
        ("olive", "done"),
        ("olive", "no_effect"),
    ]


def test_a_phone_call_takes_a_traveller_off_the_call_list():
    trip = Trip()
    trip.cancel(contacts=[{"phone": None, "email": None}])
    assert trip.of().needs_call
    trip.give(ReachedByPhone(trip.of().notification_id, "olive"))
    assert (trip.of().outcome, trip.of().needs_call) == ("reached", False)


def test_a_link_needs_only_the_start_of_an_id(trip):
    assert trip.give(Acknowledged("")).steps == []
    trip.give(Acknowledged(trip.of().notification_id[:10]))
    assert trip.of().state == "acknowledged"


def test_nothing_brings_an_erased_contact_back():
    trip, news = Trip(), event(0, 1, gate("A1", "B2"), seat(contact_ids=["ana"]))
    trip.change(news)
    send = trip.claim()
    trip.give(Erased("ana", "dpo", "request"), 1)
    trip.steps.clear()
    trip.answer(send, trace=Trace(raw=PHONE.encode()))
    trip.report(send, Delivery.FAILED, opted_out=True, trace=Trace(raw=PHONE.encode()))
    trip.change(news | {"at": 60})
    trip.change(event(70, 2, CANCELLED, occurred=0))
    assert not any(secret in stored(trip) for secret in (PHONE.encode(), EMAIL.encode(), b"K7Q2MX", b"14C"))
    assert not any(step.trace or step.wording for step in trip.steps)
    assert trip.actions == [send]


def test_a_change_that_happens_after_an_erasure_can_name_the_contact_again(trip):
    trip.give(Erased("ana", "dpo", "request"), 1)
    trip.claim()
    trip.change(event(60, 2))
    assert trip.claim().message.to == PHONE


def test_erasing_the_holder_of_a_shared_text_leaves_the_companion_whole():
    trip = Trip()
    trip.cancel(contacts=[{}, BEN | {"phone": PHONE}])
    trip.give(Erased("ana", "dpo", "request"))
    trip.report(trip.claim())
    assert [step.contact_id for step in trip.steps if step.wording] == ["ben"]
    assert (trip.of("ben").outcome, EMAIL.encode() in stored(trip)) == ("reached", False)
    trip.give(Erased("ben", "dpo", "request"))
    assert PHONE.encode() not in stored(trip)


def test_erasures_and_notes_are_recorded_on_an_empty_itinerary():
    trip = Trip()
    trip.give(Erased("nobody", "dpo", "retention"))
    trip.give(Noted("operator_acted", "olive", reason="reveal"))
    trip.give(Noted("something_new", "olive"))
    assert [step.reason for step in trip.steps] == ["retention", "reveal", "something_new"]
    assert trip.agenda.keep_until == DAYTIME.timestamp() + 30 * 24 * HOUR


def test_rows_are_kept_thirty_days_after_the_trip_or_the_last_activity(trip):
    assert trip.agenda.keep_until == DAYTIME.timestamp() + (120 + 30 * 24) * HOUR
    trip.give(Acknowledged(trip.of().notification_id), 500 * HOUR)
    assert trip.agenda.keep_until == DAYTIME.timestamp() + (500 + 30 * 24) * HOUR


def test_the_ages_tell_unsent_work_from_work_awaiting_a_receipt(trip):
    start = DAYTIME.timestamp()
    assert (trip.agenda.unsent_since, trip.agenda.pending_since) == (start, None)
    trip.elapsed = 2
    trip.answer(trip.claim())
    assert (trip.agenda.unsent_since, trip.agenda.pending_since) == (None, start + 2)


@pytest.mark.parametrize("shared", [False, True])
def test_work_on_a_large_group_grows_no_faster_than_the_group(shared, monkeypatch):
    advanced = []
    advance = decide_module.advance
    monkeypatch.setattr(decide_module, "advance", lambda *args: advanced.append(advance(*args)))
    trip = Trip()
    trip.cancel(contacts=[{"contact_id": f"c{n}", "phone": PHONE if shared else f"+1202555{n:04}"} for n in range(500)])
    assert len(trip.queued()) == (1 if shared else 500)
    assert len(advanced) <= 1001
    advanced.clear()
    trip.claim()
    assert len(advanced) <= (501 if shared else 1)
