"""Companions often share a phone or an address, and then it does not say who is meant.

That must outlast one companion's erasure, or asking again by the same phone would reach the other. So an erasure marks
each lookup of a remaining key that the erased one had too. A mark holds no hash, and goes when its key does.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from streams.evidence.entries import ContactKey, Entry, encode_entry, key_name, mark_name
from streams.evidence.keyring import Keyring
from streams.evidence.selection import Selection
from streams.evidence.shelf import Shelf, Shelved
from streams.mistakes import Mistake

Write = tuple[str, bytes, bytes | None]
"""An itinerary, and a name and its value for the keys topic."""


def by_itinerary(keys: Iterable[Shelved]) -> dict[str, list[ContactKey]]:
    ordered = sorted(keys, key=attrgetter("itinerary_id"))
    return {name: [each.key for each in own] for name, own in groupby(ordered, attrgetter("itinerary_id"))}


def doubt(shelf: Shelf, itinerary_id: str, fitting: list[ContactKey], asked: Selection, keyring: Keyring) -> str | None:
    """Why the keys that fit may not be those of the person who is meant."""
    first, *others = sorted({key.contact_id for key in fitting})
    if others:
        names = f"{', '.join(map(repr, [first, *others[:-1]]))} and {others[-1]!r}"
        return f"contacts {names} of itinerary {itinerary_id!r} each fit, and may be different people"
    lookups = asked.lookups(keyring)
    if not asked.contact and any(all(shelf.has(mark_name(key, lookup)) for lookup in lookups) for key in fitting):
        return f"contact {first!r} of itinerary {itinerary_id!r} fits, but so did a companion who has been erased"
    return None


def unclear(*reasons: str) -> Mistake:
    advice = "Name the person by both phone and email address, or on each itinerary by their contact"
    return Mistake(f"nothing was done: {'; '.join(reasons)}. {advice}")


def marks(shelf: Shelf, doomed: list[Shelved]) -> Iterator[Write]:
    """What must be in Kafka before these keys are destroyed."""
    for itinerary_id, keys in by_itinerary(doomed).items():
        leaving = {key.contact_id for key in keys}
        theirs = {lookup for key in keys for lookup in key.lookups}
        for _, key, frame in shelf.keys_of(itinerary_id):
            if key.contact_id not in leaving:
                for lookup in theirs.intersection(key.lookups):
                    yield itinerary_id, mark_name(key, lookup), encode_entry(frame, Entry(itinerary_id))


def tombstones(shelf: Shelf, doomed: list[Shelved]) -> Iterator[Write]:
    """For these keys and their marks."""
    for itinerary_id, key, _ in doomed:
        yield itinerary_id, key_name(key.key_id), None
        for name in filter(shelf.has, (mark_name(key, lookup) for lookup in key.lookups)):
            yield itinerary_id, name, None
