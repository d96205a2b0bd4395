import pytest

from tests.core.harness import (
    BEN,
    CANCELLED,
    EMAIL,
    HOUR,
    MORNING,
    NIGHT,
    PHONE,
    SILENT,
    UNREACHABLE,
    acknowledge,
    change,
    delay,
    event,
    gate,
    play,
    receipts,
    reply,
    seat,
)

FAR = 200 * HOUR
LANDLINE = "+493023125123"
GATES = [event(0, 1, gate("A1", "B2")), event(20, 2, gate("B2", "C3"))]
COMPANIONS = [{}, BEN | {"phone": PHONE}]


def urgencies(played):
    return [each.urgency.word for each in played.notifications]


@pytest.mark.parametrize(
    ("happening", "urgency"),
    [
        (event(0, 1, CANCELLED, departs=48 * HOUR), "urgent"),
        (event(0, 1, CANCELLED, departs=48 * HOUR + 1), "important"),
        (event(0, 1, {"kind": "rebooked", "current": "S3"}, departs=FAR), "urgent"),
        (event(0, 1, change("diverted", None, "DEN"), departs=-HOUR), "urgent"),
        (event(0, 1, gate("A1", "B2"), departs=4 * HOUR), "urgent"),
        (event(0, 1, change("terminal", "1", "2"), departs=4 * HOUR + 1), "low"),
        (event(0, 1, delay(0, 29)), "low"),
        (event(0, 1, delay(0, 30)), "urgent"),
        (event(0, 1, delay(0, -1)), "urgent"),
        (event(0, 1, change("departure_time", None, 3 * HOUR + 60)), "urgent"),
        (event(0, 1, change("departure_time", 47 * HOUR, 60 * HOUR), departs=60 * HOUR), "urgent"),
        (event(0, 1, change("arrival_time", 6 * HOUR, 9 * HOUR)), "low"),
        (event(0, 1, seat(), urgency="important"), "important"),
        (event(0, 1, CANCELLED, urgency="low"), "urgent"),
    ],
)
def test_urgency_follows_the_news_and_the_time_left(happening, urgency):
    assert urgencies(play(happening)) == [urgency]


def test_a_rolling_delay_is_weighed_against_the_last_major_notice():
    slips = (0, 40), (40, 55), (55, 70), (70, 65)
    played = play(*(event(700 * n, n + 1, delay(*slip)) for n, slip in enumerate(slips)))
    assert urgencies(played) == ["urgent", "low", "urgent", "urgent"]


def test_a_correction_is_as_urgent_as_what_it_corrects():
    played = play(event(0, 1, gate("A1", "B2")), event(60, 2, gate("B2", "A1"), departs=9 * HOUR))
    assert urgencies(played) == ["urgent", "urgent"]


def test_a_seat_that_rode_with_urgent_news_is_not_urgent_itself():
    played = play(event(0, 1, gate("A1", "B2"), seat()), event(60, 2, change("seat", "14C", "12A")))
    assert urgencies(played) == ["urgent", "low"]


def test_a_replacement_takes_the_urgency_of_what_had_not_reached_the_traveller():
    assert urgencies(play(event(0, 1, delay(0, 40)), event(10, 2, delay(40, 45)), sms=[SILENT])) == ["urgent", "urgent"]


@pytest.mark.parametrize(("wait", "sent"), [(299, ["email @0", "email @299"]), (300, ["email @0", "sms @0"])])
def test_low_news_waits_out_a_429_only_while_it_would_still_be_useful(wait, sent):
    assert play(event(0, 1, seat(), departs=300), email=[{"answer": 429, "retry_after": wait}]).sent == sent


def test_low_news_has_no_deadline():
    played = play(event(0, 1, seat()), email=[SILENT])
    assert (played.sent, played.outcomes) == (["email @0"], ["unconfirmed"])


@pytest.mark.parametrize(
    ("email", "at"),
    [([{"answer": 400}], 0), ([receipts((70, "failed"))], 70), ([UNREACHABLE] * 3, 120), ([{"answer": "timeout"}], 10)],
)
def test_low_news_is_texted_when_the_email_fails(email, at):
    played = play(event(0, 1, seat()), email=email)
    assert (played.sent[-1], played.fallbacks) == (f"sms @{at}", ["email_failed"])


@pytest.mark.parametrize("address", [None, "not an address"])
def test_low_news_with_no_address_is_texted_after_quiet_hours(address):
    played = play(event(NIGHT, 1, seat(), departs=FAR, contacts=[{"email": address}]))
    assert (played.sent, played.fallbacks) == ([f"sms @{MORNING}"], ["email_no_destination"])


