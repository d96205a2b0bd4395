"""How long a fact is worth telling, and how urgently."""

from streams.core.belief import Belief
from streams.core.facts import REBOOKED, STATUSES, instant
from streams.core.policy import Rules
from streams.core.state import Fact, Itinerary, Urgency


def useful_until(itinerary: Itinerary, fact: Fact, rules: Rules) -> float:
    if fact.useful_until is not None:
        return fact.useful_until
    kind = None if fact.marketing else fact.kind
    if kind == "departure_time" and fact.value:
        return max(_times(fact.value, fact.previous))
    flight = itinerary.flight(fact.segment_id)
    if flight is None:
        return fact.received_at + rules.undated_useful_for
    if kind in STATUSES:
        return flight.departure.timestamp() + rules.status_useful_for
    if kind in ("diverted", "arrival_time"):
        return (flight.arrival or flight.departure).timestamp() + rules.arrival_useful_for
    return flight.departure.timestamp()


def is_major(fact: Fact, belief: Belief, rules: Rules) -> bool:
    if fact.marketing:
        return False
    if fact.kind != "departure_time":
        return fact.kind in STATUSES or fact.kind == "diverted"
    new, old = instant(fact.value), instant(belief.last_major)
    if new is None or old is None:
        return fact.value != belief.last_major
    return new != old and not 0 < new - old < rules.major_delay


def urgency_of(itinerary: Itinerary, fact: Fact, belief: Belief, rules: Rules, now: float) -> Urgency:
    if fact.marketing:
        return Urgency.LOW
    urgency = Urgency.LOW
    # With no known departure, the flight may be about to leave.
    time_left = min(_departures(itinerary, fact, belief), default=now) - now
    if is_major(fact, belief, rules):
        urgency = Urgency.URGENT if time_left <= rules.urgent_within else Urgency.IMPORTANT
    elif fact.kind in ("gate", "terminal") and time_left <= rules.gate_urgent_within:
        urgency = Urgency.URGENT
    # A correction takes news back. Any other value is weighed afresh, or one urgent message would make every later
    # change to that fact wake the traveller.
    if fact.value == fact.baseline:
        urgency = max(urgency, belief.urgency)
    return max(urgency, fact.urgency)


def _departures(itinerary: Itinerary, fact: Fact, belief: Belief) -> list[float]:
    """The old and the new."""
    if fact.kind == "departure_time" and fact.value:
        return _times(fact.value, fact.previous, belief.likely)
    flights = [itinerary.flight(fact.segment_id)]
    if fact.kind == "rebooked":
        flights.append(itinerary.flight(fact.value.removeprefix(REBOOKED)))
    return [flight.departure.timestamp() for flight in flights if flight]


def _times(*values: str | None) -> list[float]:
    return [time for time in map(instant, values) if time is not None]
