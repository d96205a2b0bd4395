import pytest

from streams.sandbox.kafka import create_topic
from tests.ingress.harness import Ingress, make_settings


@pytest.fixture
async def ingress(kafka):
    settings = make_settings(kafka.bootstrap)
    create_topic(kafka.bootstrap, settings.topics.observations, settings.partitions)
    create_topic(kafka.bootstrap, settings.topics.shared)
    async with Ingress(settings) as running:
        yield running
