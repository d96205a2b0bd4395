"""How pages write numbers, times and codes."""

import math
from collections.abc import Iterator

from msgspec import Struct, to_builtins

_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))
_CHANGES = {"gate", "terminal", "seat", "departure_time", "arrival_time"}
_GOOD = {"reached", "delivered", "accepted", "acknowledged"}
_BAD = {
    *("unreached", "failed", "expired", "refused", "invalid_destination", "opted_out", "never_left"),
    *("call_needed", "decision_failed"),
}
_DOUBTFUL = {"unconfirmed", "unknown", "throttled", "outcome_unknown", "gave_up", "fallback_started", "contact_flawed"}


def duration(seconds: float) -> str:
    """Its two largest units, as in `2 min 5 s`."""
    if seconds < 9.95:
        return f"{round(max(0, seconds), 1):g} s"
    left = round(seconds)
    parts: list[str] = []
    for size, unit in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(parts[:2]).strip()


def percent(ratio: float) -> str:
    """Rounded down, so that an objective that was missed never reads as met."""
    return f"{math.floor(round(ratio * 10_000, 6)) / 100:g}%"


def words(code: str | None) -> str:
    return (code or "").replace("_", " ")


def news(kind: str) -> str:
    return f"{words(kind)} change" if kind in _CHANGES else words(kind)


def tone(code: str | None) -> str:
    return "good" if code in _GOOD else "bad" if code in _BAD else "warn" if code in _DOUBTFUL else "plain"


def fields_of(record: Struct) -> Iterator[tuple[str, object]]:
    """Every field that is set, under its name in the audit topic, with nested ones as `answer.status_code`."""
    for name, value in to_builtins(record).items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}", inner) for key, inner in value.items() if inner is not None)
        elif value is not None and name not in ("format", "description"):
            yield name, value
