"""The way into the core.

An input first changes what is known: `news` for an event, `answers` and `delivery` for a provider's word, `people`
for the rest. Then `channels` does whatever has become due, and `outcome` says where each notification stands.
"""

from operator import attrgetter

from streams.core import answers, delivery, people
from streams.core.attempts import claim
from streams.core.channels import advance
from streams.core.effects import Decision
from streams.core.inputs import (
    Acknowledged,
    Answered,
    Changed,
    Claim,
    Deferred,
    EmailOrdered,
    Erased,
    Inherited,
    Input,
    Noted,
    Polled,
    ReachedByPhone,
    Reported,
    Tick,
    Withdrawn,
)
from streams.core.machines import Acceptance, Acknowledgement
from streams.core.news import receive, tell
from streams.core.outcome import settle
from streams.core.state import Itinerary, Notification
from streams.core.turn import Turn
from streams.core.world import World

_SHORTEST_PREFIX = 8


def decide(itinerary: Itinerary, input: Input, now: float, world: World) -> Decision:
    """Apply one input, changing `itinerary` in place. Any input may come at any time, and may come twice."""
    turn = Turn(itinerary, now, world)
    _apply(turn, input)
    settled = _run(turn)
    # A failure can show that news which we had counted on never arrived.
    let_down = [n for n in settled if n.outcome in ("superseded", "unreached") and not itinerary.may_have_arrived(n)]
    if let_down and not isinstance(input, Changed):
        for contact_id in dict.fromkeys(n.contact_id for n in let_down if n.contact_id in itinerary.contacts):
            tell(turn, contact_id)
        _run(turn)
    return turn.decision


def _apply(turn: Turn, input: Input) -> None:
    if isinstance(input, Changed):
        receive(turn, input.event)
    elif isinstance(input, Tick):
        turn.ticking = True
        _stir(turn, [n for n in turn.itinerary.notifications.values() if not n.closed and _is_restless(n, turn.now)])
    elif isinstance(input, Inherited):
        _stir(turn, [n for n in turn.itinerary.notifications.values() if not n.closed])
        for notification in list(turn.stirred.values()):
            for leg in filter(None, (notification.sms, notification.email)):
                answers.inherited(turn, notification, leg)
    elif isinstance(input, Erased):
        people.erase(turn, input)
    elif isinstance(input, Noted):
        people.note(turn, input)
    elif found := _find(turn.itinerary, input.notification_id):
        turn.stir(found)
        if isinstance(input, Acknowledged):
            people.acknowledge(turn, found, Acknowledgement.LINK)
        elif isinstance(input, ReachedByPhone):
            people.acknowledge(turn, found, Acknowledgement.PHONE, input.actor)
        elif isinstance(input, EmailOrdered):
            people.order_email(turn, found, input.actor)
        else:
            _apply_to_leg(turn, turn.itinerary.holder(found, input.channel), input)


def _apply_to_leg(
    turn: Turn, holder: Notification, input: Claim | Answered | Polled | Reported | Deferred | Withdrawn
) -> None:
    leg = turn.itinerary.leg(holder, input.channel)
    if leg is None:
        return
    turn.stir(holder)
    if isinstance(input, Claim):
        claim(turn, holder, leg, input.provider)
    elif isinstance(input, Answered):
        answers.answered(turn, holder, leg, input.request, input.answer)
    elif isinstance(input, Polled):
        delivery.polled(turn, holder, leg, input.receipt)
    elif isinstance(input, Reported):
        delivery.reported(turn, holder, leg, input.provider, input.receipt)
    elif isinstance(input, Withdrawn):
        answers.withdrawn(turn, holder, leg, input.request)
    elif leg.acceptance is Acceptance.QUEUED:
        answers.throttle(turn, holder, leg, input.wait)


def _find(itinerary: Itinerary, notification_id: str) -> Notification | None:
    """A link carries only the start of an id."""
    if (found := itinerary.notifications.get(notification_id)) or len(notification_id) < _SHORTEST_PREFIX:
        return found
    matches = [n for n in itinerary.notifications.values() if n.id.startswith(notification_id)]
    return matches[0] if len(matches) == 1 else None


def _is_restless(n: Notification, now: float) -> bool:
    """Whether its timer is due, or a STOP, a pause or a provider's trouble could change what it does next."""
    if n.waiting or (n.wake_at is not None and n.wake_at <= now):
        return True
    return (n.sms is not None and n.sms.sending) or (n.email is not None and n.email.sending)


def _stir(turn: Turn, notifications: list[Notification]) -> None:
    for notification in sorted(notifications, key=attrgetter("number")):
        turn.stir(notification)


def _run(turn: Turn) -> list[Notification]:
    """Advance what was stirred until nothing more is due, then settle it."""
    visited: dict[str, Notification] = {}
    while turn.stirred:
        batch, turn.stirred = turn.stirred, {}
        visited.update(batch)
        for notification in batch.values():
            advance(turn, notification)
    for notification in visited.values():
        settle(turn, notification)
    turn.fell_back.clear()
    return list(visited.values())
