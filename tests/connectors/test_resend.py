# ruff: noqa: RUF012
import hmac
import time
from base64 import b64encode

import pytest
import resend

from connectors.vocabulary import Channel, Delivery, Verdict
from tests.connectors import contract
from tests.connectors.contract import EMAIL, REFERENCE, TEXT, as_bytes, callback
from tests.connectors.server import Say

KEY = b"r" * 24
SECRET = "whsec_" + b64encode(KEY).decode()
ID = "49a3999c-0ce1-4ea6-ab68-afcd6dc2e794"


def error(status, name, message="No"):
    return Say(status, {"statusCode": status, "name": name, "message": message})


class TestResend(
    contract.HttpContract,
    contract.Polls,
    contract.SignsTheTime,
    contract.CallbacksAreOptional,
    contract.KeepsMailHeadersApart,
):
    channel = Channel.EMAIL
    callback_setting = "webhook_secret"
    statuses = {
        "sent": Delivery.PENDING,
        "delivery_delayed": Delivery.PENDING,
        "delivered": Delivery.DELIVERED,
        "bounced": Delivery.FAILED,
        "suppressed": Delivery.FAILED,
    }
    polled = statuses | {"opened": Delivery.DELIVERED, "complained": Delivery.DELIVERED}
    failed = "bounced"
    poll_path = "/emails/a%2Fb%20c%3F%23"
    responses = {
        "accept": Say(200, {"id": ID}),
        "throttle": error(429, "rate_limit_exceeded"),
        "reject_recipient": error(422, "validation_error", f"Invalid `to` field: {EMAIL}"),
        "reject_credentials": error(403, "invalid_api_key"),
    }
    errors = [
        (error(429, "daily_quota_exceeded"), Verdict.REFUSED, True),
        (error(422, "validation_error", "Invalid `subject` field"), Verdict.REFUSED, False),
        (error(409, "concurrent_idempotent_requests"), Verdict.UNKNOWN, False),
        (error(409, "invalid_idempotent_request"), Verdict.UNKNOWN, False),
    ]

    def settings(self, server):
        sender = "Example Air, Inc. <alerts@example.com>"
        return {"type": "resend", "api_key": "re_1", "sender": sender, "webhook_secret": SECRET, "url": server.url}

    def event(self, status):
        data = {
            "email_id": ID,
            "to": [EMAIL],
            "tags": {"gatecall_reference": REFERENCE},
            "bounce": {"type": "Permanent"},
        }
        return {"type": f"email.{status}", "data": data}

    def status_body(self, status):
        return {"id": ID, "to": [EMAIL], "last_event": status}

    def signed(self, event, at=None, forged=False):
        body, at = as_bytes(event), at or int(time.time())
        digest = b64encode(hmac.digest(b"other" if forged else KEY, f"e1.{at}.".encode() + body, "sha256")).decode()
        return callback(body, {"Svix-Id": "e1", "Svix-Timestamp": str(at), "Svix-Signature": f"v1,b2xk v1,{digest}"})

    def test_resends_sdk_agrees_on_which_callbacks_are_signed(self):
        def verify(made):
            headers = {part: made.headers[f"svix-{part}"] for part in ("id", "timestamp", "signature")}
            return resend.Webhooks.verify({"payload": made.body.decode(), "headers": headers, "webhook_secret": SECRET})

        assert verify(self.signed(self.event("sent"))) == self.event("sent")
        with pytest.raises(ValueError, match="signature"):
            verify(self.signed(self.event("sent"), forged=True))

    async def test_a_repeat_has_the_same_key_and_bytes(self, connector, server):
        assert connector.capabilities.idempotent
        for _ in range(2):
            await self.send(connector, idempotency_key="k1")
        first, repeat = server.seen
        assert first == repeat
        assert (first.path, first.headers["idempotency-key"]) == ("/emails", "k1")
        assert first.json == {
            "from": '"Example Air, Inc." <alerts@example.com>',
            "to": [EMAIL],
            "subject": "Gate change",
            "text": TEXT,
            "html": "<p>Gate C2</p>",
            "headers": {"Auto-Submitted": "auto-generated"},
            "tags": [{"name": "gatecall_reference", "value": REFERENCE}],
        }

    async def test_events_that_are_not_about_delivery_are_passed_over(self, connector):
        for event in self.event("opened"), {"type": "domain.updated"}:
            assert await connector.read_callback(self.signed(event)) == []

    async def test_a_key_that_can_only_send_is_a_fault_only_while_polling(self, connector, connect, server):
        server.will(error(401, "restricted_api_key"))
        assert "polling" in await connector.check(10)
        assert await connect(self.settings(server) | {"polling": "false"}).check(10) is None
