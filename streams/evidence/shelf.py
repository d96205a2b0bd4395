"""The keys and holds of one partition, as they stand now."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from confluent_kafka import Consumer, Message

from streams.evidence import encoding
from streams.evidence.entries import ContactKey, Entry, Hold, decode_entry, key_name
from streams.evidence.keyring import Keyring, SealBroken
from streams.evidence.records import FRAME_BYTES, Unreadable
from streams.evidence.scratch import scratch
from streams.evidence.sealing import unwrap
from streams.evidence.selection import Selection
from streams.mistakes import Mistake
from streams.runtime.connection import KafkaSettings
from streams.runtime.reader import extents, open_reader, read_topic

if TYPE_CHECKING:
    from streams.settings import Settings

_LONGEST_TRANSACTION = 120


class Shelved(NamedTuple):
    itinerary_id: str
    key: ContactKey
    frame: bytes
    """Names the entry's schema in the registry, for whoever writes another entry beside it."""


def partitions_of(settings: "Settings", selection: Selection) -> list[int]:
    if selection.itinerary:
        return [settings.topics.partition_of(selection.itinerary)]
    return list(range(settings.partitions))


def open_uncommitted(kafka: KafkaSettings) -> Consumer:
    """Like `open_reader`, but it sees past open transactions, and into them."""
    return Consumer(
        kafka.librdkafka()
        | {
            "group.id": "gatecall-reader",
            "enable.auto.commit": False,
            "isolation.level": "read_uncommitted",
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "fetch.wait.max.ms": 10,
            "reconnect.backoff.ms": 10,  # It also spaces out the first connections.
            "log_level": 2,
        }
    )


def settled_end(settings: "Settings", partition: int) -> int:
    """Wait until all that the keys partition holds now can be read, and return the offset that readers stop at.

    A transaction that is still open hides every later record, and one of those may be a hold or an erasure.
    """
    topic, deadline = settings.topics.keys, time.monotonic() + _LONGEST_TRANSACTION

    def end(reader: Consumer) -> int:
        return extents(reader, settings.kafka, topic, [partition])[partition][1]

    with closing(open_uncommitted(settings.kafka)) as watcher:
        written = end(watcher)
    if not written:
        return 0
    with closing(open_reader(settings.kafka)) as reader:
        while (readable := end(reader)) < written:
            if time.monotonic() > deadline:
                raise Mistake(f"{topic}, partition {partition}, is held up by a transaction that does not end")
            time.sleep(0.05)
    return readable


