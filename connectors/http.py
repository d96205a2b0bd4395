"""What connectors to HTTP APIs share. The HTTP libraries load at the first request, so that commands start fast."""

import time
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, TypeVar
from urllib.parse import quote

from msgspec import Struct
from pydantic import SecretStr

from connectors.base import Connector, ProviderSettings
from connectors.exchange import NoResponse, Post, Response, unsendable
from connectors.fields import BaseUrl, CaFile
from connectors.reading import MAX_RAW_BYTES, clear_code, clear_id, seconds_to_wait
from connectors.vocabulary import Answer, Message, Receipt, Trace, Verdict

if TYPE_CHECKING:
    from connectors.transport import Client

REFUSALS = frozenset({Verdict.INVALID_DESTINATION, Verdict.OPTED_OUT, Verdict.REFUSED})


class HttpSettings(ProviderSettings):
    ca_file: CaFile | None = None
    """PEM certificates to trust in place of the system's."""
    proxy: BaseUrl | None = None
    """An HTTP proxy for requests to the provider. Proxy variables in the environment are not read."""


class Meaning(Struct, frozen=True):
    """What an HTTP status, or a provider's error code, says about a send."""

    verdict: Verdict
    account_fault: bool = False


ACCEPTED = Meaning(Verdict.ACCEPTED)
THROTTLED = Meaning(Verdict.THROTTLED)
UNKNOWN = Meaning(Verdict.UNKNOWN)
INVALID_DESTINATION = Meaning(Verdict.INVALID_DESTINATION)
OPTED_OUT = Meaning(Verdict.OPTED_OUT)
REFUSED = Meaning(Verdict.REFUSED)
ACCOUNT_FAULT = Meaning(Verdict.REFUSED, account_fault=True)

_STATUSES = {401: ACCOUNT_FAULT, 402: ACCOUNT_FAULT, 403: ACCOUNT_FAULT, 407: ACCOUNT_FAULT, 429: THROTTLED}


def meaning_of(status: int, message_id: str | None, error: Meaning | None = None) -> Meaning:
    """`error` is what the provider's own code means. It counts only in a 4xx: a 5xx proves nothing."""
    if 200 <= status < 300:
        return ACCEPTED if message_id else UNKNOWN
    if 300 <= status < 400:
        return REFUSED
    if 400 <= status < 500:
        return error or _STATUSES.get(status, REFUSED)
    return UNKNOWN


class Reading(Struct, frozen=True):
    """What a connector found in the response to a send."""

    message_id: str | None = None
    code: str | None = None
    error: Meaning | None = None
    """Left out if the HTTP status says enough."""


class Api:
    """A base URL, and the connections to it, which open at the first request."""

    def __init__(self, url: str, headers: Mapping[str, str], settings: HttpSettings) -> None:
        self.url = url
        self._headers = headers
        self._settings = settings
        self._client: Client | None = None

    async def request(
        self, method: str, path: str, timeout: float, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> Response:
        """Raises `NoResponse`."""
        if self._client is None:
            from connectors.transport import Client, Transport

            self._client = Client(self.url, self._headers, Transport(self._settings.ca_file, self._settings.proxy))
        return await self._client.request(method, path, timeout, body, headers)

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()


def json_headers(token: SecretStr | None) -> dict[str, str]:
    authorization = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
    return {"Content-Type": "application/json", **authorization}


H = TypeVar("H", bound=HttpSettings)


class HttpConnector(Connector[H]):
    """A subclass only translates. This class makes the request, never raises, and keeps personal data out of sight."""

    request_id_header: ClassVar[str] = "x-request-id"
    check_path: ClassVar[str | None] = None
    """A harmless GET that needs the credentials."""

    def __init__(self, settings: H, base_url: str, headers: Mapping[str, str]) -> None:
        super().__init__(settings)
        self.api = Api(base_url, {"Accept": "application/json", **headers}, settings)

    @abstractmethod
    def compose(self, message: Message) -> Post:
        """Raise `ValueError` if the provider cannot carry this message."""

    @abstractmethod
    def read_response(self, response: Response) -> Reading: ...

    def status_path(self, quoted_id: str) -> str:
        """Needed, with `read_status`, if the connector offers polling."""
        raise NotImplementedError

    def read_status(self, body: bytes) -> Receipt | None:
        """An exception counts as None: the provider did not say."""
        raise NotImplementedError

    def retry_after(self, response: Response, now: float) -> float | None:
        return seconds_to_wait(response.headers.get("retry-after"), now)

    def read_check(self, response: Response) -> str | None:
        if response.status in (401, 403):
            return f"the provider refused the credentials (HTTP {response.status})"
        if response.status >= 500 or 300 <= response.status < 400:
            return f"{self.api.url} answered HTTP {response.status}; check url, and the provider's status"
        return None

    async def send(self, message: Message, timeout: float) -> Answer:
        try:
            post = self.compose(message)
        except Exception as error:
            return unsendable(error)
        try:
            response = await self.request("POST", post.path, timeout, post.body, post.headers)
            return self._answer(message, response)
        except NoResponse as failure:
            return failure.answer
        except Exception:
            return Answer(Verdict.UNKNOWN, trace=Trace(error_code="connector_fault"))

    async def poll(self, provider_message_id: str, timeout: float) -> Receipt | None:
        try:
            response = await self.request("GET", self.status_path(quote(provider_message_id, safe="")), timeout)
            return self.read_status(response.body) if response.status == 200 else None
        except Exception:
            return None

    async def check(self, timeout: float) -> str | None:
        try:
            return self.read_check(await self.request("GET", self.check_path, timeout)) if self.check_path else None
        except NoResponse as failure:
            if failure.answer.account_fault:
                return "no credentials were found"
            return f"no answer from {self.api.url} ({failure}); check url, ca_file and proxy"

    async def request(
        self, method: str, path: str, timeout: float, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> Response:
        """Override this to sign each request. Raises `NoResponse`."""
        return await self.api.request(method, path, timeout, body, headers)

    async def aclose(self) -> None:
        await self.api.aclose()

    def _answer(self, message: Message, response: Response) -> Answer:
        reading = self.read_response(response)
        message_id = clear_id(reading.message_id, message.to)
        meaning = meaning_of(response.status, message_id, reading.error)
        verdict = meaning.verdict
        return Answer(
            verdict,
            message_id if verdict is Verdict.ACCEPTED else None,
            self.retry_after(response, time.time()) if verdict is Verdict.THROTTLED else None,
            meaning.account_fault,
            Trace(
                status_code=response.status,
                error_code=clear_code(reading.code),
                correlation_id=clear_id(response.headers.get(self.request_id_header), message.to),
                raw=response.body[:MAX_RAW_BYTES] if verdict in REFUSALS else None,
            ),
        )
