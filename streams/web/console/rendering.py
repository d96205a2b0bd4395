"""Turns a template into a page. Every value is escaped."""

from datetime import UTC, datetime
from typing import Any

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from streams.evidence.records import evidence_path
from streams.evidence.timeline import explain
from streams.web.console import charts, formats
from streams.web.console.console import CONSOLE, USER
from streams.web.console.figures import WINDOWS
from streams.web.console.settings import Role
from streams.web.console.timelines import CONTACTS_PER_PAGE

_templates = Environment(
    loader=PackageLoader("streams.web.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "count": "{:,}".format,
    "duration": formats.duration,
    "explain": explain,
    "news": formats.news,
    "percent": formats.percent,
    "sentence": lambda text: text[:1].upper() + text[1:],
    "tone": formats.tone,
    "words": formats.words,
}
_templates.globals.update(charts=charts, evidence_path=evidence_path, fields_of=formats.fields_of)
_templates.globals.update(CONTACTS_PER_PAGE=CONTACTS_PER_PAGE, WINDOWS=WINDOWS)


def wants_page(request: web.Request) -> bool:
    return "text/html" in request.headers.get("Accept", "") and not request.path.startswith("/api/")


def render(request: web.Request, template: str, http_status: int = 200, **values: Any) -> web.Response:
    console, user = request.app[CONSOLE], request.get(USER)
    shared = {
        "user": user,
        "operator": bool(user and user.role.covers(Role.OPERATOR)),
        "auditor": bool(user and user.role.covers(Role.AUDITOR)),
        "status": console.status(),
        "prefix": console.settings.prefix,
        "now": datetime.now(UTC),
        "here": request.rel_url.without_query_params("done"),
        "done": request.query.get("done"),
        "live": request.method == "GET",
    }
    text = _templates.get_template(f"{template}.html").render(shared | values)
    return web.Response(text=text, status=http_status, content_type="text/html")
