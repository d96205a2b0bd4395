"""The quick encoders write the bytes that fastavro would."""

from datetime import UTC, datetime
from io import BytesIO

import fastavro
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from connectors.vocabulary import Channel
from schemas import contracts
from schemas.evidence import StepType
from streams.core.effects import Standing, Step
from streams.evidence import encoding
from streams.evidence.entries import ContactKey, Entry, encode_entry
from streams.evidence.records import SealedAnswer, SealedMessage

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
texts = st.text(max_size=8) | st.sampled_from([63, 64, 2047, 2048, 70_000]).map(lambda size: "x" * size)
longs = st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-1, 0, 63, 64, 2047, 2048])
seconds = st.integers(0, 2**35).map(lambda eighths: eighths / 8)
blobs = texts.map(str.encode)


def maybe(strategy):
    return st.none() | strategy


sealed = {"key_id": maybe(texts), "hash": maybe(texts), "sealed": maybe(blobs)}
TEXT_FIELDS = "event_id notification_id contact_id idempotency_key provider provider_message_id status reason"
steps = st.builds(
    Step,
    type=st.sampled_from(StepType),
    channel=maybe(st.sampled_from(Channel)),
    itinerary_version=maybe(longs),
    attempt=maybe(longs),
    requested_at=maybe(seconds),
    next_poll_at=maybe(seconds),
    details=maybe(st.dictionaries(texts, texts, min_size=1, max_size=3)),
    **{name: maybe(texts) for name in [*TEXT_FIELDS.split(), "policy_version", "actor"]},
)
surroundings = st.fixed_dictionaries(
    {
        **dict.fromkeys(["partition_sequence", "chain", "sequence"], longs),
        **dict.fromkeys(["itinerary_id", "evidence_uri"], texts),
        **dict.fromkeys(["signed_by", "previous_hash"], maybe(texts)),
        "message": maybe(st.builds(SealedMessage, texts, texts, maybe(texts), texts, maybe(longs), **sealed)),
        "answer": maybe(st.builds(SealedAnswer, maybe(longs), maybe(texts), maybe(texts), **sealed)),
    }
)
standings = st.builds(
    Standing,
    **dict.fromkeys(["notification_id", "contact_id", "urgency", "state"], texts),
    **dict.fromkeys(["outcome", "fallback_reason"], maybe(texts)),
    **dict.fromkeys(["needs_call", "closed"], st.booleans()),
    itinerary_version=longs,
    occurred_at=seconds,
    reached_at=maybe(seconds),
)
moments = seconds.map(lambda value: datetime.fromtimestamp(value, UTC))


def by_fastavro(schema, fields):
    fields = {name: int(value * 1000) if isinstance(value, float) else value for name, value in fields.items()}
    body = BytesIO()
    fastavro.schemaless_writer(body, contracts.parsed(schema), fields)
    return body.getvalue()


@quick
@given(steps, surroundings, seconds, maybe(texts))
def test_an_evidence_record(step, around, now, signature):
    ours = encoding.hashed_part(step, recorded_at=encoding.instant(now), **around) + encoding.trailer("ab", signature)
    parts = {name: around[name] and asdict(around[name]) for name in ("message", "answer")}
    rest = {"format": 1, "recorded_at": now, "hash": "ab", "signature": signature}
    assert ours == by_fastavro("evidence", asdict(step) | around | parts | rest)


@quick
@given(standings, texts, seconds, texts)
def test_an_outcome(standing, itinerary_id, now, uri):
    rest = {"itinerary_id": itinerary_id, "recorded_at": now, "evidence_uri": uri}
    ours = encoding.outcome(standing, itinerary_id, encoding.instant(now), uri)
    assert ours == by_fastavro("outcome", asdict(standing) | rest)


@quick
@given(texts, st.builds(ContactKey, texts, texts, blobs, blobs, st.lists(texts, max_size=3), moments))
def test_a_key_entry(itinerary_id, key):
    assert encoding.key_entry(itinerary_id, key) == encode_entry(b"", Entry(itinerary_id, key))
