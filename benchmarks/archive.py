"""A local Kafka that holds a long history of evidence."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import UUID

from benchmarks.history import START, Historian, Traveller, traveller
from streams.admin import prepare
from streams.evidence.settings import generate_keys
from streams.sandbox.config import gateway_providers, write_config
from streams.sandbox.kafka import create_topic, local_kafka
from streams.sandbox.registry import RegistryStandIn
from streams.settings import Settings, load_settings

LOGIN = ("bench", "a password for the benchmark")
GROUP, GROUP_SIZE = "a-group", 500


class Archive(NamedTuple):
    config: Path
    settings: Settings
    schema_ids: dict[str, int]


def scattered(number: int) -> Traveller:
    """With a UUID, as real itineraries often have, so that neighbours in time are not neighbours in an index."""
    return traveller(number)._replace(itinerary_id=str(UUID(bytes=sha256(b"%d" % number).digest()[:16])))


@contextmanager
def archive(notifications: int, partitions: int) -> Iterator[Archive]:
    """Of `scattered(0)` and on, and then of one large group."""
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
        leader = traveller(notifications)._replace(itinerary_id=GROUP)
        group = [leader._replace(contact_id=f"c{number}") for number in range(GROUP_SIZE)]
        historian.publish(record for who in group for record in historian.notify(who, START))
        yield Archive(config, settings, schema_ids)
