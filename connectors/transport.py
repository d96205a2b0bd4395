"""An httpx transport on aiohttp. httpx's own pool slows with its size, and cannot keep 1,000 requests in flight."""

import math
import ssl
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import aiohttp
import httpx
import yarl

from connectors.exchange import NoResponse, Response
from connectors.vocabulary import Verdict

MAX_RESPONSE_BYTES = 2**20

# Under the 5 s after which many servers hang up. A request that crosses a hang-up has an unknown outcome.
KEEP_ALIVE = 4.0

_NO_CONNECTION = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class Transport(httpx.AsyncBaseTransport):
    """Makes each request once: no retries, redirects, cookies or decompression.

    Raises `httpx.ConnectError` only if no byte of the request was written, and `httpx.ReadError` for any other
    failure. Neither quotes the server. The `read` timeout bounds the whole exchange, and a body is cut off at
    `MAX_RESPONSE_BYTES`. The caller bounds the number of requests in flight.
    """

    def __init__(self, ca_file: Path | None = None, proxy: str | None = None) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                keepalive_timeout=KEEP_ALIVE,
                ssl=ssl.create_default_context(cafile=ca_file) if ca_file else True,
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            proxy=proxy,
        )
        # aiohttp repeats some methods after a hang-up, and has no public switch for it.
        self._session._retry_connection = False

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, stream, timeouts = request.url, request.stream, request.extensions["timeout"]
        target = request.extensions.get("target") or url.raw_path
        try:
            response = await self._session.request(
                request.method,
                _address(url.scheme, url.netloc, target),
                headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
                data=(b"".join(stream) if isinstance(stream, httpx.ByteStream) else await request.aread()) or None,
                allow_redirects=False,
                timeout=_timeout(timeouts["read"], timeouts["connect"]),
            )
            try:
                body = await _read_body(response.content)
            finally:
                response.release()  # This closes a connection that has more to say.
        except _NO_CONNECTION as error:
            failure: httpx.TransportError = httpx.ConnectError(_name(error, "connect_failed"))
        except Exception as error:
            failure = httpx.ReadError(_name(error, "connection_lost"))
        else:
            return httpx.Response(response.status, headers=response.raw_headers, stream=httpx.ByteStream(body))
        raise failure  # Out here it has no context: aiohttp's errors can quote the response.

    async def aclose(self) -> None:
        await self._session.close()


class Client:
    """Calls one API through a transport, without the per-request cost of `httpx.AsyncClient`."""

    def __init__(self, base_url: str, headers: Mapping[str, str], transport: httpx.AsyncBaseTransport) -> None:
        self._url = httpx.URL(base_url)
        self._prefix = self._url.raw_path.rstrip(b"/")
        self._headers = httpx.Headers({"User-Agent": "gatecall", "Accept-Encoding": "identity", **headers})
        self._transport = transport

    async def request(
        self, method: str, path: str, seconds: float, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> Response:
        """Raises `NoResponse`. `path` is already percent-encoded."""
        if seconds <= 0:  # To aiohttp that means no limit.
            raise NoResponse(Verdict.NEVER_LEFT, "timeout")
        request = httpx.Request(
            method,
            self._url,
            headers=self._headers,
            stream=httpx.ByteStream(body),
            # Connecting must time out first, or that failure could not be told from a lost answer.
            # With `target`, no URL is parsed for each request.
            extensions={"target": self._prefix + path.encode(), "timeout": {"connect": seconds / 2, "read": seconds}},
        )
        for name, value in (headers or {}).items():
            request.headers[name] = value
        try:
            response = await self._transport.handle_async_request(request)
        except httpx.TransportError as error:
            verdict = Verdict.NEVER_LEFT if isinstance(error, httpx.ConnectError) else Verdict.UNKNOWN
            raise NoResponse(verdict, str(error)) from None
        response.headers.encoding = "latin-1"
        stream = response.stream
        content = b"".join(stream) if isinstance(stream, httpx.ByteStream) else await response.aread()
        return Response(response.status_code, response.headers, content)

    async def aclose(self) -> None:
        await self._transport.aclose()


async def _read_body(content: aiohttp.StreamReader) -> bytes:
    if content.is_eof():
        return content.read_nowait()[:MAX_RESPONSE_BYTES]
    body = bytearray()
    while len(body) < MAX_RESPONSE_BYTES and (chunk := await content.readany()):
        body += chunk
    return bytes(body[:MAX_RESPONSE_BYTES])


def _name(error: Exception, otherwise: str) -> str:
    if isinstance(error, TimeoutError):
        return "timeout"
    if isinstance(error, aiohttp.ClientSSLError):
        return "tls_failed"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "dns_failed"
    return otherwise


@lru_cache(maxsize=64)
def _address(scheme: str, netloc: bytes, target: bytes) -> yarl.URL:
    return yarl.URL(f"{scheme}://{netloc.decode()}{target.decode()}", encoded=True)


@lru_cache(maxsize=16)
def _timeout(total: float, connect: float) -> aiohttp.ClientTimeout:
    # By default aiohttp rounds a long timeout up to a whole second, which could outlast the sender's lease.
    return aiohttp.ClientTimeout(total=total, connect=connect, ceil_threshold=math.inf)
