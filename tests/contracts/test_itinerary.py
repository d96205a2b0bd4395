from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from schemas import itinerary
from schemas.itinerary import ItineraryChanged
from schemas.kinds import SYNONYMS, normal_kind
from streams.mistakes import explain
from tests.contracts.events import event, group

read = ItineraryChanged.model_validate


def refusal(document):
    with pytest.raises(ValidationError) as caught:
        read(document)
    return explain(caught.value)


@pytest.mark.parametrize(
    "written",
    [
        event(change={"kind": " Canceled\u00a0"}),
        event(change={"previous": "", "current": " ", "contact_ids": ""}),
        event(segment={"origin": "jfk", "destination": " Lax", "carrier": "ua"}),
        event(segment={"carrier": "\uff35\uff41", "flight_number": "\uff11018", "origin": "\uff2aFK"}),
        event(segment={"flight_number": 1018}),
        event(segment={"flight_number": "UA\u00a01018\0\0"}, itinerary_id="example-trip\0"),
        event(segment={"flight_number": 1018.0}),
        event(segment={"flight_number": "UA 1018"}),
        event(segment={"carrier": "UA.", "flight_number": "#1018"}),
        event(segment={"carrier": "'UA',", "flight_number": "1018.0"}),
        event(segment={"departure": "2099-03-01 22:00z", "arrival": "", "origin_tz": ""}),
        event(segment={"departure": "2099-03-01T17:00:00.000-0500"}),
        event(contact={"locale": "en_US", "phone": "\u202a+12025550101\u202c", "role": "", "phone_region": None}),
        event(itinerary_version="1", urgency="URGENT", category="", action_url="", useful_until=""),
        event(category="Operational", a_field_from_next_year={"x": 1}),
    ],
)
def test_an_event_as_people_write_it_equals_the_clean_one(written):
    assert read(written) == read(event())


@pytest.mark.parametrize(
    ("written", "kind"),
    [
        ("CANCELLED", "cancelled"),
        ("cancellation", "cancelled"),
        ("".join(chr(ord(letter) + 0xFEE0) for letter in "cancelled"), "cancelled"),
        ("FlightCancelled", "cancelled"),
        ("flight.canceled", "cancelled"),
        ("Re-booked", "rebooked"),
        ("uncancelled", "reinstated"),
        ("Departure Time", "departure_time"),
        ("departureTime", "departure_time"),
        ("delayed", "departure_time"),
        ("arrival-time", "arrival_time"),
        ("GATE_CHANGE", "gate"),
        ("Baggage Belt", "baggage_belt"),
    ],
)
def test_a_kind_has_one_spelling(written, kind):
    assert normal_kind(written) == kind


@pytest.mark.parametrize(
    "kind",
    [
        *("upgrade_offer", "boarding_time", "arrival_gate", "arrival_terminal", "gate_closed", "seat_upgrade", "meal"),
        *("date", "overbooked", "refunded", "reverted", "rerouted", "hotel_cancelled", "cancellation_fee", "aircraft"),
    ],
)
def test_a_new_kind_passes(kind):
    assert normal_kind(kind) == kind


@pytest.mark.parametrize("written", ["cancled", "cancelld", "Canclled", "flight_cancelld", "cancelled_by_airline"])
def test_a_near_miss_is_refused_by_name(written):
    assert "changes.0.kind: " in (reason := refusal(event(change={"kind": written})))
    assert "'cancelled'" in reason


