from aiohttp.test_utils import TestClient, TestServer

from streams.runtime.health import STALL, Health
from streams.web.monitoring import make_app
from tests.operations.observing import metric, status
from tests.support.waiting import wait_for


def test_a_worker_that_waits_out_an_outage_is_alive_and_is_ready_only_once_recovered(deployment, registry):
    registry.available = False
    worker = deployment.run("worker", wait=False)
    url = worker.url("monitoring")
    worker.wait_until(lambda: worker.events("waiting"))
    assert (status(f"{url}/healthz"), status(f"{url}/readyz")) == (200, 503)
    registry.available = True
    wait_for(lambda: status(f"{url}/readyz") == 200)
    assert metric(url, "gatecall_owned_partitions") == [deployment.settings.partitions]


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
