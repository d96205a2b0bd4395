"""Draws an itinerary, or the part of it that an address asks for."""

from aiohttp import web
from yarl import URL

from streams.web.console.api import Paging, parse
from streams.web.console.console import CONSOLE
from streams.web.console.rendering import render
from streams.web.console.reveal import Disclosure
from streams.web.console.timelines import View

MAX_LIVE_RECORDS = 250
"""Drawing more every few seconds would hold up everyone else's pages."""


async def draw(
    request: web.Request, here: URL, itinerary_id: str, notification_id: str | None, shown: Disclosure | None
) -> web.Response:
    console = request.app[CONSOLE]
    view = View(parse(dict(here.query), Paging).page, here.query.getall("contact", ()), "to_call" in here.query)
    excerpt = await console.look_up(console.answers.excerpt, itinerary_id, notification_id, view)
    live = shown is None and len(excerpt.timeline.events) <= MAX_LIVE_RECORDS
    return render(
        request, "timeline", excerpt=excerpt, view=view, only=notification_id, shown=shown, here=here, live=live
    )
