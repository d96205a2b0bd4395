"""One search box for everything. What was typed becomes keyed hashes at once, and only those are kept."""

import json
import re
import sqlite3

from msgspec import Struct

from streams.core.consent import normal_email, normal_phone
from streams.evidence.keyring import Keyring
from streams.evidence.selection import read_flight
from streams.web.console.problems import Problem

MAX_TERM = 320


class Query(Struct, frozen=True):
    """Every way to read a term. `AB1234` can be a booking reference, an itinerary and a flight, so all are tried."""

    itinerary_id: str | None = None
    """Set only if it exists, since the term may be personal."""
    flight: tuple[str, ...] = ()
    lookups: dict[str, str] = {}
    hint: str | None = None
    """What to tell someone who finds nothing."""


class Hit(Struct):
    itinerary_id: str
    matched: list[str]
    contact_ids: list[str]
    """The contacts with that phone or address."""


def read_query(audit: sqlite3.Connection, keyring: Keyring, term: str) -> Query:
    if len(term) > MAX_TERM:
        raise Problem(400, f"A search is at most {MAX_TERM} characters long.")
    # A term that was copied from an email or a chat often brings invisible marks with it.
    tidy = "".join(filter(str.isprintable, " ".join(term.split()))).strip()
    if not tidy:
        raise Problem(400, "Type a booking reference, an itinerary id, a phone, an email address or a flight.")
    lookups, hint = {"booking": keyring.lookup("booking", tidy)}, None
    if re.fullmatch(r"[\d\W]{7,}", tidy):
        if phone := normal_phone(tidy) or normal_phone("+" + tidy.removeprefix("00")):
            lookups["phone"] = keyring.lookup("phone", phone)
        if not normal_phone(tidy):
            hint = "Write a phone with its country code, as in +1 202 555 0143."
    if email := "@" in tidy and normal_email(tidy.strip("<>")):
        lookups["email"] = keyring.lookup("email", email)
    exists = audit.execute("SELECT itinerary FROM events WHERE itinerary = ? LIMIT 1", [tidy]).fetchone()
    return Query(tidy if exists else None, read_flight(tidy), lookups, hint)


def find(audit: sqlite3.Connection, keys: sqlite3.Connection, query: Query, limit: int) -> list[Hit]:
    """The first `limit` itineraries, newest first within each kind of match."""
    hits: dict[str, Hit] = {}

    def add(itinerary_id: str, kind: str, contact_id: str | None = None) -> None:
        hit = hits.setdefault(itinerary_id, Hit(itinerary_id, [], []))
        hit.matched = sorted({*hit.matched, kind})
        hit.contact_ids = sorted(filter(None, {*hit.contact_ids, contact_id}))

    if query.itinerary_id:
        add(query.itinerary_id, "itinerary")
    for kind, lookup in query.lookups.items():
        rows = keys.execute(
            """SELECT itinerary, json_group_array(contact) FROM lookups JOIN keys ON keys.id = key WHERE hash = ?
            GROUP BY itinerary ORDER BY max(needed_until) DESC, itinerary LIMIT ?""",
            [bytes.fromhex(lookup), limit],
        )
        for itinerary_id, contacts in rows:
            for contact_id in json.loads(contacts):
                add(itinerary_id, kind, None if kind == "booking" else contact_id)
    if query.flight:
        day = "".join(query.flight[2:])
        rows = audit.execute(
            "SELECT itinerary FROM passengers WHERE flight = ? AND day BETWEEN ? AND ? ORDER BY day DESC, itinerary",
            [" ".join(query.flight[:2]), day, day or "~"],
        )
        for (itinerary_id,) in rows:
            if len(hits) >= limit:
                break
            add(itinerary_id, "flight")
    return list(hits.values())[:limit]
