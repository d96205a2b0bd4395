"""Assembles the ingress, and holds what applies to every request."""

import asyncio
import logging

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from streams.evidence.keyring import Keyring
from streams.logs import whereabouts
from streams.references import ACKNOWLEDGE_PATH, CALLBACK_PATH, UNSUBSCRIBE_PATH, References
from streams.runtime.outbox import Outbox
from streams.settings import Settings
from streams.web.ingress.callbacks import Callbacks
from streams.web.ingress.links import Links
from streams.web.ingress.results import Result, count

BODY_TIMEOUT = 10.0

log = structlog.get_logger()


def make_app(settings: Settings) -> web.Application:
    """The ingress keeps no state, so any number can serve one public URL."""
    keyring = Keyring(settings.keys)
    references = References(settings, keyring)
    outbox = Outbox(settings.kafka, settings.ingress.kafka_timeout)
    callbacks = Callbacks(settings, keyring, references, outbox)
    links = Links(settings, keyring, references, outbox)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        name = request.match_info.get("provider", "")
        provider = name if name in settings.providers else ""  # A stranger must not choose our metrics' labels.
        try:
            await _read_body(request, provider)
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception as error:
            # The message may quote a callback, and so a phone number.
            log.error("request failed", exception=whereabouts(error))
            count(provider, Result.ERROR)
            raise web.HTTPInternalServerError from None

    async def close(_: web.Application) -> None:
        await callbacks.aclose()
        outbox.close()

    # URLs hold tokens, and aiohttp quotes them both in its access log and when it cannot parse a request.
    silent = logging.getLogger(f"{__name__}.http")
    silent.disabled = True
    app = web.Application(
        middlewares=[guard],
        client_max_size=settings.ingress.max_body_bytes,
        handler_args={"access_log": None, "logger": silent, "auto_decompress": False},
    )
    app.on_cleanup.append(close)
    # If the public URL has a path, a proxy may or may not strip it.
    for base in {"", URL(settings.ingress.public_url or "").path.rstrip("/")}:
        app.router.add_get(f"{base}/healthz", _health)
        app.router.add_post(f"{base}{CALLBACK_PATH}{{provider}}", callbacks.take)
        for path, handler in (ACKNOWLEDGE_PATH, links.acknowledge), (UNSUBSCRIBE_PATH, links.unsubscribe):
            app.router.add_get(f"{base}{path}{{token:.*}}", handler)
            app.router.add_post(f"{base}{path}{{token:.*}}", handler)
    return app


async def _read_body(request: web.Request, provider: str) -> None:
    """Take in the whole body, which the request then keeps, or refuse it."""
    try:
        if (request.content_length or 0) > request.client_max_size:
            raise web.HTTPRequestEntityTooLarge(request.client_max_size, request.content_length or 0)
        async with asyncio.timeout(BODY_TIMEOUT):
            await request.read()
    except web.HTTPRequestEntityTooLarge:
        count(provider, Result.TOO_LARGE)
        raise
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        count(provider, Result.INCOMPLETE)
        raise web.HTTPBadRequest(text="the body did not arrive whole") from None


async def _health(_: web.Request) -> web.Response:
    """It ignores Kafka: an outage there hits every replica alike, and a restart would not mend it."""
    return web.Response(text="ok")
