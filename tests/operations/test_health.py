from pathlib import Path

from aiohttp.test_utils import TestClient, TestServer

from streams.runtime.health import STALL, Health
from streams.web.monitoring import make_app
from tests.operations.observing import cancellation, get, metric, status
from tests.support.waiting import wait_for

WEDGE = Path(__file__).with_name("wedge")


def wedged_by(trigger):
    """The environment of a process whose worker hangs once the file `trigger` exists."""
    return {"PYTHONPATH": str(WEDGE), "WEDGE_TRIGGER": str(trigger)}


def test_a_worker_is_alive_through_an_outage_ready_once_recovered_and_dead_once_stuck(deployment, registry, tmp_path):
    registry.available = False
    worker = deployment.run("intake", "worker", wait=False, env=wedged_by(tmp_path / "wedge"))
    url = worker.url("monitoring")
    worker.wait_until(lambda: worker.events("waiting"))
    assert (status(f"{url}/healthz"), status(f"{url}/readyz")) == (200, 503)
    registry.available = True
    wait_for(lambda: status(f"{url}/readyz") == status(f"{url}/healthz") == 200)
    assert metric(url, "gatecall_owned_partitions") == [deployment.settings.partitions]

    def stalled(name):
        response = get(f"{url}/healthz")
        return response.status_code == 503 and name in response.text

    (tmp_path / "wedge").touch()
    deployment.produce(cancellation("stuck"))
    wait_for(lambda: stalled(deployment.settings.topics.changes) and stalled("timers of partition 0"))
    assert not stalled(deployment.settings.topics.observations), "an agent with no work is not stuck"


async def test_liveness_fails_by_name_while_a_loop_with_work_makes_no_progress():
    now = 0
    health = Health(clock=lambda: now)
    async with TestClient(TestServer(make_app(health, ready=lambda: True, measure=lambda: None))) as client:
        health.beat("timers")
        health.beat("idle agent")
        health.rest("idle agent")
        now += STALL + 1
        response = await client.get("/healthz")
        assert (response.status, await response.text()) == (503, "stalled: timers\n")
        health.beat("timers")
        assert (await client.get("/healthz")).status == 200
