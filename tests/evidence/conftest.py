import pytest

from benchmarks.history import Historian
from streams.evidence.settings import generate_keys
from streams.sandbox.config import gateway_providers
from streams.settings import Settings
from tests.evidence.support import offline_historian


@pytest.fixture(scope="module")
def settings():
    """For tests that connect to nothing."""
    nowhere = "127.0.0.1:1"
    return Settings(
        partitions=1,
        kafka={"bootstrap": nowhere},
        registry={"url": f"http://{nowhere}"},
        providers=gateway_providers(f"http://{nowhere}"),
        keys=generate_keys(),
    )


@pytest.fixture
def historian(settings):
    return offline_historian(settings)


@pytest.fixture
def owner(deployment):
    """Writes evidence to the deployment's topics, in place of a worker."""
    return Historian(deployment.settings, deployment.prepare())
