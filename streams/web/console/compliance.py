"""What an auditor can do. It is the code behind `gatecall evidence`, which reads Kafka and never the index."""

import asyncio
from typing import Literal

from msgspec import Struct

from streams.evidence import custody
from streams.evidence.archive import histories
from streams.evidence.bundle import Bundle
from streams.evidence.report import report
from streams.evidence.selection import Selection, read_period
from streams.web.console.access import User
from streams.web.console.console import PATIENCE, Console
from streams.web.console.downloads import Download
from streams.web.console.problems import Problem

MAX_EXPORT_BYTES = 64 * 2**20
"""An export waits in memory until its record is in Kafka, since the console puts nothing unsealed on disk."""


class Whom(Struct, kw_only=True, forbid_unknown_fields=True):
    """Whatever is given must all hold. `since` and `until` are days in UTC, or instants with an offset."""

    itinerary_id: str | None = None
    contact_id: str | None = None
    phone: str | None = None
    email: str | None = None
    booking_reference: str | None = None
    flight: str | None = None
    since: str | None = None
    until: str | None = None

    def selection(self) -> Selection:
        since, until = read_period(self.since, self.until)
        selection = Selection(
            itinerary=self.itinerary_id,
            contact=self.contact_id,
            phone=self.phone,
            email=self.email,
            booking=self.booking_reference,
            flight=self.flight,
            since=since,
            until=until,
        )
        if selection == Selection():
            raise Problem(400, "Name an itinerary, a person, a booking reference, a flight or a period.")
        return selection


class ExportOrder(Whom, kw_only=True):
    format: Literal["jsonl", "html"] = "jsonl"


class EraseOrder(Whom, kw_only=True):
    """One person. Unless `confirmed`, the answer only says what would be erased."""

    confirmed: bool = False


class HoldOrder(Whom, kw_only=True):
    case: str


class ReleaseOrder(Struct, forbid_unknown_fields=True):
    case: str


class ContactFate(Struct):
    itinerary_id: str
    contact_id: str
    held_by: list[str]


class Erasure(Struct):
    """A contact whom a case holds is kept."""

    done: bool
    contacts: list[ContactFate]


class Itineraries(Struct):
    itinerary_ids: list[str]


async def export(console: Console, user: User, order: ExportOrder) -> Download:
    """Download a signed bundle with the messages unsealed, or its printable report. This is itself evidence."""
    selection = order.selection()
    bundle = Bundle(console.settings, selection.about())
    lines: list[bytes] = []

    def gather() -> Download:
        size = 0
        for line in bundle.lines(histories(console.settings, selection, bundle.complain)):
            lines.append(line)
            if (size := size + len(line)) > MAX_EXPORT_BYTES:
                raise Problem(413, f"That is over {MAX_EXPORT_BYTES >> 20} MiB. Use `gatecall evidence export`.")
        if order.format == "html":
            return Download("evidence.html", "text/html", "".join(report(lines)).encode())
        return Download("evidence.jsonl", "application/jsonl", b"".join(lines))

    download = await asyncio.to_thread(gather)
    if not bundle.itineraries:
        raise Problem(404, "No evidence fits" + (f"; note that {bundle.fault}." if bundle.fault else "."))
    clerk = custody.Clerk(console.settings, user.name)
    await console.outbox.write(list(custody.note_export(clerk, selection, bundle, lines)))
    return download


async def erase(console: Console, user: User, order: EraseOrder) -> Erasure:
    """Destroy one person's keys, for good. The chain stays valid."""
    found = await asyncio.to_thread(
        custody.erase, console.settings, order.selection(), user.name, dry_run=not order.confirmed
    )
    await console.keys.catch_up(PATIENCE)
    fates: dict[tuple[str, str], list[str]] = {name: [] for name in found.erased} | found.held
    return Erasure(order.confirmed, [ContactFate(*name, cases) for name, cases in fates.items()])


async def hold(console: Console, user: User, order: HoldOrder) -> Itineraries:
    """Keep itineraries' contacts from erasure, by request or by age, until the case is released."""
    held = await asyncio.to_thread(custody.hold, console.settings, order.selection(), order.case, user.name)
    await console.keys.catch_up(PATIENCE)
    return Itineraries(held)


async def release(console: Console, user: User, order: ReleaseOrder) -> Itineraries:
    """End a case's legal holds."""
    released = await asyncio.to_thread(custody.release, console.settings, order.case, user.name)
    await console.keys.catch_up(PATIENCE)
    return Itineraries(released)
