"""Where a notification stands once a turn's work is done, and when it next needs attention."""

from connectors.vocabulary import Delivery
from schemas.evidence import StepType
from streams.core.channels import fallback_leg
from streams.core.effects import Standing
from streams.core.eligibility import MARKETING_OBSTACLES
from streams.core.machines import Acceptance, Acknowledgement
from streams.core.state import Leg, Notification, Route, Urgency
from streams.core.turn import Turn

_WITHHELD = MARKETING_OBSTACLES | {"shadow"}
_STAGES = {
    Acceptance.WAITING: "retrying",
    Acceptance.QUEUED: "retrying",
    Acceptance.REQUESTED: "requested",
    Acceptance.UNKNOWN: "unknown",
    Acceptance.REFUSED: "failed",
    Acceptance.STOPPED: "failed",
}


def settle(turn: Turn, notification: Notification) -> None:
    n, now = notification, turn.now
    legs = turn.itinerary.legs(n)
    timers = [at for leg in (n.sms, n.email) if leg is not None and (at := _timer(leg)) is not None]
    own_timers = len(timers)
    if n.waiting:
        timers.append(min(n.starts_at, n.useful_until))
    if n.text_at is not None:
        timers.append(min(n.text_at, n.useful_until))
    if n.deadline is not None and n.deadline < n.useful_until and fallback_leg(turn, n):
        timers.append(n.deadline)
    sending = watching = delivered = False
    for leg in legs:
        sending |= leg.sending
        watching |= leg.delivery is Delivery.PENDING
        delivered |= leg.delivery is Delivery.DELIVERED
    reached = delivered or n.acknowledgement is not Acknowledgement.NONE
    outcome = "reached" if reached else _outcome(n, legs, trying=sending or len(timers) > own_timers)

    needs_call = False
    if outcome not in ("reached", "not_sent") and not (n.halted_by or n.shadow or n.route is Route.MARKETING):
        needs_call = outcome == "unreached"
        if n.urgency is Urgency.URGENT and not needs_call:
            call_at = n.starts_at + turn.rules(n.country).call_after
            needs_call = now >= call_at
            if not needs_call:
                timers.append(call_at)

    wake_at = min(timers) if timers else None
    if wake_at != n.wake_at:
        n.wake_at = wake_at
        turn.touch(n)
    closed = wake_at is None and not sending and not watching
    state = _state(n, legs, outcome)
    if (state, outcome, needs_call, closed) == (n.state, n.outcome, n.needs_call, n.closed) and (
        n.id not in turn.fell_back
    ):
        return
    if needs_call and not n.needs_call:
        turn.record(StepType.CALL_NEEDED, n, reason=outcome or "unconfirmed")
    if closed and (not n.closed or outcome != n.outcome):
        turn.record(StepType.NOTIFICATION_CLOSED, n, status=outcome, reason=n.dropped)
    n.state, n.outcome, n.needs_call, n.closed = state, outcome, needs_call, closed
    n.reached_at = (n.reached_at or now) if reached else None
    turn.touch(n)
    turn.decision.standings.append(standing(n))


def standing(notification: Notification) -> Standing:
    return Standing(
        notification_id=notification.id,
        itinerary_version=notification.version,
        contact_id=notification.contact_id,
        urgency=notification.urgency.word,
        state=notification.state,
        outcome=notification.outcome,
        fallback_reason=notification.fallback_reason,
        occurred_at=notification.occurred_at,
        reached_at=notification.reached_at,
        needs_call=notification.needs_call,
        closed=notification.closed,
    )


def _timer(leg: Leg) -> float | None:
    if leg.delivery is Delivery.PENDING:
        return leg.give_up_at if leg.polling or leg.poll_at is None else min(leg.poll_at, leg.give_up_at)
    if leg.acceptance is Acceptance.WAITING:
        return min(leg.held_until or leg.due_at, leg.expires_at)
    return leg.expires_at if leg.acceptance is Acceptance.QUEUED else None


def _outcome(notification: Notification, legs: list[Leg], *, trying: bool) -> str | None:
    """For one that has not reached the traveller."""
    if notification.superseded:
        return "superseded"
    if trying:
        return None
    if any(leg.may_have_arrived for leg in legs):
        return "unconfirmed"
    if notification.route is Route.NONE or notification.shadow or any(leg.ended_by in _WITHHELD for leg in legs):
        return "not_sent"
    if notification.dropped in ("erased", "contact_removed") and notification.outcome != "unreached":
        return "unreached" if any(leg.may_have_left for leg in legs) else "not_sent"
    return "unreached"


def _state(notification: Notification, legs: list[Leg], outcome: str | None) -> str:
    """The three machines in one word: the proof that the traveller was reached, else the latest request's progress."""
    if notification.acknowledgement is not Acknowledgement.NONE:
        return "acknowledged"
    latest = None
    for leg in legs:
        if leg.delivery is Delivery.DELIVERED:
            return f"{leg.channel}_delivered"
        if leg.requests and (latest is None or leg.started_at >= latest.started_at):
            latest = leg
    if outcome in ("superseded", "not_sent") or latest is None:
        return outcome or "queued"
    return f"{latest.channel}_{latest.delivery or _STAGES[latest.acceptance]}"
