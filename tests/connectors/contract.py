"""What must be true of every connector. A connector's test class inherits this and says how its provider speaks."""

import asyncio
import json
import logging
import random
import time
from collections.abc import Mapping
from dataclasses import replace

import msgspec
import pytest
from multidict import CIMultiDict

from connectors.base import BadCallback, Callback
from connectors.vocabulary import Channel, Delivery, Message, Receipt, Reply, Verdict
from tests.connectors.server import Say, hang, hang_up, reset, write_and_hang_up

PHONE = "+12025550143"
EMAIL = "ada.traveller@example.org"
REFERENCE = "Ab3-_xYz0123456789abcdefGHIJ"
URL = f"https://gatecall.example.com/callbacks/main?reference={REFERENCE}"
TEXT = 'Gate B7 → C2 & "more" 100% + <b>=1\n.\nQX7K2P'
PERSONAL = (PHONE.lstrip("+"), EMAIL, "QX7K2P")
FAULTS = {"hang": hang, "hang_up": hang_up, "reset": reset}
ODD_VALUES = (None, True, -1, 1e300, 10**30, "", "é\x00\r\n", "x" * 5000, [], [[]], {}, {"a": {}}, PHONE, EMAIL)


def message(channel=Channel.EMAIL, **changes):
    fields = {
        "channel": channel,
        "to": PHONE if channel is Channel.SMS else EMAIL,
        "text": TEXT,
        "idempotency_key": "0123456789abcdef0123456789abcdef:sms",
        "reference": REFERENCE,
        "callback_url": URL,
        "expires_at": time.time() + 600,
    }
    if channel is Channel.EMAIL:
        fields |= {"subject": "Gate change", "html": "<p>Gate C2</p>", "headers": {"Auto-Submitted": "auto-generated"}}
    return Message(**fields | changes)


def callback(body, headers, url=URL):
    return Callback(url, CIMultiDict(headers), body)


def as_bytes(event):
    return event if isinstance(event, bytes) else json.dumps(event).encode()


def assert_nothing_personal(result):
    """Everything but `Trace.raw` is stored in the clear."""
    clear = msgspec.structs.replace(result, trace=msgspec.structs.replace(result.trace, raw=None))
    shown = msgspec.json.encode(clear).decode() + repr(result)
    assert not [secret for secret in PERSONAL if secret in shown]
    assert len(shown) < 2000


def mutated(value, rng):
    """The same document or bytes, with one part broken."""
    if isinstance(value, bytes):
        at = rng.randrange(len(value))
        filler = rng.choice([b"", b"\xff", b"\r\n\r\n", b"=?", EMAIL.encode(), PHONE.encode(), rng.randbytes(4)])
        return value[:at] + filler + value[at + rng.choice([0, 1, 8, 10_000]) :]
    if value and isinstance(value, dict | list) and rng.random() < 0.9:
        copy = value.copy()
        key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        copy[key] = mutated(copy[key], rng)
        return copy
    return rng.choice(ODD_VALUES)


