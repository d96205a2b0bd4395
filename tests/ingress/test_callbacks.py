import asyncio
import logging
import random
import time
from datetime import UTC, datetime, timedelta

import pytest
from structlog.testing import capture_logs
from twilio.request_validator import RequestValidator

from connectors.base import CannotVerifyNow
from connectors.gateway import Gateway
from connectors.vocabulary import Channel, Delivery, Receipt, Reply
from streams.observations import Address
from streams.runtime.reader import read_topic
from streams.switches import Kind, Switches
from streams.topics import handle_of
from tests.ingress.harness import AUTH_TOKEN, NOTIFICATION, PUBLIC, signed

PHONE = "+12025550101"
DELIVERED = {"id": "m1", "status": "delivered"}


def read_as(monkeypatch, result):
    """Stands in for a team's own connector."""

    async def read_callback(self, callback):
        if isinstance(result, Exception):
            raise result
        return result

    monkeypatch.setattr(Gateway, "read_callback", read_callback)


async def test_a_receipt_is_sealed_on_its_owners_partition_by_the_time_of_the_answer(ingress):
    url = ingress.references.callback_url("mail", ingress.reference)
    response = await ingress.post(url, **signed(DELIVERED | {"to": "ana@example.com", "new_field": [1]}))

    assert response.status == 204
    partition = ingress.settings.topics.partition_of("IT-1")
    [record] = read_topic(ingress.settings.kafka, ingress.settings.topics.observations)
    assert record.partition() == partition
    assert b"ana@" not in record.key() + record.value()
    [observed] = ingress.observed()
    assert observed.address == Address(partition, handle_of("IT-1"))
    reported = observed.observation
    assert (reported.notification_id, reported.channel, reported.provider) == (NOTIFICATION[:10], Channel.EMAIL, "mail")
    assert reported.receipt.delivery is Delivery.DELIVERED
    assert ingress.counted() == {("mail", "receipt"): 1}


async def test_a_signature_is_checked_against_the_public_url_whatever_a_proxy_or_caller_says(ingress):
    path = f"/callbacks/twilio?reference={ingress.reference}&x=%7e%20+"
    form = {"MessageSid": "SM" + "1" * 32, "MessageStatus": "undelivered"}

    async def status(signed_url, sent_path):
        signature = RequestValidator(AUTH_TOKEN).compute_signature(signed_url, form)
        headers = {"X-Twilio-Signature": signature, "Host": "other.example.com", "X-Forwarded-Proto": "https"}
        return (await ingress.post(sent_path, data=form, headers=headers)).status

    assert await status(PUBLIC + path, path) == 204
    assert await status(PUBLIC + path, "/gatecall" + path) == 204
    assert await status("https://other.example.com" + path, path) == 403
    assert [one.observation.receipt.delivery for one in ingress.observed()] == [Delivery.FAILED] * 2


async def test_a_forged_or_stale_callback_changes_nothing_and_cannot_flood_the_log(ingress):
    url = ingress.references.callback_url("sms", ingress.reference)
    stale = signed(DELIVERED, datetime.now(UTC) - timedelta(minutes=10))
    altered = signed(DELIVERED) | {"data": b'{"id": "m1", "status": "failed"}'}
    with capture_logs() as logs:
        for callback in stale, altered, {"json": DELIVERED}, {"json": {"from": PHONE, "text": "STOP"}}:
            assert (await ingress.post(url, **callback)).status == 403
    assert (await ingress.post("/callbacks/nobody", **signed(DELIVERED))).status == 404
    assert (await ingress.get(url)).status == 405

    assert ingress.observed() == ingress.switches() == []
    assert ingress.counted() == {("sms", "refused"): 4, ("", "refused"): 1}
    assert [line["provider"] for line in logs] == ["sms"]


async def test_a_batch_keeps_what_is_ours_and_counts_the_rest(ingress, monkeypatch):
    ours = [ingress.references.reference(f"IT-{n}", NOTIFICATION) for n in range(300)]
    receipts = [Receipt(Delivery.DELIVERED, reference=reference) for reference in [None, "theirs", *ours, ours[0]]]
    read_as(monkeypatch, [*receipts, Reply("Voicemail", "STOP"), Reply(PHONE, "Please stop cancelling my flights")])

    assert (await ingress.post("/callbacks/sms")).status == 204
    assert {one.address.handle for one in ingress.observed()} == {handle_of(f"IT-{n}") for n in range(300)}
    assert ingress.switches() == []
    assert ingress.counted() == {("sms", "receipt"): 301, ("sms", "unmatched"): 3, ("sms", "ignored"): 1}


