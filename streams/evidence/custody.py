"""Erasure, legal holds and the retention period. Everything here blocks, and raises `Mistake` if it cannot be done.

An itinerary's owner forgets it a month after the trip, so keys and holds are written from here, not by the owner.
The owner is told first, with an observation: it adds the action to the chain, and drops a key that it still has.
A run that was cut short therefore leaves the key in place, and running it again finishes the job.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec import Struct

from schemas.evidence import OPERATIONS, StepType
from streams.core.inputs import Erased, Noted, Observation
from streams.evidence import sharing
from streams.evidence.archive import select
from streams.evidence.bundle import Bundle, itineraries_in
from streams.evidence.entries import Entry, Hold, encode_entry, hold_name
from streams.evidence.keyring import Keyring
from streams.evidence.selection import Selection
from streams.evidence.shelf import Shelf, Shelved, open_shelf, partitions_of
from streams.mistakes import Mistake
from streams.observations import Address, seal_observation
from streams.runtime.outbox import KafkaUnavailable, Outbox, Record

if TYPE_CHECKING:
    from streams.settings import Settings

SWEEPER = "gatecall"
_BATCH = 1000
_SWEPT_AT_ONCE = 5000
_IDS_PER_NOTE = 200

T = TypeVar("T")


class Erasure(Struct):
    """Contacts, as `(itinerary_id, contact_id)`."""

    erased: list[tuple[str, str]] = []
    held: dict[tuple[str, str], list[str]] = {}
    """Those that were kept, with the cases that hold them."""


class Clerk:
    """Writes one actor's actions to Kafka."""

    def __init__(self, settings: "Settings", actor: str) -> None:
        self.actor = _label("actor", actor)
        self.keyring = Keyring(settings.keys)
        self._settings = settings
        self._topics = settings.topics

    def tell(self, itinerary_id: str, observation: Observation) -> Record:
        return seal_observation(self._topics, self.keyring, Address.of(self._topics, itinerary_id), observation)

    def note(self, itinerary_id: str, action: str, details: dict[str, str]) -> Record:
        return self.tell(itinerary_id, Noted(StepType.OPERATOR_ACTED, self.actor, reason=action, details=details))

    def entry(self, itinerary_id: str, name: bytes, value: bytes | None) -> Record:
        return Record(self._topics.keys, self._topics.partition_of(itinerary_id), name, value)

    def entries(self, writes: Iterable[sharing.Write]) -> list[Record]:
        return [self.entry(*each) for each in writes]

    def write(self, *stages: Iterable[Record]) -> None:
        """Kafka has the whole of one stage before the next begins."""
        if not any(stages):
            return
        with closing(Outbox(self._settings.kafka, timeout=30)) as outbox:
            try:
                for records in stages:
                    for batch in _batches(records, _BATCH):
                        outbox.write_blocking(batch)
            except KafkaUnavailable as error:
                raise Mistake(f"Kafka did not confirm a write ({error}); it is safe to try again") from None


def note_export(clerk: Clerk, selection: Selection, bundle: Bundle, lines: Iterable[bytes]) -> Iterator[Record]:
    """Who took what. It goes in the operations chain: in the itineraries' own, it would change the next export."""
    details = bundle.about | {"count": str(bundle.itineraries), "sha256": bundle.digest or "unfinished"}
    if bundle.itineraries > _IDS_PER_NOTE and not selection.needs_keys:
        yield clerk.note(OPERATIONS, "export", details)  # The flight or the period says which they are.
        return
    for ids in _batches(itineraries_in(lines), _IDS_PER_NOTE):
        yield clerk.note(OPERATIONS, "export", details | {"itineraries": msgspec.json.encode(ids).decode()})


def erase(settings: "Settings", selection: Selection, actor: str, *, dry_run: bool = False) -> Erasure:
    """Destroy one person's keys on every itinerary that is not held. If all are held, that is a `Mistake`."""
    if not selection.names_person or selection.flight or selection.since or selection.until:
        raise Mistake("name one person to erase: by phone, by email address, or by itinerary and contact")
    clerk, erasure = Clerk(settings, actor), Erasure()
    doubts: list[str] = []
    marks: list[Record] = []
    tombstones: list[Record] = []
    for shelf in _shelves(settings, selection):
        doomed: list[Shelved] = []
        for itinerary_id, fitting in sharing.by_itinerary(shelf.matching(selection, clerk.keyring)).items():
            contact_id = fitting[0].contact_id
            if doubt := sharing.doubt(shelf, itinerary_id, fitting, selection, clerk.keyring):
                doubts.append(doubt)
            elif cases := [hold.case for _, hold in shelf.holds(itinerary_id)]:
                erasure.held[itinerary_id, contact_id] = cases
            else:
                erasure.erased.append((itinerary_id, contact_id))
                doomed += [each for each in shelf.keys_of(itinerary_id) if each.key.contact_id == contact_id]
        marks += clerk.entries(sharing.marks(shelf, doomed))
        tombstones += clerk.entries(sharing.tombstones(shelf, doomed))
    if doubts:
        others = [f"contact {who!r} of itinerary {where!r} fits too" for where, who in [*erasure.erased, *erasure.held]]
        raise sharing.unclear(*doubts, *others)
    if erasure.held and not erasure.erased:
        cases = sorted({case for held in erasure.held.values() for case in held})
        raise Mistake(f"nothing was erased: the person is under legal hold ({', '.join(cases)})")
    if not erasure.erased:
        raise Mistake("no contact fits; the person is unknown, or was already erased")
    if not dry_run:
        orders = [clerk.tell(where, Erased(who, clerk.actor, "request")) for where, who in erasure.erased]
        clerk.write(marks, orders, tombstones)
    return erasure


