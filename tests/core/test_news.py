import pytest

from tests.core.harness import (
    BEN,
    CANCELLED,
    HOUR,
    MORNING,
    NIGHT,
    REINSTATED,
    SILENT,
    UNREACHABLE,
    change,
    event,
    gate,
    play,
    receipts,
    seat,
    throttled,
)

TERMINAL = change("terminal", "4", "T7")
NOWHERE = {"phone": None, "email": None}


def test_ignored_changes_are_recorded_with_their_reason():
    played = play(
        event(0, 5, gate("A1", "B2")),
        event(10, 5, gate("A1", "B2")),
        event(20, 5, gate("A1", "C3")),
        event(30, 4, gate("Z9", "A1")),
    )
    assert played.sent == ["sms @0"]
    assert played.reasons("change_ignored") == ["duplicate", "conflict", "stale"]


def test_one_instant_written_with_another_offset_is_the_same_value():
    moved = change("departure_time", 3 * HOUR, 5 * HOUR)
    played = play(event(0, 1, moved), event(60, 2, moved | {"current": "2027-03-01T19:00:00-05:00"}))
    assert played.sent == ["sms @0"]


def test_one_event_gives_a_contact_one_notification_with_the_most_pressing_news_first():
    played = play(event(0, 1, seat(), gate("A1", "B2"), CANCELLED | {"segment_id": "S3"}))
    assert played.sent == ["sms @0"]
    assert [item.kind for item in played.notifications[0].items] == ["cancelled", "gate", "seat"]


def test_a_personal_fact_reaches_only_its_contacts_and_yields_to_a_later_common_one():
    played = play(
        event(0, 1, gate("A1", "B2", contact_ids=["ben"]), contacts=[{}, BEN]),
        event(60, 3, gate("A1", "C3"), contacts=[{}, BEN]),
        event(120, 2, gate("B2", "D4", contact_ids=["ben"]), contacts=[{}, BEN]),
    )
    assert [(n.contact_id, n.items[0].value) for n in played.notifications] == [
        ("ben", "B2"),
        ("ana", "C3"),
        ("ben", "C3"),
    ]


def test_a_stale_event_can_show_that_a_change_was_a_change():
    played = play(event(0, 3, gate("B2", "B2")), event(10, 2, gate("A1", "B2")))
    assert played.sent == ["sms @10"]


def test_a_stale_baseline_does_not_end_a_message_whose_value_is_current():
    played = play(event(0, 3, gate("B2", "A1")), event(10, 2, gate("A1", "B2")), sms=[throttled(20)])
    assert played.sent == ["sms @0", "sms @20"]


def test_a_delivered_value_needs_no_repeat_when_the_next_never_left():
    inputs = event(0, 1, gate("A1", "B2")), event(20, 2, gate("B2", "C3")), event(25, 3, gate("C3", "B2"))
    played = play(*inputs, sms=[receipts((3, "delivered")), UNREACHABLE])
    assert played.sent == ["sms @0", "sms @20"]
    assert played.outcomes == ["reached", "superseded", "not_sent"]


def test_an_unconfirmed_value_is_repeated_when_it_comes_back():
    inputs = event(0, 1, gate("A1", "B2")), event(20, 2, gate("B2", "C3")), event(25, 3, gate("C3", "B2"))
    assert play(*inputs, sms=[SILENT, UNREACHABLE]).sent == ["sms @0", "sms @20", "sms @25"]


def test_a_request_in_flight_earns_a_correction():
    played = play(event(0, 1, gate("A1", "B2")), event(5, 2, gate("B2", "A1")), sms=[{"answer": "timeout"}])
    assert played.sent == ["sms @0", "sms @5"]


def test_a_reinstatement_is_news_only_to_those_who_may_have_heard_of_the_cancellation():
    assert play(event(0, 2, REINSTATED), event(10, 1, CANCELLED)).sent == []
    assert play(event(0, 1, CANCELLED), event(10, 2, REINSTATED), sms=[UNREACHABLE]).sent == ["sms @0"]


@pytest.mark.parametrize("status", [CANCELLED, {"kind": "rebooked", "current": "S3"}])
def test_a_status_silences_an_earlier_fact_that_comes_late(status):
    played = play(event(0, 2, status), event(10, 1, gate("A1", "B2")))
    assert played.sent == ["sms @0"]
    assert played.reasons("news_withheld") == ["silenced"]
    assert played.outcomes == ["reached", "not_sent"]