class Contract:
    """A subclass gives a `server` fixture (with `seen` and `stop_listening`), and the things named here."""

    channel: Channel
    statuses: Mapping[str, Delivery]
    """The provider's words in callbacks."""
    delivered = "delivered"
    failed: str

    def settings(self, server): ...

    def will(self, server, what):
        """Make the provider `accept`, `throttle`, `reject_recipient`, `reject_credentials` or do one of `FAULTS`."""

    def event(self, status):
        """What the provider reports, as a document or as bytes."""

    def signed(self, event, at=None, forged=False): ...

    @pytest.fixture
    def connector(self, connect, server):
        return connect(self.settings(server))

    @pytest.fixture(autouse=True)
    def nothing_personal_is_logged(self, caplog):
        caplog.set_level(logging.DEBUG)
        caplog.set_level(logging.CRITICAL, "mail.log")  # The test's own SMTP server.
        yield
        logged = "".join(logging.Formatter().format(record) for record in caplog.get_records("call"))
        assert not [secret for secret in PERSONAL if secret in logged]

    async def send(self, connector, seconds=10, **changes):
        answer = await connector.send(message(self.channel, **changes), seconds)
        assert_nothing_personal(answer)
        return answer

    async def test_making_it_opens_no_connection(self, connector, server):
        assert connector.capabilities.channel is self.channel
        assert connector.capabilities.webhooks
        assert server.connections == 0

    async def test_an_accepted_send_is_one_request_and_has_an_id(self, connector, server):
        self.will(server, "accept")
        answer = await self.send(connector)
        assert (answer.verdict, answer.trace.raw, len(server.seen)) == (Verdict.ACCEPTED, None, 1)
        assert answer.provider_message_id

    async def test_a_connection_is_reused(self, connector, server):
        self.will(server, "accept")
        assert [(await self.send(connector)).verdict for _ in range(3)] == [Verdict.ACCEPTED] * 3
        assert server.connections == 1

    async def test_sends_can_run_side_by_side(self, connector, server):
        self.will(server, "accept")
        answers = await asyncio.gather(*(self.send(connector) for _ in range(10)))
        assert ({answer.verdict for answer in answers}, len(server.seen)) == ({Verdict.ACCEPTED}, 10)

    async def test_a_refused_connection_never_left(self, connector, server):
        server.stop_listening()
        answer = await self.send(connector)
        assert (answer.verdict, answer.trace.error_code) == (Verdict.NEVER_LEFT, "connect_failed")

    @pytest.mark.parametrize("fault", ["hang_up", "reset"])
    async def test_a_failure_after_the_request_was_read_is_unknown(self, connector, server, fault):
        self.will(server, fault)
        assert ((await self.send(connector)).verdict, len(server.seen)) == (Verdict.UNKNOWN, 1)

    @pytest.mark.parametrize("fault", FAULTS)
    async def test_a_failure_on_a_reused_connection_is_unknown_and_not_retried(self, connector, server, fault):
        self.will(server, "accept")
        await self.send(connector)
        self.will(server, fault)
        answer = await self.send(connector, 1 if fault == "hang" else 10)
        assert (answer.verdict, len(server.seen), server.connections) == (Verdict.UNKNOWN, 2, 1)
        self.will(server, "accept")
        assert (await self.send(connector)).verdict is Verdict.ACCEPTED

    async def test_with_no_time_left_nothing_is_sent(self, connector, server):
        self.will(server, "accept")
        assert ((await self.send(connector, 0)).verdict, server.seen) == (Verdict.NEVER_LEFT, [])

    async def test_backpressure_is_throttling(self, connector, server):
        self.will(server, "throttle")
        assert (await self.send(connector)).verdict is Verdict.THROTTLED

    async def test_a_bad_recipient_is_blamed_and_the_refusal_is_kept_raw(self, connector, server):
        self.will(server, "reject_recipient")
        answer = await self.send(connector)
        assert (answer.verdict, answer.account_fault) == (Verdict.INVALID_DESTINATION, False)
        assert message(self.channel).to.encode() in answer.trace.raw

    async def test_refused_credentials_are_the_accounts_fault(self, connector, server):
        self.will(server, "reject_credentials")
        answer = await self.send(connector)
        assert (answer.verdict, answer.account_fault) == (Verdict.REFUSED, True)

    async def test_text_that_cannot_be_encoded_is_refused_unsent(self, connector, server):
        assert ((await self.send(connector, text="\ud800")).verdict, server.seen) == (Verdict.REFUSED, [])

    async def test_a_check_names_the_fault_and_sends_no_message(self, connect, server):
        self.will(server, "accept")
        assert await connect(self.settings(server)).check(10) is None
        self.will(server, "reject_credentials")
        assert "credentials" in await connect(self.settings(server)).check(10)
        server.stop_listening()
        assert "connect_failed" in await connect(self.settings(server)).check(10)
        assert not any(seen.body for seen in server.seen)

    async def test_a_callback_brings_back_our_reference_and_the_state(self, connector):
        for status, delivery in self.statuses.items():
            [receipt] = await connector.read_callback(self.signed(self.event(status)))
            assert (receipt.delivery, receipt.provider_status, receipt.reference) == (delivery, status, REFERENCE)
            assert (receipt.trace.raw is None) == (delivery is Delivery.PENDING)
            assert_nothing_personal(receipt)

    async def test_a_callback_has_the_id_that_the_send_had(self, connector, server):
        self.will(server, "accept")
        [receipt] = await connector.read_callback(self.signed(self.event(self.delivered)))
        assert receipt.provider_message_id == (await self.send(connector)).provider_message_id

    async def test_a_new_status_is_pending(self, connector):
        [receipt] = await connector.read_callback(self.signed(self.event("teleported")))
        assert (receipt.delivery, receipt.provider_status) == (Delivery.PENDING, "teleported")

    async def test_a_forged_or_unsigned_callback_is_refused(self, connector):
        event = self.event(self.delivered)
        for bad in self.signed(event, forged=True), callback(as_bytes(event), {}):
            with pytest.raises(BadCallback) as refusal:
                await connector.read_callback(bad)
            assert not [secret for secret in PERSONAL if secret in str(refusal.value)]

    async def test_broken_headers_are_refused(self, connector):
        good = self.signed(self.event(self.delivered))
        for name in good.headers:
            for value in "", "é", "\udcff", "nan", "1e999", "v1,", "v1,!", "=", "9" * 5000:
                with pytest.raises(BadCallback):
                    await connector.read_callback(callback(good.body, {**good.headers, name: value}))

    async def test_any_authentic_body_is_read_or_refused_and_leaks_nothing(self, connector):
        rng = random.Random(5)
        receipts = 0
        for _ in range(300):
            event = self.event(rng.choice([self.delivered, self.failed]))
            event = mutated(event if rng.random() < 0.7 else as_bytes(event), rng)
            try:
                results = await connector.read_callback(self.signed(event))
            except BadCallback:
                continue
            for result in results:
                assert isinstance(result, Receipt | Reply)
                if isinstance(result, Receipt):
                    assert_nothing_personal(result)
                    receipts += 1
        assert receipts > 50