class Shelf:
    def __init__(
        self, settings: "Settings", partition: int, database: sqlite3.Connection, only: set[str] | None
    ) -> None:
        """Reads the partition. With `only`, it keeps those itineraries' entries alone."""
        self.partition = partition
        self._settings = settings
        self._beginnings = None if only is None else tuple(map(encoding.text, only))  # An entry starts with its id.
        self._next_offset = 0
        self._database = database
        database.execute(
            "CREATE TABLE entries (name BLOB PRIMARY KEY, itinerary TEXT, is_hold INT, needed_until REAL, value BLOB)"
        )
        self.catch_up()
        database.execute("CREATE INDEX by_itinerary ON entries (is_hold, itinerary)")

    def catch_up(self) -> None:
        if self._beginnings == ():
            return
        topic = self._settings.topics.keys
        end = settled_end(self._settings, self.partition)
        if end <= self._next_offset:
            return
        start = {self.partition: self._next_offset} if self._next_offset else None
        self._next_offset = end
        for message in read_topic(self._settings.kafka, topic, [self.partition], start):
            value = message.value()
            if value is None:
                self._database.execute("DELETE FROM entries WHERE name = ?", [message.key()])
            elif self._beginnings is None or value.startswith(self._beginnings, FRAME_BYTES):
                entry = _entry_in(message)
                needed_until = entry.key.needed_until.timestamp() if entry.key else None
                row = (message.key(), entry.itinerary_id, entry.hold is not None, needed_until, value)
                self._database.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", row)

    def has(self, name: bytes) -> bool:
        return bool(self._database.execute("SELECT 1 FROM entries WHERE name = ?", [name]).fetchone())

    def all_keys(self) -> Iterator[Shelved]:
        return self._keys("1")

    def keys_of(self, itinerary_id: str) -> Iterator[Shelved]:
        return self._keys("itinerary = ?", itinerary_id)

    def matching(self, selection: Selection, keyring: Keyring) -> Iterator[Shelved]:
        """The keys that fit the selection's itinerary, contact, phone, email address and booking reference."""
        lookups = selection.lookups(keyring)
        for shelved in self.all_keys():
            if (
                selection.itinerary in (None, shelved.itinerary_id)
                and selection.contact in (None, shelved.key.contact_id)
                and set(lookups) <= set(shelved.key.lookups)
            ):
                yield shelved

    def unneeded(self, cutoff: datetime, limit: int) -> list[Shelved]:
        """Keys that were last needed before `cutoff`, on itineraries that are not held."""
        condition = "needed_until < ? AND itinerary NOT IN (SELECT itinerary FROM entries WHERE is_hold) LIMIT ?"
        return list(self._keys(condition, cutoff.timestamp(), limit))

    def holds(self, itinerary_id: str | None = None) -> list[tuple[str, Hold]]:
        rows = self._values(1, "itinerary = ?", itinerary_id) if itinerary_id else self._values(1, "1")
        return [(entry.itinerary_id, entry.hold) for entry in map(decode_entry, rows) if entry.hold]

    def _keys(self, condition: str, *arguments: object) -> Iterator[Shelved]:
        for value in self._values(0, condition, *arguments):
            entry = decode_entry(value)
            if entry.key:
                yield Shelved(entry.itinerary_id, entry.key, value[:FRAME_BYTES])

    def _values(self, is_hold: int, condition: str, *arguments: object) -> Iterator[bytes]:
        query = f"SELECT value FROM entries WHERE is_hold = ? AND {condition}"
        return (value for (value,) in self._database.execute(query, [is_hold, *arguments]))


@contextmanager
def open_shelf(settings: "Settings", partition: int, selection: Selection) -> Iterator[Shelf]:
    """With every entry of each itinerary that may fit the selection."""
    with scratch() as database:
        yield Shelf(settings, partition, database, _candidates(settings, partition, selection))


def _candidates(settings: "Settings", partition: int, selection: Selection) -> set[str] | None:
    """None stands for all. Looking through the bytes is many times quicker than shelving every entry."""
    if selection.itinerary:
        return {selection.itinerary}
    keyring = Keyring(settings.keys)
    if not (lookups := selection.lookups(keyring)):
        return None
    settled_end(settings, partition)
    lookup, found, newest = lookups[0].encode(), set(), None
    for message in read_topic(settings.kafka, settings.topics.keys, [partition]):
        if value := message.value():
            newest = message if (message.key() or b"").startswith(key_name("")) else newest
            if lookup in value:
                found.add(_entry_in(message).itinerary_id)
        elif newest and newest.key() == message.key():
            newest = None
    if newest and not found:
        _require_lookup_key(keyring, newest.value() or b"")
    return found


def _require_lookup_key(keyring: Keyring, value: bytes) -> None:
    """With the wrong one, everybody would look unknown or already erased."""
    with suppress(Unreadable, SealBroken):
        if key := decode_entry(value).key:
            expected = unwrap(keyring, key).particulars(key.sealed).lookups(keyring)
            if not set(expected) <= set(key.lookups):
                raise Mistake("keys.lookup is not the key that some contacts were filed under, so they would be missed")


def _entry_in(message: Message) -> Entry:
    try:
        return decode_entry(message.value() or b"")
    except Unreadable as error:
        # It might be a hold, or a key that an erasure must not miss.
        place = f"{message.topic()}, partition {message.partition()}, offset {message.offset()}"
        raise Mistake(f"{place} is not a key or a hold: {error}") from None
