"""Time zones, and the quiet hours that are kept in them."""

from datetime import UTC, datetime, time, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

from streams.core.policy import Rules


@lru_cache(maxsize=1024)
def known_zone(name: str | None) -> str | None:
    """The name, if it is an IANA zone."""
    try:
        return ZoneInfo(name).key if name else None
    except (KeyError, ValueError, OSError):
        return None


def airport_zone(airport: str, stated: str | None) -> str | None:
    return known_zone(stated) or known_zone(_airport_zones().get(airport))


@cache
def _airport_zones() -> dict[str, str]:
    import airportsdata

    return {code: airport["tz"] for code, airport in airportsdata.load("IATA").items()}


def quiet_ends(now: float, zone: str | None, rules: Rules) -> float | None:
    """When the quiet hours that hold `now` end. None outside them, and where the zone is unknown."""
    if zone is None:
        return None
    local = datetime.fromtimestamp(now, ZoneInfo(zone))
    start, end, clock = rules.quiet_from, rules.quiet_until, local.time()
    quiet = start <= clock < end if start <= end else clock >= start or clock < end
    return _next(local, end) if quiet else None


def quiet_begins(now: float, zone: str | None, rules: Rules) -> float | None:
    if zone is None or rules.quiet_from == rules.quiet_until:
        return None
    return _next(datetime.fromtimestamp(now, ZoneInfo(zone)), rules.quiet_from)


def _next(local: datetime, clock: time) -> float:
    day = local.date() + timedelta(days=local.time() >= clock)
    # In the hour that autumn repeats, the first 01:30 may already be past.
    first, second = (datetime.combine(day, clock.replace(fold=fold), local.tzinfo).timestamp() for fold in (0, 1))
    return first if first > local.timestamp() else second


@lru_cache(maxsize=256)
def rfc3339(instant: float) -> str:
    return datetime.fromtimestamp(instant, UTC).isoformat()
