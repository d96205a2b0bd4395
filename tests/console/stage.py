"""Real evidence without a worker: the core and the recorder on a virtual clock, with scripted providers."""

import heapq
import random
from collections import defaultdict
from datetime import UTC, datetime
from itertools import count

from benchmarks.history import Historian
from connectors.vocabulary import Answer, Capabilities, Channel, Delivery, Receipt, Trace, Verdict
from schemas.itinerary import ItineraryChanged
from streams.agents.surroundings import Surroundings
from streams.core.agenda import agenda
from streams.core.decide import decide
from streams.core.effects import Send, SendDue
from streams.core.inputs import Answered, Changed, Claim, Reported, Tick
from streams.core.state import Itinerary
from streams.evidence.keyring import Keyring
from streams.sandbox.travellers import traveller
from streams.web.console.follower import Fetched

FATES = {
    "deliver": (Verdict.ACCEPTED, [Delivery.DELIVERED]),
    "reject": (Verdict.ACCEPTED, [Delivery.FAILED]),
    "bounce": (Verdict.ACCEPTED, [Delivery.DELIVERED, Delivery.FAILED]),
    "silent": (Verdict.ACCEPTED, []),
    "unknown": (Verdict.UNKNOWN, []),
    "invalid": (Verdict.INVALID_DESTINATION, []),
}


def change(itinerary_id, at, *contacts, kind="cancelled", current=None, version=1, flight="UA1018", **fields):
    segment = {"segment_id": "1", "carrier": flight[:2], "flight_number": flight[2:], "origin": "ORD"}
    segment |= {"destination": "DEN", "departure": datetime.fromtimestamp(at + 3 * 3600, UTC)}
    event = {
        "event_id": f"{itinerary_id}-{version}",
        "itinerary_id": itinerary_id,
        "itinerary_version": version,
        "occurred_at": datetime.fromtimestamp(at, UTC),
        "segments": [segment],
        "changes": [{"kind": kind, "segment_id": "1", "current": current}],
        "contacts": contacts,
    }
    return ItineraryChanged.model_validate(event | fields)


def person(number, contact_id="c1", **fields):
    return traveller(number) | {"contact_id": contact_id} | fields


class Stage:
    """`fates` maps a destination to what its provider does, and `delays` to how long its receipts take."""

    def __init__(self, settings, schema_ids=None):
        topics = settings.topics
        self.settings = settings
        self.historian = Historian(settings, schema_ids or {topics.audit: 1, topics.outcomes: 2, topics.keys: 3})
        offers = {channel.value: Capabilities(channel=channel, webhooks=True) for channel in Channel}
        self.world = Surroundings(settings, Keyring(settings.keys), offers)
        self.fates, self.delays = defaultdict(lambda: "deliver"), defaultdict(lambda: 3.0)
        self.records, self.standings = [], {}
        self._due, self._order, self._wakes, self._published = [], count(), set(), 0

    def at(self, when, itinerary_id, input):
        heapq.heappush(self._due, (when, next(self._order), itinerary_id, input))

    def announce(self, event):
        self.at(event.occurred_at.timestamp() + 0.25, event.itinerary_id, Changed(event))

    def run(self, until):
        while self._due and self._due[0][0] <= until:
            now, _, name, input = heapq.heappop(self._due)
            itinerary = self.historian.itineraries.setdefault(name, Itinerary(name))
            decision = decide(itinerary, input, now, self.world)
            plan = agenda(itinerary)
            self.records += self.historian.decide(name, decision, now, at_rest=not plan.open)
            self.standings |= {each.notification_id: each for each in decision.standings}
            for action in decision.actions:
                self._carry_out(name, action, now)
            if plan.wake_at and (name, plan.wake_at) not in self._wakes:
                self._wakes.add((name, plan.wake_at))
                self.at(max(now, plan.wake_at), name, Tick())
        return self

    def _carry_out(self, name, action, now):
        if isinstance(action, SendDue):
            self.at(now + 0.125, name, Claim(action.notification_id, action.channel, action.provider))
        elif isinstance(action, Send):
            to, about = action.message.to, (action.notification_id, action.message.channel)
            verdict, deliveries = FATES[self.fates[to]]
            message_id = f"m-{next(self._order):08x}" if verdict is Verdict.ACCEPTED else None
            self.at(now + 0.25, name, Answered(*about, action.request, Answer(verdict, message_id)))
            for number, delivery in enumerate(deliveries, 1):
                trace = Trace(status_code=200, raw=f'{{"to": "{to}", "status": "{delivery}"}}'.encode())
                receipt = Receipt(delivery, provider_message_id=message_id, trace=trace)
                self.at(now + number * self.delays[to], name, Reported(*about, action.provider, receipt))

    def notification_of(self, itinerary_id):
        return next(iter(self.historian.itineraries[itinerary_id].notifications))

    def publish(self):
        """Write what is new to Kafka."""
        self.historian.publish(self.records[self._published :])
        self._published = len(self.records)

    def fetched(self, topic):
        """The records as a consumer of `topic` would get them."""
        offsets = defaultdict(count)
        own = [record for record in self.records if record.topic == topic]
        return [Fetched(each.partition, next(offsets[each.partition]), each.key, each.value) for each in own]


def storm(stage, now, flights, seats, sms, email, seed=1):
    """Flights are cancelled or moved over the hour before `now`. `sms` and `email` give each fate's weight."""
    dice, numbers = random.Random(seed), count()
    for flight in flights:
        announced = now - dice.triangular(20, 3500, 900)
        news = dice.choice([{}, {}, {"kind": "gate", "current": "B12"}])
        for _ in range(seats):
            who = person(number := next(numbers))
            for to, weights in (who["phone"], sms), (who["email"], email):
                [stage.fates[to]] = dice.choices(list(weights), list(weights.values()))
                stage.delays[to] = dice.lognormvariate(1.3, 0.45)
            if stage.fates[who["phone"]] == "late":
                stage.fates[who["phone"]], stage.delays[who["phone"]] = "deliver", dice.uniform(50, 420)
            name, at = f"itin-{dice.getrandbits(32):08x}", round(announced + dice.uniform(0, 100), 3)
            stage.announce(change(name, at, who, flight=flight, booking_reference=f"B{number:05}", **news))
    return stage.run(now)
