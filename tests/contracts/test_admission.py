import json
from datetime import UTC, datetime

import pytest
from confluent_kafka import murmur2
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, header_schema_id_serializer

from schemas import framing
from schemas.itinerary import MAX_CONTACTS, MAX_EVENT_BYTES, ItineraryChanged
from schemas.registry import RegistryUnavailable
from streams.dead_letters import MAX_ORIGINAL_BYTES, MAX_REASON, Original, open_original, read_dead_letter
from streams.runtime.outbox import MAX_RECORD_BYTES
from tests.contracts.events import as_json, event, field, group, schema, stock_avro
from tests.contracts.intake import SOURCE

CLEAN = ItineraryChanged.model_validate(event())
TRACE = b"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


async def test_a_change_is_placed_by_its_itinerary_whatever_its_key(intake):
    record = await intake.admit(as_json(event()), key=b"+12025550101")
    assert record[:3] == ("gatecall.changes", murmur2(b"example-trip", 4), b"example-trip")


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\r\n "])
async def test_json_needs_no_registry(intake, registry, start):
    registry.stop()
    assert await intake.event(start + as_json(event())) == CLEAN


async def test_stock_avro_is_read_with_one_look_up(intake, registry):
    value, _ = stock_avro(registry.url, event())
    registry.requests.clear()
    assert [await intake.event(value) for _ in range(3)] == [CLEAN] * 3
    assert registry.requests == ["GET /schemas/ids/1"]


async def test_stock_avro_is_read_with_its_schema_named_in_a_header(intake, registry):
    value, headers = stock_avro(registry.url, event(), **{"schema.id.serializer": header_schema_id_serializer})
    assert [name for name, _ in headers] == [framing.SCHEMA_HEADER]
    assert await intake.event(value, headers) == CLEAN
    assert await intake.event(dict(headers)[framing.SCHEMA_HEADER] + value) == CLEAN
    assert await intake.event(value, [(framing.SCHEMA_HEADER, framing.frame(1, b""))]) == CLEAN


async def test_a_writer_may_add_drop_reorder_and_rename_what_is_optional(intake, registry):
    writer = schema() | {"name": "TripUpdate", "namespace": "com.example"}
    writer["fields"].remove(field(writer, "action_url"))
    writer["fields"].reverse()
    writer["fields"].insert(2, {"name": "tags", "type": {"type": "map", "values": ["null", "double"]}})
    writer["fields"].append({"name": "trace", "type": {"type": "string", "logicalType": "uuid"}})
    field(writer, "urgency")["type"] = ["null", {"type": "enum", "name": "Urgency", "symbols": ["urgent"]}]
    value, _ = stock_avro(registry.url, event(tags={"a": 1.5}, trace="0" * 32), writer)
    assert await intake.event(value) == CLEAN


@pytest.mark.parametrize("unit", ["millis", "micros"])
async def test_a_writer_may_use_timestamps_but_not_local_ones(intake, registry, unit):
    writer = schema()
    field(writer, "occurred_at")["type"] = {"type": "long", "logicalType": f"timestamp-{unit}"}
    value, _ = stock_avro(registry.url, event(occurred_at=datetime(2026, 1, 15, 14, 30, tzinfo=UTC)), writer)
    assert await intake.event(value) == CLEAN

    field(writer, "occurred_at")["type"]["logicalType"] = f"local-timestamp-{unit}"
    value, _ = stock_avro(registry.url, event(occurred_at=1768487400000), writer)
    assert "occurred_at: has no UTC offset" in await intake.reason(value)


async def test_bytes_that_are_not_utf8_spoil_only_their_contact(intake, registry):
    value, _ = stock_avro(registry.url, event())
    assert (await intake.event(value.replace(b"en-US", b"en-U\xff"))).contacts[0].locale == "en-U\ufffd"


async def test_the_largest_group_is_admitted_in_both_formats(intake, registry):
    document = group(MAX_CONTACTS, 2)
    for value in as_json(document), stock_avro(registry.url, document)[0]:
        assert await intake.event(value) == ItineraryChanged.model_validate(document)


