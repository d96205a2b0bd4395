# ruff: noqa: RUF012
import time
from base64 import b64encode
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from connectors.gateway import classify
from connectors.vocabulary import Channel, Delivery, Reply, Verdict
from tests.connectors import contract
from tests.connectors.contract import PHONE, REFERENCE, TEXT, URL, as_bytes, callback
from tests.connectors.server import Say

SECRET = "whsec_" + b64encode(b"g" * 32).decode()
STATUSES = {word: Delivery(word) for word in ("pending", "delivered", "failed", "expired")}


class TestGateway(contract.HttpContract, contract.Polls, contract.SignsTheTime, contract.CallbacksAreOptional):
    channel = Channel.SMS
    callback_setting = "webhook_secret"
    statuses = polled = STATUSES
    failed = "failed"
    poll_path = "/v1/messages/a%2Fb%20c%3F%23"
    responses = {
        "accept": Say(202, {"id": "m-1"}),
        "throttle": Say(429),
        "reject_recipient": Say(400, {"code": "landline", "error": f"{PHONE} is a landline"}),
        "reject_credentials": Say(401),
    }
    errors = [
        (Say(200, {"id": 17}), Verdict.ACCEPTED, False),
        (Say(200, {"id": ".."}), Verdict.UNKNOWN, False),
        (Say(403), Verdict.REFUSED, True),
        (Say(404), Verdict.REFUSED, False),
        (Say(422), Verdict.REFUSED, False),
    ]

    def settings(self, server):
        return {"type": "gateway", "channel": "sms", "url": f"{server.url}/v1/", "token": "t", "webhook_secret": SECRET}

    def event(self, status):
        return {"id": "m-1", "status": status, "code": "x1", "new_field": PHONE}

    status_body = event

    def signed(self, event, at=None, forged=False):
        body, at = as_bytes(event), at or int(time.time())
        signature = Webhook(b"other" if forged else SECRET).sign("e1", datetime.fromtimestamp(at, UTC), body)
        return callback(body, {"Webhook-Id": "e1", "Webhook-Timestamp": str(at), "Webhook-Signature": signature})

    async def test_the_request_follows_the_protocol_and_a_repeat_has_the_same_bytes(self, connector, server):
        for _ in range(2):
            await self.send(connector, expires_at=1_800_000_000.7, idempotency_key="k1")
        first, second = server.seen
        assert first == second
        assert (first.method, first.path) == ("POST", "/v1/messages")
        assert (first.headers["idempotency-key"], first.headers["authorization"]) == ("k1", "Bearer t")
        assert first.json == {
            "channel": "sms",
            "to": PHONE,
            "text": TEXT,
            "reference": REFERENCE,
            "callback_url": URL,
            "expires_at": "2027-01-15T08:00:00Z",
        }

    async def test_an_email_adds_its_subject_html_and_headers(self, connect, server):
        mail = contract.message(Channel.EMAIL)
        await connect({"type": "gateway", "channel": "email", "url": server.url}).send(mail, 10)
        [seen] = server.seen
        assert [seen.json[name] for name in ("subject", "html", "headers")] == [mail.subject, mail.html, mail.headers]
        assert "authorization" not in seen.headers

    async def test_deduplication_is_claimed_only_when_set(self, connector, connect, server):
        assert not connector.capabilities.idempotent
        assert connect(self.settings(server) | {"idempotent": "true"}).capabilities.idempotent

    async def test_a_signed_reference_outranks_the_url(self, connector):
        [receipt] = await connector.read_callback(self.signed({"status": "failed", "reference": "signed"}))
        assert receipt.reference == "signed"

    async def test_an_opt_out_and_a_reply_are_passed_on(self, connector):
        [receipt] = await connector.read_callback(self.signed({"status": "failed", "code": "opted_out"}))
        assert receipt.opted_out
        now = int(time.time())
        assert await connector.read_callback(self.signed({"from": PHONE, "text": "STOP"}, now)) == [
            Reply(PHONE, "STOP", now)
        ]

    async def test_a_retried_reply_keeps_the_time_at_which_it_was_sent(self, connector):
        retried = self.signed({"from": PHONE, "text": "START", "sent_at": "2026-01-01T01:00:00+01:00"})
        assert await connector.read_callback(retried) == [Reply(PHONE, "START", 1_767_225_600)]

    async def test_classify_agrees_with_a_real_exchange(self, connector, server):
        for status in 200, 202, 301, 400, 401, 403, 404, 409, 429, 500, 503:
            for id_ in "m-1", None:
                server.will(Say(status, {"id": id_}, {"Retry-After": "3"}))
                real, pure = await self.send(connector), classify(status, "3", 0, id_)
                fields = "verdict", "provider_message_id", "retry_after", "account_fault"
                assert [getattr(real, name) for name in fields] == [getattr(pure, name) for name in fields]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (" 120 ", 120),
        ("0", 0),
        ("1.5", 1.5),
        ("Fri, 15 Jan 2027 08:00:30 GMT", 30),
        ("Fri Jan 15 08:00:30 2027", 30),
        ("Fri, 15 Jan 2027 07:00:00 GMT", 0),
        ("9" * 400, 86_400),
        *((junk, None) for junk in (None, "", "-5", "nan", "inf", "soon", "²", "Fri, 99 Jan 2027 08:00:30 GMT")),
    ],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert classify(429, header, 1_800_000_000).retry_after == seconds
