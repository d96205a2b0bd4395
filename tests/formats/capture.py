"""Saves what a small real deployment stores: `python -m tests.formats.capture VERSION`.

Each traveller is left at a different stage, so that the rows hold open work as well as finished.
"""

import json
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

from connectors.vocabulary import Answer, Channel, Delivery, Receipt, Verdict
from streams.core import inputs
from streams.evidence.custody import erase, hold
from streams.evidence.export import export
from streams.evidence.keyring import Keyring
from streams.evidence.records import decode_evidence
from streams.evidence.selection import Selection
from streams.observations import Address, seal_observation
from streams.runtime.outbox import Outbox
from streams.sandbox.config import drop_inherited_settings
from streams.sandbox.kafka import local_kafka
from streams.sandbox.provider import SimulatedProvider
from streams.sandbox.registry import RegistryStandIn
from streams.sandbox.travellers import traveller
from streams.switches import Kind, Switch
from tests.formats.sample import FOLDER, KEYS, PREFIX, Sample, Stored
from tests.support.deployment import Deployment
from tests.support.waiting import wait_for

POLICY = {"fallback_after": 3600, "request_timeout": 600, "poll_after": 1, "jitter": 0}
TEXTS = {"emailed": "reject", "pending": "silent", "in-flight": "hang", "erased": "deliver"}
"""Each itinerary, and what the provider does with its text."""
TRACEPARENT = "00-" + "1" * 32 + "-" + "2" * 16 + "-01"


def event(name, contact):
    flight = {"carrier": "UA", "flight_number": "1018", "origin": "JFK", "destination": "LAX"}
    return json.dumps(
        {
            "event_id": f"{name}-1",
            "itinerary_id": name,
            "itinerary_version": 1,
            "occurred_at": datetime.now(UTC).isoformat(),
            "booking_reference": "K7Q2MX",
            "urgency": "urgent",
            "segments": [{"segment_id": "1", "departure": "2099-03-01T17:00:00-05:00", **flight}],
            "changes": [{"kind": "cancelled", "segment_id": "1"}],
            "contacts": [contact],
        }
    )


def await_step(deployment, itinerary_id, step):
    def recorded():
        records = (decode_evidence(message.value()) for message in deployment.read(deployment.settings.topics.audit))
        return next((each for each in records if (each.itinerary_id, each.type) == (itinerary_id, step)), None)

    return wait_for(recorded, what=f"{step} for {itinerary_id}")


def notify(deployment, provider):
    deployment.produce(b"not an event", key=b"bad")
    for number, (name, behaviour) in enumerate(TEXTS.items()):
        contact = traveller(number)
        provider.script(destinations={contact["phone"]: [behaviour]})
        deployment.produce(event(name, contact), headers={"traceparent": TRACEPARENT})
        wait_for(lambda phone=contact["phone"]: provider.taken(phone))
    await_step(deployment, "pending", "delivery_observed")
    await_step(deployment, "erased", "notification_closed")
    return await_step(deployment, "emailed", "notification_closed").notification_id


def observe(settings, notification_id):
    """What the ingress, the console and a former owner would write, late, about a closed notification."""
    topics, keyring, sms = settings.topics, Keyring(settings.keys), Channel.SMS
    observations = [
        inputs.Withdrawn(notification_id, sms, 1),
        inputs.Answered(notification_id, sms, 1, Answer(Verdict.ACCEPTED, "another-message")),
        inputs.Reported(notification_id, sms, "sms", Receipt(Delivery.FAILED)),
        inputs.EmailOrdered(notification_id, "tester"),
        inputs.ReachedByPhone(notification_id, "tester"),
        inputs.Acknowledged(notification_id),
    ]
    switches = [
        Switch(Kind.OPT_OUT, keyring.lookup("phone", traveller(9)["phone"]), on=True, at=time()),
        Switch(Kind.UNSUBSCRIBE, keyring.lookup("email", traveller(9)["email"]), on=True, at=time()),
        Switch(Kind.PAUSE, sms, on=False, at=time()),
    ]
    records = [seal_observation(topics, keyring, Address.of(topics, "emailed"), each) for each in observations]
    with closing(Outbox(settings.kafka, timeout=30)) as outbox:
        outbox.write_blocking(records + [switch.record(topics) for switch in switches])


def stored(deployment):
    """The changelog is cut to each row's last value, as compaction would leave it."""
    topics = deployment.settings.topics
    for topic in (name for name in vars(topics).values() if isinstance(name, str)):
        records = [Stored(topic, each.key(), each.value(), each.headers() or []) for each in deployment.read(topic)]
        yield from {record.key: record for record in records}.values() if topic == topics.changelog else records


def capture(folder, scratch):
    with (
        local_kafka(scratch / "kafka") as kafka,
        RegistryStandIn() as registry,
        SimulatedProvider(delivery_delay=0.2) as provider,
        Deployment(scratch / "run", kafka.bootstrap, registry.url, provider.url) as deployment,
    ):
        deployment.configure(prefix=PREFIX, partitions=1, keys=KEYS, policy=POLICY)
        settings, service = deployment.settings, deployment.run("intake", "worker")
        observe(settings, notify(deployment, provider))
        hold(settings, Selection(itinerary="emailed"), "case-1", "tester")
        erase(settings, Selection(phone=traveller(3)["phone"]), "tester")
        await_step(deployment, "erased", "contact_erased")
        service.kill()  # A clean stop would wait for the request in flight.

        folder.mkdir()
        sample = Sample(folder)
        export(settings, Selection(flight="UA1018"), "tester", sample.bundle)
        sample.save(list(stored(deployment)))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit("usage: python -m tests.formats.capture VERSION")
    if (target := FOLDER / sys.argv[1]).exists():
        sys.exit(f"{target} exists, and a released sample never changes")
    drop_inherited_settings()
    with TemporaryDirectory(prefix="gatecall-formats-") as temporary:
        capture(target, Path(temporary))
    print(f"Wrote {target}.")
