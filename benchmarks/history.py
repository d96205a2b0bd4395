"""Synthetic evidence: made-up steps, put through the real recorder, with no worker or provider."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from connectors.vocabulary import Channel, Trace
from schemas.evidence import StepType
from streams.core.effects import Decision, Standing, Step, Wording
from streams.core.state import Contact, Itinerary
from streams.evidence.keyring import Keyring
from streams.evidence.recorder import Chain, Recorder
from streams.runtime.outbox import Outbox, Record
from streams.runtime.progress import PROGRESS_KEY, Progress
from streams.settings import Settings

START = datetime(2026, 3, 1, tzinfo=UTC).timestamp()
PER_FLIGHT = 200


class Traveller(NamedTuple):
    itinerary_id: str
    contact_id: str
    phone: str
    email: str
    booking_reference: str
    flight: str


def traveller(number: int) -> Traveller:
    flight = f"UA{number // PER_FLIGHT + 1} 2026-03-01"
    return Traveller(
        f"trip-{number}", "c1", f"+1202{2000000 + number}", f"t{number}@example.com", f"B{number:06}", flight
    )


def notification_id(who: Traveller, at: float) -> str:
    return sha256(f"{who.itinerary_id}/{who.contact_id}/{at}".encode()).hexdigest()[:32]


def cancellation(who: Traveller, at: float, delivery: str = "delivered", text: str | None = None) -> list[Decision]:
    """The decisions about one text: opened, requested, accepted and, unless `delivery` is `pending`, closed."""
    own_id = notification_id(who, at)
    step = partial(Step, notification_id=own_id, itinerary_version=1, contact_id=who.contact_id)
    attempt = partial(step, channel=Channel.SMS, attempt=1, idempotency_key=f"{own_id}-sms", provider="sms")
    accepted = partial(attempt, provider_message_id=f"m-{own_id}")
    details = {"occurred_at": datetime.fromtimestamp(at, UTC).isoformat(), "flights": who.flight}
    wording = Wording(
        to=who.phone,
        text=text or f"Flight {who.flight} ORD-DEN is cancelled. Booking {who.booking_reference}. As of 06:00:00 CST.",
        template_version="1",
        locale="en",
        consent_basis="booking",
        destination_class="mobile",
        segments=1,
    )
    outcome = "reached" if delivery == "delivered" else "unreached"

    def standing(state: str) -> list[Standing]:
        closed = state == "closed"
        return [
            Standing(
                notification_id=own_id,
                itinerary_version=1,
                contact_id=who.contact_id,
                urgency="urgent",
                state=state,
                outcome=outcome if closed else None,
                fallback_reason=None,
                occurred_at=at,
                reached_at=at + 3 if closed and outcome == "reached" else None,
                needs_call=closed and outcome != "reached",
                closed=closed,
            )
        ]

    opening = [
        Step(type=StepType.CHANGE_RECEIVED, event_id=f"e-{own_id}", itinerary_version=1, details=details),
        step(type=StepType.NOTIFICATION_OPENED, status="urgent", details=details | {"kinds": "cancelled"}),
    ]
    request = attempt(type=StepType.SEND_REQUESTED, requested_at=at + 1, policy_version="1", wording=wording)
    answer = accepted(type=StepType.SEND_ANSWERED, status="accepted", next_poll_at=at + 7, trace=Trace(status_code=202))
    decisions = [Decision(opening, standing("sending")), Decision([request]), Decision([answer], standing("waiting"))]
    if delivery == "pending":
        return decisions
    receipt = Trace(status_code=200, raw=f'{{"to":"{who.phone}","status":"{delivery}"}}'.encode())
    closing = [accepted(type=StepType.DELIVERY_OBSERVED, status=delivery, reason="poll", trace=receipt)]
    if outcome != "reached":
        closing.append(step(type=StepType.CALL_NEEDED, reason="unreached"))
    closing.append(step(type=StepType.NOTIFICATION_CLOSED, status=outcome))
    return [*decisions, Decision(closing, standing("closed"))]


class Historian:
    """Plays the owner of every partition, as far as evidence goes."""

    def __init__(self, settings: Settings, schema_ids: Mapping[str, int]) -> None:
        self.recorder = Recorder(settings, Keyring(settings.keys), schema_ids)
        self.chains: dict[str, Chain] = defaultdict(Chain)
        self.itineraries: dict[str, Itinerary] = {}
        self._settings = settings
        self._topics = settings.topics
        self._counters: Counter[int] = Counter()

    def decide(self, itinerary_id: str, decision: Decision, now: float, *, at_rest: bool = True) -> list[Record]:
        partition = self._topics.partition_of(itinerary_id)
        records = self.recorder.record(
            self.chains[itinerary_id],
            self.itineraries.get(itinerary_id) or Itinerary(itinerary_id),
            decision,
            now=now,
            partition=partition,
            partition_sequence=self._counters[partition],
            at_rest=at_rest,
            headers=None,
        )
        self._counters[partition] += len(decision.steps)
        return records

    def admit(self, who: Traveller) -> None:
        itinerary = self.itineraries.setdefault(who.itinerary_id, Itinerary(who.itinerary_id))
        itinerary.booking_reference = who.booking_reference
        itinerary.contacts[who.contact_id] = Contact(phone=who.phone, email=who.email)

    def notify(
        self, who: Traveller, at: float = START, delivery: str = "delivered", text: str | None = None
    ) -> list[Record]:
        self.admit(who)
        records = []
        for delay, decision in enumerate(cancellation(who, at, delivery, text)):
            records += self.decide(who.itinerary_id, decision, at + delay, at_rest=False)
        return records

    def forget(self, itinerary_id: str) -> None:
        """As when its rows expire."""
        del self.chains[itinerary_id], self.itineraries[itinerary_id]

    def history(
        self, count: int, start: float = START, who: Callable[[int], Traveller] = traveller
    ) -> Iterator[Record]:
        """`who(0)` and on, a hundred a second. One in fifty is not reached."""
        for number in range(count):
            each = who(number)
            yield from self.notify(each, start + number / 100, "failed" if number % 50 == 49 else "delivered")
            self.forget(each.itinerary_id)

    def publish(self, records: Iterable[Record]) -> None:
        """Write them to Kafka, and then each partition's progress."""
        remaining = iter(records)
        with closing(Outbox(self._settings.kafka, timeout=60)) as outbox:
            while batch := list(islice(remaining, 20_000)):
                outbox.write_blocking(batch)
            outbox.write_blocking(
                [
                    Record(self._topics.changelog, partition, PROGRESS_KEY, Progress(counter=counter).encode())
                    for partition, counter in self._counters.items()
                ]
            )
