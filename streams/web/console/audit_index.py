"""Keeps the index of the audit topic: each record less its sealed parts, and the figures that follow from them."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path

import msgspec
import structlog
from msgspec.structs import astuple, replace

from streams.evidence.records import Evidence, Unreadable, decode_evidence
from streams.evidence.selection import read_flight
from streams.operations.settings import CANARY_PREFIX
from streams.web.console.database import Database, position_of
from streams.web.console.follower import Fetched
from streams.web.console.tally import AWAITED, Summary, Tally, bucket_of, tally_of

log = structlog.get_logger()

_SCHEMA = """
CREATE TABLE events (position INTEGER PRIMARY KEY, itinerary TEXT NOT NULL, contact TEXT, record BLOB NOT NULL);
CREATE INDEX events_by_itinerary ON events (itinerary, contact);
CREATE TABLE summaries (itinerary PRIMARY KEY, summary) WITHOUT ROWID;
CREATE TABLE unreadable (position INTEGER PRIMARY KEY);
CREATE TABLE passengers (flight, day, itinerary, PRIMARY KEY (flight, day DESC, itinerary)) WITHOUT ROWID;
CREATE TABLE flights (flight PRIMARY KEY, latest, notified, reached, calls) WITHOUT ROWID;
CREATE INDEX flights_by_time ON flights (latest);
CREATE TABLE calls (itinerary, number, rank, since, call, PRIMARY KEY (itinerary, number)) WITHOUT ROWID;
CREATE INDEX calls_in_order ON calls (rank, since);
CREATE TABLE unsettled (itinerary, number, since, state, awaited, message, PRIMARY KEY (itinerary, number))
    WITHOUT ROWID;
CREATE INDEX unsettled_by_age ON unsettled (since);
CREATE INDEX unsettled_by_state ON unsettled (state);
CREATE INDEX awaited_by_age ON unsettled (since) WHERE awaited;
CREATE TABLE counts (bucket, name, count, PRIMARY KEY (bucket, name)) WITHOUT ROWID;
CREATE TABLE waits (ended INTEGER PRIMARY KEY, earliest, longest);
"""
_PRUNED_AT_ONCE = 20_000


class _Stored(Evidence, frozen=True, array_like=True):
    """With no field names, which would double the file."""


_decode = msgspec.msgpack.Decoder(_Stored).decode
_encode = msgspec.msgpack.Encoder().encode


def records_of(
    connection: sqlite3.Connection, itinerary_id: str, contacts: Collection[str] | None = None
) -> list[Evidence]:
    """With `contacts`, only their records and those that are about no contact."""
    if contacts is None:
        rows = connection.execute("SELECT record FROM events WHERE itinerary = ? ORDER BY position", [itinerary_id])
    else:
        rows = connection.execute(
            """SELECT record FROM json_each(?) CROSS JOIN events ON itinerary = ? AND contact IS value
            ORDER BY position""",
            [json.dumps(list({None, *contacts})), itinerary_id],
        )
    return [_decode(record) for (record,) in rows]


def summary_of(connection: sqlite3.Connection, itinerary_id: str) -> Summary:
    row = connection.execute("SELECT summary FROM summaries WHERE itinerary = ?", [itinerary_id]).fetchone()
    return msgspec.msgpack.decode(row[0], type=Summary) if row else Summary()


def newest_of(connection: sqlite3.Connection, itinerary_id: str, count: int, skip: int) -> list[Evidence]:
    query = "SELECT record FROM events WHERE itinerary = ? ORDER BY position DESC LIMIT ? OFFSET ?"
    return [_decode(record) for (record,) in connection.execute(query, [itinerary_id, count, skip])]


def pack(record: Evidence) -> bytes:
    if record.message and record.message.sealed:
        record = replace(record, message=replace(record.message, sealed=None))
    if record.answer and record.answer.sealed:
        record = replace(record, answer=replace(record.answer, sealed=None))
    return _encode(astuple(record))


class AuditIndex(Database):
    """What it holds depends on the topic's records alone, and not on how they were batched."""

    def __init__(self, path: Path, reach_within: float) -> None:
        self.reach_within = timedelta(seconds=reach_within)
        # These shape the rows too, so a change to either must start a new file.
        super().__init__(path, f"{_SCHEMA}-- {reach_within:g} {Evidence.__struct_fields__}")

    def apply(self, batch: Sequence[Fetched], offsets: Mapping[int, int]) -> None:
        added: dict[str, list[Evidence]] = defaultdict(list)
        rows, unreadable = [], []
        for partition, offset, _, value in batch:
            try:
                record = decode_evidence(value or b"")
            except Unreadable:
                log.warning("evidence_unreadable", partition=partition, offset=offset)
                unreadable.append([position_of(partition, offset)])
                continue
            added[record.itinerary_id].append(record)
            rows.append((position_of(partition, offset), record.itinerary_id, record.contact_id, pack(record)))
        with self.writer as db:
            known = ((name, records_of(db, name)) for name in added)
            self._refigure(db, ((name, before, before + added[name]) for name, before in known))
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", rows)
            db.executemany("INSERT INTO unreadable VALUES (?)", unreadable)
            self.advance(offsets)

    def tend(self, starts: Mapping[int, int], caught_up: bool) -> None:
        """Forget what the topic's retention has removed."""
        super().tend(starts, caught_up)
        for partition, start in starts.items():
            span = [position_of(partition, 0), position_of(partition, start) - 1]
            with self.writer as db:
                db.execute("DELETE FROM unreadable WHERE position BETWEEN ? AND ?", span)
                query = "SELECT position, itinerary FROM events WHERE position BETWEEN ? AND ? ORDER BY 1 LIMIT ?"
                if gone := db.execute(query, [*span, _PRUNED_AT_ONCE]).fetchall():
                    lost = Counter(name for _, name in gone)
                    known = ((name, records_of(db, name)) for name in lost)
                    self._refigure(db, ((name, before, before[lost[name] :]) for name, before in known))
                    db.execute("DELETE FROM events WHERE position BETWEEN ? AND ?", [gone[0][0], gone[-1][0]])

    def _refigure(self, db: sqlite3.Connection, changes: Iterable[tuple[str, list[Evidence], list[Evidence]]]) -> None:
        counts: Counter[tuple[int, str]] = Counter()
        waits: list[tuple[int, float, float]] = []
        for name, before, after in changes:
            old, new = tally_of(before, self.reach_within), tally_of(after, self.reach_within)
            counts.update(new.counts)
            counts.subtract(old.counts)
            waits += [(bucket_of(ended), began, ended - began) for began, ended in new.waits[len(old.waits) :]]
            _store_flights(db, name, old, new)
            _store_lists(db, name, old, new)
            _store_summary(db, name, new.summary)
        db.executemany(
            "INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
            [(*key, count) for key, count in counts.items() if count],
        )
        db.executemany(
            "DELETE FROM counts WHERE bucket = ? AND name = ? AND count = 0",
            [key for key, count in counts.items() if count < 0],
        )
        db.executemany(
            """INSERT INTO waits VALUES (?, ?, ?) ON CONFLICT DO UPDATE
            SET earliest = min(earliest, excluded.earliest), longest = max(longest, excluded.longest)""",
            waits,
        )


