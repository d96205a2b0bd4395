"""What an operator can do. Each returns once Kafka has the record of who did it; a worker then carries it out."""

import time

from msgspec import Struct

from connectors.vocabulary import Channel
from schemas.evidence import OPERATIONS, StepType
from streams.core.inputs import EmailOrdered, Noted, Observation, ReachedByPhone
from streams.evidence.custody import Clerk
from streams.switches import Kind, Switch
from streams.web.console.access import User
from streams.web.console.console import PATIENCE, Console
from streams.web.console.problems import Problem
from streams.web.console.standing import DISMISS_CALL, REACHED_BY_PHONE


class ChannelOrder(Struct, forbid_unknown_fields=True):
    channel: Channel
    paused: bool


class NotificationOrder(Struct, forbid_unknown_fields=True):
    itinerary_id: str
    notification_id: str


class CallOrder(Struct, forbid_unknown_fields=True):
    """Leave the notification out for an itinerary that is on the call list after a failed decision."""

    itinerary_id: str
    notification_id: str | None = None


class Recorded(Struct):
    """Kafka has the action. The timeline shows it once a worker has carried it out."""

    actor: str


async def switch_channel(console: Console, user: User, order: ChannelOrder) -> Recorded:
    """Pause or resume a channel for every worker."""
    action = "pause" if order.paused else "resume"
    # The note goes first, so that no switch can move without one.
    await console.outbox.write(
        [Clerk(console.settings, user.name).note(OPERATIONS, action, {"channel": order.channel})]
    )
    await console.outbox.write(
        [Switch(Kind.PAUSE, order.channel, order.paused, time.time()).record(console.settings.topics)]
    )
    await console.shared.catch_up(PATIENCE)
    return Recorded(user.name)


async def email_now(console: Console, user: User, order: NotificationOrder) -> Recorded:
    """Send a notification's email without waiting for the fallback."""
    await console.timeline(order.itinerary_id, order.notification_id)
    return await _tell(console, user, order.itinerary_id, EmailOrdered(order.notification_id, user.name))


async def mark_reached(console: Console, user: User, order: CallOrder) -> Recorded:
    """Record that you gave the traveller the news by phone."""
    if not order.notification_id:
        return await _end_call(console, user, order, REACHED_BY_PHONE)
    await console.timeline(order.itinerary_id, order.notification_id)
    return await _tell(console, user, order.itinerary_id, ReachedByPhone(order.notification_id, user.name))


async def dismiss_call(console: Console, user: User, order: CallOrder) -> Recorded:
    """Take a traveller off the call list without having reached them."""
    return await _end_call(console, user, order, DISMISS_CALL)


async def _end_call(console: Console, user: User, order: CallOrder, how: str) -> Recorded:
    timeline = await console.timeline(order.itinerary_id, order.notification_id)
    for call in timeline.calls:
        if call.notification_id == order.notification_id:
            note = Noted(StepType.OPERATOR_ACTED, user.name, call.contact_id, call.notification_id, how)
            return await _tell(console, user, order.itinerary_id, note)
    raise Problem(409, "That is not on the call list. Someone else may have dealt with it.")


async def _tell(console: Console, user: User, itinerary_id: str, observation: Observation) -> Recorded:
    await console.outbox.write([Clerk(console.settings, user.name).tell(itinerary_id, observation)])
    return Recorded(user.name)
