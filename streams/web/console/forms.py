"""What the pages' forms post to. Each runs the API's operation of the same name, under the same role."""

import asyncio
from datetime import UTC, datetime, timedelta

from aiohttp import web
from yarl import URL

from streams.web.console import timeline_page
from streams.web.console.access import COOKIE, local_path
from streams.web.console.actions import CallOrder, NotificationOrder
from streams.web.console.api import OPERATIONS, Paging, parse
from streams.web.console.compliance import Erasure
from streams.web.console.console import CONSOLE, USER, Console
from streams.web.console.downloads import Download
from streams.web.console.problems import Problem
from streams.web.console.rendering import render
from streams.web.console.reveal import Disclosure

routes = web.RouteTableDef()
_WORKER_PATIENCE = timedelta(seconds=2)
_POSTS = {operation.path.rpartition("/")[2]: operation for operation in OPERATIONS if operation.method == "POST"}


@routes.post("/actions/{name}")
async def act(request: web.Request) -> web.Response:
    console, user, name = request.app[CONSOLE], request[USER], request.match_info["name"]
    if name not in _POSTS:
        raise web.HTTPNotFound
    operation = _POSTS[name]
    user.require(operation.role)
    form = {key: value.strip() for key, value in (await request.post()).items() if isinstance(value, str)}
    # One form serves export, hold and erase, so it has fields that an operation does not take, and blank ones.
    fields = {key: value for key, value in form.items() if value and key in operation.takes.__struct_fields__}
    back = URL(local_path(form.get("back", "/")), encoded=True)
    order = parse(fields, operation.takes)
    began = datetime.now(UTC)
    result = await operation.run(console, user, order)
    if isinstance(result, Download):
        return result.response()
    if isinstance(result, Disclosure):
        return await _show(request, back, order.itinerary_id, result)
    if isinstance(result, Erasure):
        return render(request, "erasure", erasure=result, fields=fields, here=back)
    awaits_worker = isinstance(order, CallOrder | NotificationOrder)
    done = not awaits_worker or await _carried_out(console, order, user.name, began)
    raise web.HTTPSeeOther(back.update_query(done="yes" if done else "soon"))


async def _carried_out(console: Console, order: CallOrder | NotificationOrder, actor: str, since: datetime) -> bool:
    """Give the worker a moment, so that the page which follows already shows the result."""
    while datetime.now(UTC) < since + _WORKER_PATIENCE:
        events = (await console.timeline(order.itinerary_id, order.notification_id)).events
        if any(event.actor == actor and event.recorded_at >= since and event.reason != "reveal" for event in events):
            return True
        await asyncio.sleep(0.1)
    return False


async def _show(request: web.Request, back: URL, itinerary_id: str, shown: Disclosure) -> web.Response:
    """Personal data is in this one response only: no address leads to it."""
    console = request.app[CONSOLE]
    if back.path == "/calls":
        page = parse(dict(back.query), Paging).page
        listed = await console.read(console.answers.calls, page)
        return render(request, "calls", listed=listed, page=page, shown=shown, here=back)
    only = back.name if len(back.parts) > 3 else None
    return await timeline_page.draw(request, back, itinerary_id, only, shown)


@routes.get("/sign-in")
async def ask_password(request: web.Request) -> web.Response:
    return render(request, "sign_in", back=local_path(request.query.get("back", "/")), name="", refusal=None)


@routes.post("/sign-in")
async def sign_in(request: web.Request) -> web.Response:
    console, form = request.app[CONSOLE], await request.post()
    name, back = str(form.get("name", "")).strip(), local_path(str(form.get("back", "/")))
    try:
        user = console.access.check(name, str(form.get("password", "")), request.remote)
    except Problem as refusal:
        return render(request, "sign_in", 403, back=back, name=name, refusal=refusal.detail)
    response = web.Response(status=303, headers={"Location": back})
    secure = request.secure or request.headers.get("Origin", "").startswith("https://")
    response.set_cookie(COOKIE, console.access.sign_in(user), httponly=True, samesite="Lax", secure=secure)
    return response


@routes.post("/sign-out")
async def sign_out(request: web.Request) -> web.Response:
    request.app[CONSOLE].access.sign_out(request)
    response = web.Response(status=303, headers={"Location": "/sign-in"})
    response.del_cookie(COOKIE)
    return response
