"""Fixtures on the sandbox's own code. Nothing starts until a test asks for it."""

import pytest

from streams.sandbox.config import drop_inherited_settings


def pytest_sessionstart():
    drop_inherited_settings()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """One real broker, shared by every test. A test that harms a broker starts its own `KafkaCluster`."""
    from streams.sandbox.kafka import local_kafka

    with local_kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def registry():
    from streams.sandbox.registry import RegistryStandIn

    with RegistryStandIn() as stand_in:
        yield stand_in


@pytest.fixture
def provider():
    from streams.sandbox.provider import SimulatedProvider

    with SimulatedProvider() as simulated:
        yield simulated


@pytest.fixture
def deployment(tmp_path, kafka, registry, provider):
    from tests.support.deployment import Deployment

    with Deployment(tmp_path / "deployment", kafka.bootstrap, registry.url, provider.url) as own:
        yield own
        for service in own.services:
            print(f"--- {service.log}\n{service.output()[-6000:]}")  # pytest shows this only for a failed test.
