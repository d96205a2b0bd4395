"""What travellers and operators do: acknowledge, order an email, ask to be forgotten."""

from connectors.vocabulary import Channel
from schemas.evidence import StepType
from streams.core.channels import fall_back
from streams.core.effects import Step
from streams.core.inputs import Erased, Noted
from streams.core.machines import ACKNOWLEDGEMENT, Acceptance, Acknowledgement
from streams.core.state import Notification
from streams.core.supersession import drop
from streams.core.turn import Turn

_STEP_TYPES = {type.value: type for type in StepType}


def acknowledge(turn: Turn, notification: Notification, how: Acknowledgement, actor: str | None = None) -> None:
    """It covers this notification only. An operator's word is evidence even when it changes nothing."""
    moved = how in ACKNOWLEDGEMENT[notification.acknowledgement]
    if moved:
        notification.acknowledgement = how
        turn.touch(notification)
    if moved or actor:
        turn.record(StepType.ACKNOWLEDGED, notification, reason=how.value, actor=actor)


def order_email(turn: Turn, notification: Notification, actor: str) -> None:
    """Start the email, or cut short its wait for a retry. An email that may have left is never sent again."""
    leg = notification.email
    wanted = bool(notification.items) and not notification.halted_by and turn.now < notification.useful_until
    possible = wanted and (leg is None or (leg.acceptance is Acceptance.WAITING and leg.throttled_until is None))
    status = "done" if possible else "no_effect"
    turn.record(StepType.OPERATOR_ACTED, notification, reason="email_now", actor=actor, status=status)
    if not possible:
        return
    if leg is None:
        fall_back(turn, notification, Channel.EMAIL, "operator", actor)
    else:
        leg.due_at = turn.now
        turn.touch(notification)


def erase(turn: Turn, order: Erased) -> None:
    """Forget a contact. What a fellow traveller also owns, a shared text or the booking reference, stays for them."""
    itinerary, contact_id = turn.itinerary, order.contact_id
    turn.touch_itinerary()
    itinerary.erased[contact_id] = turn.now
    itinerary.contacts.pop(contact_id, None)
    itinerary.personal_facts.pop(contact_id, None)
    if not itinerary.contacts:
        itinerary.booking_reference = itinerary.action_url = None
        for fact in itinerary.facts.values():
            fact.offer_url = None
    for notification in turn.history[contact_id]:
        drop(turn, notification, "erased")
        notification.items, notification.offer_url = [], None
        for leg in itinerary.legs(notification):
            holder = itinerary.holder(notification, leg.channel)
            if all(each.dropped == "erased" for each in turn.served_by(holder, leg)):
                leg.to = leg.message = None
                turn.touch(holder)
    turn.decision.steps.append(
        Step(type=StepType.CONTACT_ERASED, contact_id=contact_id, actor=order.actor, reason=order.reason)
    )


def note(turn: Turn, noted: Noted) -> None:
    turn.touch_itinerary()
    turn.decision.steps.append(
        Step(
            type=_STEP_TYPES.get(noted.type, StepType.OPERATOR_ACTED),
            actor=noted.actor,
            contact_id=noted.contact_id,
            notification_id=noted.notification_id,
            reason=noted.reason or (None if noted.type in _STEP_TYPES else noted.type),
            details=noted.details or None,
        )
    )