def test_a_cancellation_ends_an_unsent_gate_and_a_reinstatement_brings_it_back():
    played = play(event(0, 1, gate("A1", "B2")), event(10, 2, CANCELLED), event(60, 3, REINSTATED), sms=[throttled(20)])
    assert played.sent == ["sms @0", "sms @10", "sms @60"]
    assert ["B2" in text for text in played.texts] == [True, False, True]


@pytest.mark.parametrize(
    ("news", "until"),
    [
        (CANCELLED, 9 * HOUR),
        (change("diverted", None, "DEN"), 9 * HOUR),
        (change("arrival_time", 6 * HOUR, 7 * HOUR), 9 * HOUR),
        (change("departure_time", 3 * HOUR, 5 * HOUR), 5 * HOUR),
        (change("departure_time", 4 * HOUR, 2 * HOUR), 4 * HOUR),
        (gate("A1", "B2"), 3 * HOUR),
        (change("meal", None, "vegan"), 3 * HOUR),
    ],
)
def test_news_is_told_until_its_use_ends(news, until):
    assert len(play(event(until - 1, 1, news, occurred=0)).sent) >= 1
    late = play(event(until, 1, news, occurred=0))
    assert (late.sent, late.reasons("news_withheld"), late.outcomes) == ([], ["not_useful"], ["not_sent"])


def test_the_event_can_lengthen_usefulness():
    assert play(event(4 * HOUR, 1, gate("A1", "B2"), useful_until=5 * HOUR)).sent == ["sms @14400"]


def test_a_delay_makes_a_withheld_gate_useful_again():
    played = play(
        event(0, 1, gate("A1", "B2"), departs=-60), event(10, 2, change("departure_time", -60, HOUR), departs=HOUR)
    )
    assert played.sent == ["sms @10"]
    assert "B2" in played.texts[0]


def test_a_delay_revives_news_that_lapsed_unsent():
    inputs = event(0, 1, gate("A1", "B2"), departs=20), event(60, 2, seat(segment_id="S2"), departs=HOUR)
    played = play(*inputs, sms=[UNREACHABLE], email=[UNREACHABLE])
    assert played.sent == ["sms @0", "email @10", "sms @60"]
    assert "B2" in played.texts[2]


def test_news_about_an_undescribed_segment_is_still_told():
    assert play(event(0, 1, CANCELLED | {"segment_id": "S9"})).sent == ["sms @0"]


def test_a_replacement_carries_the_other_facts_of_a_message_that_never_left():
    played = play(event(0, 1, gate("A1", "B2"), seat()), event(10, 2, gate("B2", "A1")), sms=[UNREACHABLE])
    assert played.sent == ["sms @0", "sms @10"]
    assert "14C" in played.texts[1]
    assert "B2" not in played.texts[1]


def test_other_facts_that_were_delivered_are_not_repeated():
    played = play(event(0, 1, gate("A1", "B2"), TERMINAL), event(10, 2, gate("B2", "C3")))
    assert "T7" not in played.texts[1]


def test_other_facts_are_owed_again_when_the_superseded_message_fails():
    played = play(
        event(0, 1, gate("A1", "B2"), TERMINAL), event(10, 2, gate("B2", "C3")), sms=[receipts((200, "failed"))]
    )
    assert played.sent == ["sms @0", "sms @10", "sms @200"]
    assert [item.value for item in played.notifications[-1].items] == ["T7"]


def test_a_silent_carrier_cannot_swallow_the_cancellation_in_a_superseded_text():
    inputs = event(0, 1, gate("A1", "B2"), CANCELLED | {"segment_id": "S3"}), event(10, 2, gate("B2", "C3"))
    played = play(*inputs, sms=[SILENT, SILENT])
    assert played.sent == ["sms @0", "sms @10", "email @45"]
    assert "3344" in played.texts[2]


