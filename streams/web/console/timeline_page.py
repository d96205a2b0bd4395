"""Draws an itinerary. A group's goes on several pages, since 500 travellers would take seconds and megabytes."""

from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace
from yarl import URL

from streams.web.console.answers import Timeline
from streams.web.console.api import PageNumber, parse
from streams.web.console.problems import Problem
from streams.web.console.rendering import render
from streams.web.console.reveal import Disclosure

CONTACTS_PER_PAGE = 10
MAX_LIVE_RECORDS = 250
"""Drawing more every few seconds would hold up everyone else's pages."""


class _Place(Struct):
    page: PageNumber | None = None
    contact: str | None = None
    """With no `page`, it stands for the page that has this contact."""


def draw(request: web.Request, whole: Timeline, here: URL, only: str | None, shown: Disclosure | None) -> web.Response:
    """`only` is the notification that `whole` is limited to."""
    names = [contact.contact_id for contact in whole.contacts]
    place = _Place(contact=whole.events[0].contact_id) if only else parse(dict(here.query), _Place)
    page = place.page or (names.index(place.contact) // CONTACTS_PER_PAGE + 1 if place.contact in names else 1)
    start, end = (page - 1) * CONTACTS_PER_PAGE, page * CONTACTS_PER_PAGE
    if page > 1 and start >= len(names):
        raise Problem(404, "This itinerary has no such page.")
    own = {None, *names[start:end]}
    part = replace(
        whole,
        contacts=whole.contacts[start:end],
        calls=[each for each in whole.calls if each.contact_id in own],
        notifications=[each for each in whole.notifications if each.contact_id in own],
        events=[each for each in whole.events if each.contact_id in own],
    )
    return render(
        request,
        "timeline",
        timeline=part,
        here=here,
        only=only,
        shown=shown,
        page=page,
        group={"first": start + 1, "last": start + len(part.contacts), "size": len(names), "calls": len(whole.calls)},
        live=shown is None and len(part.events) <= MAX_LIVE_RECORDS,
    )
