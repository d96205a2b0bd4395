"""Notices for the message tests. It is 14:00:07 in New York, three hours before the flight."""

from datetime import UTC, datetime

from msgspec.structs import replace

from streams.core.notice import Flight, News, Notice

FLIGHT = Flight(
    carrier="UA",
    number="1018",
    origin="JFK",
    destination="LAX",
    departure=datetime(2027, 3, 1, 22, tzinfo=UTC),
    origin_tz="America/New_York",
    destination_tz="America/Los_Angeles",
)
LATER = replace(FLIGHT, number="3344", departure=datetime(2027, 3, 2, 2, tzinfo=UTC))
LINK = "https://notify.example.com/a/ZW4AAU9mXkZ0c2Fpb2RqZmFzZGZhc2RmYXNkZg"


def news(kind, current=None, previous=None, **fields):
    return News(**{"segment_id": "S1", "flight": FLIGHT, **fields}, kind=kind, current=current, previous=previous)


def notice(*items, **fields):
    return Notice(**{"as_of": datetime(2027, 3, 1, 19, 0, 7, tzinfo=UTC), "locale": "en-US", **fields}, news=items)


EVERY_KIND = [
    news("cancelled"),
    news("reinstated"),
    news("rebooked", "S3", new_flight=LATER),
    news("diverted", "ONT", "LAX"),
    news("departure_time", "2027-03-02T06:30:00Z", "2027-03-01T22:00:00Z"),
    news("arrival_time", "2027-03-02T05:10:00Z", "2027-03-02T04:00:00Z"),
    news("gate", "B22", "A1"),
    news("terminal", "4", "7"),
    news("seat", "14C", "12A"),
    news("baggage_belt", "9"),
]
