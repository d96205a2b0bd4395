"""Any SMTP relay. Delivery reports come back as mail, which the relay's side posts to the ingress."""

import asyncio
import hmac
import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from connectors.base import BadCallback, Callback, Connector
from connectors.callbacks import header
from connectors.exchange import NoResponse, unsendable
from connectors.fields import CaFile, Password, Secret
from connectors.mail import Mailbox, MailSettings, recipient_of, split_mailbox
from connectors.mime import message_id, read_report, write_mail
from connectors.smtp_replies import Stage, answer_to
from connectors.vocabulary import Answer, Capabilities, Channel, Message, Receipt, Reply, Trace, Verdict

if TYPE_CHECKING:
    from aiosmtplib import SMTP

PORTS = {"starttls": 587, "implicit": 465, "none": 25}
# A firewall may have dropped an older connection without a word.
MAX_IDLE = 30.0
MAX_ENVID = 100


class SmtpSettings(MailSettings):
    type: str = "smtp"
    """`smtp`."""
    host: str = Field(pattern=r"^([A-Za-z0-9._-]+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$")
    """The relay's name or IP address, without a port."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """If unset, 587 for `starttls`, 465 for `implicit` and 25 for `none`."""
    tls: Literal["starttls", "implicit", "none"] = "starttls"
    """Certificates are always verified, and `starttls` never falls back to plain text."""
    ca_file: CaFile | None = None
    """PEM certificates to trust in place of the system's."""
    username: str | None = Field(default=None, min_length=1)
    """For AUTH, which needs TLS."""
    password: Password | None = None
    """Goes with `username`."""
    return_path: Mailbox | None = None
    """Where delivery reports are mailed, if not to the sender."""
    helo_name: str | None = Field(default=None, pattern=r"^[A-Za-z0-9.-]+$")
    """The name given in EHLO, if not the return path's domain."""
    report_secret: Secret | None = None
    """The bearer token with which delivery reports are posted to the ingress. Without it, they are refused."""
    max_in_flight: int = Field(default=20, gt=0)
    """Connections per worker. A crash can leave at most this many sends with an unknown outcome."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("set username and password together")
        if self.password and self.tls == "none":
            raise ValueError("a password is never sent without TLS; set tls to starttls or implicit")
        if self.port == PORTS["implicit"] and "tls" not in self.model_fields_set:
            raise ValueError("port 465 usually needs tls: implicit; set tls")
        return self


class Smtp(Connector[SmtpSettings]):
    Settings = SmtpSettings
    offers = (Capabilities(channel=Channel.EMAIL, webhooks=True),)

    def __init__(self, settings: SmtpSettings) -> None:
        super().__init__(settings)
        self._return_path = split_mailbox(settings.return_path or settings.sender)[1]
        self._idle: list[tuple[float, SMTP]] = []

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(channel=Channel.EMAIL, webhooks=self.settings.report_secret is not None)

    async def send(self, message: Message, timeout: float) -> Answer:
        try:
            recipient = recipient_of(message)
            mail = write_mail(self.settings, message, recipient)
        except Exception as error:
            return unsendable(error)
        deadline = asyncio.get_running_loop().time() + timeout
        if idle := self._take_idle():
            answer = await self._transact(idle, message.reference, recipient, mail, deadline)
            # Relays end connections that are idle or much used. Nothing has left, so a new one is tried.
            if answer.verdict is not Verdict.NEVER_LEFT or answer.trace.error_code == "timeout":
                return answer
        return await self._transact(None, message.reference, recipient, mail, deadline)

    async def read_callback(self, callback: Callback) -> Sequence[Receipt | Reply]:
        if self.settings.report_secret is None:
            raise BadCallback("report_secret is not set")
        scheme, _, token = header(callback, "authorization").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token, self.settings.report_secret.get_secret_value()):
            raise BadCallback("the bearer token is not report_secret")
        try:
            receipt = read_report(callback.body)
        except (ValueError, LookupError, RecursionError):
            raise BadCallback("the body is not a readable mail") from None
        return [receipt] if receipt else []

    async def check(self, timeout: float) -> str | None:
        try:
            async with asyncio.timeout(timeout):
                session = await self._connect()
        except Exception as error:
            answer = answer_to(error, Stage.CONNECT)
            cause = answer.trace.status_code or answer.trace.error_code
            if answer.account_fault:
                return f"the relay refused the credentials or lacks STARTTLS or AUTH ({cause}); check tls and username"
            return f"no answer from {self.settings.host} ({cause}); check host, port, tls and ca_file"
        await _quit(session)
        return None

    async def aclose(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(_quit(session) for _, session in idle))

    async def _transact(
        self, session: "SMTP | None", reference: str, recipient: str, mail: bytes, deadline: float
    ) -> Answer:
        stage, reusable = Stage.CONNECT, False
        try:
            async with asyncio.timeout_at(deadline):
                session = session or await self._connect()
                sender_options, recipient_options = self._options(session, reference, recipient)
                stage = Stage.SENDER
                await session.mail(self._return_path, options=sender_options)
                stage = Stage.RECIPIENT
                await session.rcpt(recipient, options=recipient_options, encoding="utf-8")
                stage = Stage.DATA
                reply = await session.data(mail)
            reusable = True
            self._idle.append((time.monotonic(), session))
            return Answer(Verdict.ACCEPTED, message_id(reference), trace=Trace(status_code=reply.code))
        except Exception as error:
            return answer_to(error, stage)
        finally:
            if session and not reusable:
                session.close()

    def _take_idle(self) -> "SMTP | None":
        while self._idle and self._idle[0][0] < time.monotonic() - MAX_IDLE:
            self._idle.pop(0)[1].close()
        while self._idle:
            if (session := self._idle.pop()[1]).is_connected:
                return session
        return None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.settings.ca_file)

    async def _connect(self) -> "SMTP":
        from aiosmtplib import SMTP

        settings = self.settings
        session = SMTP(
            hostname=settings.host,
            port=settings.port or PORTS[settings.tls],
            use_tls=settings.tls == "implicit",
            start_tls=settings.tls == "starttls",
            tls_context=None if settings.tls == "none" else self._tls,
            username=settings.username,
            password=settings.password.get_secret_value() if settings.password else None,
            local_hostname=settings.helo_name or self._return_path.partition("@")[2],
            timeout=None,
        )
        try:
            await session.connect()
            if session.is_ehlo_or_helo_needed:
                await session.ehlo()
        except BaseException:
            session.close()
            raise
        return session

    def _options(self, session: "SMTP", reference: str, recipient: str) -> tuple[list[str], list[str]]:
        """The parameters of MAIL and of RCPT."""
        of_sender, of_recipient = [], []
        if not recipient.isascii():
            if not session.supports_extension("smtputf8"):
                raise NoResponse(Verdict.REFUSED, "international_address")
            of_sender.append("SMTPUTF8")
        if session.supports_extension("dsn"):
            of_sender.append("RET=HDRS")
            if len(reference) <= MAX_ENVID:
                of_sender.append(f"ENVID={reference}")
            # With nothing to read them, a report for every mail would flood the sender's mailbox.
            of_recipient.append("NOTIFY=SUCCESS,FAILURE,DELAY" if self.settings.report_secret else "NOTIFY=FAILURE")
        return of_sender, of_recipient


async def _quit(session: "SMTP") -> None:
    with suppress(Exception):
        await session.quit(timeout=1)
    session.close()
