# ruff: noqa: RUF012
import email
import email.policy

import pytest

from connectors.vocabulary import Channel, Delivery, Verdict
from tests.connectors import contract
from tests.connectors.contract import EMAIL, REFERENCE, TEXT, callback
from tests.connectors.relay import Relay

SCRIPTS = {
    "accept": {},
    "throttle": {"RCPT": "450 4.7.1 Try later"},
    "reject_recipient": {"RCPT": f"550 5.1.1 <{EMAIL}>: no such user"},
    "reject_credentials": {},
    **{fault: {"DATA": fault} for fault in contract.FAULTS},
}


def report(action, status="5.1.1", envelope_id=REFERENCE, kind="delivery-status", returned=b"Subject: Gate change"):
    envelope = f"Original-Envelope-Id: {envelope_id}\n" if envelope_id else ""
    return f"""\
From MAILER-DAEMON  Fri Jan 15 08:00:00 2027
From: MAILER-DAEMON@relay.example
Content-Type: multipart/report; report-type=delivery-status; boundary="b"

--b
Content-Type: text/plain

Action: delivered, says this part, which is for people.
--b
Content-Type: message/{kind}

Reporting-MTA: dns; relay.example
{envelope}
Final-Recipient: rfc822; {EMAIL}
Action: {action}
Status: {status} (a comment)
Diagnostic-Code: smtp; 550 {EMAIL}
 is unknown

--b
Content-Type: text/rfc822-headers

{returned.decode()}

--b--
""".encode()


def read(seen):
    return email.message_from_string(seen.body.decode(), policy=email.policy.SMTPUTF8)


