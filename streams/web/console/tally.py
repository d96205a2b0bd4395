"""What one itinerary adds to the figures. The index applies the difference that each batch of records makes."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from connectors.vocabulary import Verdict
from streams.evidence.completeness import State, Unsettled, advance, unsettled
from streams.evidence.records import Evidence
from streams.operations.settings import CANARY_PREFIX
from streams.web.console.standing import Call, Notification, standing_of

BUCKET_SECONDS = 10
FINAL_WITHIN = timedelta(hours=24)
AWAITED = (State.UNANSWERED, State.PENDING)
"""An answer or a delivery state is still expected. Nobody can ask after an unknown outcome."""


class Summary(Struct, array_like=True):
    """An itinerary's line in a search's results."""

    flights: list[str] = []
    latest: datetime | None = None
    outcomes: dict[str, int] = {}
    to_call: int = 0


class Tally(Struct):
    summary: Summary
    counts: Counter[tuple[int, str]]
    """By the bucket's start, in seconds since the epoch, and a name such as `reach:met` or `fallback:sms_deadline`."""
    flights: dict[str, tuple[float, int, int, int]] = {}
    """When a flight last had news, and its notifications: all, reached, and on the call list."""
    named_flights: list[str] = []
    calls: list[Call] = []
    unsettled: list[Unsettled] = []
    waits: list[tuple[float, float]] = []
    """Each time that an attempt stopped being pending: when it was requested, and when it stopped."""


def bucket_of(seconds: float) -> int:
    return math.floor(seconds / BUCKET_SECONDS) * BUCKET_SECONDS


def tally_of(records: Sequence[Evidence], reach_within: timedelta) -> Tally:
    """`records` are one itinerary's, in order. A canary can be found and can be incomplete, but is in no figure."""
    if not records:
        return Tally(Summary(), Counter())
    standing = standing_of(records)
    outcomes = Counter(notification.outcome or "open" for notification in standing.notifications)
    summary = Summary(standing.flights, records[-1].recorded_at, outcomes, len(standing.calls))
    if records[0].itinerary_id.startswith(CANARY_PREFIX):
        return Tally(summary, Counter(), unsettled=unsettled(records))
    tally = Tally(summary, Counter(), {}, standing.flights, standing.calls, unsettled(records), _waits(records))
    to_call = {call.notification_id for call in standing.calls}
    for notification in standing.notifications:
        for at, name in _counts(notification, reach_within):
            tally.counts[bucket_of(at.timestamp()), name] += 1
        for flight in notification.flights:
            _, notified, reached, calls = tally.flights.get(flight, (0, 0, 0, 0))
            tally.flights[flight] = (
                notification.opened_at.timestamp(),
                notified + 1,
                reached + bool(notification.reached_at),
                calls + (notification.notification_id in to_call),
            )
    return tally


def _counts(notification: Notification, reach_within: timedelta) -> Iterator[tuple[datetime, str]]:
    yield notification.opened_at, f"outcome:{notification.outcome or 'open'}"
    if notification.fallback_at:
        yield notification.fallback_at, f"fallback:{notification.fallback_reason}"
    legs = notification.channels.values()
    withheld = notification.outcome == "not_sent" or any(leg.ended_because == "shadow" for leg in legs)
    if notification.urgency == "urgent" and not withheld:
        deadline = notification.occurred_at + reach_within
        replaced = notification.superseded_at and notification.superseded_at <= deadline
        # News that was replaced in time is judged by its replacement.
        if not replaced or (notification.reached_at and notification.reached_at <= deadline):
            yield _verdict("reach", notification.reached_at, deadline, notification.opened_at)
    for leg in legs:
        if leg.acceptance == Verdict.ACCEPTED and leg.acceptance_at and not leg.shares_text_of:
            yield _verdict("final_state", leg.final_at, leg.acceptance_at + FINAL_WITHIN, leg.acceptance_at)


def _verdict(objective: str, done: datetime | None, deadline: datetime, known: datetime) -> tuple[datetime, str]:
    """A miss is filed just past its deadline, even one that is still ahead, where no reader looks yet. So the index
    needs no clock. News that came in already late is a miss from when it was known.
    """
    if done and done <= deadline:
        return done, f"{objective}:met"
    return max(deadline + timedelta(seconds=BUCKET_SECONDS), known), f"{objective}:missed"


def _waits(records: Sequence[Evidence]) -> list[tuple[float, float]]:
    states: dict[tuple[str, str], State | None] = {}
    requested: dict[tuple[str, str], datetime] = {}
    waits = []
    for record in records:
        if record.notification_id and record.channel:
            name = (record.notification_id, record.channel)
            before = states.get(name)
            states[name] = after = advance(before, record)
            if before is None:
                requested[name] = record.requested_at or record.recorded_at
            elif before in AWAITED and after not in AWAITED:
                waits.append((requested[name].timestamp(), record.recorded_at.timestamp()))
    return waits
