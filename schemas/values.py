"""Reads single values as people and their programs write them. No error here quotes a value."""

import re
from datetime import datetime
from typing import Any

UNREADABLE = "\ufffd"
"""Stands for a character that cannot be stored, or a contact's value that is not text."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_INVISIBLE = re.compile("[\0\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_YEARS = range(1970, 2200)


def tidy(fields: dict[str, Any]) -> dict[str, Any]:
    """Make text one trimmed line, turn whole numbers into text, and leave out what is null or blank."""
    return {name: tidied for name, value in fields.items() if value is not None and (tidied := tidy_value(value)) != ""}


def tidy_value(value: Any) -> Any:
    if isinstance(value, str):
        if value.isprintable():
            return value.strip()
        return " ".join(_SURROGATE.sub(UNREADABLE, _INVISIBLE.sub("", value)).split())
    # A float above 2**53 has already lost digits, and may name another itinerary.
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53):
        return str(int(value))
    return value


def instant(value: object) -> datetime:
    """An RFC 3339 time. A bare number is refused: it may count seconds, milliseconds or days."""
    try:
        if isinstance(value, str) and not value.isdigit():
            value = datetime.fromisoformat(value.upper().replace(" UTC", "Z"))
    except ValueError:
        pass
    if not isinstance(value, datetime):
        raise ValueError("must be a time such as 2027-03-01T14:00:00-05:00")
    if (offset := value.utcoffset()) is None:
        raise ValueError("has no UTC offset; end it with Z or an offset such as -05:00")
    if offset.seconds % 60 or offset.microseconds:
        raise ValueError("must have a UTC offset in whole minutes")
    if value.year not in _YEARS:
        raise ValueError(f"must be in the years {_YEARS[0]} to {_YEARS[-1]}")
    return value
