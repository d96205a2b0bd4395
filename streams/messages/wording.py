"""Puts each piece of news into words, from a phrasebook."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from streams.core.notice import Flight, News
from streams.messages.library import Library
from streams.messages.locales import Voice
from streams.messages.phrasebook import OTHER, VALUED_KINDS
from streams.messages.text import one_line
from streams.messages.times import Moment, moment

_MAX_CODE = 16
_MAX_LABEL = 40


class FlightWords(Struct, frozen=True):
    """A flight, as a template sees it."""

    code: str
    origin: str
    destination: str
    route: str
    departure: Moment
    arrival: Moment | None


class Item(Struct, frozen=True):
    """A piece of news, as a layout sees it."""

    kind: str
    flight: FlightWords | None
    title: str
    text: str
    advice: str


def flight_code(flight: Flight) -> str:
    carrier = one_line(flight.carrier, _MAX_CODE)
    number = one_line(flight.number, _MAX_CODE)
    return number if number.startswith(carrier) and not number.isdigit() else carrier + number


def route_of(flight: Flight) -> str:
    return f"{one_line(flight.origin, _MAX_CODE)}-{one_line(flight.destination, _MAX_CODE)}"


def label_of(kind: str) -> str:
    return one_line(kind.replace("_", " "), _MAX_LABEL)


def instant_in(news: News, value: str | None) -> datetime | None:
    """The value as an instant, if the news is of a time and the value is one."""
    if news.kind not in {"departure_time", "arrival_time"} or not value:
        return None
    try:
        instant = datetime.fromisoformat(value.strip().upper())
    except ValueError:
        return None
    return instant if instant.tzinfo else None


def zone_of(news: News) -> str | None:
    """The zone of the airport that the news is about."""
    if news.flight is None:
        return None
    return news.flight.destination_tz if news.kind == "arrival_time" else news.flight.origin_tz


class Wording:
    def __init__(self, library: Library, voice: Voice, *, marketing: bool, max_value: int) -> None:
        self._library = library
        self._voice = voice
        self._book = library.phrasebooks[voice.phrasebook]
        self._section = "offers" if marketing else "changes"
        self._kinds = self._book.offers if marketing else self._book.changes
        self._max_value = max_value

    def items(self, news: Sequence[News]) -> list[Item]:
        return [
            self._item(one, again=at > 0 and news[at - 1].segment_id == one.segment_id) for at, one in enumerate(news)
        ]

    def _item(self, news: News, *, again: bool) -> Item:
        flight = self._flight(news.flight)
        current, previous = self._values(news)
        own = self._kinds.get(news.kind)
        key = news.kind if own and (current or news.kind not in VALUED_KINDS) else OTHER
        context = {
            **self._names(flight, again=again),
            "flight": flight,
            "new_flight": self._flight(news.new_flight),
            "label": (own and own.label) or label_of(news.kind),
            "current": current,
            "previous": previous,
        }
        phrases, where = self._kinds[key], f"{self._section}.{key}"
        return Item(
            kind=one_line(news.kind, _MAX_LABEL),
            flight=flight,
            title=self._say(f"{where}.title", phrases.title, context),
            text=self._say(f"{where}.text", phrases.text, context),
            advice=self._say(f"{where}.advice", phrases.advice, context),
        )

    def _names(self, flight: FlightWords | None, *, again: bool) -> dict[str, object]:
        names, context = self._book.names, {"flight": flight}
        if flight is None:
            return dict.fromkeys(["name", "dated", "tag"], self._say("names.unknown", names.unknown, {}))
        if again:
            name = dated = self._say("names.again", names.again, context)
        else:
            name = self._say("names.flight", names.flight, context)
            dated = self._say("names.dated", names.dated, context)
        return {"name": name, "dated": dated, "tag": f"{flight.code} ({flight.departure.day})"}

    def _values(self, news: News) -> tuple[str, str]:
        new, old = (self._value(news, value) for value in (news.current, news.previous))
        if old == new:
            return str(new), ""
        if isinstance(new, Moment) and isinstance(old, Moment) and (old.date, old.zone) == (new.date, new.zone):
            return str(new), old.time
        return str(new), str(old)

    def _value(self, news: News, value: str | None) -> Moment | str:
        instant = instant_in(news, value)
        return self._moment(instant, zone_of(news)) if instant else one_line(value, self._max_value)

    def _flight(self, flight: Flight | None) -> FlightWords | None:
        if flight is None:
            return None
        return FlightWords(
            code=flight_code(flight),
            origin=one_line(flight.origin, _MAX_CODE),
            destination=one_line(flight.destination, _MAX_CODE),
            route=route_of(flight),
            departure=self._moment(flight.departure, flight.origin_tz),
            arrival=self._moment(flight.arrival, flight.destination_tz) if flight.arrival else None,
        )

    def _moment(self, instant: datetime, zone: str | None) -> Moment:
        return moment(int(instant.timestamp()), zone, self._voice.locale)

    def _say(self, key: str, source: str, context: Mapping[str, object]) -> str:
        return self._library.phrase(f"{self._voice.phrasebook}.yaml, {key}", source, context)
