"""A local Kafka that holds a long history of evidence."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import UUID

from benchmarks.history import START, Historian, Traveller, cancellation, traveller
from schemas.evidence import StepType
from schemas.itinerary import MAX_CONTACTS
from streams.admin import prepare
from streams.evidence.settings import generate_keys
from streams.runtime.outbox import Record
from streams.sandbox.config import gateway_providers, write_config
from streams.sandbox.kafka import create_topic, local_kafka
from streams.sandbox.registry import RegistryStandIn
from streams.settings import Settings, load_settings

LOGIN = ("bench", "a password for the benchmark")
GROUP_SIZE, GROUP_CHANGES = MAX_CONTACTS, 4


class Archive(NamedTuple):
    config: Path
    settings: Settings
    schema_ids: dict[str, int]


def scattered(number: int) -> Traveller:
    """With a UUID, as real itineraries often have, so that neighbours in time are not neighbours in an index."""
    return traveller(number)._replace(itinerary_id=str(UUID(bytes=sha256(b"%d" % number).digest()[:16])))


def member(number: int) -> Traveller:
    """Of the largest group that an event may have."""
    own = {"contact_id": f"c{number}", "phone": f"+1312{2000000 + number}", "email": f"m{number}@example.com"}
    return traveller(0)._replace(itinerary_id="a-group", booking_reference="GROUP1", flight="BA9 2026-03-01", **own)


def _group_history(historian: Historian) -> Iterator[Record]:
    members = list(map(member, range(GROUP_SIZE)))
    for who in members:
        historian.admit(who)
    for at, who in product((START + 3600 * change for change in range(GROUP_CHANGES)), members):
        for decision in cancellation(who, at):
            if who is not members[0]:  # One event tells them all.
                decision.steps = [step for step in decision.steps if step.type is not StepType.CHANGE_RECEIVED]
            yield from historian.decide(who.itinerary_id, decision, at, at_rest=False)


@contextmanager
def archive(notifications: int, partitions: int) -> Iterator[Archive]:
    """Of `scattered(0)` and on, and then of the group."""
    with TemporaryDirectory() as name, local_kafka(Path(name, "kafka")) as kafka, RegistryStandIn() as registry:
        values = {
            "partitions": partitions,
            "kafka": {"bootstrap": kafka.bootstrap},
            "registry": {"url": registry.url},
            "keys": generate_keys(),
            "providers": gateway_providers(registry.url),  # No worker runs, so nothing is sent.
            "console": {"users": {LOGIN[0]: {"password": LOGIN[1]}}},
        }
        config = write_config(Path(name, "gatecall.yaml"), values)
        settings = load_settings(config)
        create_topic(kafka.bootstrap, settings.upstream_topics[0])
        schema_ids = asyncio.run(prepare(settings))
        historian = Historian(settings, schema_ids)
        historian.publish(historian.history(notifications, who=scattered))
        historian.publish(_group_history(historian))
        yield Archive(config, settings, schema_ids)