def _store_summary(db: sqlite3.Connection, name: str, summary: Summary) -> None:
    if summary.latest:
        db.execute("REPLACE INTO summaries VALUES (?, ?)", [name, _encode(summary)])
    else:
        db.execute("DELETE FROM summaries WHERE itinerary = ?", [name])


def _store_flights(db: sqlite3.Connection, name: str, old: Tally, new: Tally) -> None:
    for flight in set(old.named_flights) ^ set(new.named_flights):
        parts = read_flight(flight)
        if not parts:
            continue
        row = [" ".join(parts[:2]), "".join(parts[2:]), name]
        if flight in new.named_flights:
            db.execute("INSERT OR IGNORE INTO passengers VALUES (?, ?, ?)", row)
        else:
            db.execute("DELETE FROM passengers WHERE flight = ? AND day = ? AND itinerary = ?", row)
    for flight in old.flights.keys() | new.flights.keys():
        was, now = (tally.flights.get(flight, (0, 0, 0, 0)) for tally in (old, new))
        if was != now:
            db.execute(
                """INSERT INTO flights VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                latest = max(latest, excluded.latest), notified = notified + excluded.notified,
                reached = reached + excluded.reached, calls = calls + excluded.calls""",
                [flight, now[0], now[1] - was[1], now[2] - was[2], now[3] - was[3]],
            )
        if flight not in new.flights:
            db.execute("DELETE FROM flights WHERE flight = ? AND notified = 0", [flight])


def _store_lists(db: sqlite3.Connection, name: str, old: Tally, new: Tally) -> None:
    if old.calls != new.calls:
        db.execute("DELETE FROM calls WHERE itinerary = ?", [name])
        for number, call in enumerate(new.calls):
            rank = {"important": 1, "low": 2}.get(call.urgency or "", 0)
            db.execute(
                "INSERT INTO calls VALUES (?, ?, ?, ?, ?)", [name, number, rank, call.since.timestamp(), _encode(call)]
            )
    if old.unsettled != new.unsettled:
        db.execute("DELETE FROM unsettled WHERE itinerary = ?", [name])
        for number, message in enumerate(new.unsettled):
            awaited = message.state in AWAITED and not name.startswith(CANARY_PREFIX)
            row = [name, number, message.requested_at.timestamp(), message.state, awaited, _encode(message)]
            db.execute("INSERT INTO unsettled VALUES (?, ?, ?, ?, ?, ?)", row)
