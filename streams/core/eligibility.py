"""Whether a channel may be used for a contact."""

from connectors.vocabulary import Channel
from streams.core.destinations import NOT_CAPABLE
from streams.core.state import Contact, Notification, Route
from streams.core.turn import Turn

MARKETING_OBSTACLES = frozenset({"no_marketing_consent", "unsubscribed", "no_unsubscribe_link"})


def obstacle(turn: Turn, notification: Notification, channel: Channel) -> str | None:
    """The first reason to skip the channel, without the channel's prefix. The contact must still be known."""
    contact = turn.itinerary.contacts[notification.contact_id]
    if channel is Channel.SMS:
        reason = _sms_obstacle(turn, contact)
    elif contact.email is None:
        reason = "no_destination"
    else:
        reason = marketing_obstacle(turn, contact) if notification.route is Route.MARKETING else None
    return reason or (None if turn.world.providers(channel) else "no_provider")


def _sms_obstacle(turn: Turn, contact: Contact) -> str | None:
    if contact.phone_kind is None:
        return "no_destination"
    if not contact.sms_consent:
        return "no_consent"
    if contact.phone is None:
        return "invalid_destination"
    if turn.world.opted_out(contact.phone):
        return "opted_out"
    if contact.phone_kind in NOT_CAPABLE and contact.email:
        return "not_capable"
    return None


def marketing_obstacle(turn: Turn, contact: Contact) -> str | None:
    if not contact.marketing_consent:
        return "no_marketing_consent"
    if contact.email is None:
        return None
    if turn.world.unsubscribed(contact.email.lower()):
        return "unsubscribed"
    return None if turn.world.unsubscribe_url(contact.email.lower(), contact.locale) else "no_unsubscribe_link"


def quiet_zone(turn: Turn, notification: Notification) -> str | None:
    """The contact's time zone, else that of the airport which the most pressing news departs from."""
    if zone := turn.itinerary.contacts[notification.contact_id].time_zone:
        return zone
    flights = (turn.itinerary.flight(item.segment_id) for item in notification.items)
    return next((flight.origin_tz for flight in flights if flight and flight.origin_tz), None)
