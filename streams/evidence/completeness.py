"""Which messages may have left, and still lack a final delivery state."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from connectors.vocabulary import Delivery, Verdict
from schemas.evidence import StepType
from streams.evidence.records import Evidence


class State(StrEnum):
    """How much is known about a notification's message on one channel."""

    UNANSWERED = "unanswered"
    OUTCOME_UNKNOWN = "outcome_unknown"
    PENDING = "pending"
    GAVE_UP = "gave_up"
    SETTLED = "settled"
    """The provider has said delivered, failed or expired. Every other state lacks that."""


class Unsettled(Struct, kw_only=True):
    itinerary_id: str
    notification_id: str
    channel: str
    provider: str | None
    provider_message_id: str | None = None
    requested_at: datetime
    state: State


_OBSERVED: dict[str | None, State] = {
    Delivery.PENDING: State.PENDING,
    Delivery.UNKNOWN: State.GAVE_UP,
    Delivery.DELIVERED: State.SETTLED,
    Delivery.FAILED: State.SETTLED,
    Delivery.EXPIRED: State.SETTLED,
}


def advance(state: State | None, record: Evidence) -> State | None:
    """The state after a record about the same notification and channel. It is None while nothing can have left."""
    if state is None:
        return State.UNANSWERED if record.type == StepType.SEND_REQUESTED else None
    if state is State.SETTLED:
        return state
    if record.type == StepType.DELIVERY_OBSERVED:
        return _OBSERVED.get(record.status, state)
    if record.type == StepType.SEND_ANSWERED:
        if record.status == Verdict.ACCEPTED:
            return State.PENDING
        if state is State.UNANSWERED:
            return State.OUTCOME_UNKNOWN if record.status == Verdict.UNKNOWN else None
    return state


def unsettled(records: Iterable[Evidence]) -> list[Unsettled]:
    """Takes records in their order, of any number of itineraries, and holds only those of open notifications."""
    messages: dict[str, dict[str, Unsettled]] = {}
    for record in records:
        if record.notification_id is None:
            continue
        channels = messages.setdefault(record.notification_id, {})
        if record.channel:
            _follow(channels, record, record.notification_id, record.channel)
        closed = record.type == StepType.NOTIFICATION_CLOSED
        if not channels or (closed and all(message.state is State.SETTLED for message in channels.values())):
            del messages[record.notification_id]
    return [each for channels in messages.values() for each in channels.values() if each.state is not State.SETTLED]


def _follow(channels: dict[str, Unsettled], record: Evidence, notification_id: str, channel: str) -> None:
    message = channels.get(channel)
    state = advance(message.state if message else None, record)
    if state is None:
        channels.pop(channel, None)
    elif message:
        message.state = state
        message.provider_message_id = record.provider_message_id or message.provider_message_id
    else:
        channels[channel] = Unsettled(
            itinerary_id=record.itinerary_id,
            notification_id=notification_id,
            channel=channel,
            provider=record.provider,
            requested_at=record.requested_at or record.recorded_at,
            state=state,
        )
