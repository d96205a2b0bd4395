"""Tries a team's templates on every kind of news, so that a fault stops start-up and not a storm."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from jinja2 import TemplateSyntaxError
from msgspec.structs import replace

from connectors.vocabulary import Channel
from streams.core.consent import read_reply
from streams.core.notice import Flight, News, Notice, Rendered
from streams.messages.library import Library, TemplateFault
from streams.messages.phrasebook import KINDS, VALUED_KINDS, Phrasebook
from streams.mistakes import Mistake

_DEPARTURE = datetime(2030, 3, 1, 17, tzinfo=UTC)
_FLIGHT = Flight(carrier="XX", number="1018", origin="JFK", destination="LAX", departure=_DEPARTURE, arrival=_DEPARTURE)
_NEW_FLIGHT = replace(_FLIGHT, number="3344")
_FULL = Notice(
    news=(),
    as_of=datetime(2030, 3, 1, 14, 0, 47, tzinfo=UTC),
    booking_reference="SAMPLE",
    action_url="https://example.com/trip",
    acknowledge_url="https://example.com/a",
    unsubscribe_url="https://example.com/u",
)
_BARE = Notice(news=(), as_of=_FULL.as_of)


def check_templates(folder: Path, library: Library, render: Callable[[Notice, Channel], Rendered]) -> None:
    """Raise `Mistake` if a template fails on a sample, or leaves out what a message must say."""
    for locale, book in library.phrasebooks.items():
        for (notice, musts), channel in product(_samples(locale, book), Channel):
            if notice.marketing and channel is Channel.SMS:
                continue
            case = f"{notice.news[0].kind} in {locale}" + ("" if notice.news[0].flight else ", with no known flight")
            try:
                _check_message(render(notice, channel), musts)
            except TemplateFault as fault:
                raise Mistake(f"{folder}: {fault}{_detail(fault.__cause__)} (tried on {case})") from None


def _samples(locale: str, book: Phrasebook) -> Iterator[tuple[Notice, dict[str, str]]]:
    """Notices, each with what its message must hold and how to spot it."""
    for marketing, kinds in (False, dict.fromkeys([*KINDS, *book.changes])), (True, book.offers):
        full, bare = (replace(notice, locale=locale, marketing=marketing) for notice in (_FULL, _BARE))
        for kind in kinds:
            old, new, spot = ("A1", "B2", "B2")
            if kind.endswith("_time") and kind in KINDS:
                old, new, spot = ("2030-03-01T17:00:00Z", "2030-03-01T17:53:00Z", "53")
            news = News(kind=kind, segment_id="1", flight=_FLIGHT, current=new, previous=old, new_flight=_NEW_FLIGHT)
            musts = {"the flight": _FLIGHT.number, "as_of": "47"}
            if marketing:
                musts = {"unsubscribe_url": str(_FULL.unsubscribe_url)}
            elif kind in (*VALUED_KINDS, "diverted", "rebooked"):
                musts["the new value"] = _NEW_FLIGHT.number if kind == "rebooked" else spot
            yield replace(full, news=(news,)), musts
            yield replace(bare, news=(replace(news, flight=None, previous=None, new_flight=None),)), {}
        if not marketing:
            gate = News(kind="gate", segment_id="1", flight=replace(_FLIGHT, arrival=None), current="B2")
            several = (gate, replace(gate, kind="seat", current="14C"), replace(gate, kind="terminal", current=None))
            yield replace(full, news=several), {"the first of several changes": "B2", "a second change": "14C"}


def _check_message(message: Rendered, musts: dict[str, str]) -> None:
    bodies = {"email.txt": message.text, "email.html": message.html} if message.html else {"sms.txt": message.text}
    for (layout, body), (what, spot) in product(bodies.items(), musts.items()):
        if spot not in body:
            raise TemplateFault(f"{layout}: the message leaves out {what}")
    if not message.html:
        # "Reply CANCEL to cancel" would end all of a traveller's texts. Only STOP is known to mean that.
        for word in re.findall(r"\b[A-Z]{3,}\b", message.text):
            if word != "STOP" and read_reply(word):
                raise TemplateFault(f"sms.txt: the message invites the reply {word}, which opts a traveller out")


def _detail(cause: BaseException | None) -> str:
    if isinstance(cause, TemplateSyntaxError):
        return f": line {cause.lineno}: {cause.message}"
    return f": {cause}" if cause else ""
