"""What the doctor reports."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    """Gatecall runs, but probably not as its operator wants."""
    FAULT = "fault"
    SKIPPED = "skipped"
    """Another fault is in the way."""


class Finding(NamedTuple):
    check: str
    level: Level
    detail: str
    """Holds no secret and nothing about a traveller."""
    fix: str | None = None
