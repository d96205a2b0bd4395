"""`gatecall run` on real Kafka, between a local stand-in for Twilio's API and a real SMTP server."""

import json
import re
import secrets
import threading
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl

import httpx
import pytest
from aiosmtpd.controller import Controller
from twilio.request_validator import RequestValidator

from streams.evidence.records import decode_evidence
from streams.sandbox.config import web_settings
from streams.sandbox.ports import LOOPBACK, free_port
from streams.sandbox.registry import RegistryStandIn
from tests.support.deployment import Deployment
from tests.support.waiting import wait_for

ACCOUNT, AUTH_TOKEN, SENDER = "AC" + "0" * 32, "0" * 32, "+12025550100"
NUMBERS = count(1)


class TwilioApi(BaseHTTPRequestHandler):
    """Takes every text. A poll always says `sent`, so only a callback can settle one."""

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        text = form | {"sid": f"SM{secrets.token_hex(16)}", "path": self.path}
        self.server.texts.append(text)
        self._answer(self.server.answers.get(text["To"], lambda _: 201)(text), {"sid": text["sid"], "status": "queued"})

    def do_GET(self):
        self._answer(200, {"status": "sent"})

    def _answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


class Traveller:
    """One person, with a phone and an address of their own."""

    def __init__(self, deployment, twilio, inbox):
        self.deployment, self.twilio, self.inbox = deployment, twilio, inbox
        self.settings = deployment.settings
        self.number = next(NUMBERS)
        self.phone, self.address = f"+120255501{self.number:02}", f"traveller{self.number}@example.com"
        self._trips = (f"IT-{self.number}-{trip}" for trip in count())

    def publish(self, kind="cancelled", current=None, partition=0, locale="en-US", **fields):
        """A change on a new itinerary, whose id is returned."""
        itinerary = next(trip for trip in self._trips if self.settings.topics.partition_of(trip) == partition)
        now = datetime.now(UTC)
        flight = {"carrier": "UA", "flight_number": "1018", "origin": "JFK", "destination": "LAX"}
        consent = {"sms_consent": "booking_form", "marketing_consent": "newsletter_form"}
        event = {
            "event_id": itinerary,
            "itinerary_id": itinerary,
            "itinerary_version": 1,
            "occurred_at": now.isoformat(),
            "segments": [flight | {"segment_id": "S1", "departure": (now + timedelta(hours=3)).isoformat()}],
            "changes": [{"kind": kind, "segment_id": "S1", "current": current}],
            "contacts": [consent | {"contact_id": "c", "phone": self.phone, "email": self.address, "locale": locale}],
        }
        self.deployment.produce(json.dumps(event | fields).encode())
        return itinerary

    def fate_of(self, *change, **fields):
        """Publish a change, and return the channel of its first request, or why it was withheld."""
        itinerary = self.publish(*change, **fields)
        step = wait_for(lambda: self.steps(itinerary, "send_requested", "news_withheld"))[0]
        return step.channel or step.reason

    def texts(self):
        return [text for text in self.twilio.texts if text["To"] == self.phone]

    def emails(self):
        return [mail for recipients, mail in self.inbox if recipients == [self.address]]

    def steps(self, itinerary, *types):
        records = (decode_evidence(record.value()) for record in self.deployment.read(self.settings.topics.audit))
        return [record for record in records if record.itinerary_id == itinerary and record.type in types]

    def report(self, text, status, **fields):
        return call_back(text["StatusCallback"], {"MessageSid": text["sid"], "MessageStatus": status, **fields})

    def reply(self, body):
        form = {"MessageSid": "SM" + "1" * 32, "SmsStatus": "received", "From": self.phone, "To": SENDER, "Body": body}
        return call_back(f"{self.settings.ingress.public_url}/callbacks/twilio", form)


def call_back(url, form):
    signature = RequestValidator(AUTH_TOKEN).compute_signature(url, form)
    return httpx.post(url, data=form, headers={"X-Twilio-Signature": signature}, trust_env=False).status_code