class HttpContract(Contract):
    responses: dict[str, Say]
    errors: list[tuple[Say, Verdict, bool]]
    """More responses, each with its verdict and whether the account is at fault."""

    def will(self, server, what):
        server.will(FAULTS.get(what) or self.responses[what])

    async def test_error_codes_have_their_class(self, connector, server):
        for response, verdict, account_fault in self.errors:
            server.will(response)
            answer = await self.send(connector)
            assert (answer.verdict, answer.account_fault) == (verdict, account_fault), response

    @pytest.mark.parametrize(
        "response",
        [
            Say(503, f"<html>{PHONE} {EMAIL}".encode()),
            Say(200, b"OK"),
            Say(200, b"[" * 100_000),
            write_and_hang_up(f"{PHONE} {EMAIL}\r\n\r\n".encode()),
            write_and_hang_up(b'HTTP/1.1 200 OK\r\nContent-Length: 90\r\n\r\n{"id": "1"'),
        ],
        ids=["5xx", "no id", "nested", "not HTTP", "cut short"],
    )
    async def test_a_response_that_proves_nothing_is_unknown(self, connector, server, response):
        server.will(response)
        assert ((await self.send(connector)).verdict, len(server.seen)) == (Verdict.UNKNOWN, 1)

    async def test_an_error_code_in_a_5xx_proves_nothing(self, connector, server):
        server.will(replace(self.responses["reject_recipient"], status=500))
        assert (await self.send(connector)).verdict is Verdict.UNKNOWN

    async def test_a_redirect_is_not_followed(self, connector, server):
        server.will(Say(307, headers={"Location": f"{server.url}/elsewhere"}))
        assert ((await self.send(connector)).verdict, len(server.seen)) == (Verdict.REFUSED, 1)

    async def test_retry_after_is_passed_on(self, connector, server):
        server.will(Say(429, headers={"Retry-After": "7"}))
        assert (await self.send(connector)).retry_after == 7

    async def test_any_response_gets_an_answer_that_leaks_nothing(self, connector, server):
        rng = random.Random(5)
        own = message(self.channel).to
        for _ in range(100):
            response = rng.choice(list(self.responses.values()))
            body = json.dumps(mutated(response.body or {}, rng)).replace(EMAIL, own).encode()
            server.will(Say(response.status, body, response.headers | {connector.request_id_header: own}))
            assert (await self.send(connector)).trace.status_code == response.status

    async def test_a_changed_callback_is_refused(self, connector):
        good = self.signed(self.event(self.failed))
        changed = good.body.replace(self.failed.encode(), self.delivered.encode())
        with pytest.raises(BadCallback):
            await connector.read_callback(replace(good, body=changed))


