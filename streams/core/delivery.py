"""What became of an accepted message: receipts, polls, and giving up."""

from connectors.vocabulary import Channel, Delivery, Receipt
from schemas.evidence import StepType
from streams.core.effects import OptOutLearned, PollDue
from streams.core.machines import DELIVERY, FAILURES, Trigger
from streams.core.state import Leg, Notification
from streams.core.turn import Turn, jittered

MAX_OBSERVATIONS = 32
"""Past this many distinct observations of one message, only those that change its state are kept."""
_GAVE_UP = Receipt(Delivery.UNKNOWN)


def accept(turn: Turn, holder: Notification, leg: Leg, provider_message_id: str | None) -> None:
    """The provider has the message, by its answer or by a receipt that came first."""
    leg.provider = leg.requested_from
    capabilities, rules = turn.capabilities(leg), turn.rules(holder.country, leg.channel, leg.provider)
    if leg.move(Trigger.ACCEPT):
        leg.delivery = Delivery.PENDING
        leg.trouble = leg.ended_by = leg.held_until = leg.throttled_until = None
        leg.give_up_at = turn.now + (rules.poll_for if capabilities.polling or capabilities.webhooks else 0)
    if leg.provider_message_id is None and provider_message_id is not None:
        leg.provider_message_id = provider_message_id
        if capabilities.polling and leg.delivery is Delivery.PENDING:
            _schedule_poll(turn, holder, leg)


def _schedule_poll(turn: Turn, holder: Notification, leg: Leg) -> None:
    rules = turn.rules(holder.country, leg.channel, leg.provider)
    gap = min(rules.poll_after * 2 ** min(leg.polls, 40), rules.poll_gap_max)
    leg.poll_at = turn.now + jittered(gap, rules, holder, f"poll{leg.polls}")


def watch(turn: Turn, holder: Notification, leg: Leg) -> None:
    """Poll a pending message if that is due. Nothing that happens to the notification stops this."""
    if leg.delivery is not Delivery.PENDING:
        return
    if turn.now >= leg.give_up_at:
        observe(turn, holder, leg, _GAVE_UP, "gave_up")
    elif leg.poll_at is not None and turn.now >= leg.poll_at and not leg.polling:
        turn.touch(holder)
        leg.poll_at = None
        if leg.provider and leg.provider_message_id and turn.capabilities(leg).polling:
            leg.polls += 1
            leg.polling = True
            _schedule_poll(turn, holder, leg)
            timeout = turn.rules(holder.country, leg.channel, leg.provider).request_timeout
            turn.decision.actions.append(
                PollDue(holder.id, leg.channel, leg.provider, leg.provider_message_id, timeout)
            )


def polled(turn: Turn, holder: Notification, leg: Leg, receipt: Receipt | None) -> None:
    if leg.polling:
        leg.polling = False
        turn.touch(holder)
    if receipt is not None and leg.requests:
        observe(turn, holder, leg, receipt, "poll")


def reported(turn: Turn, holder: Notification, leg: Leg, provider: str, receipt: Receipt) -> None:
    """A receipt about some other message, by its provider or its id, is evidence but decides nothing."""
    ids = {leg.provider_message_id, receipt.provider_message_id} - {None}
    if provider == leg.requested_from and len(ids) < 2:
        observe(turn, holder, leg, receipt, "callback")
    elif _is_new(leg, f"{provider}/{receipt.provider_message_id}/{receipt.delivery}"):
        turn.touch(holder)
        turn.record_all(
            StepType.DELIVERY_OBSERVED,
            holder,
            leg,
            status="unmatched",
            reason="callback",
            provider=provider,
            provider_message_id=receipt.provider_message_id,
            trace=receipt.trace,
            details={"delivery": receipt.delivery.value},
        )


def observe(turn: Turn, holder: Notification, leg: Leg, receipt: Receipt, source: str) -> None:
    before = leg.delivery, leg.provider_message_id
    accept(turn, holder, leg, receipt.provider_message_id)
    if receipt.delivery in DELIVERY[leg.delivery or Delivery.PENDING]:
        leg.delivery = receipt.delivery
        leg.poll_at, leg.polling = None, False
        if receipt.delivery in FAILURES:
            failure = "expired" if receipt.delivery is Delivery.EXPIRED else "rejected"
            leg.trouble = "opted_out" if receipt.opted_out else failure
    is_new = _is_new(leg, f"{receipt.delivery}/{receipt.provider_status or ''}/{receipt.trace.error_code or ''}")
    if not is_new and before == (leg.delivery, leg.provider_message_id):
        return
    turn.touch_leg(holder, leg)
    turn.record_all(
        StepType.DELIVERY_OBSERVED,
        holder,
        leg,
        status=receipt.delivery.value,
        reason=source,
        next_poll_at=leg.poll_at,
        trace=receipt.trace,
        details={"provider_status": receipt.provider_status} if receipt.provider_status else None,
    )
    if receipt.opted_out:
        learn_opt_out(turn, leg)


def _is_new(leg: Leg, observation: str) -> bool:
    if observation in leg.seen or len(leg.seen) >= MAX_OBSERVATIONS:
        return False
    leg.seen.append(observation)
    return True


def learn_opt_out(turn: Turn, leg: Leg) -> None:
    if leg.channel is Channel.SMS and leg.to is not None:
        turn.decision.actions.append(OptOutLearned(leg.to))
