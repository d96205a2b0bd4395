"""Files that the console hands out, and the call list as one."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from aiohttp import web

from streams.evidence.timeline import explain
from streams.web.console.access import User
from streams.web.console.console import Console
from streams.web.console.problems import Problem
from streams.web.console.reveal import Person, reveal_callers
from streams.web.console.standing import Call

MAX_ROWS = 50_000
_COLUMNS = ["since", "urgency", "flights", "news", "reason", "itinerary_id", "notification_id", "contact_id"]
_PERSONAL = ["phone", "email", "booking_reference"]
# Where Excel parts columns at semicolons or tabs, a formula can also begin in the middle of our cell.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


class Download(NamedTuple):
    name: str
    content_type: str
    body: bytes

    def response(self) -> web.Response:
        headers = {"Content-Disposition": f'attachment; filename="{self.name}"'}
        return web.Response(body=self.body, content_type=self.content_type, charset="utf-8", headers=headers)


async def call_sheet(console: Console, revealed_to: User | None = None) -> Download:
    """The whole call list. With contact data, it is a reveal of everyone on it."""
    listed = await console.read(console.answers.calls, size=MAX_ROWS)
    if listed.more:
        raise Problem(413, f"The call list has over {MAX_ROWS:,} travellers. Page through it with the API.")
    people = await reveal_callers(console, revealed_to, listed.calls) if revealed_to else None
    return Download("call-list.csv", "text/csv", as_csv(listed.calls, people))


def as_csv(calls: Iterable[Call], people: list[Person] | None) -> bytes:
    by_itinerary = defaultdict(list)
    for person in people or ():
        by_itinerary[person.itinerary_id].append(person)
    rows: list[list[str | None]] = [[*_COLUMNS, *([] if people is None else _PERSONAL)]]
    for call in calls:
        since, news = call.since.isoformat(timespec="seconds"), ", ".join(call.kinds)
        row = [since, call.urgency, ", ".join(call.flights), news, explain(call.reason), call.itinerary_id]
        row.append(call.notification_id)
        found = [each for each in by_itinerary[call.itinerary_id] if call.contact_id in (None, each.contact_id)]
        rows += [[*row, each.contact_id, each.phone, each.email, each.booking_reference] for each in found]
        if not found:
            rows.append([*row, call.contact_id, *([] if people is None else [None] * len(_PERSONAL))])
    text = io.StringIO()
    csv.writer(text).writerows([_FORMULA.sub(r"\1'", cell or "") for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel takes a file with no mark for the local code page.