@pytest.mark.parametrize("kind", SYNONYMS)
def test_no_slip_of_one_finger_makes_a_known_kind_a_new_one(kind):
    for at in range(1, len(kind)):
        head, letter, tail = kind[:at], kind[at], kind[at + 1 :]
        for slip in (head + tail, head + letter * 2 + tail, head + "q" + tail, head[:-1] + letter + head[-1] + tail):
            try:
                understood = normal_kind(slip)
            except ValueError as error:
                understood = str(error).split("'")[1]
            assert understood == kind, slip


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        (event(occurred_at="2027-03-01T14:00:00"), "occurred_at: has no UTC offset"),
        (event(segment={"departure": "2027-03-01"}), "segments.0.departure: has no UTC offset"),
        (event(occurred_at=1803909600), "occurred_at: must be a time such as"),
        (event(occurred_at="01/03/2027 14:00"), "occurred_at: must be a time such as"),
        (event(useful_until="9999-12-31T23:59:59-12:00"), "useful_until: must be in the years"),
        (event(change={"kind": "delay", "current": "45"}), "changes.0.current: must be a time such as"),
        (event(change={"kind": "arrival_time", "previous": "2027-03-01T14:00"}), "changes.0.previous: has no UTC"),
        (event(change={"contact_ids": []}), "changes.0.contact_ids: is empty"),
        (event(change={"kind": "\x1b[31mcancelled\x1b[0m"}), "changes.0.kind: must be a name"),
        (event(change={"kind": "?"}), "changes.0.kind: must be a name"),
        (event(segment={"origin": "New York"}), "segments.0.origin: must be a three-letter"),
        (event(itinerary_id=" "), "itinerary_id: Field required"),
        (event(itinerary_id="K7Q2MX"), "itinerary_id: is stored in the clear"),
        (event(itinerary_id=1.2345678901234567e18), "itinerary_id: Input should be a valid string"),
        *((event(itinerary_id=name), "itinerary_id: must not be") for name in (".", "..", "gatecall:operations")),
        (event(itinerary_version=0), "itinerary_version: "),
        (event(itinerary_version=2**63), "itinerary_version: "),
        (event(itinerary_version=True), "itinerary_version: "),
        (event(category="marketting"), "category: "),
        (event(segments=event()["segments"] + event(segment={"origin": "EWR"})["segments"]), "segments.1.segment_id"),
        (event(segments=event()["segments"] * (itinerary.MAX_SEGMENTS + 1)), "segments: has more than 64"),
        (group(667, 3), "changes: has more than 2000"),
        (group(itinerary.MAX_CONTACTS + 1), "contacts: has more than 1000"),
    ],
)
def test_a_fault_is_refused_with_its_path(written, reason):
    assert refusal(written).startswith(reason)


def test_a_time_in_a_change_keeps_its_offset():
    [change] = read(event(change={"kind": "departure_time", "current": "2027-03-01 14:00-0500"})).changes
    assert change.current == "2027-03-01T14:00:00-05:00"
    assert datetime.fromisoformat(change.current) == datetime(2027, 3, 1, 19, tzinfo=UTC)


def test_a_change_may_name_a_segment_that_is_not_described():
    assert read(event(segments=[])).changes[0].segment_id == "outbound"


@pytest.mark.parametrize("value", [None, 7, 1.5, True, [], ["x"], {"a": 1}, b"x", "", "x" * 5000, "a\0\ud800"])
def test_one_bad_contact_never_rejects_an_event(value):
    [good] = event()["contacts"]
    bad = [value, *({"contact_id": "other", name: value} for name in itinerary.Contact.model_fields)]
    for contact in bad:
        contacts = read(event(contacts=[contact, good])).contacts
        assert len(contacts) == 2
        assert contacts[1] == read(event()).contacts[0]


def test_a_phone_is_left_for_the_core_to_judge():
    phones = ["+44 (0)20 7946-0000", 2025550101, "none", ["+12025550101"]]
    contacts = read(event(contacts=[{"contact_id": n, "phone": p} for n, p in enumerate(phones)])).contacts
    assert [contact.phone for contact in contacts] == ["+44 (0)20 7946-0000", "2025550101", "none", "\ufffd"]


def test_contacts_with_a_missing_or_taken_id_are_all_kept_and_a_copy_is_not():
    ana, ben = {"contact_id": "a", "phone": "1"}, {"contact_id": "a", "phone": "2"}
    contacts = read(event(contacts=[ana, ana, ben, {"phone": "3"}])).contacts
    assert {c.contact_id: c.phone for c in contacts} == {"a": "1", "unnamed-2": "2", "unnamed-3": "3"}


@pytest.mark.parametrize("value", [False, 0, "", "false", "No", "N/A", "-", "Opted out", "opt-out", {"given": False}])
def test_a_written_no_is_never_consent(value):
    [contact] = read(event(contact={"sms_consent": value, "marketing_consent": value})).contacts
    assert (contact.sms_consent, contact.marketing_consent) == (None, None)


def test_characters_that_cannot_be_stored_are_replaced():
    assert read(event(change={"current": "B\0\ud83d2 \U0001f6eb"})).changes[0].current == "B\ufffd2 \U0001f6eb"


def test_an_events_repr_holds_no_contact_data():
    assert not any(secret in repr(read(event())) for secret in ("5550101", "traveller@", "K7Q2MX"))