@pytest.fixture(scope="module")
def twilio():
    with ThreadingHTTPServer((LOOPBACK, 0), TwilioApi) as server:
        server.texts, server.answers = [], {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def smtp():
    controller = Controller(Inbox(), hostname=LOOPBACK, port=free_port(), ready_timeout=30)
    controller.start()
    yield controller
    controller.stop()


@pytest.fixture(scope="module")
def gatecall(tmp_path_factory, kafka, twilio, smtp):
    api = f"http://{LOOPBACK}:{twilio.server_port}"
    with (
        RegistryStandIn() as registry,
        Deployment(tmp_path_factory.mktemp("webhooks"), kafka.bootstrap, registry.url, api, providers=None) as own,
    ):
        account = {"type": "twilio", "url": api, "account_sid": ACCOUNT, "auth_token": AUTH_TOKEN, "sender": SENDER}
        relay = {"type": "smtp", "host": LOOPBACK, "port": smtp.port, "tls": "none", "sender": "trips@example.com"}
        own.configure(providers={"twilio": account, "relay": relay}, **web_settings())
        own.run("intake", "worker", "ingress")
        yield own


@pytest.fixture
def traveller(gatecall, twilio, smtp):
    person = Traveller(gatecall, twilio, smtp.handler)
    yield person
    log = gatecall.services[0].output()
    print(log[-6000:])  # pytest shows this only for a failed test.
    assert person.phone[2:] not in log
    assert person.address not in log


def test_a_text_that_twilio_reports_undelivered_is_followed_by_an_email(traveller):
    itinerary = traveller.publish(booking_reference="QX7K2P")
    [text] = wait_for(traveller.texts)
    assert text["path"] == f"/2010-04-01/Accounts/{ACCOUNT}/Messages.json"
    assert re.search("UA1018 JFK-LAX .* is cancelled", text["Body"])
    wait_for(lambda: traveller.steps(itinerary, "send_answered"))
    assert traveller.emails() == []

    assert traveller.report(text, "undelivered", ErrorCode="30003") == 204

    [mail] = wait_for(traveller.emails)
    assert re.fullmatch(r"UA1018 \(.*\): cancelled", mail["Subject"])
    assert all("QX7K2P" in mail.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert "List-Unsubscribe" not in mail
    assert [step.reason for step in traveller.steps(itinerary, "fallback_started")] == ["sms_rejected"]
    assert len(traveller.texts()) == 1


def test_a_receipt_that_beats_a_failed_response_settles_the_text(traveller):
    def deliver_then_fail(text):
        traveller.report(text, "delivered")
        wait_for(lambda: traveller.steps(itinerary, "delivery_observed"))
        return 500

    traveller.twilio.answers[traveller.phone] = deliver_then_fail
    itinerary = traveller.publish()

    wait_for(lambda: traveller.steps(itinerary, "send_answered"))
    assert wait_for(lambda: traveller.steps(itinerary, "notification_closed"))[-1].status == "reached"
    assert [step.channel for step in traveller.steps(itinerary, "send_requested")] == ["sms"]


def test_changes_that_do_not_fit_in_a_text_come_by_email_even_though_the_text_is_delivered(traveller):
    extras = [{"kind": f"extra_{n}", "segment_id": "S1", "current": f"V{n}x"} for n in range(40)]
    itinerary = traveller.publish(changes=[{"kind": "gate", "segment_id": "S1", "current": "B22"}, *extras])
    [text] = wait_for(traveller.texts)
    assert traveller.report(text, "delivered") == 204

    [mail] = wait_for(traveller.emails)
    assert "gate B22" in text["Body"]
    assert "More has changed" in text["Body"]
    assert all(extra["current"] in mail.get_body(["plain"]).get_content() for extra in extras)
    assert [step.reason for step in traveller.steps(itinerary, "fallback_started")] == ["sms_too_long"]
    request = traveller.steps(itinerary, "send_requested")[0]
    assert int(request.details["left_out"]) == sum(extra["current"] not in text["Body"] for extra in extras)


def test_stop_ends_texts_on_every_itinerary_until_start(traveller):
    assert traveller.reply("Stop ") == 204
    wait_for(lambda: traveller.fate_of("gate", "A1") == "email")  # A worker learns of a choice a moment after Kafka.
    itineraries = [traveller.publish(partition=partition) for partition in (0, 1)]
    wait_for(lambda: sum("cancelled" in mail["Subject"] for mail in traveller.emails()) == 2)
    for itinerary in itineraries:
        assert [step.reason for step in traveller.steps(itinerary, "fallback_started")] == ["sms_opted_out"]
    assert not any("cancelled" in text["Body"] for text in traveller.texts())

    assert traveller.reply("START") == 204
    wait_for(lambda: traveller.fate_of("gate", "B22") == "sms")
    wait_for(lambda: any("gate B22" in text["Body"] for text in traveller.texts()))


def test_a_traveller_who_acknowledges_a_text_is_reached_and_gets_no_email(traveller):
    itinerary = traveller.publish(locale="fr-CA")
    [text] = wait_for(traveller.texts)
    link = re.search(r"http://\S+", text["Body"])[0]

    assert '<html lang="fr">' in httpx.get(link, trust_env=False).text
    assert "Merci" in httpx.post(link, trust_env=False).text
    assert traveller.report(text, "undelivered") == 204

    assert wait_for(lambda: traveller.steps(itinerary, "notification_closed"))[-1].status == "reached"
    wait_for(lambda: any(step.status == "failed" for step in traveller.steps(itinerary, "delivery_observed")))
    assert [step.reason for step in traveller.steps(itinerary, "acknowledged")] == ["link"]
    assert traveller.steps(itinerary, "fallback_started") == traveller.emails() == []


def test_one_click_ends_marketing_and_leaves_operational_mail_alone(traveller):
    traveller.publish("upgrade_offer", "Business", category="marketing")
    [offer] = wait_for(traveller.emails)
    assert offer["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    link = re.fullmatch("<(.*)>", offer["List-Unsubscribe"].strip())[1]
    assert link in offer.get_body(["plain"]).get_content()

    assert httpx.post(link, files={"List-Unsubscribe": (None, "One-Click")}, trust_env=False).status_code == 200

    wait_for(lambda: traveller.fate_of("upgrade_offer", "First", category="marketing", partition=1) == "unsubscribed")
    traveller.publish("seat", "14C")
    wait_for(lambda: any("now seat 14C" in mail["Subject"] for mail in traveller.emails()))