def test_other_facts_keep_their_morning_text():
    far = {"departs": 200 * HOUR}
    played = play(
        event(NIGHT, 1, CANCELLED, seat(segment_id="S2"), **far),
        event(NIGHT + 60, 2, change("seat", "14C", "15D", segment_id="S2"), **far),
    )
    assert played.sent == [f"email @{NIGHT}", f"email @{NIGHT + 60}", f"sms @{MORNING}"]
    assert "cancelled" in played.texts[2]
    assert "15D" in played.texts[2]


def test_a_superseded_message_is_still_polled_and_can_turn_out_delivered():
    played = play(
        event(0, 1, gate("A1", "B2")),
        event(10, 2, gate("B2", "C3")),
        sms=[receipts((100, "delivered"))],
        webhooks=False,
    )
    assert played.outcomes == ["reached", "reached"]


def test_a_deadline_that_has_passed_is_not_inherited():
    played = play(event(0, 1, gate("A1", "B2")), event(50, 2, gate("B2", "C3")), sms=[SILENT, SILENT], email=[SILENT])
    assert played.sent == ["sms @0", "email @45", "sms @50", "email @95"]


def test_an_unreached_contact_is_owed_the_news_only_once_their_details_change():
    played = play(event(0, 1, CANCELLED, contacts=[NOWHERE]), event(60, 2, contacts=[NOWHERE]), event(120, 3))
    assert played.sent == ["sms @120"]
    assert [(n.version, n.outcome, n.needs_call) for n in played.notifications] == [
        (1, "unreached", False),
        (3, "reached", False),
    ]


def test_a_reached_contact_is_not_told_again_at_a_new_phone():
    assert play(event(0, 1, CANCELLED), event(60, 2, contacts=[{"phone": BEN["phone"]}])).sent == ["sms @0"]


@pytest.mark.parametrize(
    ("old_text", "repeats"), [(SILENT, []), (receipts((200, "failed")), [(200, BEN["phone"])])], ids=["silent", "fails"]
)
def test_an_unconfirmed_text_is_repeated_at_a_new_phone_only_if_it_fails(old_text, repeats):
    played = play(
        event(0, 1, CANCELLED, contacts=[{"email": None}]),
        event(60, 2, contacts=[{"email": None, "phone": BEN["phone"]}]),
        sms=[old_text],
    )
    assert [(each.at, each.message.to) for each in played.requests[1:]] == repeats


@pytest.mark.parametrize(("next_seat", "channel"), [("12A", "sms"), ("15D", "email")])
def test_only_taking_news_back_keeps_its_urgency_once_it_has_arrived(next_seat, channel):
    played = play(event(0, 1, seat(), urgency="urgent"), event(60, 2, change("seat", "14C", next_seat)))
    assert played.sent == ["sms @0", f"{channel} @60"]


def test_retries_never_go_to_a_phone_that_was_replaced():
    played = play(event(0, 1, CANCELLED), event(10, 2, contacts=[{"phone": BEN["phone"]}]), sms=[UNREACHABLE])
    assert [(each.at, each.message.to) for each in played.requests] == [(0, "+12025550101"), (10, BEN["phone"])]


def test_the_fallback_goes_to_the_address_of_the_highest_version():
    inputs = event(0, 2, CANCELLED), event(10, 3, contacts=[{"email": "new@example.com"}]), event(20, 1)
    played = play(*inputs, sms=[SILENT])
    assert [each.message.to for each in played.requests] == ["+12025550101", "new@example.com"]


def test_a_contact_who_left_the_itinerary_gets_nothing_more():
    played = play(event(0, 1, CANCELLED), event(10, 2, contacts=[BEN]), sms=[UNREACHABLE])
    assert [each.message.to for each in played.requests] == ["+12025550101", BEN["phone"]]
    assert played.outcomes == ["not_sent", "reached"]


def test_marketing_never_touches_operational_facts():
    contacts = [{"marketing_consent": "newsletter"}]
    played = play(event(0, 2, CANCELLED, category="marketing", contacts=contacts), event(10, 1, gate("A1", "B2")))
    assert played.sent == ["email @0", "sms @10"]


def test_the_value_of_an_unknown_kind_is_only_in_the_sealed_wording():
    played = play(event(0, 1, change("special_assistance", None, "wheelchair")))
    steps = [entry.what for entry in played.entries]
    assert "wheelchair" in played.texts[0]
    assert not any("wheelchair" in repr((step.details, step.reason, step.status)) for step in steps)
