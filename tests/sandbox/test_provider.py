import json
import time
from collections import Counter

import httpx
import pytest
from aiohttp import web
from standardwebhooks import Webhook

from streams.sandbox.provider import ProviderProcess, new_webhook_secret
from streams.sandbox.script import Behaviour, Script
from streams.sandbox.server import LocalServer
from tests.support.waiting import wait_for

PHONE = "+12025550100"


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False) as client:
        yield client


@pytest.fixture
def send(client, provider):
    def send(key="key", timeout=30, headers=None, url=provider.url, **fields):
        body = {"channel": "sms", "to": PHONE, "text": "Gate B2", **fields}
        headers = {"Idempotency-Key": key, **(headers or {})}
        return client.post(f"{url}/messages", json=body, headers=headers, timeout=timeout)

    return send


class Inbox(LocalServer):
    def __init__(self, statuses=()):
        super().__init__()
        self.calls = []
        self.statuses = list(statuses)

    def runner(self):
        return web.ServerRunner(web.Server(self.handle), shutdown_timeout=0.05)

    async def handle(self, request):
        self.calls.append((await request.read(), dict(request.headers)))
        return web.Response(status=self.statuses.pop(0) if self.statuses else 204)


@pytest.mark.parametrize(
    ("behaviour", "status"),
    [
        ("deliver", "delivered"),
        ("reject", "failed"),
        ("expire", "expired"),
        ("bounce", "failed"),
        ("silent", "pending"),
    ],
)
def test_an_accepted_message_ends_as_scripted(provider, send, client, behaviour, status):
    provider.script(destinations={PHONE: [behaviour]})
    answer = send()
    assert answer.status_code == 202
    assert client.get(f"{provider.url}/messages/{answer.json()['id']}").json()["status"] == status
    assert (provider.taken()[0].delivered_at is not None) == (status == "delivered")


@pytest.mark.parametrize(
    ("behaviour", "code", "taken"),
    [
        ("throttle", 429, False),
        ("invalid", 400, False),
        ("refuse", 401, False),
        ("error", 503, False),
        ("error_after_taking", 500, True),
        ("no_id", 202, True),
    ],
)
def test_the_ledger_knows_what_an_answer_without_an_id_hides(provider, send, behaviour, code, taken):
    provider.script(destinations={PHONE: [behaviour]})
    answer = send()
    assert (answer.status_code, "id" in answer.json()) == (code, False)
    assert [(entry.behaviour, entry.taken) for entry in provider.ledger()] == [(behaviour, taken)]


@pytest.mark.parametrize(
    ("behaviour", "timeout", "error"), [("hang", 0.2, httpx.ReadTimeout), ("reset", 30, httpx.ReadError)]
)
def test_a_message_is_taken_though_its_answer_never_comes(provider, send, behaviour, timeout, error):
    provider.script(destinations={PHONE: [behaviour]})
    with pytest.raises(error):
        send(timeout=timeout)
    assert len(wait_for(lambda: provider.taken(PHONE))) == 1
    wait_for(lambda: provider.counts().in_flight == 0)


def test_an_opt_out_is_a_failure_with_a_code(provider, send, client):
    provider.script(destinations={PHONE: ["opt_out"]})
    report = client.get(f"{provider.url}/messages/{send().json()['id']}").json()
    assert (report["status"], report["code"]) == ("failed", "opted_out")


def test_a_stopped_provider_refuses_connections_and_comes_back_with_its_ledger(provider, send):
    send("first")
    provider.stop()
    with pytest.raises(httpx.ConnectError):
        send("second")
    provider.start()
    send("third")
    assert [entry.key for entry in provider.ledger()] == ["first", "third"]
    assert [entry.key for entry in provider.ledger(since=1)] == ["third"]


