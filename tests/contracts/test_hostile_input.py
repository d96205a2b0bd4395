"""Seeded fuzzing of admission, and records that are built to exhaust a reader."""

import asyncio
import json
import random
import resource
import subprocess
import sys
from io import BytesIO

import msgspec
from fastavro import schemaless_writer

from schemas import contracts, framing
from schemas.itinerary import MAX_EVENT_BYTES, ItineraryChanged
from streams.admission import open_change
from streams.dead_letters import read_dead_letter
from tests.contracts.events import PRIVATE, ROOT, as_json, event, schema
from tests.contracts.intake import SOURCE, Intake, KnownSchemas

OURS = contracts.text("itinerary_changed")
ODD_VALUES = [
    *(None, True, False, 0, -1, 2**63, 10**400, 1.5, float("nan"), float("inf"), [], {}, [None], [[]], {"kind": 1}),
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "\u200b",
        "ß" * 16,
        "İx",
        "aB" * 32,
        "x" * 319 + " y",
        "UAUA1",
        "unnamed-0",
        "0",
        "seat",
    ),
    *("delay", "0001-01-01T00:00+23:59", "2027-03-01T14:00:00+05:30:15", "2027-W09-1T14Z", "2027-03-01T14:00Z"),
]


def avro(document):
    return framing.encode(0, contracts.parsed("itinerary_changed"), document)


async def judge(intake, value, headers=None):
    """Whether it was admitted. Either way there is a cause that we foresaw, or an event that can be used."""
    record = await intake.admission.admit(SOURCE, None, value, headers)
    if record.topic == intake.topics.dead_letters:
        reason = read_dead_letter(record.value).reason
        assert "fault in Gatecall" not in reason, value
        assert not any(secret in reason for secret in PRIVATE), value
        return False
    opened = open_change(intake.keyring, record.value)
    plain = opened.model_dump(mode="json")
    assert b"\\u0000" not in msgspec.json.encode(plain), value
    assert ItineraryChanged.model_validate(plain) == opened, value
    assert record.key == opened.itinerary_id.encode()
    assert avro(plain)
    return True


async def test_damaged_bytes_end_as_an_event_or_a_dead_letter():
    rng, intake, admitted = random.Random(1), Intake(KnownSchemas(OURS)), 0
    for _ in range(6000):
        value = bytearray(rng.choice([avro, as_json])(event()))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(value))
            value[at : at + rng.choice([0, 1, 1, 1, 9])] = rng.choice([rng.randbytes(1), b"", b"\xff" * 9 + b"\x01"])
        headers = [(framing.SCHEMA_HEADER, bytes(value[: rng.randrange(20)]))] if rng.random() < 0.1 else None
        admitted += await judge(intake, bytes(value), headers)
    assert 100 < admitted < 5900


async def test_odd_values_in_any_field_end_as_an_event_or_a_dead_letter():
    rng, intake, admitted = random.Random(2), Intake(KnownSchemas(OURS)), 0
    for _ in range(5000):
        document = ItineraryChanged.model_validate(event()).model_dump(mode="json")
        records = [document, *document["segments"], *document["changes"], *document["contacts"]]
        for record in rng.choices(records, k=rng.randint(1, 3)):
            record[rng.choice(list(record))] = rng.choice(ODD_VALUES)
        admitted += await judge(intake, as_json(document))
    assert 500 < admitted < 4500


def number(value):
    stream = BytesIO()
    schemaless_writer(stream, "long", value)
    return stream.getvalue()


def record(name, *types):
    return {"type": "record", "name": name, "fields": [{"name": f"f{n}", "type": t} for n, t in enumerate(types)]}


def array(items):
    return record("Top", {"type": "array", "items": items})


def bombs():
    """A writer's schema, a payload and what the refusal says."""
    endless, room = number(2**62), MAX_EVENT_BYTES - 100
    laughs = record("L0", "null", "null")
    for level in range(1, 10):
        laughs = record(f"L{level}", laughs, *[f"L{level - 1}"] * 9)
    deep = "int"
    for _ in range(50):
        deep = {"type": "array", "items": deep}
    before_contacts = avro(event(contacts=[]))[5:-1]
    huge_decimal = record("Top", {"type": "bytes", "logicalType": "decimal", "precision": 10**7})
    return [
        (array("null"), endless, "take no bytes"),
        (array(record("Empty")), endless, "take no bytes"),
        (array({"type": "fixed", "name": "Nothing", "size": 0}), endless, "the writer's schema"),
        (array(record("Wide", "boolean", *["null"] * 1000)), endless + bytes(room), "take no bytes"),
        (array(record("A", record("B", record("C", record("D", "boolean"))))), endless + bytes(room), "too many"),
        (record("Node", ["null", "Node"]), b"\2" * room, "recursive"),
        (laughs, b"", "over 5000 types"),
        (record("Top", deep), b"\2" * 50, "over 12 deep"),
        (huge_decimal, number(room) + b"\x7f" * room, "event_id: Field required"),
        (record("Top", "Missing"), b"", "not valid Avro"),
        (schema(), endless, "cut short"),
        (schema(), b"\xff" * room, "too many values"),
        (schema(), before_contacts + endless, "cut short"),
        (schema(), before_contacts + endless + bytes(room - 1000), "too many values"),
    ]


async def defuse():
    for writer, payload, expected in bombs():
        reason = await Intake(KnownSchemas(json.dumps(writer))).reason(framing.frame(0, payload))
        assert expected in reason, (expected, reason)
    for part in "segments", "changes", "contacts":
        assert f"{part}: " in await Intake(None).reason(as_json(event(**{part: [{}] * 250_000})))
    assert "contact_ids" in await Intake(None).reason(as_json(event(change={"contact_ids": [[]] * 250_000})))


def test_records_built_to_exhaust_the_reader_are_refused_under_a_cap_on_time_and_memory():
    subprocess.run([sys.executable, "-m", "tests.contracts.test_hostile_input"], cwd=ROOT, check=True)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_DATA, (512 * 2**20, 512 * 2**20))
    asyncio.run(defuse())
