"""What the keys topic holds: contacts' keys and legal holds, on their itinerary's partition."""

from datetime import datetime
from io import BytesIO

import fastavro
import msgspec
from msgspec import Struct

from schemas import contracts
from streams.evidence.records import decode


class ContactKey(Struct, frozen=True):
    contact_id: str
    key_id: str
    wrapped: bytes
    sealed: bytes
    lookups: list[str]
    needed_until: datetime


class Hold(Struct, frozen=True):
    case: str
    actor: str
    placed_at: datetime


class Entry(Struct, frozen=True):
    """It has a key or a hold. With neither it is a mark, whose name says it all."""

    itinerary_id: str
    key: ContactKey | None = None
    hold: Hold | None = None


def key_name(key_id: str) -> bytes:
    """The Kafka key of a contact's key. A later chain makes a new key, which must not replace this one."""
    return f"key/{key_id}".encode()


def mark_name(key: ContactKey, lookup: str) -> bytes:
    """Says that an erased companion had this lookup too. Lookups are only ever added, so a position names one."""
    return f"shared/{key.key_id}/{key.lookups.index(lookup)}".encode()


def hold_name(itinerary_id: str, case: str) -> bytes:
    return b"hold/" + msgspec.json.encode([itinerary_id, case])


def decode_entry(value: bytes) -> Entry:
    """Raises `records.Unreadable`."""
    return decode(value, contracts.parsed("contact_key"), Entry)


def encode_entry(frame: bytes, entry: Entry) -> bytes:
    body = BytesIO()
    fields = msgspec.to_builtins(entry, builtin_types=(bytes, datetime))
    fastavro.schemaless_writer(body, contracts.parsed("contact_key"), fields)
    return frame + body.getvalue()
