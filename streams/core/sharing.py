"""Contacts who share a phone and the same news get one text. The first one's notification holds it."""

from connectors.vocabulary import Delivery
from schemas.evidence import StepType
from streams.core.state import Leg, Notification
from streams.core.turn import Turn, gist
from streams.core.wording import record_request


def join_text(turn: Turn, notification: Notification, leg: Leg) -> bool:
    """Share a text that says the same to the same phone, if there is one. Otherwise offer `leg` to later contacts."""
    texts = turn.texts[gist(notification, leg)]
    found = _same_text(turn, notification, texts) if texts else None
    if found is None:
        texts.append((notification, leg))
        return False
    holder, shared = found
    notification.shares = holder.id
    shared.sharers.append(notification.id)
    turn.touch(holder)
    if shared.requests:
        record_request(turn, notification, shared, worded=True)
    if shared.delivery is not None:
        turn.record_leg(StepType.SEND_ANSWERED, notification, shared, status="accepted")
    if shared.delivery not in (None, Delivery.PENDING):
        turn.record_leg(StepType.DELIVERY_OBSERVED, notification, shared, status=str(shared.delivery))
    return True


def _same_text(
    turn: Turn, notification: Notification, texts: list[tuple[Notification, Leg]]
) -> tuple[Notification, Leg] | None:
    # A text from before this contact's previous notification may have been contradicted by it.
    history = turn.history[notification.contact_id]
    previous = max([each.number for each in history if each.number < notification.number and each.items], default=0)
    alike = [
        (holder, leg)
        for holder, leg in texts
        if holder.number > previous
        and holder.contact_id != notification.contact_id
        and not (holder.superseded or holder.dropped or holder.shadow)
        and (leg.sending or leg.may_have_arrived)
    ]
    return max(alike, key=lambda text: text[0].number, default=None)
