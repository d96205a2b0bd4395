"""Everything that a viewer may read. It comes from the index alone, and holds no personal data."""

import sqlite3
from collections import Counter
from collections.abc import Container, Iterable
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from schemas.evidence import StepType
from streams.evidence.completeness import Unsettled
from streams.evidence.entries import Hold
from streams.evidence.keyring import Keyring
from streams.evidence.records import OPERATIONS, Evidence
from streams.evidence.timeline import describe
from streams.web.console import figures
from streams.web.console.audit_index import AuditIndex, newest_of, records_of
from streams.web.console.key_index import KeyIndex
from streams.web.console.problems import Problem
from streams.web.console.search import Hit, Query, find, read_query
from streams.web.console.standing import Call, Notification, standing_of

PAGE = 50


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


class Match(Hit):
    flights: list[str]
    latest: datetime | None
    outcomes: dict[str, int]
    to_call: int


class Results(Struct):
    matches: list[Match]
    more: bool
    hint: str | None


class CallList(Struct):
    """Urgent news first, then whoever has waited longest."""

    total: int
    calls: list[Call]
    more: bool


class Completeness(Struct):
    """Messages that may have left and lack a final delivery state, oldest first."""

    total: int
    by_state: dict[str, int]
    unreadable_records: int
    messages: list[Unsettled]
    more: bool


class Actions(Struct):
    """What operators did that concerns no single itinerary, newest first."""

    events: list[Event]
    more: bool


class Answers:
    """Every method blocks briefly, and may be called from any thread."""

    def __init__(self, directory: Path, keyring: Keyring, reach_within: float) -> None:
        self.audit = AuditIndex(directory / "audit.sqlite", reach_within)
        self.keys = KeyIndex(directory / "keys.sqlite")
        self._keyring = keyring

    def overview(self, window: figures.Window, now: float) -> figures.Overview:
        with self.audit.read() as db:
            return figures.overview(db, window, now)

    def ratio(self, objective: str, window: figures.Window, now: float) -> float | None:
        with self.audit.read() as db:
            return figures.ratio(db, objective, window, now)

    def query(self, term: str) -> Query:
        with self.audit.read() as db:
            return read_query(db, self._keyring, term)

    def search(self, query: Query, page: int = 1) -> Results:
        with self.audit.read() as db, self.keys.read() as keys:
            hits = find(db, keys, query, page * PAGE + 1)[(page - 1) * PAGE :]
            return Results([_match(db, hit) for hit in hits[:PAGE]], len(hits) > PAGE, None if hits else query.hint)

    def timeline(self, itinerary_id: str, notification_id: str | None = None) -> Timeline:
        """The whole itinerary, or one notification and its records."""
        with self.audit.read() as db:
            records = records_of(db, itinerary_id)
        if not records:
            raise Problem(404, "The index has no evidence for an itinerary with this id.")
        with self.keys.read() as db:
            keyed = {row[0] for row in db.execute("SELECT contact FROM keys WHERE itinerary = ?", [itinerary_id])}
            rows = db.execute("SELECT hold FROM holds WHERE itinerary = ? ORDER BY name", [itinerary_id])
            holds = [msgspec.msgpack.decode(hold, type=Hold) for (hold,) in rows]
        erased = {record.contact_id for record in records if record.type == StepType.CONTACT_ERASED} - keyed
        named = keyed | {record.contact_id for record in records if record.contact_id is not None}
        contacts = [Contact(name, name in erased) for name in sorted(named)]
        notifications, calls, flights = astuple(standing_of(records))
        if notification_id:
            records, notifications, calls = (
                [each for each in part if each.notification_id == notification_id]
                for part in (records, notifications, calls)
            )
            if not records:
                raise Problem(404, "This itinerary has no notification with this id.")
        return Timeline(itinerary_id, flights, contacts, holds, calls, notifications, list(map(_event, records)))

    def calls(self, page: int = 1, size: int = PAGE) -> CallList:
        with self.audit.read() as db:
            [total] = db.execute("SELECT count(*) FROM calls").fetchone()
            query = "SELECT call FROM calls ORDER BY rank, since, itinerary, number LIMIT ? OFFSET ?"
            rows = db.execute(query, [size, (page - 1) * size])
            return CallList(total, [msgspec.msgpack.decode(call, type=Call) for (call,) in rows], total > page * size)

    def completeness(self, page: int = 1, size: int = PAGE) -> Completeness:
        with self.audit.read() as db:
            by_state = dict(db.execute("SELECT state, count(*) FROM unsettled GROUP BY state"))
            [unreadable] = db.execute("SELECT count(*) FROM unreadable").fetchone()
            query = "SELECT message FROM unsettled ORDER BY since, itinerary, number LIMIT ? OFFSET ?"
            rows = db.execute(query, [size, (page - 1) * size])
            messages = [msgspec.msgpack.decode(message, type=Unsettled) for (message,) in rows]
        total = sum(by_state.values())
        return Completeness(total, by_state, unreadable, messages, total > page * size)

    def key_positions(self, who: Iterable[tuple[str, str | None]]) -> list[int]:
        """Where the keys topic has these contacts' keys. None stands for every contact of the itinerary."""
        query = "SELECT position FROM keys WHERE itinerary = ?1 AND (?2 IS NULL OR contact = ?2)"
        with self.keys.read() as db:
            return [position for name in who for (position,) in db.execute(query, name)]

    def sealed_positions(self, itinerary_id: str, key_ids: Container[str | None]) -> list[int]:
        """Where the audit topic has what these keys sealed."""
        with self.audit.read() as db:
            rows = db.execute("SELECT position FROM events WHERE itinerary = ? ORDER BY position", [itinerary_id])
            return [
                position
                for (position,), record in zip(rows, records_of(db, itinerary_id), strict=True)
                if any(part and part.key_id in key_ids for part in (record.message, record.answer))
            ]

    def cases(self) -> dict[str, int]:
        """The cases with a legal hold, and how many itineraries each holds."""
        with self.keys.read() as db:
            return dict(db.execute("SELECT matter, count(*) FROM holds GROUP BY matter"))

    def actions(self, page: int = 1) -> Actions:
        with self.audit.read() as db:
            records = newest_of(db, OPERATIONS, PAGE + 1, skip=(page - 1) * PAGE)
        return Actions(list(map(_event, records[:PAGE])), len(records) > PAGE)


def _event(record: Evidence) -> Event:
    return Event(*astuple(record), describe(record))  # type: ignore[call-arg]


def _match(db: sqlite3.Connection, hit: Hit) -> Match:
    records = records_of(db, hit.itinerary_id)
    standing = standing_of(records)
    outcomes = Counter(notification.outcome or "open" for notification in standing.notifications)
    latest = records[-1].recorded_at if records else None
    return Match(
        hit.itinerary_id, hit.matched, hit.contact_ids, standing.flights, latest, outcomes, len(standing.calls)
    )
