"""Reads Avro that others wrote, within bounds on time and memory.

fastavro trusts its input: ten bytes can promise 2**62 nulls, and a recursive schema can overflow the C stack. So a
writer's schema is checked once, to be sure that every few values cost a read, and each record gets a budget of reads.
"""

import json
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader

from schemas.framing import Undecodable

MAX_DEPTH = 12
"""Of records, arrays and maps within one another. Our own schema has 4."""
MAX_TYPES = 5000
MAX_READS = 200_000
"""A number or a length takes a read for each byte, and text takes one more. 1,000 contacts take about 30,000."""
_MAX_FREE_VALUES = 4
"""For each read, the values that may take no bytes at all: records, and fields whose only type is null."""


class _Budgeted(BytesIO):
    reads_left = MAX_READS

    def read(self, size: int | None = -1, /) -> bytes:
        self.reads_left -= 1
        if self.reads_left < 0:
            raise Undecodable("the Avro record holds too many values")
        return super().read(size)


class WriterSchema:
    def __init__(self, texts: Sequence[str]) -> None:
        """`texts` is a schema, after those that it refers to. Raises `Undecodable` if it is unsafe to read with."""
        self._named: dict[str, Any] = {}
        self._types = 0
        try:
            for text in texts:
                self._schema = parse_schema(json.loads(text, object_hook=_only_timestamps), self._named)
        except Exception:
            raise Undecodable("the writer's schema is not valid Avro") from None
        self._weigh_repeated(self._schema, 0)

    def read(self, payload: bytes) -> Any:
        """Raises `Undecodable`."""
        # Counting reads in Python is slow, and a short payload cannot overspend.
        stream = BytesIO(payload) if len(payload) <= MAX_READS // 2 else _Budgeted(payload)
        try:
            document = schemaless_reader(stream, self._schema, None, handle_unicode_errors="replace")
        except Undecodable:
            raise
        except Exception:  # Damage shows as any of several built-in errors, and some quote the bytes.
            raise Undecodable("the Avro record is cut short, or does not fit the schema that it names") from None
        if stream.tell() < len(payload):
            raise Undecodable("the Avro record is longer than the schema that it names")
        return document

    def _weigh_repeated(self, schema: Any, depth: int, reads: int = 0) -> None:
        """Check a part whose number the data chooses, given the reads that choosing it takes."""
        free, own_reads = self._weigh(schema, depth)
        if free > _MAX_FREE_VALUES * (reads + own_reads):
            raise Undecodable("the writer's schema can repeat values that take no bytes")

    def _weigh(self, schema: Any, depth: int) -> tuple[int, int]:
        """How many values of one instance take no read, and how many take at least one."""
        self._types += 1
        if depth > MAX_DEPTH or self._types > MAX_TYPES:
            raise Undecodable(f"the writer's schema is recursive, over {MAX_DEPTH} deep or over {MAX_TYPES} types")
        match self._named.get(schema, schema) if isinstance(schema, str) else schema:
            case {"type": "record" | "error", "fields": fields}:
                weights = [self._weigh(field["type"], depth + 1) for field in fields]
                return 1 + sum(free for free, _ in weights), sum(reads for _, reads in weights)
            case "null" | {"type": "null"} | {"type": "fixed", "size": 0}:
                return 1, 0
            case {"type": "array", "items": items}:
                self._weigh_repeated(items, depth + 1)
            case {"type": "map", "values": values}:
                self._weigh_repeated(values, depth + 1, reads=1)
            case [*branches]:
                for branch in branches:
                    self._weigh_repeated(branch, depth, reads=1)
        return 0, 1


def _only_timestamps(node: dict[str, Any]) -> dict[str, Any]:
    """No field of ours needs another logical type, and converting one can fail or, for a huge decimal, crawl."""
    if "timestamp" not in str(node.get("logicalType", "timestamp")):
        del node["logicalType"]
    return node
