# ruff: noqa: RUF012
import asyncio
import json
import time
from base64 import b64encode
from datetime import UTC, datetime
from urllib.parse import parse_qsl

import botocore.session
import pytest
import trustme
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA1, SHA256
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from connectors.base import BadCallback, CannotVerifyNow
from connectors.vocabulary import Channel, Delivery, Verdict
from tests.connectors import contract
from tests.connectors.contract import EMAIL, REFERENCE, TEXT, as_bytes, callback
from tests.connectors.server import Say, Server, hang_up

REGION = "eu-west-1"
TOPIC = f"arn:aws:sns:{REGION}:123456789012:gatecall"
ID = "0102018e-7a5c-4b6e-000000"
AWS, IMPOSTOR = (trustme.CA(key_type=trustme.KeyType.RSA) for _ in range(2))
KEY, OTHER_KEY = (load_pem_private_key(each.private_key_pem.bytes(), None) for each in (AWS, IMPOSTOR))
ACCOUNT = {
    "type": "ses",
    "region": REGION,
    "sender": "Aéro <alerts@example.com>",
    "access_key_id": "AKID",
    "secret_access_key": "secret",
}


def error(status, name, message="No"):
    return Say(status, {"message": message}, {"x-amzn-ErrorType": f"{name}:http://internal.example/"})


def event(status):
    mail = {"messageId": ID, "destination": [EMAIL], "tags": {"gatecall_reference": [REFERENCE]}}
    return {"eventType": status, "mail": mail, "bounce": {"bounceType": "Transient"}}


