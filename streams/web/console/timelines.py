"""An itinerary's timeline from the index: whole, or for a few of its contacts at the cost of their records alone."""

import re
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from schemas.evidence import StepType
from streams.evidence.entries import Hold
from streams.evidence.records import Evidence
from streams.evidence.timeline import describe
from streams.web.console.audit_index import records_of
from streams.web.console.problems import Problem
from streams.web.console.standing import Call, Notification, standing_of

CONTACTS_PER_PAGE = 10


class Event(Evidence, frozen=True):
    """An evidence record without its sealed parts, and what it says in words."""

    description: str


class Contact(Struct):
    contact_id: str
    erased: bool


class Timeline(Struct):
    itinerary_id: str
    flights: list[str]
    contacts: list[Contact]
    holds: list[Hold]
    calls: list[Call]
    notifications: list[Notification]
    events: list[Event]


class View(NamedTuple):
    """Whom a page is about: everyone, some contacts, or those who are on the call list."""

    page: int = 1
    contacts: Collection[str] = ()
    to_call: bool = False


class Excerpt(Struct):
    timeline: Timeline
    skipped: int
    """Contacts on the view's earlier pages."""
    in_view: int
    in_all: int
    to_call: int


def event_of(record: Evidence) -> Event:
    return Event(*astuple(record), describe(record))  # type: ignore[call-arg]


class Reading:
    """Of one itinerary. Raises `Problem` for one that the index lacks."""

    def __init__(self, audit: sqlite3.Connection, keys: sqlite3.Connection, itinerary_id: str) -> None:
        self._audit, self._keys, self._id = audit, keys, itinerary_id
        named = self._column(audit, "SELECT DISTINCT contact FROM events WHERE itinerary = ?")
        if not named:
            raise Problem(404, "The index has no evidence for an itinerary with this id.")
        self._keyed = self._column(keys, "SELECT contact FROM keys WHERE itinerary = ?")
        self._names = sorted(filter(None, named | self._keyed), key=_as_people_sort)

    def timeline(self, notification_id: str | None = None) -> Timeline:
        """The whole itinerary, or one notification and its records."""
        if notification_id is None:
            return self._timeline(records_of(self._audit, self._id), self._names)
        query = "SELECT contact FROM events WHERE itinerary = ? AND instr(record, ?)"
        mentioning = self._column(self._audit, query, notification_id.encode(errors="replace"))
        found = self._timeline(records_of(self._audit, self._id, mentioning), self._names)
        events, notifications, calls = (
            [each for each in part if each.notification_id == notification_id]
            for part in (found.events, found.notifications, found.calls)
        )
        if not events:
            raise Problem(404, "This itinerary has no notification with this id.")
        return replace(found, events=events, notifications=notifications, calls=calls)

    def excerpt(self, notification_id: str | None, view: View) -> Excerpt:
        """What one page shows. A notification's has its own contact alone."""
        rows = self._audit.execute("SELECT call FROM calls WHERE itinerary = ?", [self._id])
        to_call = {msgspec.msgpack.decode(call, type=Call).contact_id for (call,) in rows} - {None}
        if notification_id:
            found = self.timeline(notification_id)
            own = {event.contact_id for event in found.events}
            found.contacts = [contact for contact in found.contacts if contact.contact_id in own]
            return Excerpt(found, 0, len(found.contacts), len(self._names), len(to_call))
        chosen = to_call if view.to_call else set(view.contacts or self._names)
        in_view = [name for name in self._names if name in chosen]
        skipped = (view.page - 1) * CONTACTS_PER_PAGE
        names = in_view[skipped : skipped + CONTACTS_PER_PAGE]
        # The call list empties as it is worked, so a page of it may well be blank.
        if not names and not view.to_call and view != View():
            raise Problem(404, "This itinerary has no such contact or page.")
        found = self._timeline(records_of(self._audit, self._id, names), names)
        return Excerpt(found, skipped, len(in_view), len(self._names), len(to_call))

    def _timeline(self, records: list[Evidence], names: list[str]) -> Timeline:
        keyless = records_of(self._audit, self._id, set(names) - self._keyed)
        erased = {record.contact_id for record in keyless if record.type == StepType.CONTACT_ERASED}
        rows = self._keys.execute("SELECT hold FROM holds WHERE itinerary = ? ORDER BY name", [self._id])
        holds = [msgspec.msgpack.decode(hold, type=Hold) for (hold,) in rows]
        notifications, calls, flights = astuple(standing_of(records))
        contacts = [Contact(name, name in erased) for name in names]
        return Timeline(self._id, flights, contacts, holds, calls, notifications, list(map(event_of, records)))

    def _column(self, database: sqlite3.Connection, query: str, *more: object) -> set[str]:
        return {value for (value,) in database.execute(query, [self._id, *more])}


def _as_people_sort(name: str) -> tuple[str, str]:
    """`p3` comes before `p10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
