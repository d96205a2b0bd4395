import csv
import io
from datetime import UTC, datetime

import pytest

from streams.web.console.charts import age_plot, objective_plot
from streams.web.console.downloads import as_csv
from streams.web.console.figures import Age, Objective, Slice
from streams.web.console.formats import duration, percent
from streams.web.console.reveal import Person
from streams.web.console.standing import Call

AT = datetime(2027, 3, 1, tzinfo=UTC)


def rows(sheet):
    return list(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("  =1", "'  =1"),
        ("a;=1", "a;'=1"),
        ("a\n=1", "a\n'=1"),
        ('Zoë, "a-b"', 'Zoë, "a-b"'),
    ],
)
def test_text_stays_text_in_a_spreadsheet(text, cell):
    [row] = rows(as_csv([Call(itinerary_id=text, since=AT, reason="unreached")], None))
    assert row["itinerary_id"] == cell


def test_a_failed_decision_lists_every_contact_and_an_erased_one_is_blank():
    calls = [Call(itinerary_id=name, since=AT, reason=None) for name in ("both", "erased")]
    people = [Person("both", name, None, f"{name}@example.com", None) for name in ("c1", "c2")]
    assert [row["email"] for row in rows(as_csv(calls, people))] == ["c1@example.com", "c2@example.com", ""]


def test_a_missed_objective_is_never_rounded_up_to_its_target():
    assert [percent(ratio) for ratio in (0.98999, 0.99, 0.999, 0.29, 1)] == ["98.99%", "99%", "99.9%", "29%", "100%"]


def test_a_duration_shows_its_two_largest_units():
    shown = [duration(seconds) for seconds in (-1, 0.25, 59.6, 125, 3605, 90_000)]
    assert shown == ["0 s", "0.2 s", "1 min", "2 min 5 s", "1 h", "1 d 1 h"]


def test_an_objectives_line_ends_at_its_ratio_on_an_axis_that_holds_it():
    plot = objective_plot(Objective(0.99, 19, 1, 0.95, [Slice(AT, 0, 0), Slice(AT, 10, 0), Slice(AT, 9, 1)]))
    assert (plot.labels, plot.target) == (("100%", "95%", "90%"), 10)
    assert plot.line == "M33.33 0.00L66.67 0.00L66.67 50.00L100.00 50.00"


def test_the_age_plot_is_scaled_to_a_round_ceiling():
    plot = age_plot([Age(AT, 0), Age(AT, 90), Age(AT, 30)])
    assert (plot.labels, plot.line) == (("2 min", "1 min", "0"), "M0.00 100.00L50.00 25.00L100.00 75.00")
