"""Turns a decision into records for the audit, outcomes and keys topics. It is the hottest path in the system."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec import Struct

from connectors.vocabulary import Trace
from schemas import framing
from schemas.evidence import StepType
from streams.core.effects import Decision, Wording
from streams.core.state import Itinerary
from streams.evidence import encoding
from streams.evidence.entries import ContactKey, key_name
from streams.evidence.keyring import Keyring, Purpose
from streams.evidence.records import SealedAnswer, SealedMessage, evidence_path
from streams.evidence.sealing import DataKey, Particulars, Words, keyed_hash, packed
from streams.evidence.settings import KEY_BYTES
from streams.evidence.signing import Signer, Subject
from streams.runtime.outbox import Record

if TYPE_CHECKING:
    from streams.settings import Settings

_DAY = 86400.0
_NO_TRACE = Trace()


class LiveKey(Struct, array_like=True):
    """A contact's key, and what its entry in the keys topic last said."""

    key_id: str
    secret: bytes
    particulars: Particulars | None = None
    lookups: list[str] = []
    needed_until: float = 0


class Chain(Struct, array_like=True):
    """Where an itinerary's evidence has got to. It holds bare keys: store it only inside a sealed row."""

    id: int = 0
    sequence: int = 0
    head: str | None = None
    keys: dict[str, LiveKey] = {}
    erased: set[str] = set()

    def __repr__(self) -> str:
        return f"Chain({self.id}, {self.sequence})"


class Recorder:
    def __init__(self, settings: "Settings", keyring: Keyring, schema_ids: Mapping[str, int]) -> None:
        self._topics = settings.topics
        self._keyring = keyring
        self._signer = Signer(settings.keys)
        self._base_url = (settings.evidence.base_url or "").rstrip("/")
        self._frames = {topic: framing.frame(schema_id, b"") for topic, schema_id in schema_ids.items()}

    def record(
        self,
        chain: Chain,
        itinerary: Itinerary,
        decision: Decision,
        *,
        now: float,
        partition: int,
        partition_sequence: int,
        at_rest: bool,
        headers: list[tuple[str, str | bytes | None]] | None,
    ) -> list[Record]:
        """Extend `chain` by one audit record a step, numbered from `partition_sequence + 1`.

        `itinerary` is as the decision left it. Commit the records and the chain in one transaction.
        """
        records: list[Record] = []
        itinerary_id, topics = itinerary.itinerary_id, self._topics
        recorded_at = encoding.instant(now)
        itinerary_uri = self._base_url + evidence_path(itinerary_id)
        types = [step.type for step in decision.steps]
        if StepType.CHANGE_RECEIVED in types:
            records += self._keep_keys(chain, itinerary, now, partition)
        to_sign = partition_sequence + len(types) if at_rest or StepType.NOTIFICATION_CLOSED in types else None

        frame = self._frames[topics.audit]
        for position, step in enumerate(decision.steps, partition_sequence + 1):
            chain.id = chain.id or position
            chain.sequence += 1
            key = chain.keys.get(step.contact_id or "")
            signed = position == to_sign
            body = encoding.hashed_part(
                step,
                partition_sequence=position,
                itinerary_id=itinerary_id,
                chain=chain.id,
                sequence=chain.sequence,
                recorded_at=recorded_at,
                evidence_uri=_uri(itinerary_uri, step.notification_id),
                message=None if step.wording is None else _seal_message(step.wording, key, chain.sequence),
                answer=_seal_answer(step.trace, key, chain.sequence),
                signed_by=self._signer.key_id if signed else None,
                previous_hash=chain.head,
            )
            chain.head = digest = sha256(body).hexdigest()
            trailer = encoding.trailer(digest, self._signer.sign(Subject.RECORD, digest) if signed else None)
            # With the hash in the key, compaction keeps both sides of a fork for `verify` to find.
            name = f"{itinerary_id}/{chain.id}/{chain.sequence}/{digest[:16]}"
            records.append(Record(topics.audit, partition, name.encode(), frame + body + trailer, headers))
            if step.type is StepType.CONTACT_ERASED and step.contact_id is not None:
                chain.erased.add(step.contact_id)
                if key is not None:
                    del chain.keys[step.contact_id]
                    records.append(Record(topics.keys, partition, key_name(key.key_id), None))

        for notification_id, standing in {each.notification_id: each for each in decision.standings}.items():
            body = encoding.outcome(standing, itinerary_id, recorded_at, _uri(itinerary_uri, notification_id))
            value = self._frames[topics.outcomes] + body
            records.append(Record(topics.outcomes, partition, notification_id.encode(), value, headers))
        return records

    def _keep_keys(self, chain: Chain, itinerary: Itinerary, now: float, partition: int) -> list[Record]:
        """Give each new contact a key, and write the entries that are out of date. Only an event leads here."""
        records = []
        needed_until = max(now, itinerary.needed_until)
        for contact_id, contact in itinerary.contacts.items():
            if contact_id in chain.erased and not (contact.phone or contact.email):
                continue
            key = chain.keys.get(contact_id)
            if key is None:
                key = chain.keys[contact_id] = LiveKey(os.urandom(12).hex(), os.urandom(KEY_BYTES))
            particulars = Particulars(contact.phone, contact.email, itinerary.booking_reference)
            if particulars != key.particulars:
                key.particulars = particulars
                key.lookups = list(dict.fromkeys(key.lookups + particulars.lookups(self._keyring)))
            elif needed_until <= key.needed_until:
                continue
            # A day to spare, so that a storm's many small delays do not each rewrite the entry.
            key.needed_until = max(key.needed_until, needed_until + _DAY)
            entry = ContactKey(
                contact_id,
                key.key_id,
                wrapped=self._keyring.seal(Purpose.CONTACT_KEY, key.secret),
                sealed=DataKey(key.secret).seal(packed(particulars)),
                lookups=key.lookups,
                needed_until=datetime.fromtimestamp(key.needed_until, UTC),
            )
            value = self._frames[self._topics.keys] + encoding.key_entry(itinerary.itinerary_id, entry)
            records.append(Record(self._topics.keys, partition, key_name(key.key_id), value))
        return records


def _uri(itinerary_uri: str, notification_id: str | None) -> str:
    return f"{itinerary_uri}/notifications/{notification_id}" if notification_id else itinerary_uri


def _seal(
    plain: bytes | None, key: LiveKey | None, sequence: int, part: str
) -> tuple[str, str, bytes] | tuple[None, None, None]:
    """With no key, the contact was erased, and what came late about them is dropped."""
    if key is None or not plain:
        return None, None, None
    data_key = DataKey(key.secret)
    return key.key_id, keyed_hash(data_key.hash_key(sequence, part), plain), data_key.seal(plain)


def _seal_message(wording: Wording, key: LiveKey | None, sequence: int) -> SealedMessage:
    plain = packed(Words(wording.to, wording.subject, wording.text, wording.html))
    return SealedMessage(
        wording.template_version,
        wording.locale,
        wording.consent_basis,
        wording.destination_class,
        wording.segments,
        *_seal(plain, key, sequence, "message"),
    )


def _seal_answer(trace: Trace | None, key: LiveKey | None, sequence: int) -> SealedAnswer | None:
    if trace is None or trace == _NO_TRACE:
        return None
    sealed = _seal(trace.raw, key, sequence, "answer")
    return SealedAnswer(trace.status_code, trace.error_code, trace.correlation_id, *sealed)
