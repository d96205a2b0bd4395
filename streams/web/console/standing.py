"""Where an itinerary's notifications stand, worked out from its evidence alone."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from connectors.vocabulary import Delivery, Verdict
from schemas.evidence import StepType
from streams.evidence.records import Evidence

REACHED_BY_PHONE = "reached_by_phone"
DISMISS_CALL = "dismiss_call"
"""With `REACHED_BY_PHONE`, the operators' notes that end a call and change no outcome."""


class Leg(Struct, kw_only=True):
    """One channel's part in a notification. Acceptance and delivery are kept apart."""

    channel: str
    provider: str | None = None
    requests: int = 0
    acceptance: str | None = None
    acceptance_at: datetime | None = None
    delivery: str | None = None
    delivery_at: datetime | None = None
    final_at: datetime | None = None
    ended_because: str | None = None
    shares_text_of: str | None = None

    def add(self, record: Evidence) -> None:
        if record.status == _ANOTHER_MESSAGE:
            return
        self.provider = record.provider or self.provider
        if record.details:
            self.shares_text_of = record.details.get("shares_text_of")
        if record.type == StepType.CHANNEL_ENDED:
            self.ended_because = record.reason
        elif record.type == StepType.DELIVERY_OBSERVED:
            if self.acceptance != Verdict.ACCEPTED:  # A receipt can come before the answer, or in place of it.
                self.acceptance, self.acceptance_at = Verdict.ACCEPTED, record.recorded_at
            if _weight(record.status) > _weight(self.delivery):
                self.delivery, self.delivery_at = record.status, record.recorded_at
            if _weight(record.status) >= _weight(Delivery.DELIVERED):
                self.final_at = self.final_at or record.recorded_at
        else:
            requested = record.type == StepType.SEND_REQUESTED
            self.requests += requested
            if self.acceptance != Verdict.ACCEPTED:
                self.acceptance, self.acceptance_at = "requested" if requested else record.status, record.recorded_at


class Notification(Struct, kw_only=True):
    """What one contact was owed about one version of an itinerary, and what became of it."""

    notification_id: str
    chain: int
    itinerary_version: int | None
    contact_id: str | None
    urgency: str | None
    kinds: list[str]
    flights: list[str]
    occurred_at: datetime
    opened_at: datetime
    evidence_uri: str | None
    channels: dict[str, Leg] = {}
    fallback_reason: str | None = None
    fallback_at: datetime | None = None
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    superseded_at: datetime | None = None
    superseded_because: str | None = None
    withheld_because: list[str] = []
    reached_at: datetime | None = None
    outcome: str | None = None
    closed: bool = False

    def add(self, record: Evidence) -> None:
        at = record.recorded_at
        if record.type in _LEG_STEPS and record.channel:
            if record.channel not in self.channels:
                self.channels[record.channel] = Leg(channel=record.channel)
            self.channels[record.channel].add(record)
            if record.type == StepType.DELIVERY_OBSERVED:
                self._weigh_proof()
            elif record.type == StepType.SEND_REQUESTED and self.outcome == "unreached":
                self.outcome, self.closed = None, False
        elif record.type == StepType.FALLBACK_STARTED and not self.fallback_at:
            self.fallback_reason, self.fallback_at = record.reason, at
        elif record.type == StepType.ACKNOWLEDGED and not self.acknowledged_at:
            self.acknowledged_at, self.acknowledged_by = at, record.actor
            self._weigh_proof()
        elif record.type == StepType.SUPERSEDED and not self.superseded_at:
            self.superseded_at, self.superseded_because = at, record.reason or "superseded"
            self._weigh_proof()
        elif record.type == StepType.NEWS_WITHHELD and record.reason:
            self.withheld_because.append(record.reason)
        elif record.type == StepType.NOTIFICATION_CLOSED:
            self.outcome, self.closed = record.status, True

    def _weigh_proof(self) -> None:
        proofs = [leg.delivery_at for leg in self.channels.values() if leg.delivery == Delivery.DELIVERED]
        self.reached_at = min(filter(None, [*proofs, self.acknowledged_at]), default=None)
        if self.reached_at:
            self.outcome = "reached"
        elif self.superseded_because == "superseded":
            self.outcome = "superseded"
        elif self.outcome == "reached":
            self.outcome, self.closed = None, False


