"""Starts a notification's channels in the order of its route, and falls back from one to the other."""

from connectors.vocabulary import Channel, Delivery
from schemas.evidence import StepType
from streams.core.attempts import drive, end, schedule
from streams.core.delivery import watch
from streams.core.eligibility import obstacle, quiet_zone
from streams.core.machines import Acceptance, Trigger
from streams.core.sharing import join_text
from streams.core.state import Leg, Notification, Route, Urgency
from streams.core.turn import Turn
from streams.core.zones import quiet_begins, quiet_ends

_FIRST = {Route.SMS_FIRST: Channel.SMS, Route.EMAIL_FIRST: Channel.EMAIL, Route.EMAIL: Channel.EMAIL}
"""The channel that goes first, for the routes that have a fallback."""
_EMAIL_TROUBLES = frozenset({"no_destination", "no_provider", "paused", "deadline"})


def advance(turn: Turn, notification: Notification) -> None:
    """Do whatever is due. It depends only on the state and the time, so calling it again is harmless."""
    if notification.waiting:
        _begin(turn, notification)
    if notification.text_at is not None:
        _await_morning(turn, notification, notification.text_at)
    for leg in notification.sms, notification.email:
        if leg is not None:
            drive(turn, notification, leg)
            watch(turn, notification, leg)
    if notification.shares:
        turn.stir(turn.itinerary.notifications[notification.shares])
    if reason := _fallback_due(turn, notification):
        fall_back(turn, notification, Channel.EMAIL if notification.route is Route.SMS_FIRST else Channel.SMS, reason)


def _begin(turn: Turn, notification: Notification) -> None:
    going = not notification.halted_by and turn.now < notification.useful_until
    if going and turn.now < notification.starts_at and not obstacle(turn, notification, Channel.SMS):
        return
    notification.waiting = False
    turn.touch(notification)
    # An operator may have ordered the email while it waited.
    if going and notification.route is not Route.SMS_FIRST and notification.email is None:
        start(turn, notification, Channel.EMAIL)
    if going and notification.route in (Route.SMS_FIRST, Route.OVERNIGHT):
        start(turn, notification, Channel.SMS)


def _await_morning(turn: Turn, notification: Notification, morning: float) -> None:
    reason = notification.halted_by
    if reason is None and turn.now >= notification.useful_until:
        reason = "not_useful"
    if reason is None and notification.route is not Route.OVERNIGHT and turn.itinerary.reached(notification):
        reason = "reached"
    if reason is None and turn.now < morning:
        return
    notification.text_at = None
    turn.touch(notification)
    if reason:
        turn.record(StepType.CHANNEL_ENDED, notification, channel=Channel.SMS, reason=reason)
    else:
        start(turn, notification, Channel.SMS)


def start(turn: Turn, notification: Notification, channel: Channel) -> None:
    """Begin a channel's attempts, with the contact's details as they are now."""
    now, rules = turn.now, turn.rules(notification.country, channel)
    leg = Leg(channel, turn.itinerary.contacts[notification.contact_id].address(channel), now)
    turn.touch(notification)
    if reason := obstacle(turn, notification, channel):
        leg.trouble = reason
        end(turn, notification, leg, Trigger.STOP, reason)
    else:
        leg.closes_at = now + rules.send_window
        if channel is Channel.SMS:
            if notification.urgency is not Urgency.URGENT:
                zone = quiet_zone(turn, notification)
                notification.text_at = quiet_ends(now, zone, rules)
                leg.closes_at = min(leg.closes_at, quiet_begins(now, zone, rules) or leg.closes_at)
            if notification.text_at is not None or join_text(turn, notification, leg):
                return
        schedule(turn, notification, leg)
    if channel is Channel.SMS:
        notification.sms = leg
    else:
        notification.email = leg


def fallback_leg(turn: Turn, notification: Notification) -> Leg | None:
    """The first channel's leg, while the other channel may yet have to take over from it."""
    channel = _FIRST.get(notification.route)
    if channel is None or notification.fallback_reason or notification.halted_by:
        return None
    leg = turn.itinerary.leg(notification, channel)
    if leg is None or leg.delivery is Delivery.DELIVERED or leg.ended_by == "shadow":
        return None
    return leg if turn.now < notification.useful_until else None


def _fallback_due(turn: Turn, notification: Notification) -> str | None:
    leg = fallback_leg(turn, notification)
    if leg is None:
        return None
    trouble, deadline = leg.trouble, notification.deadline
    if deadline is None:
        # Low news can sit out a pause or a 429, as long as that leaves the email some of its window.
        if trouble in (None, "paused"):
            hopeless = leg.acceptance is Acceptance.STOPPED or (leg.throttled_until or 0) >= leg.expires_at
            trouble = "failed" if hopeless else None
    elif trouble is None:
        if leg.throttled_until is not None and leg.throttled_until > deadline:
            trouble = "throttled"
        # Only on a tick, because the owner first applies any receipts that are waiting.
        elif turn.now >= deadline and (turn.ticking or deadline <= notification.starts_at):
            trouble = "deadline"
    if trouble is None:
        return None
    return f"{leg.channel}_{trouble}" if leg.channel is Channel.SMS or trouble in _EMAIL_TROUBLES else "email_failed"


def fall_back(turn: Turn, notification: Notification, channel: Channel, reason: str, actor: str | None = None) -> None:
    notification.fallback_reason = reason
    turn.fell_back.add(notification.id)
    turn.record(StepType.FALLBACK_STARTED, notification, channel=channel, reason=reason, actor=actor)
    start(turn, notification, channel)
    if leg := notification.sms if channel is Channel.SMS else notification.email:
        drive(turn, notification, leg)
