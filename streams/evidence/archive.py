"""Reads the audit topic straight from Kafka, a partition at a time, and notices whatever is missing from it."""

import time
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

from schemas.evidence import StepType
from streams.evidence.chains import Chains, Tally
from streams.evidence.history import History
from streams.evidence.keyring import Keyring
from streams.evidence.records import OPERATIONS, Evidence, Place, Unreadable, decode_evidence, decode_place
from streams.evidence.selection import Selection
from streams.evidence.shelf import Shelf, open_shelf, partitions_of, scratch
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
    chains = Chains(trusted, tally, may_start_late=settings.evidence.audit_days is not None)
    for partition in range(settings.partitions):
        for record, value in scan(settings, partition, decode_evidence, refuse):
            chains.add(record, value)
        chains.end()
    return tally


def histories(settings: "Settings", selection: Selection, complain: Complain) -> Iterator[History]:
    """The whole history of each itinerary that fits, by partition and then by id.

    If the selection names a person, a history has only that person's keys.
    """
    keyring = Keyring(settings.keys)
    for partition in partitions_of(settings, selection):
        with open_shelf(settings, partition, selection.itinerary) as shelf:
            wanted = select(settings, selection, shelf, complain)
            if not wanted:
                continue
            person = (
                {each.key.key_id for each in shelf.matching(selection, keyring)} if selection.names_person else None
            )
            for number, (itinerary_id, values) in enumerate(_gather(settings, partition, wanted, complain)):
                if number == 0:
                    # Keys were made, and erased, while the audit topic was being read.
                    shelf.catch_up()
                keys = [each.key for each in shelf.keys_of(itinerary_id) if person is None or each.key.key_id in person]
                yield History(itinerary_id, values, keys)


def select(settings: "Settings", selection: Selection, shelf: Shelf, complain: Complain) -> set[str]:
    """The itineraries on the shelf's partition that may fit. One that is named is not checked to exist."""
    wanted = {selection.itinerary} if selection.itinerary else None
    if selection.needs_keys:
        wanted = {each.itinerary_id for each in shelf.matching(selection, Keyring(settings.keys))}
    if wanted is not None and not (wanted and (selection.flight or selection.since or selection.until)):
        return wanted
    in_period, on_flight = set(), set()
    for place, value in scan(settings, shelf.partition, decode_place, complain):
        itinerary_id = place.itinerary_id
        if itinerary_id == OPERATIONS if wanted is None else itinerary_id not in wanted:
            continue
        if selection.in_period(place.recorded_at):
            in_period.add(itinerary_id)
        if selection.flight and place.type == StepType.CHANGE_RECEIVED:
            try:
                if selection.names_flight(decode_evidence(value)):
                    on_flight.add(itinerary_id)
            except Unreadable as error:
                complain(Fault(f"itinerary {itinerary_id!r}: a record cannot be read: {error}"))
    return in_period & on_flight if selection.flight else in_period


def _gather(
    settings: "Settings", partition: int, wanted: set[str], complain: Complain
) -> Iterator[tuple[str, list[bytes]]]:
    """Itineraries' records lie interleaved, so they are sorted on disk."""
    with scratch() as database:
        database.execute("CREATE TABLE records (itinerary TEXT, value BLOB)")
        records = scan(settings, partition, decode_place, complain)
        rows = ((place.itinerary_id, value) for place, value in records if place.itinerary_id in wanted)
        database.executemany("INSERT INTO records VALUES (?, ?)", rows)
        database.execute("CREATE INDEX by_itinerary ON records (itinerary)")
        ordered = database.execute("SELECT itinerary, value FROM records ORDER BY itinerary, rowid")
        for itinerary_id, group in groupby(ordered, itemgetter(0)):
            yield itinerary_id, [value for _, value in group]