def test_a_text_that_would_be_useless_by_morning_is_never_sent():
    played = play(event(NIGHT, 1, seat(), departs=NIGHT + HOUR, contacts=[{"email": None}]))
    assert (played.sent, played.outcomes) == ([], ["unreached"])


def test_an_acknowledged_night_email_needs_no_morning_text():
    assert play(event(NIGHT, 1, CANCELLED, departs=FAR), acknowledge(NIGHT + 60)).sent == [f"email @{NIGHT}"]


def test_a_failed_morning_text_sends_no_second_email():
    played = play(event(NIGHT, 1, CANCELLED, departs=FAR), sms=[{"answer": 400}])
    assert (played.sent, played.fallbacks) == ([f"email @{NIGHT}", f"sms @{MORNING}"], [])


@pytest.mark.parametrize(("zone", "text_at"), [("Asia/Tokyo", 4 * HOUR), ("Mars/Olympus", 0), ("../etc/passwd", 0)])
def test_quiet_hours_are_the_contacts_own_if_their_zone_is_real(zone, text_at):
    played = play(event(0, 1, CANCELLED, departs=FAR, contacts=[{"time_zone": zone}]))
    assert played.sent[-1] == f"sms @{text_at}"
    assert played.reasons("contact_flawed") == ["time_zone"] * (text_at == 0)


def test_the_morning_comes_an_hour_sooner_on_the_night_the_clocks_go_forward():
    midnight = 12 * 24 * HOUR + 10 * HOUR
    played = play(event(midnight, 1, CANCELLED, departs=midnight + FAR))
    assert played.requests[1].at - midnight == 7 * HOUR


def test_a_text_that_is_not_urgent_stops_when_quiet_hours_begin():
    evening = 7 * HOUR - 40
    played = play(event(evening, 1, CANCELLED, departs=FAR), sms=[UNREACHABLE] * 2)
    assert played.sent == [f"sms @{evening}", f"sms @{evening + 30}", f"email @{evening + 45}"]
    assert played.requests[0].message.expires_at == played.start + 7 * HOUR


def test_a_country_can_be_set_to_email_first():
    played = play(event(0, 1, CANCELLED), email=[SILENT], policy={"countries": {"us": {"email_first": True}}})
    assert (played.sent, played.fallbacks) == (["email @0", "sms @45"], ["email_deadline"])


def test_a_providers_override_outranks_a_countrys():
    policy = {"countries": {"US": {"fallback_after": 20}}, "providers": {"slow": {"fallback_after": 30}}}
    assert play(event(0, 1, CANCELLED), sms=[SILENT], policy=policy).sent[1] == "email @20"
    assert play(event(0, 1, CANCELLED), sms=[SILENT], policy=policy, name="slow").sent[1] == "email @30"


def test_a_held_notification_counts_its_deadline_from_its_own_start():
    played = play(*GATES, event(30, 3, gate("C3", "D4")), sms=[SILENT] * 3)
    assert played.sent == ["sms @0", "sms @20", "sms @140", "email @185"]


@pytest.mark.parametrize(
    ("third", "at"),
    [
        (event(40, 3, CANCELLED), 40),
        (event(40, 3, change("diverted", None, "DEN")), 40),
        (event(40, 3, gate("C3", "D4"), useful_until=439), 40),
        (event(40, 3, gate("C3", "D4"), useful_until=440), 140),
        (event(150, 3, gate("C3", "D4")), 150),
        (event(40, 1, gate("C3", "D4"), itinerary_id="IT-2"), 40),
    ],
)
def test_only_news_that_can_afford_it_waits_for_attention(third, at):
    assert play(*GATES, third).sent[2] == f"sms @{at}"


def test_texts_that_never_left_use_no_attention():
    assert play(*GATES, event(40, 3, gate("C3", "D4")), sms=[UNREACHABLE]).sent[2] == "sms @40"


def test_a_stop_during_the_attention_wait_sends_the_email_at_once():
    assert play(*GATES, event(40, 3, gate("C3", "D4")), reply(50, "stop")).sent[2:] == ["email @50"]