class Call(Struct, kw_only=True):
    """A traveller whom an operator should ring. After a failed decision, it names no notification or contact."""

    itinerary_id: str
    since: datetime
    reason: str | None
    notification_id: str | None = None
    contact_id: str | None = None
    urgency: str | None = None
    kinds: list[str] = []
    flights: list[str] = []


class Standing(Struct):
    notifications: list[Notification] = []
    calls: list[Call] = []
    flights: list[str] = []


def standing_of(records: Iterable[Evidence]) -> Standing:
    """`records` are one itinerary's, in order. Steps whose notification's opening has expired are passed over."""
    notifications: dict[tuple[int, str | None], Notification] = {}
    calls: dict[str | None, Call] = {}
    flights: dict[str, None] = {}
    for record in records:
        name = (record.chain, record.notification_id)
        if record.details:
            flights.update(dict.fromkeys(_listed(record, "flights")))
        if record.type == StepType.NOTIFICATION_OPENED:
            notifications[name] = _opened(record)
        elif record.type == StepType.DECISION_FAILED:
            call = Call(itinerary_id=record.itinerary_id, since=record.recorded_at, reason=record.type)
            calls.setdefault(None, call)
        elif record.type == StepType.OPERATOR_ACTED and record.reason in (REACHED_BY_PHONE, DISMISS_CALL):
            calls.pop(record.notification_id, None)
        elif record.type == StepType.CONTACT_ERASED:
            calls = {name: call for name, call in calls.items() if call.contact_id != record.contact_id}
        elif notification := notifications.get(name):
            notification.add(record)
            if record.type == StepType.CALL_NEEDED:
                calls.setdefault(record.notification_id, _call(record, notification))
            elif notification.reached_at or notification.superseded_at:
                calls.pop(record.notification_id, None)
    if failed := calls.get(None):
        failed.flights = list(flights)
    return Standing(list(notifications.values()), list(calls.values()), list(flights))


_ANOTHER_MESSAGE = "unmatched"
_LEG_STEPS = {StepType.SEND_REQUESTED, StepType.SEND_ANSWERED, StepType.DELIVERY_OBSERVED, StepType.CHANNEL_ENDED}
_WEIGHTS: dict[str | None, int] = {
    None: 0,
    Delivery.UNKNOWN: 2,
    Delivery.DELIVERED: 3,
    Delivery.FAILED: 4,
    Delivery.EXPIRED: 4,
}


def _weight(delivery: str | None) -> int:
    """A pending state never replaces a final one, and a failure outranks delivery, since a bounce can follow it."""
    return _WEIGHTS.get(delivery, 1)


def _listed(record: Evidence, name: str) -> list[str]:
    return [item.strip() for item in (record.details or {}).get(name, "").split(",") if item]


def _opened(record: Evidence) -> Notification:
    occurred_at = (record.details or {}).get("occurred_at")
    return Notification(
        notification_id=record.notification_id or "",
        chain=record.chain,
        itinerary_version=record.itinerary_version,
        contact_id=record.contact_id,
        urgency=record.status,
        kinds=_listed(record, "kinds"),
        flights=_listed(record, "flights"),
        occurred_at=datetime.fromisoformat(occurred_at) if occurred_at else record.recorded_at,
        opened_at=record.recorded_at,
        evidence_uri=record.evidence_uri,
    )


def _call(record: Evidence, notification: Notification) -> Call:
    return Call(
        itinerary_id=record.itinerary_id,
        since=record.recorded_at,
        reason=record.reason,
        notification_id=notification.notification_id,
        contact_id=notification.contact_id,
        urgency=notification.urgency,
        kinds=notification.kinds,
        flights=notification.flights,
    )
