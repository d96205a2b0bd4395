"""The links in a message. GET only shows a button, because link previews and mail scanners fetch them."""

from aiohttp import web

from streams.core.inputs import Acknowledged
from streams.evidence.keyring import Keyring
from streams.observations import seal_observation
from streams.references import BadToken, References
from streams.runtime.outbox import KafkaUnavailable, Outbox, Record
from streams.settings import Settings
from streams.switches import Kind, Switch
from streams.web.ingress.pages import Pages
from streams.web.ingress.results import Result, count


class Links:
    def __init__(self, settings: Settings, keyring: Keyring, references: References, outbox: Outbox) -> None:
        self._topics = settings.topics
        self._keyring = keyring
        self._references = references
        self._outbox = outbox
        self._pages = Pages(settings.messages)

    async def acknowledge(self, request: web.Request) -> web.Response:
        try:
            target, language = self._references.read_acknowledgement(request.match_info["token"])
        except BadToken:
            return self._bad_link(request)
        if request.method != "POST":
            return self._pages.show("acknowledge", language)
        record = seal_observation(self._topics, self._keyring, target.address, Acknowledged(target.notification_id))
        return await self._write(record, Result.ACKNOWLEDGED, language)

    async def unsubscribe(self, request: web.Request) -> web.Response:
        """RFC 8058. The token alone decides, so the body may be in either of the RFC's encodings."""
        try:
            subject, language = self._references.read_unsubscribe(request.match_info["token"])
        except BadToken:
            return self._bad_link(request)
        if request.method != "POST":
            return self._pages.show("unsubscribe", language)
        # Nothing undoes an unsubscribe, so it needs no time. With one, each repeat would be a new key, kept for good
        # in the topic that every worker reads before it starts.
        record = Switch(Kind.UNSUBSCRIBE, subject, on=True, at=0).record(self._topics)
        return await self._write(record, Result.UNSUBSCRIBED, language)

    async def _write(self, record: Record, result: Result, language: str) -> web.Response:
        try:
            await self._outbox.write([record])
        except KafkaUnavailable:
            count("", Result.UNAVAILABLE)
            return self._pages.show("unavailable", language, status=503)
        count("", result)
        return self._pages.show(result.value, language)

    def _bad_link(self, request: web.Request) -> web.Response:
        count("", Result.BAD_LINK)
        return self._pages.show("bad_link", request.headers.get("Accept-Language", "")[:2].lower(), status=404)
