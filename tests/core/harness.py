"""Short ways to write events, and two ways to drive the core. Both check the core's contract at every step.

It is 14:00 in New York. S1 leaves JFK in 3 hours, S2 leaves LAX in 5 days and S3 leaves JFK in 7 hours.
"""

from datetime import UTC, datetime, timedelta

import msgspec

from connectors.vocabulary import Answer, Capabilities, Channel, Delivery, Receipt, Verdict
from schemas.itinerary import ItineraryChanged
from streams.core.agenda import agenda
from streams.core.decide import decide
from streams.core.effects import Send, SendDue
from streams.core.inputs import Answered, Changed, Claim, Reported, Tick
from streams.core.policy import Policy
from streams.core.state import Itinerary, Notification
from streams.core.world import Provider
from streams.messages.renderer import Renderer
from streams.messages.settings import MessageSettings
from streams.simulator.scenario import Scenario
from streams.simulator.simulation import Simulation
from streams.simulator.trial import Trial
from streams.simulator.world import SimulatedWorld

HOUR = 3600
DAYTIME = datetime(2027, 3, 1, 19, tzinfo=UTC)
NIGHT = 12 * HOUR
"""02:00 in New York."""
MORNING = 18 * HOUR
PHONE, EMAIL = "+12025550101", "ana@example.com"
ANA = {"contact_id": "ana", "phone": PHONE, "email": EMAIL, "sms_consent": "booking_form"}
BEN = {"contact_id": "ben", "phone": "+12025550102", "email": "ben@example.com"}
CANCELLED = {"kind": "cancelled"}
REINSTATED = {"kind": "reinstated"}
SILENT = {"answer": 202}
UNREACHABLE = {"answer": "unreachable"}
RENDERER = Renderer(MessageSettings())
SMS, MAIL = Channel.SMS, Channel.EMAIL
_SEGMENTS = {"S1": ("1018", "JFK", 3 * HOUR), "S2": ("2207", "LAX", 120 * HOUR), "S3": ("3344", "JFK", 7 * HOUR)}


def instant(seconds):
    return (DAYTIME + timedelta(seconds=seconds)).isoformat()


def change(kind, previous, current, **more):
    if kind.endswith("_time"):
        previous, current = previous and instant(previous), instant(current)
    return {"kind": kind, "previous": previous, "current": current, **more}


def gate(previous, current, **more):
    return change("gate", previous, current, **more)


def seat(**more):
    return change("seat", "12A", "14C", **more)


def delay(previous, current):
    """In minutes after S1's first departure time."""
    return change("departure_time", 3 * HOUR + previous * 60, 3 * HOUR + current * 60)


def event(at, version, *changes, contacts=({},), departs=3 * HOUR, occurred=None, useful_until=None, **more):
    """Each contact starts from Ana's details."""
    segments = [
        {
            "segment_id": name,
            "carrier": "UA",
            "flight_number": number,
            "origin": origin,
            "destination": "ORD",
            "departure": instant(departs if name == "S1" else departure),
        }
        for name, (number, origin, departure) in _SEGMENTS.items()
    ]
    document = {
        "event_id": f"event-{version}",
        "itinerary_id": "IT-1",
        "itinerary_version": version,
        "occurred_at": instant(at if occurred is None else occurred),
        "booking_reference": "K7Q2MX",
        "useful_until": useful_until and instant(useful_until),
        "segments": segments,
        "changes": [{"segment_id": "S1", **each} for each in changes],
        "contacts": [{**ANA, **contact} for contact in contacts],
    }
    return {"at": at, "event": document | more}


def reply(at, text):
    return {"at": at, "reply": {"from": PHONE, "text": text}}


def acknowledge(at, contact_id="ana"):
    return {"at": at, "acknowledge": {"itinerary_id": "IT-1", "contact_id": contact_id}}


def receipts(*pairs, answer=202):
    return {"answer": answer, "receipts": pairs}


def throttled(seconds=None):
    return {"answer": 429, "retry_after": seconds}


def rows(itinerary):
    encode = msgspec.msgpack.Encoder(order="sorted").encode
    head = encode(msgspec.structs.replace(itinerary, notifications={}))
    return head, {name: encode(each) for name, each in itinerary.notifications.items()}


