"""`released/NAME/` keeps every version of a schema that has shipped. Add to it at a release, and never edit it."""

import json
from pathlib import Path

import pytest
from avro.compatibility import ReaderWriterCompatibilityChecker, SchemaCompatibilityType
from avro.schema import parse

from schemas import contracts
from schemas.itinerary import Change, Contact, ItineraryChanged, Segment
from tests.contracts.events import ROOT, field, schema

RELEASED = Path(__file__).with_name("released")
NAMES = sorted({path.stem for path in (*ROOT.glob("schemas/*.avsc"), *RELEASED.iterdir())})


def faults(new, old):
    """Why either of two schemas cannot read what the other wrote, by Apache Avro's own rules."""
    results = [
        ReaderWriterCompatibilityChecker().get_compatibility(parse(reader), parse(writer))
        for reader, writer in ((new, old), (old, new))
    ]
    return [(r.messages, r.locations) for r in results if r.compatibility is not SchemaCompatibilityType.compatible]


@pytest.mark.parametrize("name", NAMES)
def test_a_schema_is_compatible_both_ways_with_every_released_version(name):
    versions = sorted((RELEASED / name).glob("*.avsc"))
    assert versions, f"copy schemas/{name}.avsc into {RELEASED / name}"
    for version in versions:
        assert faults(contracts.text(name), version.read_text()) == [], version.name


@pytest.mark.parametrize(
    ("edit", "compatible"),
    [
        (lambda s: s["fields"].append({"name": "new", "type": ["null", "string"], "default": None}), True),
        (lambda s: s["fields"].append({"name": "new", "type": "string"}), False),
        (lambda s: s["fields"].remove(field(s, "event_id")), False),
        (lambda s: field(s, "itinerary_version").update(type="int"), False),
        (lambda s: field(field(s, "contacts")["type"]["items"], "phone")["type"].append("long"), False),
    ],
)
def test_the_check_tells_a_safe_change_from_a_breaking_one(edit, compatible):
    edit(edited := schema())
    assert (faults(json.dumps(edited), contracts.text("itinerary_changed")) == []) == compatible


@pytest.mark.parametrize(
    ("part", "model"), [(None, ItineraryChanged), ("segments", Segment), ("changes", Change), ("contacts", Contact)]
)
def test_the_models_and_the_schema_require_the_same_fields(part, model):
    record = field(schema(), part)["type"]["items"] if part else schema()
    required = {each["name"]: "default" not in each for each in record["fields"]}
    assert required == {name: info.is_required() for name, info in model.model_fields.items()}
