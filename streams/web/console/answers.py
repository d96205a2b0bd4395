"""Everything that a viewer may read. It comes from the index alone, and holds no personal data."""

import sqlite3
from collections.abc import Container, Iterable
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from schemas.evidence import OPERATIONS
from streams.evidence.completeness import Unsettled
from streams.evidence.keyring import Keyring
from streams.web.console import figures
from streams.web.console.audit_index import AuditIndex, newest_of, records_of, summary_of
from streams.web.console.key_index import KeyIndex
from streams.web.console.search import Hit, Query, find, read_query
from streams.web.console.standing import Call
from streams.web.console.timelines import Event, Excerpt, Reading, Timeline, View, event_of

PAGE = 50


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
        with self.audit.read() as db, self.keys.read() as keys:
            return Reading(db, keys, itinerary_id).timeline(notification_id)

    def excerpt(self, itinerary_id: str, notification_id: str | None, view: View) -> Excerpt:
        with self.audit.read() as db, self.keys.read() as keys:
            return Reading(db, keys, itinerary_id).excerpt(notification_id, view)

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
        return Actions(list(map(event_of, records[:PAGE])), len(records) > PAGE)


def _match(db: sqlite3.Connection, hit: Hit) -> Match:
    summary = summary_of(db, hit.itinerary_id)
    return Match(hit.itinerary_id, hit.matched, hit.contact_ids, *astuple(summary))