def checked_decide(itinerary, input, now, world):
    """Decide as the worker does, leaving `itinerary` as it would be loaded from only the rows that were stored."""
    head, stored = rows(itinerary)
    decision = decide(itinerary, input, now, world)
    new_head, new_rows = rows(itinerary)
    assert decision.itinerary_changed or new_head == head, "the itinerary's row changed unannounced"
    assert {name for name, row in new_rows.items() if stored.get(name) != row} <= decision.touched
    loaded = msgspec.msgpack.decode(new_head, type=Itinerary)
    notifications = [msgspec.msgpack.decode(row, type=Notification) for row in new_rows.values()]
    loaded.notifications = {each.id: each for each in sorted(notifications, key=lambda n: (n.version, n.id))}
    assert loaded == itinerary
    for field in Itinerary.__struct_fields__:
        setattr(itinerary, field, getattr(loaded, field))
    plan = agenda(itinerary)
    assert not isinstance(input, Tick) or plan.wake_at is None or plan.wake_at > now
    assert not plan.open or plan.wake_at is not None or plan.outstanding, "open work that nothing would ever move"
    in_the_clear = repr([msgspec.structs.replace(step, wording=None) for step in decision.steps])
    assert not any(secret in in_the_clear for secret in ("+1202555", "@example.com", "K7Q2MX"))
    return decision


class Played(Simulation):
    def decide(self, itinerary, input):
        return checked_decide(itinerary, input, self.now, self.world)

    @property
    def sent(self):
        return [f"{each.message.channel} @{each.at:g}" for each in self.requests]

    @property
    def texts(self):
        return [each.message.text for each in self.requests]

    @property
    def notifications(self):
        return sorted(self.itineraries["IT-1"].notifications.values(), key=lambda each: each.number)

    @property
    def outcomes(self):
        return [each.outcome for each in self.notifications]

    @property
    def fallbacks(self):
        return [each.fallback_reason for each in self.notifications if each.fallback_reason]

    def steps(self, type):
        return [entry.what for entry in self.entries if getattr(entry.what, "type", None) == type]

    def reasons(self, type):
        return [step.reason for step in self.steps(type)]


def play(*inputs, sms=(), email=(), policy=None, jitter=False, kind=Played, **provider):
    """Run to the end. `provider` describes the SMS provider."""
    scripts = {"sms": {"requests": sms, **provider}, "email": {"requests": email}}
    scenario = Scenario(start=DAYTIME, jitter=jitter, inputs=inputs, **scripts)
    played = kind(scenario, Trial(policy=policy or {}), RENDERER)
    played.run()
    assert not played.dead_letters
    assert not any(agenda(each).open for each in played.itineraries.values())
    return played


def provider(name, channel=SMS, available=True, **capabilities):
    return Provider(
        name, Capabilities(channel=channel, **{"polling": True, "webhooks": True} | capabilities), available
    )


class Trip:
    """One itinerary, driven input by input, for what a scenario cannot script."""

    def __init__(self, *sms_providers, **policy):
        accounts = {SMS: list(sms_providers) or [provider("texts")], MAIL: [provider("mail", MAIL)]}
        self.world = SimulatedWorld(Policy(**{"jitter": 0} | policy), RENDERER, accounts)
        self.itinerary = Itinerary("IT-1")
        self.elapsed = 0
        self.steps, self.actions, self.standings = [], [], {}

    def give(self, input, at=None):
        self.elapsed = self.elapsed if at is None else at
        decision = checked_decide(self.itinerary, input, DAYTIME.timestamp() + self.elapsed, self.world)
        self.steps += decision.steps
        self.actions += decision.actions
        self.standings |= {each.notification_id: each for each in decision.standings}
        return decision

    def change(self, happening):
        return self.give(Changed(ItineraryChanged.model_validate(happening["event"])), happening["at"])

    def cancel(self, **more):
        return self.change(event(self.elapsed, 1, CANCELLED, **more))

    def tick(self, at=None):
        return self.give(Tick(), at)

    def queued(self):
        return [(each.channel, each.provider) for each in self.actions if isinstance(each, SendDue)]

    def claim(self, channel=SMS):
        """Claim the oldest queued send. Gives the `Send`, if the core lets it go."""
        due = next(each for each in self.actions if isinstance(each, SendDue) and each.channel is channel)
        self.actions.remove(due)
        decision = self.give(Claim(due.notification_id, channel, due.provider))
        return next((each for each in decision.actions if isinstance(each, Send)), None)

    def answer(self, send, verdict=Verdict.ACCEPTED, at=None, **more):
        answer = Answer(verdict, "m-1" if verdict is Verdict.ACCEPTED else None, **more)
        return self.give(Answered(send.notification_id, send.message.channel, send.request, answer), at)

    def report(self, send, delivery=Delivery.DELIVERED, at=None, **more):
        receipt = Receipt(delivery, **more)
        return self.give(Reported(send.notification_id, send.message.channel, send.provider, receipt), at)

    def of(self, contact_id="ana"):
        """Where the contact's latest notification stands."""
        return [each for each in self.standings.values() if each.contact_id == contact_id][-1]

    def recorded(self, type):
        return [step for step in self.steps if step.type == type]

    @property
    def agenda(self):
        return agenda(self.itinerary)
