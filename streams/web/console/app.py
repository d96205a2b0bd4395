"""Puts the console together, behind the checks that every request passes."""

from collections.abc import AsyncIterator
from http import HTTPStatus
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from streams.evidence.keyring import SealBroken, UnknownKey
from streams.mistakes import Mistake
from streams.runtime.outbox import KafkaUnavailable
from streams.settings import Settings
from streams.web.console import api, forms, openapi, pages
from streams.web.console.access import Expiring, check_form_token, refuse_other_sites
from streams.web.console.console import CONSOLE, USER, Console
from streams.web.console.problems import Problem, ProblemDetails
from streams.web.console.rendering import render, wants_page

MAX_BODY_BYTES = 64 * 1024
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(settings: Settings, data_dir: Path) -> web.Application:
    """Raises `Mistake` if no user is set. The index lives in `data_dir`, which no other process may use."""
    app = web.Application(middlewares=[_explain, _guard], client_max_size=MAX_BODY_BYTES)
    app[CONSOLE] = Console(settings, data_dir)
    app[pages.SEARCHES] = Expiring(3600)
    app.cleanup_ctx.append(_run)
    app.on_response_prepare.append(_add_headers)
    app.add_routes([*pages.routes, *forms.routes])
    app.add_routes(web.route(each.method, api.route(each.path), each.handle) for each in api.OPERATIONS)
    app.router.add_get("/api/openapi.json", _describe)
    app.router.add_static("/static", Path(__file__).with_name("static"))
    return app


async def _run(app: web.Application) -> AsyncIterator[None]:
    async with app[CONSOLE].running():
        yield


async def _describe(_: web.Request) -> web.Response:
    return api.as_json(openapi.description())


def _is_static(request: web.Request) -> bool:
    return isinstance(request.match_info.route.resource, web.StaticResource)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-cache" if request.path.startswith("/static/") else "no-store"


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    changes = request.method not in ("GET", "HEAD")
    if changes:
        refuse_other_sites(request.headers)
    if _is_static(request) or request.match_info.handler in (forms.ask_password, forms.sign_in):
        return await handler(request)
    user = request.app[CONSOLE].access.identify(request)
    if user is None:
        if wants_page(request):
            raise web.HTTPSeeOther(URL("/sign-in").with_query(back="/" if changes else request.raw_path))
        raise Problem(401, "Give a console user's name and password, by HTTP Basic authentication.")
    request[USER] = user
    if changes and user.form_token:
        check_form_token(user, (await request.post()).get("token"))
    return await handler(request)


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Problem as problem:
        status, detail = problem.status, problem.detail
    except Mistake as mistake:
        status, detail = 400, f"{str(mistake)[:1].upper()}{str(mistake)[1:]}."
    except UnicodeError:
        status, detail = 400, "The request is not UTF-8 text."
    except KafkaUnavailable:
        status, detail = 503, "Kafka did not answer in time. Nothing was revealed; an action may still take effect."
    except (UnknownKey, SealBroken) as error:
        status, detail = 500, f"This cannot be unsealed: {error}."
    except web.HTTPClientError as error:
        status, detail = error.status, f"{HTTPStatus(error.status).description}."
    details = ProblemDetails(status, HTTPStatus(status).phrase, detail)
    if wants_page(request):
        response = render(request, "problem", status, problem=details)
    else:
        response = api.as_json(details, status, "application/problem+json")
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Basic realm="Gatecall", charset="UTF-8"'
    return response
