"""What Gatecall relies on in a registry, held against the sandbox's stand-in and against the real Apicurio."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import aclosing
from hashlib import sha256
from pathlib import Path

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import MessageField, SerializationContext

from schemas import contracts, framing
from schemas.itinerary import ItineraryChanged
from schemas.registry import SchemaRejected
from streams.sandbox import jars
from streams.sandbox.child import Child
from streams.sandbox.ports import free_port
from streams.sandbox.registry import RegistryStandIn
from tests.contracts.events import ROOT, event, field, schema, stock_avro
from tests.contracts.intake import Intake

CLEAN = ItineraryChanged.model_validate(event())
OURS = contracts.text("itinerary_changed")
# Only Maven can assemble Apicurio, and the rest of the suite does not ask for it.
REGISTRIES = ["stand_in", "apicurio"] if shutil.which("mvn") else ["stand_in"]


def apicurio_jar():
    """Built once for each state of the sources, and kept in the user's cache."""
    sources = Path(__file__).with_name("apicurio")
    digest = sha256(b"".join(path.read_bytes() for path in sorted(sources.rglob("*")) if path.is_file())).hexdigest()
    built = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gatecall", f"apicurio-{digest[:12]}")
    if not built.is_dir():
        built.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=built.parent) as scratch:
            shutil.copytree(sources, scratch, dirs_exist_ok=True)
            subprocess.run(["mvn", "--batch-mode", "--quiet", "package"], cwd=scratch, check=True)
            Path(scratch, "target").rename(built)
    return built / "apicurio-1-runner.jar"


@pytest.fixture(scope="module")
def apicurio(tmp_path_factory):
    port = free_port()
    command = [str(jars.java()), "-XX:TieredStopAtLevel=1", f"-Dquarkus.http.port={port}", "-jar", str(apicurio_jar())]
    server = Child("Apicurio", command, tmp_path_factory.mktemp("apicurio") / "log")
    try:
        server.wait_until(lambda: "Listening on" in server.output() and "SQL storage" in server.output())
        yield f"http://127.0.0.1:{port}/apis/ccompat/v6"
    finally:
        server.kill()


@pytest.fixture(scope="module")
def stand_in():
    with RegistryStandIn() as server:
        yield server.url


@pytest.fixture(params=REGISTRIES)
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def intake(url):
    async with aclosing(Intake(url)) as own:
        yield own


@pytest.fixture
def client(url):
    with SchemaRegistryClient({"url": url}) as own:
        yield own


@pytest.fixture
def topic():
    return f"topic.{secrets.token_hex(4)}"


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("schemas/*.avsc")))
async def test_a_schema_is_registered_once_and_its_subject_is_protected(intake, client, topic, name):
    text = contracts.text(name)
    assert await intake.registry.find(topic, text) is None
    schema_id = await intake.registry.register(topic, text)
    assert await intake.registry.register(topic, text) == await intake.registry.find(topic, text) == schema_id
    assert json.loads(client.get_schema(schema_id).schema_str) == json.loads(text)
    assert client.get_versions(topic) == [1]
    assert client.get_compatibility(topic) == "FULL_TRANSITIVE"


async def test_a_subject_that_upstream_made_keeps_its_rule(intake, client, topic):
    client.register_schema(topic, Schema(OURS))
    client.set_compatibility(topic, "BACKWARD")
    await intake.registry.register(topic, OURS)
    assert client.get_compatibility(topic) == "BACKWARD"


async def test_what_the_stock_serializer_writes_is_admitted(intake, url, topic):
    assert await intake.event(*stock_avro(url, event(), topic=topic)) == CLEAN


async def test_a_schema_with_references_is_admitted(intake, client, url, topic):
    writer, references = schema(), []
    for part in "segments", "contacts":
        items = field(writer, part)["type"]["items"] | {"namespace": "gatecall"}
        client.register_schema(f"{topic}-{part}", Schema(json.dumps(items)))
        name = field(writer, part)["type"]["items"] = f"gatecall.{items['name']}"
        references.append(SchemaReference(name, f"{topic}-{part}", 1))
    written = stock_avro(url, event(), Schema(json.dumps(writer), "AVRO", references), topic)
    assert await intake.event(*written) == CLEAN


async def test_the_stock_deserializer_reads_what_we_frame(intake, client, topic):
    schema_id = await intake.registry.register(f"{topic}-value", OURS)
    document = CLEAN.model_dump(mode="json")
    value = framing.encode(schema_id, contracts.parsed("itinerary_changed"), document)
    assert AvroDeserializer(client)(value, SerializationContext(topic, MessageField.VALUE)) == document


async def test_an_unknown_id_is_a_dead_letter(intake, client):
    with pytest.raises(SchemaRegistryError) as caught:
        client.get_schema(9999)
    assert (caught.value.http_status_code, caught.value.error_code) == (404, 40403)
    assert "not in the registry" in await intake.reason(framing.frame(9999, b"x"))
    assert "not in the registry" in await intake.reason(b"\1" + bytes(20))


async def test_a_breaking_change_is_refused_by_all_but_the_stand_in(intake, url, stand_in, topic):
    first = await intake.registry.register(topic, OURS)
    broken = schema()
    broken["fields"].remove(field(broken, "event_id"))
    if url == stand_in:
        assert await intake.registry.register(topic, json.dumps(broken)) != first
    else:
        with pytest.raises(SchemaRejected, match="incompatible"):
            await intake.registry.register(topic, json.dumps(broken))
