"""The pages that only show. Each is an operation of the API, drawn."""

from aiohttp import web

from streams.evidence.selection import read_flight
from streams.web.console import api, timeline_page
from streams.web.console.access import Expiring
from streams.web.console.api import Paging, Period, as_json, parse, route
from streams.web.console.console import CONSOLE, USER
from streams.web.console.problems import Problem
from streams.web.console.rendering import render, wants_page
from streams.web.console.search import Query
from streams.web.console.settings import Role

routes = web.RouteTableDef()
SEARCHES = web.AppKey("searches", Expiring[Query])


def _page(request: web.Request) -> int:
    return parse(dict(request.query), Paging).page


@routes.get("/")
async def overview(request: web.Request) -> web.Response:
    console = request.app[CONSOLE]
    figures = await api.overview(console, request[USER], parse(dict(request.query), Period))
    calls = await console.read(console.answers.calls, size=6)
    return render(request, "overview", figures=figures, listed=calls, objective=console.settings.policy.objective)


@routes.post("/search")
async def start_search(request: web.Request) -> web.Response:
    """The results get an address that says nothing of the term, so that Back and Reload work."""
    console = request.app[CONSOLE]
    query = await console.read(console.answers.query, str((await request.post()).get("term", "")))
    raise web.HTTPSeeOther(f"/search/{request.app[SEARCHES].add(query)}")


@routes.get("/search/{token}")
async def results(request: web.Request) -> web.Response:
    query = request.app[SEARCHES].get(request.match_info["token"])
    if query is None:
        raise Problem(404, "This search has expired. Please search again.")
    return await _results(request, query)


@routes.get(route("/flights/{flight}"))
async def flight(request: web.Request) -> web.Response:
    if not (parts := read_flight(request.match_info["flight"])):
        raise Problem(404, "That is not a flight. Write it as UA1018, or as UA1018 2027-03-01.")
    return await _results(request, Query(flight=parts), request.match_info["flight"])


async def _results(request: web.Request, query: Query, flight: str | None = None) -> web.Response:
    console, page = request.app[CONSOLE], _page(request)
    found = await console.read(console.answers.search, query, page)
    return render(request, "results", results=found, page=page, flight=flight)


@routes.get(route("/itineraries/{itinerary_id}"))
@routes.get(route("/itineraries/{itinerary_id}/notifications/{notification_id}"))
async def timeline(request: web.Request) -> web.Response:
    """Where every `evidence_uri` leads: a page for a browser, and JSON for anything else."""
    names = request.match_info["itinerary_id"], request.match_info.get("notification_id")
    if not wants_page(request):
        return as_json(await request.app[CONSOLE].timeline(*names))
    return await timeline_page.draw(request, request.rel_url.without_query_params("done"), *names, shown=None)


@routes.get("/calls")
async def calls(request: web.Request) -> web.Response:
    console, page = request.app[CONSOLE], _page(request)
    return render(request, "calls", listed=await console.read(console.answers.calls, page), page=page, shown=None)


@routes.get("/completeness")
async def completeness(request: web.Request) -> web.Response:
    console, page = request.app[CONSOLE], _page(request)
    return render(request, "completeness", report=await console.read(console.answers.completeness, page), page=page)


@routes.get("/operations")
async def operations(request: web.Request) -> web.Response:
    console, page = request.app[CONSOLE], _page(request)
    return render(request, "operations", actions=await console.read(console.answers.actions, page), page=page)


@routes.get("/compliance")
async def compliance(request: web.Request) -> web.Response:
    request[USER].require(Role.AUDITOR)
    console = request.app[CONSOLE]
    return render(request, "compliance", cases=await console.read(console.answers.cases))
