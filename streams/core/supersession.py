"""Checks a contact's earlier notifications against what is true now."""

from collections.abc import Mapping

from schemas.evidence import StepType
from streams.core.facts import is_silenced
from streams.core.policy import Rules
from streams.core.state import Contact, Fact, Notification
from streams.core.turn import Turn
from streams.core.urgency import useful_until


def review(turn: Turn, notification: Notification, contact: Contact, facts: Mapping[str, Fact], rules: Rules) -> bool:
    """True if this superseded it."""
    outdated = False
    for item in notification.items:
        fact = facts[item.fact]
        if not item.outdated and (item.value != fact.value or is_silenced(fact, facts)):
            item.outdated = outdated = True
            turn.touch(notification)
    if notification.superseded or not notification.items:
        return False
    if outdated:
        notification.superseded = True
        notification.cut_short = notification.text_at is not None
        turn.record(StepType.SUPERSEDED, notification)
        turn.stir(notification)
        return True
    if notification.dropped:
        return False

    until = max([useful_until(turn.itinerary, facts[item.fact], rules) for item in notification.items])
    if notification.useful_until <= turn.now < until and notification.outcome == "unreached":
        drop(turn, notification, "useful_again")
    elif _has_new_address(turn, notification, contact) and not turn.itinerary.may_have_arrived(notification):
        drop(turn, notification, "contact_changed")
    elif until != notification.useful_until:
        notification.useful_until = until
        turn.touch(notification)
        turn.stir(notification)
    return False


def _has_new_address(turn: Turn, notification: Notification, contact: Contact) -> bool:
    """A channel that has not started needs no new notification: it reads the address when it starts."""
    return any(contact.address(leg.channel) and not contact.is_at(leg) for leg in turn.itinerary.legs(notification))


def drop(turn: Turn, notification: Notification, reason: str) -> None:
    """End a notification whose news still stands. If the contact remains, they are owed that news again."""
    if not notification.halted_by and notification.outcome not in ("reached", "not_sent"):
        turn.record(StepType.SUPERSEDED, notification, reason=reason)
    notification.dropped = reason
    turn.touch(notification)
    turn.stir(notification)