def test_a_destination_follows_its_list_and_a_new_list_starts_afresh(provider, send):
    provider.script(destinations={PHONE: ["throttle", "error", "deliver"]}, retry_after="7")
    assert send().headers["Retry-After"] == "7"
    assert [send().status_code for _ in range(3)] == [503, 202, 202]
    assert send(to="+12025550101").status_code == 202
    provider.script(destinations={PHONE: ["invalid", "deliver"]})
    assert send().status_code == 400


def test_a_repeated_key_is_sent_again_unless_told_to_deduplicate(provider, send):
    assert send().json() != send().json()
    provider.script(deduplicate=True, destinations={PHONE: ["error_after_taking", "deliver"]})
    assert send("other").status_code == 500
    assert send("other").json() == {"id": provider.taken()[-1].id}
    assert send("other", text="Gate B3").status_code == 422
    assert [entry.key for entry in provider.taken()] == ["key", "key", "other"]


def test_rates_follow_the_seed_and_leave_the_other_channel_alone():
    def draws(seed, channel="sms"):
        script = Script(rates={"sms": {Behaviour.REJECT: 0.1, Behaviour.HANG: 0.3}}, seed=seed)
        return [script.draw(channel, f"key-{n}", 0) for n in range(5000)]

    assert draws(1) == draws(1) != draws(2)
    assert Counter(draws(1)) == pytest.approx({"reject": 500, "hang": 1500, "deliver": 3000}, rel=0.12)
    assert set(draws(1, "email")) == {"deliver"}


def test_rates_can_change_while_it_runs(provider, send):
    provider.script(rates={"sms": {"throttle": 1}})
    assert send().status_code == 429
    provider.script(rates={})
    assert send().status_code == 202


def test_the_answer_and_the_delivery_wait_as_long_as_scripted(provider, send, client):
    provider.script(latency=0.2, delivery_delay=3600)
    started = time.monotonic()
    answer = send()
    assert time.monotonic() - started >= 0.19
    assert client.get(f"{provider.url}/messages/{answer.json()['id']}").json()["status"] == "pending"


def test_webhooks_are_signed_and_tried_again_after_a_refusal(provider, send):
    secret = new_webhook_secret()
    provider.script(webhook_secret=secret)
    with Inbox(statuses=[503]) as inbox:
        message_id = send(callback_url=inbox.url).json()["id"]
        wait_for(lambda: provider.counts().webhooks)
    assert [Webhook(secret).verify(*call) for call in inbox.calls] == [{"id": message_id, "status": "delivered"}] * 2


def test_a_bounce_is_reported_after_the_delivery(provider, send):
    provider.script(webhook_secret=new_webhook_secret(), destinations={PHONE: ["bounce"]}, delivery_delay=0.2)
    with Inbox() as inbox:
        send(callback_url=inbox.url)
        wait_for(lambda: len(inbox.calls) == 2)
    assert [json.loads(body)["status"] for body, _ in inbox.calls] == ["delivered", "failed"]


def test_a_token_is_demanded_once_set(provider, send):
    provider.script(token="open-sesame")
    assert send().status_code == 401
    assert send(headers={"Authorization": "Bearer open-sesame"}).status_code == 202


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"latancy": 1}, "latancy"),
        ({"destinations": {PHONE: ["explode"]}}, "explode"),
        ({"rates": {"sms": {"hang": 0.7, "reset": 0.7}}}, "more than 1"),
    ],
)
def test_a_wrong_script_is_refused_by_name(provider, changes, named):
    with pytest.raises(ValueError, match=named):
        provider.script(**changes)


def test_a_malformed_request_does_not_blame_the_destination(provider, send):
    assert send(channel="pigeon").status_code == 422
    assert provider.ledger() == []


def test_it_runs_as_a_process_of_its_own(tmp_path, send):
    with ProviderProcess(tmp_path / "provider.log", destinations={PHONE: ["invalid"]}) as process:
        assert send(url=process.url).status_code == 400
        assert process.counts().requests == 1
    assert not process.process.running
