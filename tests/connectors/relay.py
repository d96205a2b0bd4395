"""aiosmtpd on the test's own event loop, with scripted faults and the DSN parameters that it lacks."""

import asyncio
from types import SimpleNamespace

from aiosmtpd.smtp import SMTP, AuthResult

from tests.connectors.server import hang_up, reset


class _Session(SMTP):
    async def smtp_MAIL(self, arg):
        await super().smtp_MAIL(self.event_handler.note(arg))

    async def smtp_RCPT(self, arg):
        await super().smtp_RCPT(self.event_handler.note(arg))


class Relay:
    """`script` maps MAIL, RCPT or DATA (after the dot) to a reply or to a fault."""

    def __init__(self, *, starttls=None, implicit=None, smtputf8=True):
        self.script = {}
        self.password = b"pass word"
        self.dsn = True
        self.seen, self.parameters, self.sessions = [], [], []
        self._starttls, self._implicit, self._smtputf8 = starttls, implicit, smtputf8

    async def __aenter__(self):
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(self._session, "127.0.0.1", 0, ssl=self._implicit)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self.stop_listening()
        for session in self.sessions:
            if session.transport:
                session.transport.abort()

    @property
    def connections(self):
        return len(self.sessions)

    def stop_listening(self):
        self._server.close()

    def note(self, arg):
        words = arg.split(" ")
        self.parameters += words[1:]
        return " ".join(word for word in words if not word.startswith(("RET=", "ENVID=", "NOTIFY=")))

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name = hostname
        return [responses[0], *["250-DSN"] * self.dsn, *responses[1:]]

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return await self._act(server, "MAIL")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return await self._act(server, "RCPT")

    async def handle_DATA(self, server, session, envelope):
        self.seen.append(SimpleNamespace(sender=envelope.mail_from, to=envelope.rcpt_tos, body=envelope.content))
        return await self._act(server, "DATA")

    async def _act(self, server, command):
        act = self.script.get(command, "250 OK")
        act = (act.pop(0) if act else "250 OK") if isinstance(act, list) else act
        if act in ("hang_up", "reset"):
            await {"hang_up": hang_up, "reset": reset}[act](None, server._writer)
        if act in ("hang", "hang_up", "reset"):
            await asyncio.Event().wait()
        return act

    def _session(self):
        session = _Session(
            self,
            hostname="relay.example",
            enable_SMTPUTF8=self._smtputf8,
            tls_context=self._starttls,
            auth_require_tls=not self._implicit,
            authenticator=lambda *given: AuthResult(success=given[-1].password == self.password, handled=False),
        )
        self.sessions.append(session)
        return session
