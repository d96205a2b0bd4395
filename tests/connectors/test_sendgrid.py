# ruff: noqa: RUF012
import json
import time
from base64 import b64encode

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from sendgrid.helpers.eventwebhook import EventWebhook, EventWebhookHeader

from connectors.vocabulary import Channel, Delivery, Verdict
from tests.connectors import contract
from tests.connectors.contract import EMAIL, REFERENCE, TEXT, as_bytes, callback
from tests.connectors.server import Say

KEY, OTHER_KEY = (ec.derive_private_key(number, ec.SECP256R1()) for number in (12345, 67890))
PUBLIC_KEY = b64encode(KEY.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).decode()


def error(status, field=None):
    return Say(status, {"errors": [{"field": field, "message": f"{EMAIL} is at fault"}]})


class TestSendGrid(
    contract.HttpContract, contract.SignsTheTime, contract.CallbacksAreOptional, contract.KeepsMailHeadersApart
):
    channel = Channel.EMAIL
    callback_setting = "public_key"
    statuses = {
        "processed": Delivery.PENDING,
        "deferred": Delivery.PENDING,
        "delivered": Delivery.DELIVERED,
        "bounce": Delivery.FAILED,
        "dropped": Delivery.FAILED,
    }
    failed = "bounce"
    responses = {
        "accept": Say(202, headers={"X-Message-Id": "W86EgYT6SQKk0lRflfLRsA"}),
        "throttle": error(429),
        "reject_recipient": error(400, "personalizations.0.to.0.email"),
        "reject_credentials": error(401),
    }
    errors = [
        (error(403, "from"), Verdict.REFUSED, True),
        (error(400, "subject"), Verdict.REFUSED, False),
        (Say(413, b"<html>"), Verdict.REFUSED, False),
    ]

    def settings(self, server):
        sender = "Example Air, Inc. <alerts@example.com>"
        return {"type": "sendgrid", "api_key": "SG.1", "sender": sender, "public_key": PUBLIC_KEY, "url": server.url}

    def event(self, status, /, **more):
        id_ = "W86EgYT6SQKk0lRflfLRsA.filterdrecv-1"
        return [{"event": status, "email": EMAIL, "sg_message_id": id_, "gatecall_reference": REFERENCE, **more}]

    def signed(self, event, at=None, forged=False):
        body, at = as_bytes(event), str(at or int(time.time()))
        signature = b64encode((OTHER_KEY if forged else KEY).sign(at.encode() + body, ec.ECDSA(SHA256()))).decode()
        return callback(body, {EventWebhookHeader.SIGNATURE: signature, EventWebhookHeader.TIMESTAMP: at})

    def test_sendgrids_sdk_agrees_on_which_callbacks_are_signed(self):
        for forged in False, True:
            made = self.signed(self.event("delivered"), forged=forged)
            assert EventWebhook(PUBLIC_KEY).verify_signature(made.body.decode(), *made.headers.values()) != forged

    async def test_the_request_carries_our_reference_and_turns_tracking_off(self, connector, server):
        await self.send(connector)
        [seen] = server.seen
        assert (seen.path, seen.headers["authorization"]) == ("/v3/mail/send", "Bearer SG.1")
        body = seen.json
        assert not any(setting["enable"] for setting in body.pop("tracking_settings").values())
        assert body == {
            "personalizations": [{"to": [{"email": EMAIL}], "custom_args": {"gatecall_reference": REFERENCE}}],
            "from": {"email": "alerts@example.com", "name": "Example Air, Inc."},
            "subject": "Gate change",
            "content": [{"type": "text/plain", "value": TEXT}, {"type": "text/html", "value": "<p>Gate C2</p>"}],
            "headers": {"Auto-Submitted": "auto-generated"},
        }

    async def test_the_wait_is_read_from_the_reset_time(self, connector, server):
        server.will(Say(429, headers={"X-RateLimit-Reset": int(time.time()) + 600}))
        assert 540 < (await self.send(connector)).retry_after <= 600

    async def test_each_receipt_in_a_batch_keeps_only_its_own_event(self, connector):
        first, other = self.event("bounce", status="5.1.1"), self.event("delivered", email="b@example.org")
        batch = [*first, *self.event("open"), 7, *other, {"event": "bounce"}]
        receipts = await connector.read_callback(self.signed(batch))
        assert [json.loads(receipt.trace.raw) for receipt in receipts] == [*first, *other, {"event": "bounce"}]
        assert [receipt.reference for receipt in receipts] == [REFERENCE, REFERENCE, None]
        assert receipts[0].trace.error_code == "5.1.1"

    async def test_a_drop_for_an_unsubscribed_address_is_an_opt_out(self, connector):
        batch = self.event("dropped", reason="Unsubscribed Address") + self.event("dropped", reason="Bounced Address")
        assert [receipt.opted_out for receipt in await connector.read_callback(self.signed(batch))] == [True, False]

    async def test_older_callbacks_can_be_allowed(self, connect, server):
        connector = connect(self.settings(server) | {"callback_max_age": "86400"})
        assert await connector.read_callback(self.signed(self.event("delivered"), at=int(time.time()) - 7200))
