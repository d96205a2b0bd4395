"""What the checker sees of a run: the input, the provider's ledger and the audit topic. It imports none of Gatecall."""

import json
import re
import sys
from dataclasses import dataclass, field
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import fastavro

SCHEMAS = Path(__file__).parents[2] / "schemas"
FRAME = 5
_GATE = re.compile(r"gate T(\d+)V(\d+)")


class Change(NamedTuple):
    """One gate change. Its gate names the trip and the version, so a text says which change it tells."""

    trip: int
    version: int
    poisoned: bool = False
    """The core is made to raise on it."""

    @property
    def itinerary_id(self):
        return f"trip-{self.trip}"

    @property
    def event_id(self):
        return f"{'poison' if self.poisoned else 'change'}-{self.trip}-{self.version}"

    @property
    def gate(self):
        return f"T{self.trip}V{self.version}"

    @staticmethod
    def told_in(text):
        """The first gate in a message is the new one."""
        return Change(*map(int, _GATE.search(text).groups()))


class Request(NamedTuple):
    """A line of the provider's ledger."""

    at: float
    key: str
    channel: str
    tells: Change
    taken: bool
    delivered: bool
    """The provider did say, or would have said, that it was delivered."""


class Step(NamedTuple):
    """An audit record. Messages in it are sealed, so `key` joins it to the ledger."""

    partition: int
    partition_sequence: int
    itinerary_id: str
    sequence: int
    previous_hash: str | None
    hash: str
    intact: bool
    """`hash` is that of the record's bytes."""
    at: float
    type: str
    event_id: str | None
    version: int | None
    notification_id: str | None
    channel: str | None
    key: str | None
    status: str | None
    reason: str | None
    route: str | None


@dataclass
class Run:
    """All of it as it stood after a calm phase."""

    changes: list[Change]
    ledger: list[Request]
    audit: list[Step]
    """In offset order within each partition."""
    dead_letters: int
    fallback_after: float
    grace: float
    """How late a fallback may be, not counting `outages`."""
    outages: list[tuple[float, float]] = field(default_factory=list)


def _evidence_schema():
    """With times left as numbers, which is twice as quick to read."""
    text = (SCHEMAS / "evidence.avsc").read_text(encoding="utf-8")
    return fastavro.parse_schema(json.loads(text, object_hook=lambda it: it["type"] if "logicalType" in it else it))


EVIDENCE = _evidence_schema()


def read_step(partition, value):
    record = fastavro.schemaless_reader(BytesIO(value[FRAME:]), EVIDENCE)
    trailer = BytesIO()
    fastavro.schemaless_writer(trailer, "string", record["hash"])
    hashed = value[FRAME : value.rindex(trailer.getvalue())]
    return Step(
        partition,
        record["partition_sequence"],
        sys.intern(record["itinerary_id"]),
        record["sequence"],
        record["previous_hash"],
        record["hash"],
        sha256(hashed).hexdigest() == record["hash"],
        record["recorded_at"] / 1000,
        sys.intern(record["type"]),
        record["event_id"],
        record["itinerary_version"],
        record["notification_id"],
        record["channel"],
        record["idempotency_key"],
        record["status"],
        record["reason"],
        (record["details"] or {}).get("route"),
    )
