"""Providers' callbacks: delivery receipts and travellers' replies."""

import time

import structlog
from aiohttp import web

from connectors.base import BadCallback, Callback, CannotVerifyNow
from connectors.catalogue import make_connector
from connectors.vocabulary import Receipt, Reply
from streams.core.consent import normal_phone, read_reply
from streams.core.inputs import Reported
from streams.evidence.keyring import Keyring
from streams.observations import seal_observation
from streams.references import CALLBACK_PATH, BadToken, References
from streams.runtime.outbox import KafkaUnavailable, Outbox, Record
from streams.settings import Settings
from streams.switches import Kind, Switch
from streams.web.ingress.results import Result, count

_QUIET_SECONDS = 60

log = structlog.get_logger()


class Callbacks:
    def __init__(self, settings: Settings, keyring: Keyring, references: References, outbox: Outbox) -> None:
        self._public_url = settings.ingress.public_url or ""
        self._topics = settings.topics
        self._keyring = keyring
        self._references = references
        self._outbox = outbox
        self._connectors = {name: make_connector(provider) for name, provider in settings.providers.items()}
        self._channels = {name: connector.capabilities.channel for name, connector in self._connectors.items()}
        self._quiet_until: dict[tuple[str, Result], float] = {}
        for name in self._connectors:
            for result in Result.RECEIPT, Result.UNMATCHED, Result.REFUSED, Result.UNAVAILABLE:
                count(name, result, 0)  # An alert on an increase needs the series to start at zero.

    async def take(self, request: web.Request) -> web.Response:
        """Answer 204 only once Kafka has all that the callback holds. Taking one twice does no harm."""
        provider = request.match_info["provider"]
        connector = self._connectors.get(provider)
        if connector is None:
            count("", Result.REFUSED)
            raise web.HTTPNotFound(text="no provider has this name")

        # The provider signed the URL that it called. Host and X-Forwarded-* are whatever a caller makes them.
        _, mark, query = request.raw_path.partition("?")
        url = f"{self._public_url}{CALLBACK_PATH}{provider}{mark}{query}"
        try:
            items = await connector.read_callback(Callback(url, request.headers, await request.read()))
            taken = [self._reply(item) if isinstance(item, Reply) else self._receipt(provider, item) for item in items]
            if records := [record for _, record in taken if record]:
                await self._outbox.write(records)
        except (CannotVerifyNow, KafkaUnavailable) as error:
            self._note_failure(provider, Result.UNAVAILABLE, error)
            raise web.HTTPServiceUnavailable(text="try again shortly", headers={"Retry-After": "5"}) from None
        except BadCallback as error:
            self._note_failure(provider, Result.REFUSED, error)
            raise web.HTTPForbidden(text=str(error)) from None

        for result, _record in taken or [(Result.IGNORED, None)]:
            count(provider, result)
        return web.Response(status=204)

    async def aclose(self) -> None:
        for connector in self._connectors.values():
            await connector.aclose()

    def _receipt(self, provider: str, receipt: Receipt) -> tuple[Result, Record | None]:
        try:
            address, notification_id = self._references.read_reference(receipt.reference or "")
        except BadToken:
            # Most likely other traffic on the same account. Refusing it would only make the provider repeat it.
            return Result.UNMATCHED, None
        reported = Reported(notification_id, self._channels[provider], provider, receipt)
        return Result.RECEIPT, seal_observation(self._topics, self._keyring, address, reported)

    def _reply(self, reply: Reply) -> tuple[Result, Record | None]:
        stop = read_reply(reply.text)
        if stop is None:
            return Result.IGNORED, None
        phone = normal_phone(reply.phone)
        if phone is None:
            return Result.UNMATCHED, None
        # A provider's fast clock must not let this choice outrank the traveller's next one.
        now = time.time()
        switch = Switch(Kind.OPT_OUT, self._keyring.lookup("phone", phone), stop, min(now, reply.sent_at or now))
        return Result.STOP if stop else Result.START, switch.record(self._topics)

    def _note_failure(self, provider: str, result: Result, error: Exception) -> None:
        """Count every one, but log only now and then: anyone can cause these."""
        count(provider, result)
        if (now := time.monotonic()) >= self._quiet_until.get((provider, result), 0):
            self._quiet_until[provider, result] = now + _QUIET_SECONDS
            log.warning("callback not taken", provider=provider, result=result.value, why=str(error))
