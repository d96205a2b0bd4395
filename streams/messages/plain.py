"""The notice that goes out when a template fails. It uses no template and no locale data, so it cannot fail too."""

from contextlib import suppress
from datetime import datetime

from connectors.vocabulary import Channel
from streams.core.notice import Flight, News, Notice, Rendered
from streams.messages.settings import MessageSettings
from streams.messages.sms import count_segments, economise
from streams.messages.text import one_line, subject_line, web_link
from streams.messages.times import on_clock
from streams.messages.wording import flight_code, instant_in, label_of, route_of, zone_of

VERSION = "plain-1"
_MAX_VALUE = 40


def plain_notice(notice: Notice, channel: Channel, settings: MessageSettings, fault: str) -> Rendered:
    heading = f"{settings.brand}: " * bool(settings.brand) + ("Offer" if notice.marketing else "Travel update")
    lines = [_line(news) for news in notice.news]
    as_of = f"As of {_time(notice.as_of, None, '%H:%M:%S')}."
    offered = {
        "Details": notice.action_url,
        "Confirm receipt": notice.acknowledge_url,
        "Unsubscribe": notice.unsubscribe_url if notice.marketing else None,
    }
    links = [f"{label}: {link}" for label, url in offered.items() if (link := web_link(url))]
    text = "\n".join([heading, *lines, as_of, *links])
    if channel is Channel.EMAIL:
        subject = subject_line(": ".join([heading, *lines[:1]]))
        return Rendered(text=text, subject=subject, template_version=VERSION, locale="en", fault=fault)

    shown = len(lines)
    if _cost(text) > settings.max_sms_segments:
        text = "\n".join([heading, *lines, as_of])
    while _cost(text) > settings.max_sms_segments:
        shown = shown * 3 // 4
        text = "\n".join([heading, *lines[:shown], "More has changed: check your booking.", as_of])
    return Rendered(
        text=economise(text),
        template_version=VERSION,
        locale="en",
        segments=_cost(text),
        left_out=len(lines) - shown,
        fault=fault,
    )


def _cost(text: str) -> int:
    return count_segments(economise(text))


def _line(news: News) -> str:
    if news.kind == "rebooked":
        value = _flight(news.new_flight) if news.new_flight else ""
    elif instant := instant_in(news, news.current):
        value = _time(instant, zone_of(news))
    else:
        value = one_line(news.current, _MAX_VALUE)
    about = _flight(news.flight) if news.flight else "One of your flights"
    return f"{about}: {label_of(news.kind)}" + (f", now {value}." if value and value != news.kind else ".")


def _flight(flight: Flight) -> str:
    return f"{flight_code(flight)} {route_of(flight)} {_time(flight.departure, flight.origin_tz)}"


def _time(instant: datetime, zone: str | None, clock: str = "%H:%M") -> str:
    with suppress(OverflowError, LookupError, ValueError, OSError):  # Then the instant keeps its own offset.
        instant = on_clock(instant, zone)
    return instant.strftime(f"%Y-%m-%d {clock} %Z")