@pytest.mark.parametrize(
    ("contact", "reason"),
    [
        ({"phone": None, "sms_consent": None}, "sms_no_destination"),
        ({"phone": "12", "sms_consent": None}, "sms_no_consent"),
        ({"phone": "202 555 0101"}, "sms_invalid_destination"),
        ({"phone": "555 0101", "phone_region": "US"}, "sms_invalid_destination"),
        ({"phone": "+18005550101"}, "sms_not_capable"),
    ],
)
def test_the_first_reason_to_skip_the_text_is_recorded(contact, reason):
    played = play(event(0, 1, CANCELLED, contacts=[contact]))
    assert (played.sent, played.fallbacks) == (["email @0"], [reason])


def test_the_reason_is_recorded_with_no_address_and_the_traveller_goes_on_the_call_list():
    played = play(event(0, 1, CANCELLED, contacts=[{"sms_consent": None, "email": None}]))
    assert (played.fallbacks, played.reasons("call_needed")) == (["sms_no_consent"], ["unreached"])


@pytest.mark.parametrize("contact", [{"phone": LANDLINE, "email": None}, {"phone": "+19995550101"}])
def test_a_doubtful_number_is_tried(contact):
    assert play(event(0, 1, CANCELLED, contacts=[contact])).sent == ["sms @0"]


@pytest.mark.parametrize(
    ("replies", "channel"),
    [
        ([(0, " Quit\n")], "email"),
        ([(0, "please stop")], "sms"),
        ([(0, "STOP"), (1, "start")], "sms"),
        ([(0, "STOP"), (0, "START")], "email"),
    ],
)
def test_the_latest_whole_reply_decides_and_stop_wins_a_tie(replies, channel):
    assert play(*(reply(*each) for each in replies), event(5, 1, CANCELLED)).sent == [f"{channel} @5"]


def test_each_companion_has_evidence_of_the_one_text():
    played = play(event(0, 1, CANCELLED, contacts=COMPANIONS))
    assert (played.sent, played.outcomes) == (["sms @0"], ["reached", "reached"])
    told = {step.contact_id: step.wording.text for step in played.steps("send_requested")}
    assert told == {"ana": played.texts[0], "ben": played.texts[0]}


def test_companions_with_different_news_get_a_text_each():
    assert play(event(0, 1, gate("A1", "B2"), seat(contact_ids=["ben"]), contacts=COMPANIONS)).sent == ["sms @0"] * 2


def test_one_companions_consent_does_not_cover_the_other():
    played = play(event(0, 1, CANCELLED, contacts=[{"sms_consent": None}, COMPANIONS[1]]))
    assert [each.message.to for each in played.requests] == [EMAIL, PHONE]


def test_a_companions_acknowledgement_covers_only_them():
    inputs = event(0, 1, CANCELLED, contacts=COMPANIONS), acknowledge(10)
    played = play(*inputs, sms=[{"answer": 503}, SILENT], idempotent=True)
    assert [(each.at, each.message.to) for each in played.requests] == [(0, PHONE), (30, PHONE), (45, BEN["email"])]


def test_a_companion_added_later_shares_the_text_that_their_phone_already_has():
    played = play(event(0, 1, CANCELLED), event(60, 2, contacts=COMPANIONS))
    assert (played.sent, played.outcomes) == (["sms @0"], ["reached", "reached"])
    assert [step.contact_id for step in played.steps("send_requested") if step.wording] == ["ana", "ben"]


def test_companions_share_a_morning_text_and_count_once_for_attention():
    played = play(event(NIGHT, 1, CANCELLED, departs=FAR, contacts=COMPANIONS))
    assert played.sent == [f"email @{NIGHT}"] * 2 + [f"sms @{MORNING}"]
    inputs = event(0, 1, gate("A1", "B2"), contacts=COMPANIONS), event(20, 2, gate("B2", "C3"), contacts=COMPANIONS)
    assert play(*inputs).sent == ["sms @0", "sms @20"]


def test_only_marketing_mail_carries_one_click_unsubscribe():
    contacts = [{"marketing_consent": "newsletter"}]
    played = play(event(0, 1, seat(), contacts=contacts), event(9, 2, seat(), category="marketing", contacts=contacts))
    operational, marketing = (each.message.headers for each in played.requests)
    assert operational == {}
    assert marketing["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert marketing["List-Unsubscribe"].startswith("<https://")


def test_failed_marketing_is_neither_texted_nor_called_about():
    offer = event(0, 1, seat(), category="marketing", contacts=[{"marketing_consent": "newsletter"}])
    played = play(offer, email=[{"answer": 400}])
    assert (played.sent, played.steps("call_needed")) == (["email @0"], [])
