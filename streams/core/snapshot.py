"""Takes an event's segments and contacts, if none of a higher version are known."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC
from functools import lru_cache
from zoneinfo import ZoneInfo

from schemas import itinerary as upstream
from schemas.evidence import StepType
from streams.core.destinations import read_email, read_phone
from streams.core.effects import Step
from streams.core.notice import Flight
from streams.core.state import Contact, Itinerary, Segment
from streams.core.turn import Turn
from streams.core.zones import airport_zone, known_zone

_LOCALE = re.compile(r"[A-Za-z]{2,3}([-.@][A-Za-z0-9]{1,8}){0,6}")


def take_segments(itinerary: Itinerary, event: upstream.ItineraryChanged) -> None:
    """A segment that later versions leave out stays known, since its cancellation may still have to be told."""
    for segment in event.segments:
        known = itinerary.segments.get(segment.segment_id)
        if known is None or known.version < event.itinerary_version:
            itinerary.segments[segment.segment_id] = Segment(event.itinerary_version, _flight(segment))
        itinerary.needed_until = max(itinerary.needed_until, (segment.arrival or segment.departure).timestamp())
    if event.useful_until:
        itinerary.needed_until = max(itinerary.needed_until, event.useful_until.timestamp())


def _flight(segment: upstream.Segment) -> Flight:
    return Flight(
        carrier=segment.carrier,
        number=segment.flight_number,
        origin=segment.origin,
        destination=segment.destination,
        departure=segment.departure.astimezone(UTC),
        arrival=segment.arrival.astimezone(UTC) if segment.arrival else None,
        origin_tz=airport_zone(segment.origin, segment.origin_tz),
        destination_tz=airport_zone(segment.destination, segment.destination_tz),
    )


def take_contacts(turn: Turn, event: upstream.ItineraryChanged) -> None:
    """A higher version replaces the contacts. Another event of the same version can only add to them."""
    itinerary = turn.itinerary
    if event.itinerary_version < itinerary.version:
        return
    newer = event.itinerary_version > itinerary.version
    itinerary.version = event.itinerary_version
    before = itinerary.contacts
    if newer:
        itinerary.contacts = {}
    for given in event.contacts:
        contact_id = given.contact_id
        if contact_id in itinerary.contacts or is_forgotten(itinerary, contact_id, event):
            continue
        contact = itinerary.contacts[contact_id] = _contact(given, len(itinerary.contacts))
        if contact != before.get(contact_id):
            turn.decision.steps += [
                Step(
                    type=StepType.CONTACT_FLAWED,
                    event_id=event.event_id,
                    itinerary_version=event.itinerary_version,
                    contact_id=contact_id,
                    reason=field,
                )
                for field in _flaws(given, contact)
            ]
    if newer and itinerary.contacts:
        itinerary.booking_reference = event.booking_reference or itinerary.booking_reference
        if event.category != "marketing":
            itinerary.action_url = event.action_url


def is_forgotten(itinerary: Itinerary, contact_id: str, event: upstream.ItineraryChanged) -> bool:
    """Only a change that happened after an erasure can name that contact again."""
    return contact_id in itinerary.erased and event.occurred_at.timestamp() <= itinerary.erased[contact_id]


def _contact(given: upstream.Contact, position: int) -> Contact:
    contact = Contact(
        email=read_email(given.email) if given.email else None,
        locale=given.locale if given.locale and _LOCALE.fullmatch(given.locale) else None,
        time_zone=known_zone(given.time_zone),
        sms_consent=given.sms_consent,
        marketing_consent=given.marketing_consent,
        position=position,
    )
    if given.phone:
        if phone := read_phone(given.phone, given.phone_region):
            contact.phone, contact.phone_kind, contact.country = phone.number, phone.kind, phone.country
        else:
            contact.phone_kind = "invalid"
    return contact


def _flaws(given: upstream.Contact, contact: Contact) -> Iterator[str]:
    for field in "phone", "email", "locale", "time_zone":
        if getattr(given, field) and getattr(contact, field) is None:
            yield field


def flight_names(itinerary: Itinerary, segment_ids: Iterable[str]) -> str:
    """As in `UA1018 2027-03-01`, with the date at the origin, comma-separated."""
    flights = (itinerary.flight(segment_id) for segment_id in dict.fromkeys(segment_ids))
    return ",".join([_name(flight) for flight in flights if flight])


@lru_cache(maxsize=4096)
def _name(flight: Flight) -> str:
    local = flight.departure.astimezone(ZoneInfo(flight.origin_tz or "UTC"))
    return f"{flight.carrier}{flight.number} {local.date()}"
