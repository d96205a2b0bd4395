"""Which evidence someone asks for."""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

from streams.core.consent import normal_email, normal_phone
from streams.evidence.keyring import Keyring
from streams.evidence.records import Evidence
from streams.mistakes import Mistake

_FLIGHT = re.compile(r"([A-Z]{3}|[A-Z0-9]{2})\s*0*(\d{1,5}[A-Z]?)(?:[\s/,]+(\d{4}-\d\d-\d\d))?")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Whatever is given must all hold. Making one with a value that cannot be read raises `Mistake`."""

    itinerary: str | None = None
    contact: str | None = None
    phone: str | None = field(default=None, repr=False)
    email: str | None = field(default=None, repr=False)
    booking: str | None = field(default=None, repr=False)
    flight: str | None = None
    """As in `UA1018`, or `UA1018 2027-03-01`."""
    since: datetime | None = None
    until: datetime | None = None
    """An itinerary is in the period if any of its records is, from `since` to just before `until`."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            # An unset shell variable must not widen an erasure.
            if isinstance(value, str) and not (value.strip() and value == value.encode(errors="replace").decode()):
                raise Mistake(f"the {name} is empty, or is not text")
        if self.contact and not self.itinerary:
            raise Mistake("a contact's id means something only within an itinerary; give the itinerary too")
        if self.phone and not normal_phone(self.phone):
            raise Mistake("the phone is not a possible number; write it with its country code, as in +1 202 555 0143")
        if self.email and not normal_email(self.email):
            raise Mistake("the email address is not valid")
        if self.flight and not read_flight(self.flight):
            raise Mistake(f"{self.flight!r} is not a flight; write it as UA1018, or as 'UA1018 2027-03-01'")
        if self.since and self.until and self.since >= self.until:
            raise Mistake("the period ends before it starts")

    @property
    def names_person(self) -> bool:
        return bool(self.contact or self.phone or self.email)

    @property
    def needs_keys(self) -> bool:
        return self.names_person or bool(self.booking)

    def lookups(self, keyring: Keyring) -> list[str]:
        """What a contact's key must be filed under."""
        lookups = []
        if phone := self.phone and normal_phone(self.phone):
            lookups.append(keyring.lookup("phone", phone))
        if email := self.email and normal_email(self.email):
            lookups.append(keyring.lookup("email", email))
        if self.booking:
            lookups.append(keyring.lookup("booking", self.booking))
        return lookups

    def in_period(self, moment: datetime) -> bool:
        return not (self.since and moment < self.since) and not (self.until and moment >= self.until)

    def names_flight(self, record: Evidence) -> bool:
        wanted = read_flight(self.flight or "")
        named = map(read_flight, (record.details or {}).get("flights", "").split(","))
        return bool(wanted) and any(flight[: len(wanted)] == wanted for flight in named)

    def about(self) -> dict[str, str]:
        """In words that may be stored: personal values are left out."""
        private = ("phone", "email", "booking")
        return {
            name: "(not shown)" if name in private else value.isoformat() if isinstance(value, datetime) else value
            for name, value in vars(self).items()
            if value
        }


def read_period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    """Each is a day in UTC, which the period includes, or an instant with its offset."""
    return _read_moment(since, end_of_day=False), _read_moment(until, end_of_day=True)


def _read_moment(text: str | None, *, end_of_day: bool) -> datetime | None:
    if text is None:
        return None
    text = text.strip().upper()
    try:
        if re.fullmatch(r"\d{4}-?\d\d-?\d\d", text):
            return datetime.combine(date.fromisoformat(text), time(), UTC) + timedelta(days=end_of_day)
        moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise Mistake(f"{text!r} is not a day such as 2027-03-01, or a time such as 2027-03-01T14:00Z") from None
    if moment.tzinfo is None:
        raise Mistake(f"{text!r} has no time zone; end it with Z or an offset")
    return moment


def read_flight(text: str) -> tuple[str, ...]:
    """Carrier, number and, if given, day; or nothing if it is not a flight."""
    match = _FLIGHT.fullmatch(text.strip().upper())
    return tuple(filter(None, match.groups())) if match else ()
