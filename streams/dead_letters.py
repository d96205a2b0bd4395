"""What becomes of a record that cannot be used: where it was, why, and the record itself under seal."""

from datetime import UTC, datetime
from zlib import crc32

import msgspec
from msgspec import Struct

from schemas.framing import Headers
from streams.evidence.keyring import Keyring, Purpose
from streams.runtime.outbox import MAX_RECORD_BYTES, Record
from streams.topics import Topics

TIMER = "timer"
"""The source topic of a dead letter that no record caused."""
MAX_ORIGINAL_BYTES = MAX_RECORD_BYTES * 5 // 8
"""What still fits in a record once it is in base64."""
MAX_REASON = 1000


class Source(Struct, frozen=True):
    topic: str
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class Original(Struct, frozen=True, array_like=True):
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


class DeadLetter(Struct, frozen=True):
    """JSON on the topic, so that writing one never waits for the registry."""

    source: Source
    reason: str
    recorded_at: datetime
    sealed: bytes | None
    """The `Original`, or None if it was too large to keep."""


def dead_letter(
    topics: Topics,
    keyring: Keyring,
    source: Source,
    reason: str,
    key: bytes | None,
    value: bytes | None,
    headers: Headers | None,
) -> Record:
    """`reason` is stored in the clear: it may name fields, and must quote no value."""
    kept = [(name, given.encode() if isinstance(given, str) else given) for name, given in headers or ()]
    original = msgspec.msgpack.encode(Original(key, value, kept))
    sealed = keyring.seal(Purpose.INTAKE, original) if len(original) <= MAX_ORIGINAL_BYTES else None
    if len(reason) > MAX_REASON:
        reason = reason[: MAX_REASON - 3] + "..."
    name = str(source).encode()
    letter = DeadLetter(source, reason, datetime.now(UTC), sealed)
    return Record(topics.dead_letters, crc32(name) % topics.partitions, name, msgspec.json.encode(letter))


def read_dead_letter(value: bytes) -> DeadLetter:
    """Raises `msgspec.DecodeError`."""
    return msgspec.json.decode(value, type=DeadLetter)


def open_original(keyring: Keyring, sealed: bytes) -> Original:
    """Raises `SealBroken` or `UnknownKey`."""
    return msgspec.msgpack.decode(keyring.open(Purpose.INTAKE, sealed), type=Original)
