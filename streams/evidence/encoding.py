"""Writes the Avro of the three records that every notification produces.

fastavro takes 28 µs over an evidence record, for its many unions, and a notification has six or more. These
functions take a fraction of that, and a property test holds them to the bytes that fastavro writes.
"""

from functools import lru_cache

from streams.core.effects import Standing, Step
from streams.evidence.entries import ContactKey
from streams.evidence.records import FORMAT, SealedAnswer, SealedMessage

NULL = b"\x00"
_SOME = b"\x02"
_END = b"\x00"
_SHORT = 2048


def _varint(number: int) -> bytes:
    rest = (number << 1) ^ (number >> 63)
    out = []
    while rest > 0x7F:
        out.append(rest & 0x7F | 0x80)
        rest >>= 7
    out.append(rest)
    return bytes(out)


_LONGS = [_varint(number) for number in range(_SHORT)]
_SOME_LONGS = [_SOME + encoded for encoded in _LONGS]


def long(number: int) -> bytes:
    return _LONGS[number] if 0 <= number < _SHORT else _varint(number)


@lru_cache(maxsize=4096)
def instant(seconds: float) -> bytes:
    return _varint(round(seconds * 1000))


def text(value: str) -> bytes:
    data = value.encode()
    return (_LONGS[size] if (size := len(data)) < _SHORT else _varint(size)) + data


def optional_text(value: str | None) -> bytes:
    if value is None:
        return NULL
    data = value.encode()
    return (_SOME_LONGS[size] if (size := len(data)) < _SHORT else _SOME + _varint(size)) + data


def _blob(data: bytes) -> bytes:
    return long(len(data)) + data


def _optional_long(number: int | None) -> bytes:
    return NULL if number is None else _SOME + long(number)


def _optional_instant(seconds: float | None) -> bytes:
    return NULL if seconds is None else _SOME + instant(seconds)


def _details(details: dict[str, str] | None) -> bytes:
    if not details:
        return NULL
    return b"".join([_SOME, long(len(details)), *[text(name) + text(value) for name, value in details.items()], _END])


def _sealed(part: SealedMessage | SealedAnswer) -> bytes:
    sealed = NULL if part.sealed is None else _SOME + _blob(part.sealed)
    return optional_text(part.key_id) + optional_text(part.hash) + sealed


def _message(message: SealedMessage) -> bytes:
    return b"".join(
        (
            _SOME,
            text(message.template_version),
            text(message.locale),
            optional_text(message.consent_basis),
            text(message.destination_class),
            _optional_long(message.segments),
            _sealed(message),
        )
    )


def _answer(answer: SealedAnswer) -> bytes:
    return b"".join(
        (
            _SOME,
            _optional_long(answer.status_code),
            optional_text(answer.error_code),
            optional_text(answer.correlation_id),
            _sealed(answer),
        )
    )


def hashed_part(
    step: Step,
    *,
    partition_sequence: int,
    itinerary_id: str,
    chain: int,
    sequence: int,
    recorded_at: bytes,
    evidence_uri: str,
    message: SealedMessage | None,
    answer: SealedAnswer | None,
    signed_by: str | None,
    previous_hash: str | None,
) -> bytes:
    """An evidence record up to its `hash`. `recorded_at` is from `instant`, once for a decision's records."""
    return b"".join(
        (
            _LONGS[FORMAT],
            long(partition_sequence),
            text(itinerary_id),
            long(chain),
            long(sequence),
            text(step.type),
            recorded_at,
            optional_text(step.event_id),
            _optional_long(step.itinerary_version),
            optional_text(step.notification_id),
            optional_text(step.contact_id),
            optional_text(step.channel),
            _optional_long(step.attempt),
            optional_text(step.idempotency_key),
            optional_text(step.provider),
            optional_text(step.provider_message_id),
            _optional_instant(step.requested_at),
            optional_text(step.status),
            _optional_instant(step.next_poll_at),
            optional_text(step.reason),
            optional_text(step.policy_version),
            optional_text(step.actor),
            _details(step.details),
            optional_text(evidence_uri),
            NULL if message is None else _message(message),
            NULL if answer is None else _answer(answer),
            optional_text(signed_by),
            optional_text(previous_hash),
        )
    )


def trailer(digest: str, signature: str | None) -> bytes:
    """The rest of an evidence record."""
    return text(digest) + optional_text(signature)


def outcome(standing: Standing, itinerary_id: str, recorded_at: bytes, evidence_uri: str) -> bytes:
    return b"".join(
        (
            text(standing.notification_id),
            text(itinerary_id),
            long(standing.itinerary_version),
            text(standing.contact_id),
            text(standing.urgency),
            text(standing.state),
            optional_text(standing.outcome),
            optional_text(standing.fallback_reason),
            instant(standing.occurred_at),
            _optional_instant(standing.reached_at),
            bytes((standing.needs_call, standing.closed)),
            recorded_at,
            text(evidence_uri),
        )
    )


def key_entry(itinerary_id: str, key: ContactKey) -> bytes:
    return b"".join(
        (
            text(itinerary_id),
            _SOME,
            text(key.contact_id),
            text(key.key_id),
            _blob(key.wrapped),
            _blob(key.sealed),
            long(len(key.lookups)) if key.lookups else b"",
            *map(text, key.lookups),
            _END,
            instant(key.needed_until.timestamp()),
            NULL,
        )
    )
