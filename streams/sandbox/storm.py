"""A real snowstorm's cancellations, as a burst of events. `data/README.md` has the source."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from enum import StrEnum
from importlib.resources import files
from zoneinfo import ZoneInfo

from schemas.itinerary import ItineraryChanged
from streams.sandbox.travellers import traveller

LOAD_FACTOR = 0.8
_NEW_YORK = ZoneInfo("America/New_York")


class Burst(StrEnum):
    STANDARD = "standard"
    """United's cancellations: about 10,600 travellers."""
    STRESS = "stress"
    """Every airline's from 15:00: about 41,000."""


@dataclass(frozen=True)
class Flight:
    carrier: str
    number: str
    origin: str
    destination: str
    departure: time
    passengers: int


def flights(burst: Burst) -> list[Flight]:
    table = (files("streams.sandbox") / "data" / "cancellations-2013-02-08.csv").read_text(encoding="utf-8")
    cancelled = [
        Flight(
            row["carrier"],
            row["flight"],
            row["origin"],
            row["destination"],
            time.fromisoformat(row["departure"]),
            round(int(row["seats"]) * LOAD_FACTOR),
        )
        for row in csv.DictReader(table.splitlines())
    ]
    if burst is Burst.STANDARD:
        return [flight for flight in cancelled if flight.carrier == "UA"]
    return [flight for flight in cancelled if flight.departure >= time(15)]


def size(burst: Burst) -> int:
    return sum(flight.passengers for flight in flights(burst))


def events(burst: Burst, now: datetime) -> Iterator[ItineraryChanged]:
    """One cancellation per passenger, all announced at `now`. Event `n` is for `traveller(n)`.

    Each passenger has an itinerary of their own, which is the most work. Each flight is moved to the next time that
    its hour comes round, at least an hour away, so all of the news is urgent.
    """
    earliest = (now + timedelta(hours=1)).astimezone(_NEW_YORK)
    first = 0
    for flight in flights(burst):
        departure = datetime.combine(earliest.date(), flight.departure, _NEW_YORK)
        segment = {
            "segment_id": "1",
            "carrier": flight.carrier,
            "flight_number": flight.number,
            "origin": flight.origin,
            "destination": flight.destination,
            "departure": (departure + timedelta(days=departure < earliest)).isoformat(),
        }
        for number in range(first, first := first + flight.passengers):
            yield ItineraryChanged.model_validate(
                {
                    "event_id": f"storm-{number}-cancelled",
                    "itinerary_id": f"storm-{number}",
                    "itinerary_version": 1,
                    "occurred_at": now,
                    "booking_reference": f"S{number:05}",
                    "segments": [segment],
                    "changes": [{"kind": "cancelled", "segment_id": "1"}],
                    "contacts": [traveller(number)],
                }
            )
