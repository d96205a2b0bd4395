"""Keeps the index of the keys topic: where each contact's key is in Kafka, its lookup hashes, and legal holds."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec
import structlog

from streams.evidence.entries import decode_entry
from streams.evidence.records import Unreadable
from streams.runtime.provisioning import TOMBSTONE_LIFE
from streams.web.console.database import Database, position_of
from streams.web.console.follower import Fetched

log = structlog.get_logger()

_SCHEMA = """
CREATE TABLE keys (id INTEGER PRIMARY KEY, name BLOB UNIQUE, itinerary, contact, needed_until, position);
CREATE INDEX keys_by_itinerary ON keys (itinerary);
CREATE TABLE lookups (key INTEGER, hash BLOB, PRIMARY KEY (key, hash)) WITHOUT ROWID;
CREATE INDEX lookups_by_hash ON lookups (hash);
CREATE TABLE holds (name BLOB PRIMARY KEY, itinerary, matter, hold) WITHOUT ROWID;
CREATE INDEX holds_by_itinerary ON holds (itinerary);
"""
STALE_AFTER = TOMBSTONE_LIFE / 2
"""Kafka drops tombstones in time, so an index that was away for long may have missed an erasure."""
_SCRUB_SHARE = 0.05
"""The most of its time that the index spends on rewriting its file after erasures."""


class KeyIndex(Database):
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        super().__init__(path, _SCHEMA)
        self._clock = clock
        self._next_scrub = 0.0

    def open(self, source: str) -> dict[int, int]:
        super().open(source)
        seen = self.fact("seen")
        if isinstance(seen, float) and self._clock() - seen > STALE_AFTER:
            log.warning("index_discarded", file=self.path.name, why="it may have missed an erasure")
            self.delete()
            super().open(source)
        if self.fact("seen") is None:
            self._mark_seen()
        return self.offsets()

    def apply(self, batch: Sequence[Fetched], offsets: Mapping[int, int]) -> None:
        with self.writer as db:
            for partition, offset, name, value in batch:
                try:
                    entry = None if value is None else decode_entry(value)
                except Unreadable:
                    log.warning("key_unreadable", partition=partition, offset=offset)
                    continue
                dropped: set[bytes] = set()
                for (key,) in db.execute("DELETE FROM keys WHERE name = ? RETURNING id", [name]).fetchall():
                    dropped = {row[0] for row in db.execute("DELETE FROM lookups WHERE key = ? RETURNING hash", [key])}
                if entry is None:
                    db.execute("DELETE FROM holds WHERE name = ?", [name])
                elif entry.hold:
                    hold = msgspec.msgpack.encode(entry.hold)
                    db.execute(
                        "REPLACE INTO holds VALUES (?, ?, ?, ?)", [name, entry.itinerary_id, entry.hold.case, hold]
                    )
                elif entry.key:
                    until, position = entry.key.needed_until.timestamp(), position_of(partition, offset)
                    row = [name, entry.itinerary_id, entry.key.contact_id, until, position]
                    key = db.execute("INSERT INTO keys VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
                    hashes = set(map(bytes.fromhex, entry.key.lookups))
                    db.executemany("INSERT INTO lookups VALUES (?, ?)", [(key, lookup) for lookup in hashes])
                    dropped -= hashes
                if dropped:
                    self.set_fact("residue", True)
            self.advance(offsets)

    def tend(self, starts: Mapping[int, int], caught_up: bool) -> None:
        super().tend(starts, caught_up)
        if caught_up:
            self._mark_seen()
            if self.fact("residue") and self._clock() >= self._next_scrub:
                self._scrub()

    def _mark_seen(self) -> None:
        with self.writer:
            self.set_fact("seen", float(self._clock()))

    def _scrub(self) -> None:
        """Write the file anew. SQLite's `secure_delete` would miss the copies that a page split leaves behind."""
        began, db = self._clock(), self.writer
        db.execute("VACUUM")
        busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if not busy:
            with db:
                self.set_fact("residue", False)
        self._next_scrub = began + (self._clock() - began) / _SCRUB_SHARE
