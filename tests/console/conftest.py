import time
from types import SimpleNamespace

import pytest

from streams.evidence.keyring import Keyring
from streams.evidence.settings import generate_keys
from streams.observations import open_observation
from streams.sandbox.config import gateway_providers
from streams.sandbox.registry import RegistryStandIn
from streams.settings import Settings
from tests.console.cast import play
from tests.console.serving import Served, deploy
from tests.console.stage import Stage


@pytest.fixture(scope="session")
def offline():
    """Settings for tests that open no connection."""
    nowhere = "127.0.0.1:1"
    return Settings(
        partitions=3,
        kafka={"bootstrap": nowhere},
        registry={"url": f"http://{nowhere}"},
        keys=generate_keys(),
        providers=gateway_providers(f"http://{nowhere}"),
    )


@pytest.fixture(scope="module")
def scene(kafka, tmp_path_factory):
    """A console on real Kafka, over the evidence of `cast.py`. No worker runs."""
    directory = tmp_path_factory.mktemp("console")
    with RegistryStandIn() as registry, deploy(directory, kafka, registry) as deployment:
        settings = deployment.settings
        stage = play(Stage(settings, deployment.prepare()), time.time())
        stage.publish()
        with Served(settings, directory / "index") as served:
            served.catch_up()
            yield SimpleNamespace(deployment=deployment, settings=settings, stage=stage, served=served)


@pytest.fixture
def served(scene):
    return scene.served


@pytest.fixture
def told(scene):
    """Returns the observations that reached Kafka during the test, as (itinerary, observation)."""
    keyring = Keyring(scene.settings.keys)

    def read():
        return {
            (m.partition(), m.offset()): m.value() for m in scene.deployment.read(scene.settings.topics.observations)
        }

    def since_start():
        new = [open_observation(keyring, value) for place, value in read().items() if place not in before]
        return [(each.address.itinerary_id, each.observation) for each in new]

    before = read()
    return since_start
