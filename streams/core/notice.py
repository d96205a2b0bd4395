"""What a message must say, before it is put into words."""

from datetime import datetime

from msgspec import Struct


class Flight(Struct, frozen=True, kw_only=True):
    carrier: str
    number: str
    origin: str
    destination: str
    departure: datetime
    arrival: datetime | None = None
    origin_tz: str | None = None
    """A valid IANA name, or None if the airport is unknown; likewise `destination_tz`."""
    destination_tz: str | None = None


class News(Struct, frozen=True, kw_only=True):
    """One fact's current value."""

    kind: str
    """As in the event: `cancelled`, `gate` and so on, or a kind that we do not know."""
    segment_id: str
    flight: Flight | None
    """None if no event has described the segment."""
    current: str | None = None
    previous: str | None = None
    """What the contact most likely believes, if that is known and differs."""
    new_flight: Flight | None = None
    """For `rebooked`, if the new segment is described."""


class Notice(Struct, frozen=True, kw_only=True):
    news: tuple[News, ...]
    """The most pressing first."""
    as_of: datetime
    marketing: bool = False
    locale: str | None = None
    booking_reference: str | None = None
    action_url: str | None = None
    acknowledge_url: str | None = None
    unsubscribe_url: str | None = None


class Rendered(Struct, frozen=True, kw_only=True):
    text: str
    subject: str | None = None
    html: str | None = None
    template_version: str
    locale: str
    """The one that was used, after any fallback."""
    segments: int | None = None
    """For an SMS."""
    left_out: int = 0
    """How many of the last news did not fit in an SMS."""
    fault: str | None = None
    """Why a plain notice stands in for the template. It quotes nothing from the event."""
