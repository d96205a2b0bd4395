"""Which attempts still lack a final delivery state."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from connectors.vocabulary import Delivery, Verdict
from schemas.evidence import StepType
from streams.evidence.records import Evidence

_FINAL = {Delivery.DELIVERED, Delivery.FAILED, Delivery.EXPIRED}


class Unsettled(Struct, kw_only=True):
    """A message that may have left, and of which no provider has said delivered, failed or expired."""

    itinerary_id: str
    notification_id: str
    channel: str
    provider: str | None
    provider_message_id: str | None = None
    requested_at: datetime
    state: str
    """`unanswered`, `outcome_unknown`, `pending`, or `gave_up` once nobody is asking any more."""


class Completeness:
    """Follows records in their order, and remembers only the messages that are not settled."""

    def __init__(self) -> None:
        self.accepted = 0
        self._open: dict[tuple[str, str], Unsettled] = {}
        # A receipt can come before the send's answer, or a repeat after it; neither unsettles the message.
        self._settled: dict[str, set[str]] = {}

    @property
    def unsettled(self) -> list[Unsettled]:
        return list(self._open.values())

    def add(self, record: Evidence) -> None:
        notification_id, channel = record.notification_id, record.channel
        if notification_id and record.type == StepType.NOTIFICATION_CLOSED:
            self._settled.pop(notification_id, None)
        if not (notification_id and channel):
            return
        name = (notification_id, channel)
        message = self._open.get(name)
        if record.type == StepType.SEND_ANSWERED and record.status == Verdict.ACCEPTED:
            self.accepted += 1
        if message is None:
            if record.type == StepType.SEND_REQUESTED and channel not in self._settled.get(notification_id, ()):
                self._open[name] = Unsettled(
                    itinerary_id=record.itinerary_id,
                    notification_id=notification_id,
                    channel=channel,
                    provider=record.provider,
                    requested_at=record.requested_at or record.recorded_at,
                    state="unanswered",
                )
        elif record.type == StepType.SEND_ANSWERED:
            message.provider_message_id = record.provider_message_id or message.provider_message_id
            if record.status == Verdict.ACCEPTED:
                message.state = "pending"
            elif message.state == "unanswered":
                if record.status == Verdict.UNKNOWN:
                    message.state = "outcome_unknown"
                else:
                    del self._open[name]
        elif record.type == StepType.DELIVERY_OBSERVED:
            if record.status in _FINAL:
                del self._open[name]
                self._settled.setdefault(notification_id, set()).add(channel)
            else:
                message.state = "gave_up" if record.status == Delivery.UNKNOWN else "pending"


def unsettled(records: Iterable[Evidence]) -> list[Unsettled]:
    completeness = Completeness()
    for record in records:
        completeness.add(record)
    return completeness.unsettled
