"""The overview's numbers and series, read from the audit index."""

import math
import sqlite3
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from streams.web.console.tally import BUCKET_SECONDS, bucket_of

Window = Literal["15m", "1h", "24h"]
WINDOWS: dict[Window, tuple[int, str]] = {"15m": (900, "15 minutes"), "1h": (3600, "hour"), "24h": (86400, "24 hours")}
TARGETS = {"reach": 0.99, "final_state": 0.999}
_POINTS = 90


class Slice(Struct):
    at: datetime
    met: int
    missed: int


class Objective(Struct):
    """Each case counts when it is decided: when it is met, or when its deadline passes. `ratio` is null with none."""

    target: float
    met: int
    missed: int
    ratio: float | None
    series: list[Slice]


class Age(Struct):
    at: datetime
    seconds: float


class Flight(Struct):
    flight: str
    latest: datetime
    notifications: int
    reached: int
    to_call: int


class Overview(Struct):
    """Canaries are in none of these figures."""

    window: Window
    since: datetime
    until: datetime
    reach: Objective
    final_state: Objective
    oldest_pending_seconds: float
    oldest_pending: list[Age]
    outcomes: dict[str, int]
    fallbacks: dict[str, int]
    flights: list[Flight]


def ratio(db: sqlite3.Connection, objective: str, window: Window, now: float) -> float | None:
    """As in `overview`, at a fraction of the cost."""
    met, decided = db.execute(
        """SELECT total(count * (name = ?3)), total(count) FROM counts
        WHERE bucket BETWEEN ?1 AND ?2 AND name IN (?3, ?4)""",
        [_start(window, now), now, f"{objective}:met", f"{objective}:missed"],
    ).fetchone()
    return met / decided if decided else None


def overview(db: sqlite3.Connection, window: Window, now: float) -> Overview:
    start, step = _start(window, now), WINDOWS[window][0] // _POINTS
    slices: dict[str, Counter[int]] = defaultdict(Counter)
    for number in range(_POINTS):
        span = [start + number * step, start + (number + 1) * step]
        for name, count in db.execute(
            "SELECT name, sum(count) FROM counts WHERE bucket >= ? AND bucket < ? GROUP BY 1", span
        ):
            slices[name][number] = count

    def objective(name: str) -> Objective:
        met, missed = slices[f"{name}:met"], slices[f"{name}:missed"]
        series = [Slice(_time(start + n * step), met[n], missed[n]) for n in range(_POINTS)]
        decided = met.total() + missed.total()
        return Objective(TARGETS[name], met.total(), missed.total(), met.total() / decided if decided else None, series)

    def totals(kind: str) -> dict[str, int]:
        found = {name.partition(":")[2]: by.total() for name, by in slices.items() if name.startswith(f"{kind}:")}
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))

    oldest = db.execute("SELECT min(since) FROM unsettled WHERE awaited").fetchone()[0] or math.inf
    flights = db.execute("SELECT * FROM flights WHERE latest >= ? ORDER BY latest DESC, flight DESC LIMIT 8", [start])
    return Overview(
        window,
        _time(start),
        _time(now),
        objective("reach"),
        objective("final_state"),
        round(max(0, now - oldest), 3),
        _ages(db, oldest, start, step, now),
        totals("outcome"),
        totals("fallback"),
        [Flight(flight, _time(latest), *counts) for flight, latest, *counts in flights],
    )


def _ages(db: sqlite3.Connection, oldest: float, start: int, step: int, now: float) -> list[Age]:
    """The greatest age within each slice. Going back in time, every wait that ended later was still going on."""
    query = "SELECT min((ended - ?) / ?, ?), min(earliest), max(longest) FROM waits WHERE ended >= ? GROUP BY 1"
    ended = {number: rest for number, *rest in db.execute(query, [start, step, _POINTS - 1, start])}
    ages = []
    for number in reversed(range(_POINTS)):
        earliest, longest = ended.get(number, (math.inf, 0))
        end = min(now, start + (number + 1) * step)
        ages.append(Age(_time(start + number * step), round(max(0, end - oldest, longest), 3)))
        oldest = min(oldest, earliest)
    return ages[::-1]


def _start(window: Window, now: float) -> int:
    return bucket_of(now) + BUCKET_SECONDS - WINDOWS[window][0]


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