class TestSmtp(contract.Contract, contract.CallbacksAreOptional, contract.KeepsMailHeadersApart):
    channel = Channel.EMAIL
    callback_setting = "report_secret"
    statuses = {
        "delayed": Delivery.PENDING,
        "relayed": Delivery.PENDING,
        "delivered": Delivery.DELIVERED,
        "failed": Delivery.FAILED,
    }
    failed = "failed"
    event = staticmethod(report)
    pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")

    @pytest.fixture
    async def server(self, private_ca):
        self.ca_file = private_ca.file
        async with Relay(starttls=private_ca.context_for("127.0.0.1")) as relay:
            yield relay

    def settings(self, server):
        return {
            "type": "smtp",
            "host": "127.0.0.1",
            "port": str(server.port),
            "ca_file": self.ca_file,
            "username": "gatecall",
            "password": "pass word",
            "sender": "Aéro, Inc. <alerts@example.com>",
            "report_secret": "s3cret",
        }

    def will(self, server, what):
        server.script = SCRIPTS[what]
        server.password = b"another" if what == "reject_credentials" else b"pass word"

    def signed(self, event, at=None, forged=False):
        return callback(event, {"Authorization": "Bearer other" if forged else "Bearer s3cret"})

    async def test_the_mail_reads_back_as_it_was_written(self, connect, server):
        connector = connect(self.settings(server) | {"return_path": "bounces@example.com", "reply_to": "a@example.com"})
        unsubscribe = f"<https://example.com/u/{'x' * 200}>"
        answer = await self.send(connector, headers={"List-Unsubscribe": unsubscribe})
        [seen] = server.seen
        mail = read(seen)
        assert (seen.sender, seen.to, mail["To"]) == ("bounces@example.com", [EMAIL], EMAIL)
        assert (mail["From"].addresses[0].display_name, mail["Reply-To"]) == ("Aéro, Inc.", "a@example.com")
        assert mail.get_body(["plain"]).get_content() == TEXT.replace("\n", "\r\n")
        assert mail.get_body(["html"]).get_content() == "<p>Gate C2</p>"
        assert answer.provider_message_id in mail["Message-ID"]
        assert f"\r\nList-Unsubscribe: {unsubscribe}\r\n".encode() in seen.body
        assert seen.body.isascii()
        assert not any(part.defects for part in mail.walk())

    @pytest.mark.parametrize(
        "subject", ["搭乗口の変更 " * 40 + "✈", "=?utf-8?q?a=0D=0ABcc:_e?=", "long " * 300 + "end"]
    )
    async def test_any_subject_reads_back_the_same_on_lines_that_smtp_allows(self, connector, server, subject):
        await self.send(connector, subject=subject, text="x" * 5000)
        assert read(server.seen[0])["Subject"] == subject
        assert max(map(len, server.seen[0].body.splitlines())) <= 998

    async def test_reports_are_asked_for_only_where_they_are_offered_and_read(self, connect, server):
        async def parameters(**more):
            server.parameters = []
            await self.send(connect(self.settings(server) | more))
            return server.parameters

        assert await parameters() == ["RET=HDRS", f"ENVID={REFERENCE}", "NOTIFY=SUCCESS,FAILURE,DELAY"]
        assert (await parameters(report_secret=None))[-1] == "NOTIFY=FAILURE"
        server.dsn = False
        assert await parameters() == []

    async def test_an_international_address_goes_with_smtputf8(self, connector, server):
        await self.send(connector, to="zoë@example.org")
        assert (server.seen[0].to, "SMTPUTF8" in server.parameters) == (["zoë@example.org"], True)
        assert "To: zoë@example.org\r\n".encode() in server.seen[0].body

    async def test_without_smtputf8_only_a_domain_may_be_international(self, connect, server, private_ca):
        async with Relay(starttls=private_ca.context_for("127.0.0.1"), smtputf8=False) as relay:
            connector = connect(self.settings(relay))
            refusal = await self.send(connector, to="zoë@example.org")
            await self.send(connector, to="zoe@bücher.example")
        assert (refusal.verdict, refusal.account_fault) == (Verdict.REFUSED, False)
        assert [seen.to for seen in relay.seen] == [["zoe@xn--bcher-kva.example"]]

    @pytest.mark.parametrize("tls", ["starttls", "implicit"])
    @pytest.mark.parametrize(("host", "trusted"), [("127.0.0.1", True), ("127.0.0.1", False), ("other.example", True)])
    async def test_mail_goes_only_to_a_verified_relay(self, connect, server, private_ca, tls, host, trusted):
        async with Relay(**{tls: private_ca.context_for(host)}) as relay:
            more = {"tls": tls} if trusted else {"tls": tls, "ca_file": None}
            answer = await self.send(connect(self.settings(relay) | more))
        sound = trusted and host == "127.0.0.1"
        expected = (Verdict.ACCEPTED, None, 1) if sound else (Verdict.NEVER_LEFT, "tls_failed", 0)
        assert (answer.verdict, answer.trace.error_code, len(relay.seen)) == expected

    async def test_plain_text_is_used_only_when_asked_for(self, connect, server):
        async with Relay() as relay:
            anonymous = self.settings(relay) | {"username": None, "password": None}
            refusal = await self.send(connect(anonymous))
            assert (refusal.verdict, refusal.account_fault, relay.seen) == (Verdict.REFUSED, True, [])
            assert (await self.send(connect(anonymous | {"tls": "none"}))).verdict is Verdict.ACCEPTED

    @pytest.mark.parametrize(
        ("command", "act", "verdict", "account_fault"),
        [
            ("MAIL", "hang_up", Verdict.NEVER_LEFT, False),
            ("MAIL", "421 4.3.2 Closing", Verdict.NEVER_LEFT, False),
            ("MAIL", "550 5.7.1 Sender denied", Verdict.REFUSED, True),
            ("RCPT", "reset", Verdict.NEVER_LEFT, False),
            ("RCPT", "550 No such user relay@example.org", Verdict.INVALID_DESTINATION, False),
            ("RCPT", "550 Relaying denied", Verdict.REFUSED, True),
            ("RCPT", "554 5.7.1 <a@example.org>: Relay access denied", Verdict.REFUSED, True),
            ("RCPT", "552 5.2.2 Mailbox full", Verdict.REFUSED, False),
            ("DATA", "451 4.3.0 Try later", Verdict.THROTTLED, False),
            ("DATA", "550 Looks like spam", Verdict.REFUSED, False),
            ("DATA", "no code at all", Verdict.UNKNOWN, False),
        ],
    )
    async def test_a_reply_is_judged_by_its_stage(self, connector, server, command, act, verdict, account_fault):
        server.script = {command: act}
        answer = await self.send(connector)
        assert (answer.verdict, answer.account_fault) == (verdict, account_fault)

    async def test_a_timeout_before_the_data_never_left(self, connector, server):
        server.script = {"RCPT": "hang"}
        answer = await self.send(connector, 1)
        assert (answer.verdict, answer.trace.error_code) == (Verdict.NEVER_LEFT, "timeout")

    @pytest.mark.parametrize("act", ["hang_up", "421 4.7.0 Too many messages"])
    async def test_a_kept_connection_that_ends_before_the_data_is_replaced(self, connector, server, act):
        await self.send(connector)
        server.script = {"MAIL": [act]}
        assert ((await self.send(connector)).verdict, len(server.seen), server.connections) == (Verdict.ACCEPTED, 2, 2)

    async def test_a_report_without_an_envelope_id_is_matched_by_the_returned_headers(self, connector, server):
        await self.send(connector)
        bounce = report("Failed", envelope_id=None, returned=server.seen[0].body.partition(b"\r\n\r\n")[0])
        [receipt] = await connector.read_callback(self.signed(bounce))
        assert (receipt.delivery, receipt.reference, receipt.trace.error_code) == (Delivery.FAILED, REFERENCE, "5.1.1")

    @pytest.mark.parametrize("kind", ["delivery-status", "global-delivery-status"])
    @pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
    async def test_mail_that_timed_out_in_a_queue_has_expired(self, connector, kind, line_end):
        bounce = report("failed", "4.4.7", kind=kind).replace(b"\n", line_end)
        [receipt] = await connector.read_callback(self.signed(bounce))
        assert (receipt.delivery, receipt.reference) == (Delivery.EXPIRED, REFERENCE)

    async def test_other_mail_is_passed_over(self, connector):
        assert await connector.read_callback(self.signed(b"Subject: Out of office\n\nAction: failed")) == []
