"""Turns an upstream record, in framed Avro or in JSON, into a plain document."""

import json
from typing import Any

from schemas.avro import WriterSchema
from schemas.framing import Headers, SchemaId, Undecodable, unframe
from schemas.itinerary import MAX_EVENT_BYTES
from schemas.registry import Registry, UnknownSchema

_CACHED_SCHEMAS = 256


class Decoder:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._writers: dict[SchemaId, WriterSchema] = {}

    async def decode(self, value: bytes | None, headers: Headers | None) -> Any:
        """Raises `Undecodable`, or `RegistryUnavailable`. Only a schema's first record waits for the registry."""
        if not value:
            raise Undecodable("the record's value is null" if value is None else "the record's value is empty")
        if len(value) > MAX_EVENT_BYTES:
            raise Undecodable(f"the record is too large: {len(value)} bytes, and the limit is {MAX_EVENT_BYTES}")
        schema_id, payload = unframe(value, headers)
        if schema_id is None:
            return _json(payload)
        return (self._writers.get(schema_id) or await self._fetch(schema_id)).read(payload)

    async def _fetch(self, schema_id: SchemaId) -> WriterSchema:
        try:
            writer = WriterSchema(await self._registry.schema_texts(schema_id))
        except UnknownSchema as error:
            raise Undecodable(str(error)) from None
        if len(self._writers) >= _CACHED_SCHEMAS:
            del self._writers[next(iter(self._writers))]
        self._writers[schema_id] = writer
        return writer


def _json(payload: bytes) -> Any:
    try:
        return json.loads(payload)
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except UnicodeDecodeError as error:
        fault = f"byte {error.start + 1} is not UTF-8"
    except RecursionError:
        fault = "it is nested too deeply"
    except ValueError:
        fault = "a number has too many digits"
    raise Undecodable(f"the record is neither framed Avro nor readable JSON: {fault}")
