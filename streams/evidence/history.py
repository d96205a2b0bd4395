"""One itinerary's evidence, wherever it was read from."""

from msgspec import Struct

from streams.evidence.entries import ContactKey


class History(Struct, frozen=True):
    itinerary_id: str
    values: list[bytes]
    """Its values in the audit topic, in their order."""
    keys: list[ContactKey]
    """The keys of the contacts whose data may be disclosed. What any other key sealed stays sealed."""