@pytest.mark.parametrize(
    ("headers", "carried"),
    [
        ([("phone", b"+12025550101"), ("traceparent", TRACE)], [("traceparent", TRACE)]),
        ([("Traceparent", TRACE.decode())], [("traceparent", TRACE)]),
        ([("traceparent", b"traveller@example.com"), ("traceparent", None)], None),
        ([("traceparent", TRACE + b"\n")], None),
        ([("traceparent", b"00-" + b"0" * 32 + TRACE[35:])], None),
    ],
)
async def test_only_a_valid_traceparent_is_carried_on(intake, headers, carried):
    assert (await intake.admit(as_json(event()), headers)).headers == carried


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "value is null"),
        (b"", "value is empty"),
        (b"call +12025550101", "neither framed Avro nor readable JSON: Expecting value at character 1"),
        (b'{"a": "\xff"}', "byte 8 is not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"1" * 5000, "too many digits"),
        (b"[]", "Input should be a valid dictionary"),
        (b"\0\0\0", "schema id is cut short"),
        (b"\0\0\0\0\x63abc", "schema 99 is not in the registry"),
        (b"\0\xff\xff\xff\xffabc", "not a possible schema id"),
        (b"\1" + b"\7" * 20, "is not in the registry"),
        (as_json(event(occurred_at="K7Q2MX", urgency="traveller@example.com")), "; urgency: Input should be"),
        (as_json(event(padding="x" * MAX_EVENT_BYTES)), "the limit is 1048576"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_a_bad_record_becomes_a_dead_letter_that_names_the_cause_and_keeps_the_original(intake, value, reason):
    record = await intake.admit(value, [("a", b"+12025550101"), ("b", None)], key=b"K7Q2MX")
    letter = read_dead_letter(record.value)
    assert (record.topic, record.key, letter.source) == ("gatecall.dead-letters", b"upstream:3:41", SOURCE)
    assert reason in letter.reason
    original = open_original(intake.keyring, letter.sealed)
    assert original == Original(b"K7Q2MX", value, [("a", b"+12025550101"), ("b", None)])


async def test_damaged_avro_is_a_dead_letter(intake, registry):
    value, _ = stock_avro(registry.url, event())
    assert "cut short" in await intake.reason(value[:-9])
    assert "longer than the schema" in await intake.reason(value + b"\0")


async def test_a_schema_of_another_type_is_a_dead_letter(intake, registry):
    with SchemaRegistryClient({"url": registry.url}) as client:
        schema_id = client.register_schema("other", Schema(json.dumps({"type": "object"}), "JSON"))
    assert "not an Avro schema" in await intake.reason(framing.frame(schema_id, b"{}"))


@pytest.mark.parametrize(("size", "kept"), [(MAX_ORIGINAL_BYTES - 100, True), (MAX_RECORD_BYTES * 2, False)])
async def test_a_dead_letter_always_fits_its_topic(intake, size, kept):
    record = await intake.admit(b"x" * size)
    assert len(record.value) < MAX_RECORD_BYTES - 1000
    assert (read_dead_letter(record.value).sealed is not None) == kept


async def test_thousands_of_faults_make_a_short_reason(intake):
    assert len(await intake.reason(as_json(event(changes=[{}] * 2000)))) == MAX_REASON


async def test_an_outage_is_never_a_dead_letter_and_is_not_remembered(intake, registry):
    value, _ = stock_avro(registry.url, event())
    registry.available = False
    with pytest.raises(RegistryUnavailable, match="503"):
        await intake.admit(value)
    registry.stop()
    with pytest.raises(RegistryUnavailable, match="cannot reach"):
        await intake.admit(value)
    registry.available = True
    registry.start()
    assert await intake.event(value) == CLEAN


async def test_a_fault_of_our_own_is_a_dead_letter_that_quotes_nothing(intake, monkeypatch):
    monkeypatch.setattr(ItineraryChanged, "model_validate", lambda document: {}[document["booking_reference"]])
    assert "raised KeyError, which is a fault in Gatecall" in await intake.reason(as_json(event()))
