# ruff: noqa: RUF012
import re
import time
from base64 import b64encode
from dataclasses import replace

import pytest
from nacl.signing import SigningKey
from telnyx.lib.webhook_verification import WebhookVerificationError, verify_webhook_signature

from connectors.vocabulary import Channel, Delivery, Reply, Verdict
from tests.connectors import contract
from tests.connectors.contract import PHONE, REFERENCE, TEXT, URL, as_bytes, callback
from tests.connectors.server import Say

KEY = SigningKey(b"t" * 32)
PUBLIC_KEY = b64encode(bytes(KEY.verify_key)).decode()
ID = "40385f64-5717-4562-b3fc-2c963f66afa6"


def error(status, code):
    return Say(status, {"errors": [{"code": code, "title": "Refused", "detail": f"{PHONE} is at fault"}]})


def text(status, code=None):
    errors = [{"code": code}] if code else []
    return {"id": ID, "to": [{"phone_number": PHONE, "status": status}], "errors": errors, "webhook_url": URL}


class TestTelnyx(contract.HttpContract, contract.Polls, contract.SignsTheTime, contract.CallbacksAreOptional):
    channel = Channel.SMS
    callback_setting = "public_key"
    statuses = polled = {
        "sent": Delivery.PENDING,
        "delivered": Delivery.DELIVERED,
        "delivery_failed": Delivery.FAILED,
        "sending_failed": Delivery.FAILED,
        "expired": Delivery.EXPIRED,
        "delivery_unconfirmed": Delivery.UNKNOWN,
    }
    failed = "delivery_failed"
    poll_path = "/v2/messages/a%2Fb%20c%3F%23"
    responses = {
        "accept": Say(200, {"data": text("queued")}),
        "throttle": error(429, "10011"),
        "reject_recipient": error(400, "40310"),
        "reject_credentials": error(401, "10009"),
    }
    errors = [
        (error(403, "40300"), Verdict.OPTED_OUT, False),
        (error(409, "40300"), Verdict.OPTED_OUT, False),
        (error(403, "40318"), Verdict.THROTTLED, False),
        (error(403, "40309"), Verdict.REFUSED, False),
        (error(400, "20100"), Verdict.REFUSED, True),
        (error(409, "10036"), Verdict.UNKNOWN, False),
        (error(422, "10027"), Verdict.UNKNOWN, False),
    ]

    def settings(self, server):
        return {"type": "telnyx", "api_key": "KEY1", "sender": "55501", "public_key": PUBLIC_KEY, "url": server.url}

    def event(self, status, code=None):
        return {"data": {"id": "e1", "event_type": "message.finalized", "payload": text(status, code)}}

    def status_body(self, status):
        return {"data": text(status)}

    def signed(self, event, at=None, forged=False):
        body, at = as_bytes(event), at or int(time.time())
        signature = (SigningKey(b"x" * 32) if forged else KEY).sign(f"{at}|".encode() + body).signature
        return callback(body, {"Telnyx-Signature-Ed25519": b64encode(signature).decode(), "Telnyx-Timestamp": str(at)})

    def test_telnyxs_sdk_agrees_on_which_callbacks_are_signed(self):
        good, forged = self.signed(self.event("sent")), self.signed(self.event("sent"), forged=True)
        verify_webhook_signature(good.body, good.headers, PUBLIC_KEY)
        with pytest.raises(WebhookVerificationError):
            verify_webhook_signature(forged.body, forged.headers, PUBLIC_KEY)

    async def test_a_repeat_has_the_same_bytes_and_a_key_that_telnyx_allows(self, connector, server):
        for key in "a:sms", "a:sms", "b:sms":
            await self.send(connector, idempotency_key=key)
        first, repeat, other = server.seen
        assert first == repeat != other
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,255}", first.headers["idempotency-key"])
        assert (first.path, first.headers["authorization"]) == ("/v2/messages", "Bearer KEY1")
        assert first.json == {"to": PHONE, "from": "55501", "text": TEXT, "webhook_url": URL}

    async def test_deduplication_is_claimed_only_when_set(self, connector, connect, server):
        assert not connector.capabilities.idempotent
        assert connect(self.settings(server) | {"idempotent": "true"}).capabilities.idempotent

    async def test_the_reference_comes_from_the_signed_body(self, connector):
        [receipt] = await connector.read_callback(replace(self.signed(self.event("delivered")), url=URL + "other"))
        assert receipt.reference == REFERENCE

    async def test_the_error_code_tells_expiry_and_opt_out(self, connector):
        [expired] = await connector.read_callback(self.signed(self.event("delivery_failed", "40005")))
        [stopped] = await connector.read_callback(self.signed(self.event("sending_failed", "40300")))
        assert (expired.delivery, expired.opted_out, stopped.opted_out) == (Delivery.EXPIRED, False, True)

    @pytest.mark.parametrize(("keyword", "read"), [(None, "Arrêt"), ("STOP", "STOP")])
    async def test_an_inbound_text_is_a_reply(self, connector, keyword, read):
        payload = {"from": {"phone_number": PHONE}, "text": "Arrêt", "autoresponse_type": keyword}
        event = {"event_type": "message.received", "occurred_at": "2027-01-15T08:00:00.000+00:00", "payload": payload}
        assert await connector.read_callback(self.signed({"data": event})) == [Reply(PHONE, read, 1_800_000_000)]
