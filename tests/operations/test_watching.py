"""What an operator relies on in a running service: the pending age, shadow mode, traces and the canary."""

import asyncio
import json
import time

import pytest
from structlog.testing import capture_logs

from streams import metrics
from streams.admission import open_change
from streams.evidence.keyring import Keyring
from streams.evidence.records import decode_evidence
from streams.operations.canary import run_canary
from tests.operations.observing import QUICK_POLLS, cancellation, closing_statuses, evidence, metric
from tests.operations.tooling import alerts, render
from tests.support.waiting import eventually, wait_for

PENDING_AGE = "gatecall_oldest_pending_attempt_age_seconds"
LAST_SUCCESS = "gatecall_canary_last_success_timestamp_seconds"
TRACEPARENT = b"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def test_a_stalled_provider_drives_the_pending_age_past_its_alerts_threshold(deployment, provider):
    # The chart lowers the threshold from a minute, to keep the test short.
    objects = render(prometheusRule={"enabled": True, "thresholds": {"GatecallPendingAge": 3}})
    expression = alerts(objects["PrometheusRule", "gatecall"]["spec"])["GatecallPendingAge"]["expr"]
    query, threshold = expression.split(" > ")
    assert query == f'max({PENDING_AGE}{{job="gatecall", namespace="travel", stage="unsent"}})'
    deployment.configure(policy=QUICK_POLLS)
    url = deployment.run("intake", "worker").url("monitoring")

    def unsent_age():
        return max(metric(url, PENDING_AGE, stage="unsent"))

    assert unsent_age() == 0

    provider.script(destinations={"+12025550101": ["hang"]})
    stalled_at = time.time()
    deployment.produce(cancellation("stalled"))
    wait_for(lambda: unsent_age() > float(threshold))
    assert time.time() - stalled_at > float(threshold)

    provider.stop()
    provider.start()
    wait_for(lambda: unsent_age() < float(threshold), what="the alert to clear")


def test_shadow_mode_records_history_unsent_and_later_news_is_sent_with_only_its_traceparent(deployment, provider):
    deployment.configure(shadow=True, policy=QUICK_POLLS, canary={"routes": {"us": {"phone": "+12025550142"}}})
    deployment.produce(cancellation("history"))
    shadow = deployment.run()
    assert wait_for(lambda: closing_statuses(deployment, "history")) == ["not_sent"]
    assert "shadow" in {record.reason for record in evidence(deployment, "history")}
    assert shadow.stop() == 0
    assert provider.ledger() == []

    deployment.configure(shadow=False)
    deployment.run("intake", "worker", data_dir=shadow.data_dir)
    deployment.produce(cancellation("news", "+12025550102"), headers={"traceparent": TRACEPARENT, "pnr": b"K7Q2MX"})
    assert wait_for(lambda: closing_statuses(deployment, "news")) == ["reached"]
    assert [entry.message.to for entry in provider.ledger()] == ["+12025550102"]
    audit = deployment.read(deployment.settings.topics.audit)
    headers = [message.headers() for message in audit if decode_evidence(message.value()).itinerary_id == "news"]
    assert len(headers) > 3
    assert headers == [[("traceparent", TRACEPARENT)]] * len(headers)


def test_the_canary_times_each_route_and_no_fallback_hides_a_broken_one(deployment, provider):
    routes = {"us": {"phone": "+12025550142"}, "broken": {"phone": "+12025550143"}, "mail": {"email": "c@example.com"}}
    provider.script(delivery_delay=0.3, destinations={"+12025550143": ["reject"]})
    always_quiet = {"quiet_from": "00:00", "quiet_until": "23:59"}
    deployment.configure(policy=QUICK_POLLS | always_quiet, canary={"routes": routes, "interval": 1})
    service = deployment.run()
    url = service.url("monitoring")

    for route in "us", "mail":
        first = wait_for(lambda route=route: max(metric(url, LAST_SUCCESS, route=route), default=0))
        wait_for(lambda route=route, first=first: metric(url, LAST_SUCCESS, route=route) > [first])
        assert metric(url, "gatecall_canary_delivery_seconds", route=route) >= [0.3]
    assert {line["route"] for line in wait_for(lambda: service.events("canary_failed"))} == {"broken"}
    assert metric(url, LAST_SUCCESS, route="broken") == [0]
    assert {(entry.message.channel, entry.message.to) for entry in provider.ledger()} == {
        ("sms", "+12025550142"),
        ("sms", "+12025550143"),
        ("email", "c@example.com"),
    }
    for name in "gatecall_time_to_reach_seconds_count", "gatecall_notifications_closed_total", "gatecall_call_list":
        assert sum(metric(url, name)) == 0, name
    assert "+1202555014" not in service.output()
    assert service.stop() == 0


@pytest.mark.parametrize("through_upstream", [False, True])
async def test_the_canary_waits_for_kafka_and_writes_to_upstreams_topic_only_when_asked(deployment, through_upstream):
    deployment.configure(canary={"routes": {"alone": {"phone": "+12025550142"}}, "through_upstream": through_upstream})
    settings = deployment.settings
    written, untouched = (settings.topics.changes, deployment.upstream)[:: -1 if through_upstream else 1]
    with capture_logs() as logged:
        canary = asyncio.create_task(run_canary(settings))
        await eventually(lambda: logged, what="the canary to miss its topics")
    deployment.prepare()
    [message] = await eventually(lambda: deployment.read(written))
    canary.cancel()
    await asyncio.wait([canary])

    if through_upstream:
        itinerary_id = json.loads(message.value())["itinerary_id"]
    else:
        itinerary_id = open_change(Keyring(settings.keys), message.value()).itinerary_id
    assert itinerary_id.startswith("gatecall-canary-alone-")
    assert deployment.read(untouched) == []
    [family] = metrics.CANARY_LAST_SUCCESS.collect()
    assert [sample.value for sample in family.samples if sample.labels == {"route": "alone"}] == [0]
