"""Reads the audit topic straight from Kafka, a partition at a time, and notices whatever is missing from it."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

from schemas.evidence import OPERATIONS, StepType
from streams.evidence import sharing
from streams.evidence.chains import Chains, Tally
from streams.evidence.history import History
from streams.evidence.keyring import Keyring
from streams.evidence.records import Evidence, Place, Unreadable, decode_evidence, decode_place
from streams.evidence.scratch import DiskMap, scratch
from streams.evidence.selection import Selection
from streams.evidence.shelf import Shelf, open_shelf, partitions_of
from streams.evidence.signing import Fault, TrustedKeys
from streams.runtime.progress import last_progress
from streams.runtime.reader import read_topic

if TYPE_CHECKING:
    from streams.settings import Settings

Complain = Callable[[Fault], None]
P = TypeVar("P", bound=Place)

# A transaction becomes visible in the audit topic and in the changelog a moment apart.
_PAUSES = (0, 0.2, 1)


def refuse(fault: Fault) -> None:
    raise fault


def scan(
    settings: "Settings", partition: int, decode: Callable[[bytes], P], complain: Complain
) -> Iterator[tuple[P, bytes]]:
    """Each record and its value. A gap, a cut tail or a stranger's record goes to `complain`."""
    topic, expiring = settings.topics.audit, settings.evidence.audit_days is not None
    where = f"{topic}, partition {partition}"
    written = last_progress(settings.kafka, settings.topics.changelog, partition).counter
    last, start = 0, None
    for pause in _PAUSES:
        time.sleep(pause)
        for message in read_topic(settings.kafka, topic, [partition], start):
            offset, value = message.offset() or 0, message.value() or b""
            start = {partition: offset + 1}
            try:
                record = decode(value)
            except Unreadable as error:
                complain(Fault(f"{where}, offset {offset}: it is not an evidence record: {error}"))
                continue
            number = record.partition_sequence
            if number <= last:
                complain(
                    Fault(f"{where}, offset {offset}: record {number} comes after {last}, so it is a repeat or a fork")
                )
            elif number > last + 1 and (last or not expiring):
                complain(Fault(f"{where}, offset {offset}: records {last + 1} to {number - 1} are missing before it"))
            last = max(last, number)
            yield record, value
        if last >= written or (expiring and not last):
            break
    else:
        complain(Fault(f"{where}: it ends at record {last}, but its owner wrote {written}, so its tail was cut"))
    for pause in _PAUSES:
        if last <= written:
            return
        time.sleep(pause)
        written = last_progress(settings.kafka, settings.topics.changelog, partition).counter
    if last > written:
        complain(Fault(f"{where}: it ends at record {last}, but its owner wrote only {written}"))


def all_records(settings: "Settings", complain: Complain) -> Iterator[Evidence]:
    for partition in range(settings.partitions):
        yield from (record for record, _ in scan(settings, partition, decode_evidence, complain))


def verify_topic(settings: "Settings", trusted: TrustedKeys) -> Tally:
    """Raises `Fault` with the first thing that is wrong."""
    tally = Tally()
    with scratch() as database:
        chains = Chains(trusted, tally, DiskMap(database), may_start_late=settings.evidence.audit_days is not None)
        for partition in range(settings.partitions):
            for record, value in scan(settings, partition, decode_evidence, refuse):
                chains.add(record, value)
            chains.end()
    return tally


def histories(
    settings: "Settings", selection: Selection, complain: Complain, *, sealed: bool = False
) -> Iterator[History]:
    """The whole history of each itinerary that fits, by partition and then by id.

    If the selection names a person, a history has only that person's keys. If `sealed`, it has none.
    """
    keyring = Keyring(settings.keys)
    for partition in partitions_of(settings, selection):
        with open_shelf(settings, partition, selection) as shelf:
            wanted = select(settings, selection, shelf, complain)
            personal = selection.names_person and not sealed
            own = sharing.by_itinerary(shelf.matching(selection, keyring)) if personal else {}
            for number, (itinerary_id, values) in enumerate(_gather(settings, partition, wanted, complain)):
                if number == 0:
                    # Keys were made, and erased, while the audit topic was being read.
                    shelf.catch_up()
                keys = [] if sealed else [each.key for each in shelf.keys_of(itinerary_id)]
                if personal:
                    if doubt := sharing.doubt(shelf, itinerary_id, own[itinerary_id], selection, keyring):
                        raise sharing.unclear(doubt)
                    disclosed = {key.key_id for key in own[itinerary_id]}
                    keys = [key for key in keys if key.key_id in disclosed]
                yield History(itinerary_id, values, keys)


def select(settings: "Settings", selection: Selection, shelf: Shelf, complain: Complain) -> Iterator[str]:
    """The itineraries on the shelf's partition that may fit, in order. One that is named is not checked to exist."""
    named = {selection.itinerary} if selection.itinerary else None
    if selection.needs_keys:
        named = {each.itinerary_id for each in shelf.matching(selection, Keyring(settings.keys))}
    if named is None or (named and (selection.flight or selection.since or selection.until)):
        return _search(settings, selection, shelf.partition, named, complain)
    return iter(sorted(named))


def _search(
    settings: "Settings", selection: Selection, partition: int, among: set[str] | None, complain: Complain
) -> Iterator[str]:
    """An itinerary may be on the flight by one record, and in the period by another."""
    by_period = bool(selection.since or selection.until or not selection.flight)

    def findings() -> Iterator[tuple[str, str]]:
        for place, value in scan(settings, partition, decode_place, complain):
            itinerary_id = place.itinerary_id
            if itinerary_id == OPERATIONS if among is None else itinerary_id not in among:
                continue
            if by_period and selection.in_period(place.recorded_at):
                yield itinerary_id, "period"
            if selection.flight and place.type == StepType.CHANGE_RECEIVED:
                try:
                    if selection.names_flight(decode_evidence(value)):
                        yield itinerary_id, "flight"
                except Unreadable as error:
                    complain(Fault(f"itinerary {itinerary_id!r}: a record cannot be read: {error}"))

    with scratch() as database:
        database.execute("CREATE TABLE fits (itinerary TEXT, test TEXT, PRIMARY KEY (itinerary, test)) WITHOUT ROWID")
        database.executemany("INSERT OR IGNORE INTO fits VALUES (?, ?)", findings())
        query = "SELECT itinerary FROM fits GROUP BY itinerary HAVING count(*) = ? ORDER BY itinerary"
        for (itinerary_id,) in database.execute(query, [by_period + bool(selection.flight)]):
            yield itinerary_id


def _gather(
    settings: "Settings", partition: int, wanted: Iterable[str], complain: Complain
) -> Iterator[tuple[str, list[bytes]]]:
    """Itineraries' records lie interleaved, so they are sorted on disk."""
    with scratch() as database:
        database.execute("CREATE TABLE wanted (itinerary TEXT PRIMARY KEY) WITHOUT ROWID")
        if not database.executemany("INSERT INTO wanted VALUES (?)", zip(wanted)).rowcount:
            return
        database.execute("CREATE TABLE records (itinerary TEXT, value BLOB)")
        rows = ((place.itinerary_id, value) for place, value in scan(settings, partition, decode_place, complain))
        database.executemany("INSERT INTO records SELECT ?1, ?2 WHERE ?1 IN wanted", rows)
        database.execute("CREATE INDEX by_itinerary ON records (itinerary)")
        ordered = database.execute("SELECT itinerary, value FROM records ORDER BY itinerary, rowid")
        for itinerary_id, group in groupby(ordered, itemgetter(0)):
            yield itinerary_id, [value for _, value in group]