class TestSes(
    contract.HttpContract,
    contract.Polls,
    contract.SignsTheTime,
    contract.CallbacksAreOptional,
    contract.KeepsMailHeadersApart,
):
    channel = Channel.EMAIL
    callback_setting = "topic_arn"
    statuses = {
        "Send": Delivery.PENDING,
        "DeliveryDelay": Delivery.PENDING,
        "Delivery": Delivery.DELIVERED,
        "Bounce": Delivery.FAILED,
        "Rendering Failure": Delivery.FAILED,
    }
    polled = {"SEND": Delivery.PENDING, "DELIVERY": Delivery.DELIVERED, "BOUNCE": Delivery.FAILED}
    delivered, failed = "Delivery", "Bounce"
    event = staticmethod(event)
    poll_path = "/v2/email/insights/a%2Fb%20c%3F%23/"
    responses = {
        "accept": Say(200, {"MessageId": ID}),
        "throttle": error(429, "TooManyRequestsException", "Maximum sending rate exceeded."),
        "reject_recipient": error(400, "BadRequestException", f"Illegal address {EMAIL}"),
        "reject_credentials": error(403, "UnrecognizedClientException"),
    }
    errors = [
        (error(429, "TooManyRequestsException", "Daily message quota exceeded."), Verdict.REFUSED, True),
        (error(400, "SendingPausedException"), Verdict.REFUSED, True),
        (error(400, "MessageRejected", "Address is not verified: alerts@example.com"), Verdict.REFUSED, True),
        (error(400, "MessageRejected", f"Address is not verified: {EMAIL}"), Verdict.REFUSED, False),
        (error(400, "MessageRejected", "Address is not verified: daily@example.org"), Verdict.REFUSED, False),
        (Say(400, {"__type": "com.amazon#ThrottlingException"}), Verdict.THROTTLED, False),
    ]

    @pytest.fixture(autouse=True)
    async def sns(self):
        async with Server() as self.sns_server:
            self.sns_server.will(Say(200, AWS.cert_pem.bytes()))
            yield self.sns_server

    def settings(self, server):
        return ACCOUNT | {"topic_arn": TOPIC, "polling": "true", "url": server.url, "sns_url": self.sns_server.url}

    def status_body(self, status):
        return {"MessageId": ID, "Insights": [{"Destination": EMAIL, "Events": [{"Type": "SEND"}, {"Type": status}]}]}

    def signed(self, event, at=None, forged=False, version="2", certificate=None, **fields):
        envelope = {
            "Type": "Notification",
            "MessageId": "e1",
            "TopicArn": TOPIC,
            "Message": as_bytes(event).decode(errors="replace"),
            "Timestamp": datetime.fromtimestamp(at or time.time(), UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        } | fields
        text = "".join(f"{name}\n{value}\n" for name, value in sorted(envelope.items())).encode()
        signature = (OTHER_KEY if forged else KEY).sign(text, PKCS1v15(), SHA1() if version == "1" else SHA256())
        envelope |= {
            "SignatureVersion": version,
            "Signature": b64encode(signature).decode(),
            "SigningCertURL": certificate or f"{self.sns_server.url}/SimpleNotificationService-1.pem",
        }
        return callback(as_bytes(envelope), {})

    async def test_the_signature_covers_the_request_as_it_arrived(self, connect, server):
        connector = connect(self.settings(server) | {"session_token": "token"})
        await self.send(connector)
        await connector.poll("a/b c", 10)
        for seen in server.seen:
            claim = dict(part.split("=") for part in seen.headers["authorization"].split(" ", 1)[1].split(", "))
            headers = {name: seen.headers[name] for name in claim["SignedHeaders"].split(";")}
            request = AWSRequest(seen.method, server.url + seen.path, headers, seen.body)
            request.context["timestamp"] = seen.headers["x-amz-date"]
            auth = SigV4Auth(Credentials("AKID", "secret"), "ses", REGION)
            expected = auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
            assert (claim["Signature"], headers["x-amz-security-token"]) == (expected, "token")
        assert len(server.seen) == 2

    async def test_the_request_is_the_one_that_botocore_would_make(self, connect, server):
        await self.send(connect(self.settings(server) | {"configuration_set": "events", "reply_to": "a@example.com"}))
        server.will(self.responses["accept"])
        await asyncio.to_thread(aws("sesv2", server.url).send_email, **server.seen[0].json)
        ours, theirs = server.seen
        assert (ours.path, ours.json) == (theirs.path, theirs.json)
        assert ours.json["EmailTags"] == [{"Name": "gatecall_reference", "Value": REFERENCE}]
        assert ours.json["FromEmailAddress"] == "=?utf-8?b?QcOpcm8=?= <alerts@example.com>"

    async def test_without_keys_the_default_chain_is_asked(self, connect, server, monkeypatch):
        settings = self.settings(server) | {"access_key_id": None, "secret_access_key": None}
        connector = connect(settings)
        answer = await self.send(connector)
        assert (answer.trace.error_code, answer.account_fault, server.seen) == ("no_credentials", True, [])
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "FROMENV")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        await self.send(connector)
        assert "Credential=FROMENV/" in server.seen[0].headers["authorization"]

    async def test_only_a_domain_may_be_international(self, connector, server):
        assert (await self.send(connector, to="zoë@example.org")).verdict is Verdict.REFUSED
        await self.send(connector, to="zoe@bücher.example")
        assert [seen.json["Destination"] for seen in server.seen] == [{"ToAddresses": ["zoe@xn--bcher-kva.example"]}]

    async def test_both_signature_versions_are_taken_and_the_certificate_is_fetched_once(self, connector, sns):
        calls = [connector.read_callback(self.signed(event("Delivery"), version=version)) for version in "1212"]
        assert all(await asyncio.gather(*calls))
        assert len(sns.seen) == 1

    async def test_another_topic_is_refused_though_validly_signed(self, connector, sns):
        with pytest.raises(BadCallback, match="topic_arn"):
            await connector.read_callback(self.signed(event("Delivery"), TopicArn=TOPIC + "2"))
        assert sns.seen == []

    async def test_a_certificate_from_anywhere_else_is_not_fetched(self, connector, sns, server):
        server.will(Say(200, IMPOSTOR.cert_pem.bytes()))
        elsewhere = f"127.0.0.1:{server.port}"
        for url in f"http://{elsewhere}/a.pem", f"{sns.url}@{elsewhere}/a.pem", f"{sns.url}/?a.pem", "/a.pem":
            with pytest.raises(BadCallback, match="SNS host"):
                await connector.read_callback(self.signed(event("Delivery"), forged=True, certificate=url))
        assert server.seen == sns.seen == []

    async def test_while_the_certificate_is_out_of_reach_sns_is_asked_to_retry(self, connector, sns):
        sns.will(hang_up, Say(503), Say(200, AWS.cert_pem.bytes()))
        for _ in range(2):
            with pytest.raises(CannotVerifyNow):
                await connector.read_callback(self.signed(event("Delivery")))
        assert await connector.read_callback(self.signed(event("Delivery")))

    async def test_a_subscription_is_confirmed_at_the_pinned_host(self, connector, sns, server):
        request = self.signed(b"Confirm", Type="SubscriptionConfirmation", Token="t&1", SubscribeURL=server.url)
        assert await connector.read_callback(request) == []
        query = dict(parse_qsl(sns.seen[-1].path.removeprefix("/?")))
        assert (query, server.seen) == ({"Action": "ConfirmSubscription", "TopicArn": TOPIC, "Token": "t&1"}, [])

    async def test_a_broken_envelope_is_refused(self, connector):
        envelope = json.loads(self.signed(event("Delivery")).body)
        for name in envelope:
            for value in contract.ODD_VALUES:
                with pytest.raises(BadCallback):
                    await connector.read_callback(callback(as_bytes(envelope | {name: value}), {}))


