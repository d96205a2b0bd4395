"""One channel's attempts: when the next is due, whether it may still go, and to which provider."""

from msgspec.structs import replace

from connectors.vocabulary import Channel
from schemas.evidence import StepType
from streams.core.effects import Send, SendDue
from streams.core.eligibility import obstacle
from streams.core.machines import Acceptance, Trigger
from streams.core.state import Leg, Notification, Urgency
from streams.core.turn import Turn, jittered
from streams.core.wording import compose, record_request, wording_for

_UNSENT = frozenset({Acceptance.WAITING, Acceptance.QUEUED})


def schedule(turn: Turn, holder: Notification, leg: Leg) -> bool:
    """Set when the next attempt is due. False if there is none left."""
    rules = turn.rules(holder.country, leg.channel, leg.provider)
    if leg.attempts >= len(rules.attempts):
        return False
    offset = rules.attempts[leg.attempts]
    leg.due_at = max(turn.now, leg.started_at + (offset and jittered(offset, rules, holder, f"try{leg.attempts}")))
    return True


def drive(turn: Turn, holder: Notification, leg: Leg) -> None:
    """Queue the leg's send if it is due, or hold or end the leg if it may not go."""
    if leg.acceptance not in _UNSENT or (cleared := _clear(turn, holder, leg)) is None:
        return
    reader, provider = cleared
    if leg.acceptance is Acceptance.QUEUED and provider != leg.provider:
        leg.move(Trigger.WAIT)
    if turn.now >= leg.due_at and leg.move(Trigger.DUE):
        leg.provider = provider
        turn.touch(holder)
        ahead = reader.deadline if reader.deadline and not reader.fallback_reason else None
        deadline = ahead if ahead and ahead > turn.now else leg.expires_at
        turn.decision.actions.append(
            SendDue(holder.id, leg.channel, provider, Urgency.URGENT - reader.urgency, deadline)
        )


def claim(turn: Turn, holder: Notification, leg: Leg, provider: str) -> None:
    """Recheck a queued send, and make it durable if it still stands."""
    if leg.acceptance is not Acceptance.QUEUED or (cleared := _clear(turn, holder, leg)) is None:
        return
    reader, chosen = cleared
    if not provider == chosen == leg.provider:
        leg.move(Trigger.WAIT)  # `drive` queues it again for the right provider.
        turn.touch(holder)
        return
    message, flaws = leg.message, None
    if message is None:
        message, flaws = compose(turn, reader, leg)
        leg.closes_at = message.expires_at
    elif leg.requested_from != provider:
        message = leg.message = replace(message, callback_url=turn.world.callback_url(provider, message.reference))
    leg.move(Trigger.CLAIM)
    leg.requests += 1
    leg.attempts += 1
    leg.unanswered.append(leg.requests)
    leg.requested_at, leg.requested_from, leg.throttled_until = turn.now, provider, None
    turn.touch_leg(holder, leg)
    for notification in turn.served_by(holder, leg):
        record_request(turn, notification, leg, worded=leg.requests == 1, flaws=flaws)
    timeout = turn.rules(holder.country, leg.channel, provider).request_timeout
    turn.decision.actions.append(Send(holder.id, leg.requests, provider, message, timeout))


def end(turn: Turn, holder: Notification, leg: Leg, trigger: Trigger, reason: str, *, bare: bool = False) -> None:
    """No more attempts. The evidence puts the channel's name before `reason` unless it is `bare`."""
    if not leg.move(trigger):
        return
    leg.ended_by, leg.held_until = reason, None
    turn.touch_leg(holder, leg)
    for notification in turn.served_by(holder, leg):
        wording = wording_for(turn, notification, leg) if reason == "shadow" and not leg.requests else None
        said = reason if bare else f"{leg.channel}_{reason}"
        turn.record_leg(StepType.CHANNEL_ENDED, notification, leg, reason=said, wording=wording)
    if leg.channel is Channel.EMAIL and not leg.unanswered:
        leg.message = None


def _clear(turn: Turn, holder: Notification, leg: Leg) -> tuple[Notification, str] | None:
    """Whom the message is for and which provider should take it, if nothing stands in its way."""
    reader = _reader(turn, holder, leg)
    if reader is None:
        return None
    expires_at = min(leg.closes_at, reader.useful_until)
    if expires_at != leg.expires_at:
        leg.expires_at = expires_at
        turn.touch(holder)
    if turn.now >= expires_at or leg.due_at >= leg.closes_at:
        end(turn, holder, leg, Trigger.STOP, "window_ended", bare=True)
    elif reader.shadow or turn.world.shadow:
        if leg.message is None:
            compose(turn, reader, leg)
        end(turn, holder, leg, Trigger.STOP, "shadow", bare=True)
    elif turn.world.paused(leg.channel):
        _hold(turn, holder, leg, "paused", expires_at)
    elif (provider := choose_provider(turn, leg)) is None:
        look_again = turn.now + turn.rules(holder.country, leg.channel, leg.provider).throttle_wait_max
        _hold(turn, holder, leg, "provider_error", look_again)
    else:
        if leg.held_until is not None:
            leg.held_until = leg.trouble = None
            turn.touch(holder)
        return reader, provider
    return None


def _reader(turn: Turn, holder: Notification, leg: Leg) -> Notification | None:
    """The first notification that still wants the message. With none, the leg ends."""
    reasons = []
    for notification in turn.served_by(holder, leg):
        if halted_by := notification.halted_by:
            reasons.append((halted_by, True))
        elif reason := obstacle(turn, notification, leg.channel):
            reasons.append((reason, False))
        elif not turn.itinerary.contacts[notification.contact_id].is_at(leg):
            reasons.append(("contact_changed", True))
        else:
            return notification
    reason, bare = min(reasons, key=lambda each: each[1])
    leg.trouble = leg.trouble if bare else reason
    end(turn, holder, leg, Trigger.STOP, reason, bare=bare)
    return None


def _hold(turn: Turn, holder: Notification, leg: Leg, trouble: str, until: float) -> None:
    if leg.move(Trigger.WAIT) or leg.trouble != trouble or not turn.now < (leg.held_until or 0) <= until:
        leg.trouble, leg.held_until = trouble, until
        turn.touch_leg(holder, leg)


def choose_provider(turn: Turn, leg: Leg) -> str | None:
    """Once a request may have been taken, no other provider is asked: it could not know that, and would send again."""
    available = [provider.name for provider in turn.world.providers(leg.channel) if provider.available]
    if leg.may_have_left:
        return leg.requested_from if leg.requested_from in available else None
    choices = [name for name in available if name not in leg.passed_over] or available
    return leg.provider if leg.provider in choices else next(iter(choices), None)
