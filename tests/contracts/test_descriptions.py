"""The AsyncAPI document and the contracts page say what the code does."""

import json
from functools import reduce

import jsonschema
import pytest
import yaml

from schemas import avro, itinerary
from schemas.kinds import SYNONYMS
from streams.admin import subjects
from streams.dead_letters import MAX_ORIGINAL_BYTES
from streams.evidence.settings import generate_keys
from streams.sandbox.config import gateway_providers
from streams.settings import Settings
from tests.contracts.events import ROOT
from tests.contracts.intake import Intake

API = yaml.safe_load((ROOT / "schemas" / "asyncapi.yaml").read_bytes())
PAGE = (ROOT / "docs" / "contracts.md").read_text(encoding="utf-8")


def resolve(node):
    return reduce(dict.__getitem__, node["$ref"].removeprefix("#/").split("/"), API)


def payloads(action):
    channels = [resolve(each["channel"]) for each in API["operations"].values() if each["action"] == action]
    return {each["address"]: message["payload"] for each in channels for message in each["messages"].values()}


def test_each_channel_is_a_default_topic_with_the_schema_that_is_registered_for_it():
    nowhere = "http://127.0.0.1:1"
    settings = Settings(
        kafka={"bootstrap": "127.0.0.1:1"},
        registry={"url": nowhere},
        keys=generate_keys(),
        providers=gateway_providers(nowhere),
    )
    topics, sent = settings.topics, payloads("send")
    assert [each["schema"]["$ref"] for each in payloads("receive").values()] == ["./itinerary_changed.avsc"]
    assert list(payloads("receive")) == settings.upstream_topics
    assert list(sent) == [topics.audit, topics.outcomes, topics.dead_letters]
    for topic in topics.audit, topics.outcomes:
        assert sent[topic]["schema"]["$ref"] == f"./{subjects(settings)[f'{topic}-value']}.avsc"
    assert [name for name in vars(topics).values() if isinstance(name, str) and f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize("size", [1, MAX_ORIGINAL_BYTES])
async def test_a_dead_letter_is_as_described(size):
    letter = json.loads((await Intake(None).admit(b"x" * size)).value)
    described = resolve(payloads("send")["gatecall.dead-letters"])
    jsonschema.validate(letter, described)
    assert letter.keys() == described["properties"].keys()


def test_the_page_names_every_field_spelling_and_limit():
    models = itinerary.ItineraryChanged, itinerary.Segment, itinerary.Change, itinerary.Contact
    names = [name for model in models for name in model.model_fields]
    names += [name for kind, others in SYNONYMS.items() for name in (kind, *others)]
    assert [name for name in names if f"`{name}`" not in PAGE] == []
    limits = [value for module in (itinerary, avro) for name, value in vars(module).items() if name.startswith("MAX_")]
    assert [limit for limit in limits if f" {limit:,}" not in PAGE] == []
