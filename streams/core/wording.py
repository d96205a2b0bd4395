"""Has a notification put into words, once, and keeps those words as evidence."""

from datetime import UTC, datetime

from connectors.vocabulary import Channel, Message
from schemas.evidence import StepType
from streams.core.effects import Wording
from streams.core.facts import REBOOKED, STATUSES
from streams.core.notice import News, Notice
from streams.core.state import Item, Itinerary, Leg, Notification, Route
from streams.core.turn import Turn, idempotency_key


def compose(turn: Turn, reader: Notification, leg: Leg) -> tuple[Message, dict[str, str]]:
    """Fix the leg's message, in the language of `reader`. Also gives what the evidence must say of its flaws."""
    itinerary, world = turn.itinerary, turn.world
    contact = itinerary.contacts[reader.contact_id]
    marketing = reader.route is Route.MARKETING
    to = leg.to or ""
    notice = Notice(
        news=tuple([_news(itinerary, item, marketing) for item in reader.items]),
        as_of=datetime.fromtimestamp(reader.occurred_at, UTC),
        marketing=marketing,
        locale=contact.locale,
        booking_reference=itinerary.booking_reference,
        action_url=reader.offer_url if marketing else itinerary.action_url,
        acknowledge_url=None if marketing else world.acknowledge_url(itinerary.itinerary_id, reader.id, contact.locale),
        unsubscribe_url=world.unsubscribe_url(to.lower(), contact.locale) if marketing else None,
    )
    rendered = world.render(notice, leg.channel)
    headers = {}
    if notice.unsubscribe_url:
        headers["List-Unsubscribe"] = f"<{notice.unsubscribe_url}>"
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    leg.template = rendered.template_version, rendered.locale, rendered.segments
    leg.message = Message(
        channel=leg.channel,
        to=to,
        text=rendered.text,
        subject=rendered.subject,
        html=rendered.html,
        headers=headers,
        idempotency_key=idempotency_key(reader, leg.channel),
        reference=(reference := world.reference(itinerary.itinerary_id, reader.id)),
        callback_url=world.callback_url(leg.provider, reference) if leg.provider else None,
        expires_at=leg.expires_at,
    )
    flaws = {"template_fault": rendered.fault} if rendered.fault else {}
    if rendered.left_out:
        flaws["left_out"] = str(rendered.left_out)
        leg.trouble = "too_long"  # An email has room for every fact.
    return leg.message, flaws


def _news(itinerary: Itinerary, item: Item, marketing: bool) -> News:
    flight = itinerary.flight(item.segment_id)
    if marketing or item.kind not in STATUSES:
        current, previous = item.value or None, item.previous or None
        return News(kind=item.kind, segment_id=item.segment_id, flight=flight, current=current, previous=previous)
    new_segment = item.value.removeprefix(REBOOKED) if item.kind == "rebooked" else ""
    return News(
        kind=item.kind,
        segment_id=item.segment_id,
        flight=flight,
        current=new_segment or None,
        new_flight=itinerary.flight(new_segment),
    )


def wording_for(turn: Turn, notification: Notification, leg: Leg) -> Wording | None:
    """None for a contact who has been erased or removed."""
    contact, message = turn.itinerary.contacts.get(notification.contact_id), leg.message
    if contact is None or message is None or leg.template is None or notification.dropped == "erased":
        return None
    if leg.channel is Channel.SMS:
        consent, destination_class = contact.sms_consent, contact.phone_kind or "unknown"
    else:
        consent = contact.marketing_consent if notification.route is Route.MARKETING else "operational"
        destination_class = "email"
    version, locale, segments = leg.template
    return Wording(
        to=message.to,
        text=message.text,
        subject=message.subject,
        html=message.html,
        template_version=version,
        locale=locale,
        consent_basis=consent,
        destination_class=destination_class,
        segments=segments,
    )


def record_request(
    turn: Turn, notification: Notification, leg: Leg, *, worded: bool, flaws: dict[str, str] | None = None
) -> None:
    turn.record_leg(
        StepType.SEND_REQUESTED,
        notification,
        leg,
        policy_version=turn.policy.version,
        wording=wording_for(turn, notification, leg) if worded else None,
        details=flaws or None,
    )
