"""`gatecall publish`, `gatecall dead-letters` and the examples, on a real broker."""

import json
import subprocess
import sys
from contextlib import aclosing, closing
from datetime import UTC, datetime

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from schemas import contracts, framing
from schemas.itinerary import ItineraryChanged
from schemas.registry import Registry
from streams.admission import Admission, open_change
from streams.dead_letters import TIMER, Source, dead_letter
from streams.evidence.keyring import Keyring
from streams.mistakes import Mistake
from streams.publishing import publish
from streams.runtime.outbox import Outbox
from streams.sandbox.child import Child
from tests.contracts.events import EXAMPLE, PRIVATE, ROOT, as_json, event, group, stock_avro
from tests.support.waiting import wait_for

CLEAN = ItineraryChanged.model_validate(event())


def gatecall(deployment, *arguments):
    command = [sys.executable, "-m", "streams", *map(str, arguments), "--config", str(deployment.config)]
    result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)
    assert not [secret for secret in (*PRIVATE, "Traceback") if secret in result.stdout + result.stderr]
    return result


def write(settings, *records):
    with closing(Outbox(settings.kafka, 30)) as outbox:
        outbox.write_blocking(records)


def test_published_files_are_read_back_by_the_stock_deserializer(deployment, registry, tmp_path):
    (lines := tmp_path / "more.jsonl").write_bytes(as_json(group(500) | {"itinerary_version": 2, "note": "x"}))
    result = gatecall(deployment, "publish", EXAMPLE, lines)
    assert (result.returncode, result.stdout) == (0, f"Published 2 events to {deployment.upstream}.\n")
    assert "not in the contract: 'note'" in result.stderr
    with SchemaRegistryClient({"url": registry.url}) as client:
        context = SerializationContext(deployment.upstream, MessageField.VALUE)
        first, second = (AvroDeserializer(client)(m.value(), context) for m in deployment.read(deployment.upstream))
    assert ItineraryChanged.model_validate(first) == CLEAN
    assert len(second["contacts"]) == 500


def test_now_dates_an_old_file_to_the_present_and_changes_nothing_else(deployment, registry):
    before = datetime.now(UTC)
    assert gatecall(deployment, "publish", "--now", EXAMPLE).returncode == 0
    with SchemaRegistryClient({"url": registry.url}) as client:
        context = SerializationContext(deployment.upstream, MessageField.VALUE)
        [written] = (AvroDeserializer(client)(m.value(), context) for m in deployment.read(deployment.upstream))
    assert before <= ItineraryChanged.model_validate(written).occurred_at <= datetime.now(UTC)
    assert ItineraryChanged.model_validate(written | {"occurred_at": CLEAN.occurred_at.isoformat()}) == CLEAN


def test_one_invalid_event_publishes_nothing(deployment, tmp_path):
    (bad := tmp_path / "bad.jsonl").write_bytes(as_json(event()) + b"\n" + as_json(event(change={"kind": "cancled"})))
    result = gatecall(deployment, "publish", EXAMPLE, bad)
    assert result.returncode == 2
    assert result.stderr.startswith(f"gatecall: {bad}, line 2: changes.0.kind: looks like a misspelling of 'cancelled'")
    assert deployment.read(deployment.upstream) == []


def test_what_stops_publishing_is_named(deployment, registry):
    wordy = event(changes=[{"kind": "note", "segment_id": "s", "current": "x" * 1000}] * 1100)
    with pytest.raises(Mistake, match="larger than the limit"):
        publish(deployment.settings, [CLEAN, ItineraryChanged.model_validate(wordy)])
    registry.stop()
    with pytest.raises(Mistake, match="cannot reach the schema registry"):
        publish(deployment.settings, [CLEAN])
    deployment.configure(upstream_topics=["absent"])
    with pytest.raises(Mistake, match="cannot publish to absent"):
        publish(deployment.settings, [CLEAN])
    assert deployment.read(deployment.upstream) == []


async def test_dead_letters_are_listed_and_replayed_once_their_cause_is_mended(deployment, registry):
    deployment.prepare()
    settings = deployment.settings
    topics, keyring = settings.topics, Keyring(settings.keys)
    assert gatecall(deployment, "dead-letters", "list").stdout == "No dead letters.\n"

    late_schema = json.loads(contracts.text("itinerary_changed")) | {"doc": "Registered late."}
    async with aclosing(Registry(settings.registry)) as client:
        next_id = await client.register("filler", '"string"') + 1
        early = framing.encode(next_id, contracts.parsed("itinerary_changed"), event())
        admit = Admission(settings, keyring, client).admit
        unknown = await admit(Source("up", 0, 7), None, early, None)
        invalid = await admit(Source("up", 0, 8), None, as_json(event(occurred_at="K7Q2MX")), None)
    observed = dead_letter(topics, keyring, Source(topics.observations, 1, 2), "fault", b"k", b"sealed", [("h", b"1")])
    timer = dead_letter(topics, keyring, Source(TIMER, 1, 0), "fault", None, None, None)
    write(settings, unknown, unknown, invalid, observed, timer)

    listed = [json.loads(line) for line in gatecall(deployment, "dead-letters", "list", "--json").stdout.splitlines()]
    assert [row["id"] for row in listed] == ["up:0:7", "up:0:8", f"{topics.observations}:1:2", "timer:1:0"]
    assert "not in the registry" in listed[0]["reason"]
    later = gatecall(deployment, "dead-letters", "list", "--since", listed[3]["recorded_at"]).stdout
    assert later.split()[1:] == ["timer:1:0", "fault"]

    assert stock_avro(registry.url, event(), late_schema)[0] == early
    assert gatecall(deployment, "dead-letters", "replay", "up:0:7", "up:9:9").returncode == 2
    rehearsal = gatecall(deployment, "dead-letters", "replay", "up:0:7", "--dry-run")
    assert (rehearsal.returncode, rehearsal.stdout.splitlines()[0]) == (0, "up:0:7  would be replayed")
    assert deployment.read(topics.changes) == []

    result = gatecall(deployment, "dead-letters", "replay")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (1, "2 replayed, 2 still dead.")
    assert "up:0:8  still dead: the event is invalid: occurred_at" in result.stdout
    assert [open_change(keyring, message.value()) for message in deployment.read(topics.changes)] == [CLEAN]
    [back] = deployment.read(topics.observations)
    assert (back.partition(), back.key(), back.value(), back.headers()) == (1, b"k", b"sealed", [("h", b"1")])
    assert len(deployment.read(topics.dead_letters)) == 5


def test_the_example_is_texted_and_the_example_subscriber_sees_it(deployment, registry, provider, tmp_path):
    deployment.prepare()
    deployment.run("intake", "worker")
    assert gatecall(deployment, "publish", EXAMPLE).returncode == 0
    script = str(ROOT / "examples" / "audit_subscriber.py")
    arguments = [deployment.bootstrap, registry.url, deployment.settings.topics.audit]
    subscriber = Child("the subscriber", [sys.executable, script, *arguments], tmp_path / "subscriber.log")
    try:
        wait_for(lambda: "send_answered accepted" in subscriber.output())
    finally:
        subscriber.kill()
    assert "example-trip 1 change_received" in subscriber.output()
    [text] = provider.taken("+12025550101")
    assert "1018" in text.message.text