def aws(service, url):
    keys = {"aws_access_key_id": "AKID", "aws_secret_access_key": "secret"}
    return botocore.session.Session().create_client(service, REGION, endpoint_url=url, **keys)


@pytest.fixture(scope="module")
def moto():
    from moto.server import ThreadedMotoServer

    running = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    running.start()
    yield "http://{}:{}".format(*running.get_host_and_port())
    running.stop()


async def test_moto_takes_the_mail_once_the_sender_is_verified(moto, connect):
    from moto.ses.models import ses_backends

    connector = connect(ACCOUNT | {"url": moto})
    assert (await connector.send(contract.message(html=None), 30)).verdict is Verdict.REFUSED
    aws("sesv2", moto).create_email_identity(EmailIdentity="example.com")
    answer = await connector.send(contract.message(html=None), 30)
    [mail] = ses_backends["123456789012"][REGION].sent_messages
    assert (answer.verdict, answer.provider_message_id) == (Verdict.ACCEPTED, mail.id)
    assert (mail.subject, mail.body, mail.destinations) == ("Gate change", TEXT, {"ToAddresses": [EMAIL]})


async def test_an_envelope_that_moto_signed_is_verified(moto, connect, server):
    from moto.sns.models import sns_backends

    sns = aws("sns", moto)
    topic = sns.create_topic(Name="gatecall", Attributes={"SignatureVersion": "2"})["TopicArn"]
    server.will(Say(200))
    await asyncio.to_thread(sns.subscribe, TopicArn=topic, Protocol="http", Endpoint=server.url)
    await asyncio.to_thread(sns.publish, TopicArn=topic, Message=json.dumps(event("Bounce")))
    envelope = server.seen[-1].json
    # moto names AWS's own host. That field is not signed, so it can point to a copy of the certificate.
    name = envelope["SigningCertURL"].rpartition("/")[2]
    server.will(Say(200, sns_backends["123456789012"][REGION]._message_public_keys[name]))
    connector = connect(ACCOUNT | {"topic_arn": topic, "sns_url": server.url})
    made = callback(as_bytes(envelope | {"SigningCertURL": f"{server.url}/{name}"}), {})
    [receipt] = await connector.read_callback(made)
    assert (receipt.delivery, receipt.reference) == (Delivery.FAILED, REFERENCE)
