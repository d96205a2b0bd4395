"""The HTTP API. One table of operations makes both the routes and their OpenAPI description."""

import time
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar, get_type_hints

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from streams.web.console import actions, compliance, reveal
from streams.web.console.access import User
from streams.web.console.answers import Actions, CallList, Completeness, Results
from streams.web.console.console import CONSOLE, USER, Console, Status
from streams.web.console.downloads import Download, call_sheet
from streams.web.console.figures import Overview, Window
from streams.web.console.problems import Problem
from streams.web.console.settings import Role
from streams.web.console.timelines import Timeline

PageNumber = Annotated[int, Meta(ge=1, le=100_000)]
T = TypeVar("T")


class Nothing(Struct):
    pass


class Paging(Struct):
    page: PageNumber = 1


class Period(Struct):
    window: Window = "1h"


class Search(Struct, forbid_unknown_fields=True):
    """A booking reference, an itinerary id, a phone with its country code, an email address, or a flight."""

    term: str
    page: PageNumber = 1


class ItineraryName(Struct):
    itinerary_id: str


class NotificationName(ItineraryName):
    notification_id: str


async def status(console: Console, user: User, _: Nothing) -> Status:
    """How current the index is, and which channels are paused."""
    return console.status()


async def overview(console: Console, user: User, period: Period) -> Overview:
    """Both objectives, the oldest pending age, outcomes, fallbacks and recent flights."""
    return await console.read(console.answers.overview, period.window, time.time())


async def search(console: Console, user: User, order: Search) -> Results:
    """Find itineraries. It is a POST so that the term stays out of URLs and logs."""
    query = await console.read(console.answers.query, order.term)
    return await console.read(console.answers.search, query, order.page)


async def itinerary(console: Console, user: User, name: ItineraryName) -> Timeline:
    """An itinerary's redacted evidence. An `evidence_uri` is this path without `/api/v1`, and gives the same."""
    return await console.timeline(name.itinerary_id)


async def notification(console: Console, user: User, name: NotificationName) -> Timeline:
    """One notification's redacted evidence. An `evidence_uri` is this path without `/api/v1`, and gives the same."""
    return await console.timeline(name.itinerary_id, name.notification_id)


async def calls(console: Console, user: User, paging: Paging) -> CallList:
    """Who has not been reached."""
    return await console.read(console.answers.calls, paging.page)


async def calls_csv(console: Console, user: User, _: Nothing) -> Download:
    """The whole call list, without contact data."""
    return await call_sheet(console)


async def revealed_calls_csv(console: Console, user: User, _: Nothing) -> Download:
    """The whole call list with contact data. Each traveller's evidence records the reveal."""
    return await call_sheet(console, user)


async def completeness(console: Console, user: User, paging: Paging) -> Completeness:
    """Which attempts still lack a final state."""
    return await console.read(console.answers.completeness, paging.page)


async def operations(console: Console, user: User, paging: Paging) -> Actions:
    """Who paused, resumed or exported."""
    return await console.read(console.answers.actions, paging.page)


class Operation:
    """`run` takes the console, the user and a struct. A GET fills that from the URL, and a POST from the JSON body."""

    def __init__(
        self,
        method: str,
        path: str,
        role: Role,
        run: Callable[[Console, User, Any], Awaitable[Struct | Download]],
        *media_types: str,
    ) -> None:
        self.method, self.path, self.role, self.run, self.media_types = method, f"/api/v1{path}", role, run, media_types
        *_, self.takes, self.gives = get_type_hints(run).values()
        self.status = 202 if self.gives is actions.Recorded else 200

    async def handle(self, request: web.Request) -> web.Response:
        request[USER].require(self.role)
        fields: object = {**request.query, **request.match_info}
        if self.method == "POST":
            try:
                fields = msgspec.json.decode(await request.read() or b"{}")
            except (ValueError, RecursionError):
                raise Problem(400, "The body is not JSON.") from None
        result = await self.run(request.app[CONSOLE], request[USER], parse(fields, self.takes))
        return result.response() if isinstance(result, Download) else as_json(result, self.status)


def parse(fields: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Problem(400, f"{error}.") from None


def as_json(value: object, status: int = 200, content_type: str = "application/json") -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type=content_type)


def route(path: str) -> str:
    """An id may hold any character, and aiohttp's own pattern would refuse braces."""
    return path.replace("}", ":[^/]+}")


OPERATIONS = [
    Operation("GET", "/status", Role.VIEWER, status),
    Operation("GET", "/overview", Role.VIEWER, overview),
    Operation("POST", "/search", Role.VIEWER, search),
    Operation("GET", "/itineraries/{itinerary_id}", Role.VIEWER, itinerary),
    Operation("GET", "/itineraries/{itinerary_id}/notifications/{notification_id}", Role.VIEWER, notification),
    Operation("GET", "/calls", Role.VIEWER, calls),
    Operation("GET", "/calls.csv", Role.VIEWER, calls_csv, "text/csv"),
    Operation("GET", "/completeness", Role.VIEWER, completeness),
    Operation("GET", "/operations", Role.VIEWER, operations),
    Operation("POST", "/reveal", Role.OPERATOR, reveal.reveal),
    Operation("POST", "/calls.csv", Role.OPERATOR, revealed_calls_csv, "text/csv"),
    Operation("POST", "/channel", Role.OPERATOR, actions.switch_channel),
    Operation("POST", "/email-now", Role.OPERATOR, actions.email_now),
    Operation("POST", "/reached", Role.OPERATOR, actions.mark_reached),
    Operation("POST", "/dismiss", Role.OPERATOR, actions.dismiss_call),
    Operation("POST", "/export", Role.AUDITOR, compliance.export, "application/jsonl", "text/html"),
    Operation("POST", "/erase", Role.AUDITOR, compliance.erase),
    Operation("POST", "/hold", Role.AUDITOR, compliance.hold),
    Operation("POST", "/release", Role.AUDITOR, compliance.release),
]