def sweep(settings: "Settings", now: datetime | None = None) -> int:
    """Destroy every key that has outlived `evidence.personal_data_days` and is not held, and count them."""
    cutoff = (now or datetime.now(UTC)) - timedelta(days=settings.evidence.personal_data_days)
    clerk, count = Clerk(settings, SWEEPER), 0
    for shelf in _shelves(settings, Selection()):
        while due := shelf.unneeded(cutoff, _SWEPT_AT_ONCE):
            orders = [_expiry(clerk, shelf, each, cutoff) for each in due]
            clerk.write(clerk.entries(sharing.marks(shelf, due)), orders, clerk.entries(sharing.tombstones(shelf, due)))
            count += len(due)
            # This takes in the tombstones, and any hold that must stop the next batch.
            shelf.catch_up()
    # Kafka compacts only closed segments, and closes one only on a write. A quiet partition would keep erased keys.
    clerk.write([Record(settings.topics.keys, partition, b"nudge", None) for partition in range(settings.partitions)])
    return count


def hold(settings: "Settings", selection: Selection, case: str, actor: str) -> list[str]:
    """Keep every contact of the itineraries that fit from erasure, until `release`. Returns their ids."""
    if selection == Selection():
        raise Mistake("say what to hold: an itinerary, a person, a booking reference, a flight or a period")
    clerk, case = Clerk(settings, actor), _label("case", case)
    placed, held = Hold(case, clerk.actor, datetime.now(UTC)), []
    for shelf in _shelves(settings, selection):
        entries, notes = [], []
        # Damage to the audit topic is no reason to leave what remains unprotected.
        for itinerary_id in select(settings, selection, shelf, complain=lambda _: None):
            if shelved := next(shelf.keys_of(itinerary_id), None):
                value = encode_entry(shelved.frame, Entry(itinerary_id, hold=placed))
                entries.append(clerk.entry(itinerary_id, hold_name(itinerary_id, case), value))
                notes.append(clerk.note(itinerary_id, "hold", {"case": case}))
                held.append(itinerary_id)
        clerk.write(entries, notes)
    if not held:
        raise Mistake("nothing to hold: no itinerary that fits has personal data left")
    return held


def release(settings: "Settings", case: str, actor: str) -> list[str]:
    """End a case's holds. Returns the itineraries, some of which another case may still hold."""
    clerk, case = Clerk(settings, actor), _label("case", case)
    released = [itinerary_id for itinerary_id, placed in holds(settings) if placed.case == case]
    if not released:
        raise Mistake(f"no hold has the case {case!r}")
    notes = [clerk.note(itinerary_id, "release", {"case": case}) for itinerary_id in released]
    clerk.write(notes, [clerk.entry(itinerary_id, hold_name(itinerary_id, case), None) for itinerary_id in released])
    return released


def holds(settings: "Settings") -> list[tuple[str, Hold]]:
    return [each for shelf in _shelves(settings, Selection()) for each in shelf.holds()]


def _shelves(settings: "Settings", selection: Selection) -> Iterator[Shelf]:
    for partition in partitions_of(settings, selection):
        with open_shelf(settings, partition, selection) as shelf:
            yield shelf


def _expiry(clerk: Clerk, shelf: Shelf, due: Shelved, cutoff: datetime) -> Record:
    contact_id = due.key.contact_id
    others = (each.key for each in shelf.keys_of(due.itinerary_id) if each.key.contact_id == contact_id)
    if any(key.needed_until >= cutoff for key in others):
        # The id is in use again, in a later chain. Erasing the contact there would stop their messages.
        return clerk.note(due.itinerary_id, "expire_key", {"key_id": due.key.key_id})
    return clerk.tell(due.itinerary_id, Erased(contact_id, clerk.actor, "retention"))


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _label(name: str, value: str) -> str:
    if not 1 <= len(value := value.strip()) <= 200 or not value.isprintable():
        raise Mistake(f"the {name} must be 1 to 200 printable characters")
    return value