class Polls:
    poll_path: str
    """For the id `a/b c?#`."""
    polled: dict[str, Delivery]

    def status_body(self, status): ...

    async def test_a_poll_gives_the_state(self, connector, server):
        assert connector.capabilities.polling
        for status, delivery in self.polled.items():
            server.will(Say(200, self.status_body(status)))
            receipt = await connector.poll("id", 10)
            assert (receipt.delivery, receipt.provider_status) == (delivery, status)
            assert_nothing_personal(receipt)

    async def test_an_id_stays_one_path_segment(self, connector, server):
        await connector.poll("a/b c?#", 10)
        assert [(seen.method, seen.path) for seen in server.seen] == [("GET", self.poll_path)]

    async def test_a_failed_poll_says_nothing_and_is_not_retried(self, connector, server):
        final = self.status_body(next(status for status, to in self.polled.items() if to is Delivery.FAILED))
        for count, failure in enumerate([Say(404, final), hang_up, Say(200, b"OK"), reset, Say(200, {})], 1):
            server.will(failure)
            assert (await connector.poll("id", 10), len(server.seen)) == (None, count)


class CallbacksAreOptional:
    callback_setting: str

    async def test_callbacks_are_refused_until_they_are_set_up(self, connect, server):
        connector = connect(self.settings(server) | {self.callback_setting: None})
        assert not connector.capabilities.webhooks
        with pytest.raises(BadCallback, match=self.callback_setting):
            await connector.read_callback(self.signed(self.event(self.delivered)))


class SignsTheTime:
    @pytest.mark.parametrize("offset", [-7200, 600])
    async def test_a_callback_from_another_time_is_refused(self, connector, offset):
        with pytest.raises(BadCallback, match="stale"):
            await connector.read_callback(self.signed(self.event(self.delivered), at=int(time.time()) + offset))


class KeepsMailHeadersApart:
    @pytest.mark.parametrize(
        "to", [f"{EMAIL}, eve@example.org", f"Eve <{EMAIL}>", f"{EMAIL}\r\nBcc: e@example.org", ""]
    )
    async def test_a_recipient_is_one_address(self, connector, server, to):
        assert ((await self.send(connector, to=to)).verdict, server.seen) == (Verdict.INVALID_DESTINATION, [])

    @pytest.mark.parametrize("headers", [{"X-A": "a\r\nBcc: e@example.org"}, {"bcc": "e@example.org"}, {"A: b": "c"}])
    async def test_a_header_cannot_add_a_line_or_a_recipient(self, connector, server, headers):
        assert ((await self.send(connector, headers=headers)).verdict, server.seen) == (Verdict.REFUSED, [])

    async def test_a_subject_is_one_line(self, connector, server):
        self.will(server, "accept")
        await self.send(connector, subject="Gate\r\nBcc: eve@example.org")
        assert b"Gate Bcc: eve@example.org" in server.seen[0].body
