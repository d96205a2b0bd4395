"""Confluent's framing: a record names its schema at the start of its value, or in a header."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any
from uuid import UUID

from fastavro import schemaless_writer
from fastavro.types import Schema

SCHEMA_HEADER = "__value_schema_id"

SchemaId = int | UUID
Headers = Iterable[tuple[str, str | bytes | None]]

_ID_LENGTHS = {b"\x00": 4, b"\x01": 16}


class Undecodable(Exception):
    """The bytes cannot be read, and trying again will not help. The message quotes none of them."""


def frame(schema_id: int, payload: bytes) -> bytes:
    return b"\x00" + schema_id.to_bytes(4) + payload


def encode(schema_id: int, schema: Schema, document: Any) -> bytes:
    """A framed Avro value, as any stock deserializer reads it."""
    payload = BytesIO()
    schemaless_writer(payload, schema, document)
    return frame(schema_id, payload.getvalue())


def unframe(value: bytes, headers: Headers | None = None) -> tuple[SchemaId | None, bytes]:
    """The schema's id and the payload. The id is None for a value that is not framed, such as JSON."""
    header = dict(headers).get(SCHEMA_HEADER) if headers else None
    if header is not None:
        return _split(header.encode() if isinstance(header, str) else header)[0], value
    return _split(value) if value[:1] in _ID_LENGTHS else (None, value)


def _split(framed: bytes) -> tuple[SchemaId, bytes]:
    length = _ID_LENGTHS.get(framed[:1])
    if length is None or len(framed) <= length:
        raise Undecodable("the schema id is cut short or malformed")
    name, payload = framed[1 : 1 + length], framed[1 + length :]
    return int.from_bytes(name) if length == 4 else UUID(bytes=name), payload
