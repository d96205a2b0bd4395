"""Checks that records are as they were written: each one's hash, its link to the last, and the signatures."""

from collections.abc import MutableMapping
from datetime import datetime
from hashlib import sha256
from struct import Struct as Layout
from typing import NamedTuple

from msgspec import Struct

from schemas.evidence import StepType
from streams.evidence import encoding
from streams.evidence.records import FRAME_BYTES, Evidence
from streams.evidence.signing import Fault, Subject, TrustedKeys

_HEAD = Layout("q32s")
"""A chain's last record: its sequence and its hash."""


class Tally(Struct):
    """What was checked and found whole."""

    records: int = 0
    chains: int = 0
    unsigned: int = 0
    """Chains whose last records no signature covers yet, as is right while a notification is under way."""
    unsigned_since: datetime | None = None
    shortened: int = 0
    """Chains whose first records are gone, which only `evidence.audit_days` allows."""


class _Tail(NamedTuple):
    since: datetime
    unsigned_closure: str | None


def label(record: Evidence) -> str:
    return f"itinerary {record.itinerary_id!r}, chain {record.chain}, record {record.sequence}"


class Chains:
    """Follows chains whose records come in order, though they may be interleaved."""

    def __init__(
        self, trusted: TrustedKeys, tally: Tally, heads: MutableMapping[int, bytes], *, may_start_late: bool
    ) -> None:
        """`heads` is empty, and gets an entry for each chain until `end`."""
        self._trusted = trusted
        self._tally = tally
        self._may_start_late = may_start_late
        self._heads = heads
        self._unsigned: dict[int, _Tail] = {}

    def add(self, record: Evidence, value: bytes) -> None:
        """`record` is `value` decoded. Raises `Fault`."""
        try:
            digest = _digest(record, value)
            self._check_link(record)
            self._check_signature(record)
        except Fault as fault:
            raise Fault(f"{label(record)}: {fault}") from None
        self._heads[record.chain] = _HEAD.pack(record.sequence, digest)
        self._tally.records += 1

    def end(self) -> None:
        """No more records of these chains follow. Raises `Fault`."""
        tally = self._tally
        for tail in self._unsigned.values():
            if tail.unsigned_closure:
                raise Fault(f"{tail.unsigned_closure}: it closes a notification, but the signature on it is missing")
            tally.unsigned_since = min(tail.since, tally.unsigned_since or tail.since)
        tally.unsigned += len(self._unsigned)
        tally.chains += len(self._heads)
        self._heads.clear()
        self._unsigned.clear()

    def _check_link(self, record: Evidence) -> None:
        head = self._heads.get(record.chain)
        sequence, digest = _HEAD.unpack(head) if head else (0, None)
        if digest is None and record.sequence > 1 and self._may_start_late:
            self._tally.shortened += 1
        elif record.sequence <= sequence:
            raise Fault(f"it comes after record {sequence}, so it is out of order, a repeat or a fork")
        elif record.sequence > sequence + 1:
            raise Fault(f"record {sequence + 1} is missing before it")
        elif record.previous_hash != (digest.hex() if digest else None):
            raise Fault("its previous_hash is not the hash of the record before it")

    def _check_signature(self, record: Evidence) -> None:
        if record.signed_by is not None and record.signature is not None:
            self._trusted.check(Subject.RECORD, record.hash, record.signed_by, record.signature)
            self._unsigned.pop(record.chain, None)
        elif record.signed_by is not None or record.signature is not None:
            raise Fault("it has only one of signed_by and signature")
        else:
            tail = self._unsigned.setdefault(record.chain, _Tail(record.recorded_at, None))
            if record.type == StepType.NOTIFICATION_CLOSED:
                self._unsigned[record.chain] = tail._replace(unsigned_closure=label(record))


def _digest(record: Evidence, value: bytes) -> bytes:
    trailer = encoding.trailer(record.hash, record.signature)
    digest = sha256(value[FRAME_BYTES : -len(trailer)]).digest()
    if digest.hex() != record.hash or not value.endswith(trailer):
        raise Fault("its stored bytes do not match its hash")
    return digest