async def test_stop_and_start_are_filed_under_the_phones_hash_and_ordered_by_when_they_were_sent(ingress):
    async def opted_out_after(text, seconds_ago):
        at = datetime.now(UTC) - timedelta(seconds=seconds_ago)
        response = await ingress.post("/callbacks/sms", **signed({"from": "+1 (202) 555-0101", "text": text}, at))
        assert response.status == 204
        switches = Switches()
        for switch in ingress.switches():
            assert switch.at <= time.time()
            switches.apply(switch)
        return switches.is_on(Kind.OPT_OUT, ingress.keyring.lookup("phone", PHONE))

    assert await opted_out_after(" stop\n", 60)
    assert await opted_out_after("START", 120)
    assert not await opted_out_after("Start", -200)
    assert ingress.counted() == {("sms", "stop"): 1, ("sms", "start"): 2}


async def test_a_body_past_the_limit_gets_413_whether_or_not_it_states_its_length(ingress):
    limit = ingress.settings.ingress.max_body_bytes

    async def chunks(size):
        yield b"x" * size

    reader, writer = await asyncio.open_connection("127.0.0.1", ingress.port)
    writer.write(f"POST /callbacks/sms HTTP/1.1\r\nHost: a\r\nContent-Length: {limit + 1}\r\n\r\n".encode())
    assert b" 413 " in await reader.readline()
    writer.close()
    assert (await ingress.post("/callbacks/sms", data=chunks(limit + 1))).status == 413
    assert (await ingress.post("/callbacks/sms", data=chunks(limit))).status == 403
    assert ingress.counted() == {("sms", "too_large"): 2, ("sms", "refused"): 1}


async def test_a_body_that_never_ends_is_given_up_on(ingress, monkeypatch):
    monkeypatch.setattr("streams.web.ingress.app.BODY_TIMEOUT", 0.05)
    reader, writer = await asyncio.open_connection("127.0.0.1", ingress.port)
    writer.write(b"POST /callbacks/sms HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nx")
    assert b" 400 " in await reader.readline()
    writer.close()


@pytest.mark.parametrize(("error", "status"), [(CannotVerifyNow("no certificate"), 503), (KeyError(PHONE), 500)])
async def test_a_fault_of_ours_invites_a_retry_and_no_log_holds_a_phone_or_a_token(
    ingress, monkeypatch, caplog, error, status
):
    caplog.set_level(logging.DEBUG)
    read_as(monkeypatch, error)
    with capture_logs() as logs:
        response = await ingress.post(ingress.references.callback_url("sms", ingress.reference))
        reader, writer = await asyncio.open_connection("127.0.0.1", ingress.port)
        writer.write(f"GET /a/{ingress.reference} broken HTTP/1.1\r\n\r\n".encode())
        assert b" 400 " in await reader.read()
        writer.close()

    assert response.status == status
    assert len(logs) == 1
    said = f"{logs} {caplog.text} {response.page}"
    assert PHONE not in said
    assert ingress.reference not in said


async def test_no_damaged_callback_is_a_server_error_or_gets_in(ingress):
    chance = random.Random(5)
    url = ingress.references.callback_url("sms", ingress.reference)
    for _ in range(300):
        callback = signed(DELIVERED)
        if chance.random() < 0.5:
            body = bytearray(callback["data"])
            body[chance.randrange(len(body))] ^= chance.randrange(1, 256)
            callback["data"] = bytes(body)
        else:
            junk = chance.choice(["", "v1,", "v1,a,b", "nan", "1e999", "-1", "9" * 400, "é", chance.randbytes(9).hex()])
            callback["headers"][chance.choice(list(callback["headers"]))] = junk
        assert (await ingress.post(url, **callback)).status == 403, callback
        noise = {"data": chance.randbytes(40), "headers": {"X-Twilio-Signature": "AA==", "Content-Encoding": "gzip"}}
        assert (await ingress.post("/callbacks/twilio", **noise)).status == 403
    assert ingress.observed() == ingress.switches() == []


async def test_no_signed_nonsense_is_a_server_error(ingress):
    chance = random.Random(6)
    values = [None, 7, 1e400, True, "", "\ud800", "\0", "x" * 5000, [], {}, "STOP", "failed", PHONE, ingress.reference]
    fields = ["id", "status", "reference", "code", "from", "text"]
    documents = [{name: chance.choice(values) for name in chance.sample(fields, 4)} for _ in range(300)]
    statuses = {
        (await ingress.post("/callbacks/sms", **signed(document))).status
        for document in [*documents, "", "null", "[" * 100_000]
    }
    assert statuses == {204, 403}
    assert len(ingress.observed()) == ingress.counted()["sms", "receipt"]
