"""What a provider's answer to a send leads to."""

from connectors.vocabulary import Answer, Channel, Verdict
from schemas.evidence import StepType
from streams.core.attempts import choose_provider, end, schedule
from streams.core.delivery import accept, learn_opt_out
from streams.core.machines import Acceptance, Trigger
from streams.core.state import Leg, Notification
from streams.core.turn import Turn, jittered

_DECIDED = frozenset({Acceptance.ACCEPTED, Acceptance.REFUSED, Acceptance.STOPPED})
_FREE_THROTTLES = 3
"""After this many, a Retry-After of nothing is no longer believed."""


def answered(turn: Turn, holder: Notification, leg: Leg, request: int, answer: Answer) -> None:
    """A repeated answer is dropped. A former owner's late one still settles what it can."""
    if request not in leg.unanswered:
        return
    leg.unanswered.remove(request)
    verdict = answer.verdict
    leg.doubted = leg.doubted or verdict is Verdict.UNKNOWN
    turn.touch_leg(holder, leg)
    if verdict is Verdict.ACCEPTED:
        accept(turn, holder, leg, answer.provider_message_id)
    turn.record_all(
        StepType.SEND_ANSWERED,
        holder,
        leg,
        status=verdict.value,
        trace=answer.trace,
        next_poll_at=leg.poll_at,
        details=None if answer.retry_after is None else {"retry_after": f"{answer.retry_after:g}"},
    )
    if verdict is Verdict.OPTED_OUT:
        learn_opt_out(turn, leg)
    if request == leg.requests and leg.acceptance not in _DECIDED:
        _act_on(turn, holder, leg, answer)
    if leg.channel is Channel.EMAIL and not leg.sending and not leg.unanswered:
        leg.message = None


def _act_on(turn: Turn, holder: Notification, leg: Leg, answer: Answer) -> None:
    verdict = answer.verdict
    if verdict is Verdict.THROTTLED:
        leg.attempts -= 1
        throttle(turn, holder, leg, answer.retry_after)
    elif verdict is Verdict.UNKNOWN:
        _doubt(turn, holder, leg)
    elif verdict in (Verdict.INVALID_DESTINATION, Verdict.OPTED_OUT):
        _fail(turn, holder, leg, Trigger.REFUSE, verdict.value)
    elif _move_on(turn, leg):
        leg.attempts -= 1
        _wait(leg, turn.now)
    elif verdict is Verdict.REFUSED:
        _fail(turn, holder, leg, Trigger.REFUSE, "provider_error")
    elif schedule(turn, holder, leg):
        _wait(leg, leg.due_at)
    elif leg.may_have_left:
        _fail(turn, holder, leg, Trigger.DOUBT, "outcome_unknown")
    else:
        _wait(leg, turn.now)  # It may have been in doubt until now, and only a leg that is sending can stop.
        _fail(turn, holder, leg, Trigger.STOP, "provider_error")


def _move_on(turn: Turn, leg: Leg) -> bool:
    """Whether another provider, not yet tried, can have the request that this one provably did not take."""
    if leg.requested_from is not None and leg.requested_from not in leg.passed_over:
        leg.passed_over.append(leg.requested_from)
    provider = choose_provider(turn, leg)
    return provider is not None and provider not in leg.passed_over


def _doubt(turn: Turn, holder: Notification, leg: Leg) -> None:
    if leg.acceptance is not Acceptance.REQUESTED:
        return
    if turn.capabilities(leg).idempotent and schedule(turn, holder, leg):
        _wait(leg, leg.due_at)
    else:
        _fail(turn, holder, leg, Trigger.DOUBT, "outcome_unknown")


def _fail(turn: Turn, holder: Notification, leg: Leg, trigger: Trigger, trouble: str) -> None:
    leg.trouble = trouble
    end(turn, holder, leg, trigger, trouble)


def _wait(leg: Leg, until: float) -> None:
    leg.move(Trigger.WAIT)
    leg.due_at, leg.trouble, leg.ended_by = until, None, None


def throttle(turn: Turn, holder: Notification, leg: Leg, wait: float | None) -> None:
    """Wait without using an attempt, after a 429 or for our own rate limit."""
    rules = turn.rules(holder.country, leg.channel, leg.provider)
    if wait is None or (wait <= 0 and leg.throttles >= _FREE_THROTTLES):
        wait = min(rules.throttle_wait * 2 ** min(leg.throttles, 40), rules.throttle_wait_max)
    leg.throttles += 1
    leg.throttled_until = turn.now + jittered(max(wait, 0), rules, holder, f"throttle{leg.throttles}")
    _wait(leg, leg.throttled_until)
    turn.touch_leg(holder, leg)


def withdrawn(turn: Turn, holder: Notification, leg: Leg, request: int) -> None:
    if request not in leg.unanswered:
        return
    leg.unanswered.remove(request)
    turn.touch_leg(holder, leg)
    turn.record_all(StepType.SEND_ANSWERED, holder, leg, status="withdrawn")
    if request == leg.requests and leg.acceptance not in _DECIDED:
        leg.attempts -= 1
        _wait(leg, turn.now)


def inherited(turn: Turn, holder: Notification, leg: Leg) -> None:
    """The former owner's queue is gone, and its request in flight may or may not have left."""
    if leg.acceptance is Acceptance.REQUESTED:
        turn.record_all(StepType.SEND_ANSWERED, holder, leg, status=Verdict.UNKNOWN.value, reason="owner_lost")
        _doubt(turn, holder, leg)
    elif leg.acceptance is Acceptance.QUEUED:
        leg.move(Trigger.WAIT)
    elif leg.polling:
        leg.polling, leg.poll_at = False, turn.now
    else:
        return
    turn.touch_leg(holder, leg)
