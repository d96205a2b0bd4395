from datetime import UTC, datetime

import pytest

from streams.evidence.selection import Selection, read_flight, read_period
from streams.mistakes import Mistake


@pytest.mark.parametrize("typed", ["UA18", "ua 18", " UA0018 "])
def test_a_flight_is_read_as_people_type_it(typed):
    assert read_flight(typed) == ("UA", "18")
    assert read_flight(f"{typed} 2027-03-01") == ("UA", "18", "2027-03-01")


def test_a_period_of_days_includes_its_last_day():
    since, until = read_period("2027-03-01", "2027-03-01")
    period = Selection(since=since, until=until)
    moments = [(2, 28, 23, 59), (3, 1, 0, 0), (3, 1, 23, 59), (3, 2, 0, 0)]
    assert [period.in_period(datetime(2027, *each, tzinfo=UTC)) for each in moments] == [False, True, True, False]


@pytest.mark.parametrize(("typed", "cause"), [("03/01/2027", "is not a day"), ("2027-03-01T10:00", "no time zone")])
def test_an_ambiguous_moment_is_refused(typed, cause):
    with pytest.raises(Mistake, match=cause):
        read_period(typed, None)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"itinerary": "trip-1", "contact": ""}, "the contact is empty"),
        ({"itinerary": "\udcff"}, "is not text"),
        ({"contact": "c1"}, "give the itinerary too"),
        ({"phone": "202 555 0143"}, "country code"),
        ({"email": "ana@"}, "not valid"),
        ({"flight": "United"}, "is not a flight"),
    ],
)
def test_a_selection_that_cannot_be_read_names_the_cause(given, cause):
    with pytest.raises(Mistake, match=cause):
        Selection(**given)


def test_what_is_recorded_of_a_selection_holds_nothing_personal():
    selection = Selection(phone="+12025550143", email="ana@example.com", booking="QX7P2L", flight="UA18")
    assert selection.about() == dict.fromkeys(["phone", "email", "booking"], "(not shown)") | {"flight": "UA18"}
    assert "QX7P2L" not in repr(selection)
