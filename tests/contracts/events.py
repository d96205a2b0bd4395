"""A valid event to vary, and the ways in which upstream writes one."""

import copy
import json
from pathlib import Path

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from schemas import contracts

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "cancellation.json"
PRIVATE = ("2025550101", "traveller@example.com", "K7Q2MX")


def event(*, segment=None, change=None, contact=None, **fields):
    document = json.loads(EXAMPLE.read_bytes())
    for part, values in {"segments": segment, "changes": change, "contacts": contact}.items():
        document[part][0] |= values or {}
    return document | fields


def group(size, changes_each=1):
    [contact] = event()["contacts"]
    contacts = [contact | {"contact_id": f"traveller-{n}"} for n in range(size)]
    changes = [
        {"kind": "seat", "segment_id": f"leg-{leg}", "current": f"{n}A", "contact_ids": [f"traveller-{n}"]}
        for n in range(size)
        for leg in range(changes_each)
    ]
    return event(contacts=contacts, changes=changes)


def as_json(document):
    return json.dumps(document).encode()


def schema():
    return json.loads(contracts.text("itinerary_changed"))


def field(record, name):
    return next(each for each in record["fields"] if each["name"] == name)


def stock_avro(url, document, writer=None, topic="upstream", **conf):
    """The value and headers that confluent-kafka's own serializer makes."""
    text = json.dumps(writer) if isinstance(writer, dict) else writer or contracts.text("itinerary_changed")
    context = SerializationContext(topic, MessageField.VALUE, [])
    with SchemaRegistryClient({"url": url}) as client:
        return AvroSerializer(client, text, conf=conf)(copy.deepcopy(document), context), context.headers
