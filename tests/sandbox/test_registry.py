import json

import httpx
import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaRegistryClient,
    SchemaRegistryError,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from streams.sandbox.registry import RegistryStandIn

GATE = json.dumps({"type": "record", "name": "Gate", "fields": [{"name": "gate", "type": "string"}]})
SEAT = GATE.replace("Gate", "Seat")


def client_of(registry, **options):
    return SchemaRegistryClient({"url": registry.url, "max.retries": 0, **options})


@pytest.mark.parametrize("framing", [prefix_schema_id_serializer, header_schema_id_serializer])
def test_stock_serializers_work_in_both_framings(registry, framing):
    context = SerializationContext("gates", MessageField.VALUE, [])
    value = AvroSerializer(client_of(registry), GATE, conf={"schema.id.serializer": framing})(
        {"gate": "B22-east"}, context
    )
    assert AvroDeserializer(client_of(registry))(value, context) == {"gate": "B22-east"}
    by = "guids" if framing is header_schema_id_serializer else "ids"
    assert registry.requests[-1].startswith(f"GET /schemas/{by}/")


def test_one_schema_has_one_id_and_a_version_in_each_subject(registry):
    client = client_of(registry)
    gate = client.register_schema("a", Schema(GATE))
    seat = client.register_schema("a", Schema(SEAT))
    assert client_of(registry).register_schema("b", Schema(json.dumps(json.loads(SEAT), indent=2))) == seat != gate
    assert (client.get_subjects(), client.get_versions("a")) == (["a", "b"], [1, 2])
    assert client.get_latest_version("a").schema_id == seat
    assert client_of(registry).get_version("a", 1).schema_id == gate
    assert client_of(registry).lookup_schema("b", Schema(SEAT)).version == 1


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda client: client.get_schema(9), 40403),
        (lambda client: client.get_latest_version("nobody"), 40401),
        (lambda client: client.register_schema("a", Schema("{")), 42201),
    ],
)
def test_errors_carry_the_real_registrys_codes(registry, call, code):
    with pytest.raises(SchemaRegistryError) as raised:
        call(client_of(registry))
    assert raised.value.error_code == code


def test_a_compatibility_level_is_remembered(registry):
    client_of(registry).set_compatibility("a", "FULL_TRANSITIVE")
    assert client_of(registry).get_compatibility("a") == "FULL_TRANSITIVE"


def test_an_outage_loses_no_schema(registry):
    schema_id = client_of(registry).register_schema("a", Schema(GATE))
    url = f"{registry.url}/schemas/ids/{schema_id}"
    registry.available = False
    assert httpx.get(url).status_code == 503
    registry.available = True
    registry.stop()
    with pytest.raises(httpx.ConnectError):
        httpx.get(url)
    registry.start()
    assert json.loads(httpx.get(url).json()["schema"]) == json.loads(GATE)


def test_credentials_are_demanded_once_set():
    with RegistryStandIn(credentials=("user", "secret")) as registry:
        assert httpx.get(f"{registry.url}/subjects", auth=("user", "wrong")).status_code == 401
        assert client_of(registry, **{"basic.auth.user.info": "user:secret"}).get_subjects() == []


def test_a_store_keeps_ids_from_one_run_to_the_next(tmp_path):
    with RegistryStandIn(store=tmp_path / "schemas.json") as registry:
        ids = [client_of(registry).register_schema("a", Schema(text)) for text in (GATE, SEAT)]
    with RegistryStandIn(store=tmp_path / "schemas.json") as registry:
        assert client_of(registry).register_schema("b", Schema(SEAT)) == ids[1]
