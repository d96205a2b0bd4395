"""Evidence records as they are read back. `schemas/evidence.avsc` describes each field."""

from datetime import datetime
from functools import cache
from io import BytesIO
from typing import Any, TypeVar
from urllib.parse import quote

import fastavro
import msgspec
from msgspec import Struct

from schemas import contracts

FORMAT = 1
FRAME_BYTES = 5
"""Confluent's magic byte and schema id. No hash covers them, since a mirror may renumber schemas."""

T = TypeVar("T")


class Unreadable(Exception):
    """The bytes are not a record of the expected kind."""


class SealedMessage(Struct, frozen=True):
    template_version: str
    locale: str
    consent_basis: str | None
    destination_class: str
    segments: int | None
    key_id: str | None
    hash: str | None
    sealed: bytes | None


class SealedAnswer(Struct, frozen=True):
    status_code: int | None
    error_code: str | None
    correlation_id: str | None
    key_id: str | None
    hash: str | None
    sealed: bytes | None


class Place(Struct, frozen=True):
    """A record's first fields, which are much quicker to read than the whole."""

    format: int
    partition_sequence: int
    itinerary_id: str
    chain: int
    sequence: int
    type: str
    recorded_at: datetime


class Evidence(Place, frozen=True):
    event_id: str | None
    itinerary_version: int | None
    notification_id: str | None
    contact_id: str | None
    channel: str | None
    attempt: int | None
    idempotency_key: str | None
    provider: str | None
    provider_message_id: str | None
    requested_at: datetime | None
    status: str | None
    next_poll_at: datetime | None
    reason: str | None
    policy_version: str | None
    actor: str | None
    details: dict[str, str] | None
    evidence_uri: str | None
    message: SealedMessage | None
    answer: SealedAnswer | None
    signed_by: str | None
    previous_hash: str | None
    hash: str
    signature: str | None


def decode_evidence(value: bytes) -> Evidence:
    """Read a value of the audit topic. This checks no hash or signature."""
    record = decode(value, contracts.parsed("evidence"), Evidence)
    if record.format != FORMAT:
        raise Unreadable(f"it has format {record.format}, which this version of Gatecall does not know")
    return record


def decode_place(value: bytes) -> Place:
    return decode(value, _place_schema(), Place)


def decode(value: bytes, schema: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(fastavro.schemaless_reader(BytesIO(value[FRAME_BYTES:]), schema, None), kind)
    except (EOFError, ValueError, IndexError, OverflowError, MemoryError):
        raise Unreadable("its bytes do not follow the schema") from None


def evidence_path(itinerary_id: str, notification_id: str | None = None) -> str:
    """Where the console shows an itinerary, or one of its notifications."""
    path = f"/itineraries/{quote(itinerary_id, safe='')}"
    return f"{path}/notifications/{notification_id}" if notification_id else path


@cache
def _place_schema() -> Any:
    fields = msgspec.json.decode(contracts.text("evidence"))["fields"][: len(Place.__struct_fields__)]
    return fastavro.parse_schema({"type": "record", "name": "Place", "fields": fields})
