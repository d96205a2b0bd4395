"""From upstream's topic to the provider and the audit topic, through `gatecall run` on real Kafka."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from streams.dead_letters import read_dead_letter
from streams.evidence.records import decode_evidence
from streams.sandbox.provider import SimulatedProvider
from streams.sandbox.registry import RegistryStandIn
from streams.sandbox.travellers import traveller
from tests.support.deployment import Deployment
from tests.support.waiting import wait_for

QUICK = {"fallback_after": 3, "poll_after": 0.2, "poll_gap_max": 0.5, "poll_for": 4, "jitter": 0}
NUMBERS = count()


def event(number, **fields):
    now = datetime.now(UTC)
    segment = {"segment_id": "1", "carrier": "UA", "flight_number": "1018", "origin": "JFK", "destination": "LAX"}
    return json.dumps(
        {
            "event_id": f"event-{number}",
            "itinerary_id": f"trip-{number}",
            "itinerary_version": 1,
            "occurred_at": now.isoformat(),
            "segments": [segment | {"departure": (now + timedelta(hours=3)).isoformat()}],
            "changes": [{"kind": "cancelled", "segment_id": "1"}],
            "contacts": [traveller(number)],
        }
        | fields
    ).encode()


def evidence(deployment, number):
    records = (decode_evidence(m.value()) for m in deployment.read(f"{deployment.prefix}.audit"))
    return [record for record in records if record.itinerary_id == f"trip-{number}"]


def closed(deployment, number, notifications=1):
    def records():
        found = evidence(deployment, number)
        return sum(record.type == "notification_closed" for record in found) >= notifications and found

    return wait_for(records)


@pytest.fixture(scope="module")
def running(kafka, tmp_path_factory):
    with (
        RegistryStandIn() as registry,
        SimulatedProvider() as provider,
        Deployment(tmp_path_factory.mktemp("job"), kafka.bootstrap, registry.url, provider.url) as deployment,
    ):
        deployment.configure(policy=QUICK | {"fallback_after": 45, "poll_for": 600})
        deployment.provider, deployment.service = provider, deployment.run("intake", "worker")
        yield deployment
        assert deployment.service.stop() == 0


def test_a_carrier_rejection_after_a_202_leads_to_one_email_by_way_of_both_command_topics(running):
    number = next(NUMBERS)
    phone, email = traveller(number)["phone"], traveller(number)["email"]
    running.provider.script(destinations={phone: ["reject"]})

    running.produce(event(number), event(number))

    records = closed(running, number)
    assert [record.sequence for record in records] == list(range(1, len(records) + 1))
    assert [record.reason for record in records if record.type == "fallback_started"] == ["sms_rejected"]
    assert [record.status for record in records if record.type == "notification_closed"] == ["reached"]
    assert (len(running.provider.taken(phone)), len(running.provider.taken(email))) == (1, 1)
    for topic in ("send-commands", "delayed-polls"):
        commands = [json.loads(m.value()) for m in running.read(f"{running.prefix}.{topic}")]
        assert {c["due"]["channel"] for c in commands if c["itinerary_id"] == f"trip-{number}"} == {"sms", "email"}


def test_an_aborted_upstream_transaction_sends_nothing(running):
    aborted, committed = next(NUMBERS), next(NUMBERS)
    producer = Producer({"bootstrap.servers": running.bootstrap, "transactional.id": running.prefix})
    producer.init_transactions(30)
    for number, end in [(aborted, producer.abort_transaction), (committed, producer.commit_transaction)]:
        producer.begin_transaction()
        producer.produce(running.upstream, event(number), partition=0)
        producer.flush(30)
        end(30)

    closed(running, committed)

    assert evidence(running, aborted) == running.provider.taken(traveller(aborted)["phone"]) == []


@pytest.mark.parametrize("topic", ["upstream", "changes", "observations"])
def test_unusable_records_become_dead_letters_and_the_next_one_is_processed(running, topic):
    number, source = next(NUMBERS), running.upstream if topic == "upstream" else f"{running.prefix}.{topic}"
    for partition in (0, 1):
        running.produce(None, b"\xff\xfe", b"{}", topic=source, partition=partition)
    running.produce(event(number))

    def letters():
        found = (read_dead_letter(m.value()) for m in running.read(f"{running.prefix}.dead-letters"))
        return [letter for letter in found if letter.source.topic == source]

    assert closed(running, number)[-1].status == "reached"
    wait_for(lambda: len(letters()) == 6)


def test_a_group_of_500_is_told_once_each(running):
    number = next(NUMBERS)
    contacts = [traveller(1000 + n) | {"contact_id": f"c{n}"} for n in range(500)]
    before = running.provider.counts().requests

    running.produce(event(number, contacts=contacts))

    closed(running, number, notifications=500)
    assert sorted(entry.message.to for entry in running.provider.ledger(before)) == sorted(c["phone"] for c in contacts)


def test_a_deadline_outlives_its_worker_and_its_disk(deployment, provider):
    deployment.configure(policy=QUICK | {"poll_for": 600})
    provider.script(rates={"sms": {"silent": 1}})
    first = deployment.run("intake", "worker")
    deployment.produce(event(0))
    wait_for(provider.taken)
    assert first.stop() == 0

    deployment.run("worker")

    wait_for(lambda: provider.taken(traveller(0)["email"]))
    assert [record.reason for record in evidence(deployment, 0) if record.type == "fallback_started"] == [
        "sms_deadline"
    ]
    assert len(provider.taken(traveller(0)["phone"])) == 1


def test_a_worker_that_restarts_during_a_registry_outage_still_sends(deployment, provider, registry):
    first = deployment.run("worker")
    assert first.stop() == 0
    registry.available = False

    deployment.run("intake", "worker", data_dir=first.data_dir)
    deployment.produce(event(0))

    wait_for(provider.taken)


def test_input_deleted_before_it_was_read_stops_the_service_until_that_is_accepted(deployment, provider):
    first = deployment.run("intake", "worker")
    deployment.produce(event(0), partition=0)
    wait_for(provider.taken)
    assert first.stop() == 0
    deployment.produce(event(1), event(2), partition=0)
    client, cut = AdminClient({"bootstrap.servers": deployment.bootstrap}), TopicPartition(deployment.upstream, 0, 2)
    client.delete_records([cut])[cut].result()

    second = deployment.run("intake", wait=False)

    assert second.wait(60) == 2
    assert "records were deleted before they were read" in second.output()
    deployment.configure(kafka={"skip_lost_input": True})
    deployment.run("intake", "worker")
    wait_for(lambda: provider.taken(traveller(2)["phone"]))


def test_changes_deleted_before_any_worker_read_one_stop_the_worker(deployment):
    deployment.configure(partitions=1)
    deployment.run("intake")
    deployment.produce(event(0), event(1))
    changes = deployment.settings.topics.changes
    wait_for(lambda: len(deployment.read(changes)) == 2)
    client, cut = AdminClient({"bootstrap.servers": deployment.bootstrap}), TopicPartition(changes, 0, 1)
    client.delete_records([cut])[cut].result()

    worker = deployment.run("worker", wait=False)

    assert worker.wait(60) == 2
    assert "records were deleted before they were read" in worker.output()


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"keys": {"root": None}}, "keys.root: Field required"),
        ({"partitions": "many"}, "partitions: Input should be a valid integer"),
        ({"policy": {"providers": {"twillio": {"jitter": 0}}}}, "policy.providers.twillio is not one of the providers"),
        ({"upstream_topics": ["misspelt"]}, "upstream topic misspelt does not exist"),
    ],
)
def test_a_wrong_setting_stops_start_up_with_one_line(deployment, mistake, said):
    deployment.configure(**mistake)
    command = [sys.executable, "-m", "streams", "run", "--config", deployment.config, "--role", "intake"]

    ended = subprocess.run([*command, "--data-dir", deployment.directory], capture_output=True, text=True, check=False)

    [line] = [line for line in ended.stderr.splitlines() if not line.startswith("{")]
    assert (ended.returncode, said in line) == (2, True)
