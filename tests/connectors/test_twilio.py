# ruff: noqa: RUF012
import time
from base64 import b64encode
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

import pytest
from multidict import MultiDict
from twilio.request_validator import RequestValidator

from connectors.base import BadCallback
from connectors.vocabulary import Channel, Delivery, Reply, Verdict
from tests.connectors import contract
from tests.connectors.contract import PHONE, TEXT, URL, callback
from tests.connectors.server import Say

ACCOUNT, SID, TOKEN = "AC" + "a" * 32, "SM" + "5" * 32, "auth-token"


def error(status, code):
    return Say(status, {"code": code, "message": f"The number {PHONE} is at fault", "status": status})


class TestTwilio(contract.HttpContract, contract.Polls):
    channel = Channel.SMS
    statuses = polled = {
        "queued": Delivery.PENDING,
        "sent": Delivery.PENDING,
        "delivered": Delivery.DELIVERED,
        "undelivered": Delivery.FAILED,
        "failed": Delivery.FAILED,
    }
    failed = "undelivered"
    poll_path = f"/2010-04-01/Accounts/{ACCOUNT}/Messages/a%2Fb%20c%3F%23.json"
    responses = {
        "accept": Say(201, {"sid": SID, "status": "queued", "error_code": None, "to": PHONE}),
        "throttle": error(429, 20429),
        "reject_recipient": error(400, 21211),
        "reject_credentials": error(401, 20003),
    }
    errors = [
        (error(400, 21610), Verdict.OPTED_OUT, False),
        (error(400, 21614), Verdict.INVALID_DESTINATION, False),
        (error(400, 21611), Verdict.THROTTLED, False),
        (error(400, 21212), Verdict.REFUSED, True),
        (error(403, 21408), Verdict.REFUSED, False),
        (error(400, 99999), Verdict.REFUSED, False),
    ]

    def settings(self, server):
        sender = "+1 (202) 555-0100"
        return {"type": "twilio", "account_sid": ACCOUNT, "auth_token": TOKEN, "sender": sender, "url": server.url}

    def event(self, status):
        return {"MessageSid": SID, "MessageStatus": status, "ErrorCode": "", "To": PHONE, "New": "é +&"}

    def status_body(self, status):
        return {"sid": SID, "status": status, "error_code": None, "to": PHONE}

    def signed(self, event, at=None, forged=False, url=URL, token=TOKEN, algorithm=None):
        body = urlencode(event).encode() if isinstance(event, dict) else contract.as_bytes(event)
        fields = MultiDict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
        signature = RequestValidator("other" if forged else token).compute_signature(url, fields, algorithm)
        return callback(body, {"X-Twilio-Signature": signature}, url)

    async def test_the_request_is_a_form_with_the_time_left_as_its_validity(self, connector, server):
        await self.send(connector)
        [seen] = server.seen
        form = dict(parse_qsl(seen.body.decode()))
        assert 540 < int(form.pop("ValidityPeriod")) < 600
        assert form == {"To": PHONE, "From": "+12025550100", "Body": TEXT, "StatusCallback": URL}
        assert seen.path == f"/2010-04-01/Accounts/{ACCOUNT}/Messages.json"
        assert seen.headers["authorization"] == "Basic " + b64encode(f"{ACCOUNT}:{TOKEN}".encode()).decode()

    @pytest.mark.parametrize(("left", "validity"), [(-5, "1"), (10**6, "36000")])
    async def test_the_validity_stays_in_twilios_range(self, connector, server, left, validity):
        await self.send(connector, expires_at=time.time() + left)
        assert dict(parse_qsl(server.seen[0].body.decode()))["ValidityPeriod"] == validity

    async def test_an_api_key_and_a_messaging_service_can_be_used(self, connect, server):
        key, service = "SK" + "b" * 32, "MG" + "c" * 32
        more = {"api_key": key, "api_secret": "s", "messaging_service_sid": service, "sender": None}
        await self.send(connect(self.settings(server) | more), callback_url=None)
        [seen] = server.seen
        assert dict(parse_qsl(seen.body.decode())).keys() == {"To", "MessagingServiceSid", "Body", "ValidityPeriod"}
        assert seen.headers["authorization"] == "Basic " + b64encode(f"{key}:s".encode()).decode()

    async def test_a_callback_moved_to_another_reference_is_refused(self, connector):
        with pytest.raises(BadCallback):
            await connector.read_callback(replace(self.signed(self.event("delivered")), url=URL + "x"))

    @pytest.mark.parametrize(("signed", "called"), [(":443", ""), ("", ":443"), ("", ":8443")])
    async def test_the_url_may_be_signed_with_or_without_its_port(self, connector, signed, called):
        good = self.signed(self.event("delivered"), url=URL.replace(".com", f".com{signed}"))
        assert await connector.read_callback(replace(good, url=URL.replace(".com", f".com{called}")))

    async def test_a_shared_key_signs_with_sha256(self, connector, connect, server):
        good = self.signed(self.event("delivered"), token="shared", algorithm="HMAC_SHA256")
        good.headers["X-Twilio-Webhooks-Signature-Settings"] = "key=k1,algorithm=HMAC_SHA256"
        assert await connect(self.settings(server) | {"signing_key": "shared"}).read_callback(good)
        with pytest.raises(BadCallback, match="signing_key"):
            await connector.read_callback(good)

    @pytest.mark.parametrize(
        ("code", "delivery", "opted_out"),
        [("30036", Delivery.EXPIRED, False), ("21610", Delivery.FAILED, True), ("30004", Delivery.FAILED, False)],
    )
    async def test_the_error_code_tells_expiry_and_opt_out(self, connector, code, delivery, opted_out):
        [receipt] = await connector.read_callback(self.signed(self.event("failed") | {"ErrorCode": code}))
        assert (receipt.delivery, receipt.opted_out, receipt.trace.error_code) == (delivery, opted_out, code)

    @pytest.mark.parametrize(("more", "text"), [({}, "Arrêt"), ({"OptOutType": "STOP"}, "STOP")])
    async def test_an_inbound_text_is_a_reply(self, connector, more, text):
        inbound = {"MessageSid": SID, "SmsStatus": "received", "From": PHONE, "Body": "Arrêt"} | more
        assert await connector.read_callback(self.signed(inbound)) == [Reply(PHONE, text)]
