"""What became of a request, or of one item in a callback's batch."""

from enum import StrEnum
from functools import cache

from prometheus_client import Counter

from streams.metrics import CALLBACKS


class Result(StrEnum):
    RECEIPT = "receipt"
    UNMATCHED = "unmatched"
    STOP = "stop"
    START = "start"
    IGNORED = "ignored"
    REFUSED = "refused"
    ACKNOWLEDGED = "acknowledged"
    UNSUBSCRIBED = "unsubscribed"
    BAD_LINK = "bad_link"
    TOO_LARGE = "too_large"
    INCOMPLETE = "incomplete"
    UNAVAILABLE = "unavailable"
    ERROR = "error"


def count(provider: str, result: Result, amount: int = 1) -> None:
    """`provider` is empty for a link, and for a name that is not in the settings."""
    _series(provider, result).inc(amount)


@cache
def _series(provider: str, result: Result) -> Counter:
    return CALLBACKS.labels(provider, result.value)
