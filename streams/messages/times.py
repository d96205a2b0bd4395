"""Instants as a traveller reads them: on the airport's clock, in the locale's own form."""

from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from babel import Locale
from babel.dates import parse_pattern
from msgspec import Struct


class Moment(Struct, frozen=True):
    day: str
    """Mar 1"""
    date: str
    """Mon, Mar 1"""
    time: str
    zone: str

    def __str__(self) -> str:
        return f"{self.date}, {self.time} {self.zone}"


def on_clock(instant: datetime, zone: str | None) -> datetime:
    """An unknown airport's times are given in UTC, which is at least true."""
    return instant.astimezone(ZoneInfo(zone) if zone else UTC)


@lru_cache(maxsize=8192)
def moment(timestamp: int, zone: str | None, locale: str) -> Moment:
    local, forms = _local(timestamp, zone), _forms(locale)
    return Moment(
        day=parse_pattern(forms.datetime_skeletons["MMMd"]).apply(local, forms),
        date=parse_pattern(forms.datetime_skeletons["MMMEd"]).apply(local, forms),
        time=forms.time_formats["short"].apply(local, forms),
        zone=_zone_name(local),
    )


@lru_cache(maxsize=8192)
def to_the_second(timestamp: int, zone: str | None, locale: str) -> str:
    minute, forms = moment(timestamp - timestamp % 60, zone, locale), _forms(locale)
    return f"{minute.day}, {forms.time_formats['medium'].apply(_local(timestamp, zone), forms)} {minute.zone}"


def _local(timestamp: int, zone: str | None) -> datetime:
    return on_clock(datetime.fromtimestamp(timestamp, UTC), zone)


@lru_cache(maxsize=2048)
def _forms(locale: str) -> Locale:
    return Locale.parse(locale, sep="-")


def _zone_name(local: datetime) -> str:
    """EST where the zone has such a name, or else UTC+4 or UTC+5:45."""
    name = local.tzname() or ""
    if name.isalpha():
        return name
    offset = f"{local:%z}"
    return f"UTC{offset[0]}{int(offset[1:3])}:{offset[3:5]}".removesuffix(":00")
