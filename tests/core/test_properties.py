"""What must hold for any order of versions and any behaviour of providers. The harness adds its checks of each step."""

import random

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from connectors.vocabulary import Answer, Delivery, Receipt, Verdict
from streams.core.consent import Choice
from streams.core.effects import PollDue, Send, SendDue
from streams.core.inputs import (
    Acknowledged,
    Answered,
    Claim,
    Deferred,
    EmailOrdered,
    Erased,
    Inherited,
    Polled,
    ReachedByPhone,
    Reported,
    Withdrawn,
)
from streams.simulator.result import result
from streams.simulator.simulation import Simulation
from tests.core.harness import (
    BEN,
    CANCELLED,
    DAYTIME,
    HOUR,
    MAIL,
    PHONE,
    REINSTATED,
    SMS,
    Played,
    Trip,
    change,
    delay,
    event,
    gate,
    play,
    provider,
    seat,
)

seeded = settings(
    max_examples=200, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
QUICK = {"poll_for": 400}
FIRST_VALUES = {"gate": "G0", "terminal": "T0", "status": "reinstated"}

answers = st.fixed_dictionaries(
    {
        "answer": st.sampled_from([202, 202, 202, 400, 401, 429, 503, "timeout", "unreachable"]),
        "retry_after": st.sampled_from([None, "5", "100", "4000"]),
        "receipts": st.lists(
            st.tuples(st.integers(1, 300), st.sampled_from(["pending", "delivered", "failed", "expired"])), max_size=2
        ),
    }
).map(lambda each: each if each["answer"] in (202, 503, "timeout") else each | {"receipts": []})
providers = st.fixed_dictionaries(
    {
        "sms": st.lists(answers, max_size=8),
        "email": st.lists(answers, max_size=8),
        "idempotent": st.booleans(),
        "webhooks": st.booleans(),
    }
)


@st.composite
def histories(draw):
    """Versions 1 to n of one itinerary, arriving in any order and some twice, with the values that stand at the end."""
    contacts = draw(st.sampled_from([[{}], [{"email": None}], [{}, BEN], [{}, BEN | {"phone": PHONE}]]))
    values = {(segment, kind): value for segment in ("S1", "S3") for kind, value in FIRST_VALUES.items()}
    versions = []
    for version in range(1, draw(st.integers(1, 6)) + 1):
        changes = []
        for segment, kind in draw(st.lists(st.sampled_from(sorted(values)), min_size=1, max_size=3, unique=True)):
            old = values[segment, kind]
            if kind == "status":
                new = "cancelled" if old == "reinstated" else "reinstated"
                changes.append({"kind": new, "segment_id": segment})
            else:
                new = draw(st.sampled_from([f"{old[0]}{n}" for n in range(3) if n != int(old[1])]))
                changes.append(change(kind, old, new, segment_id=segment))
            values[segment, kind] = new
        versions.append(event(0, version, *changes, contacts=contacts, occurred=version - 10))
    arrivals = draw(st.permutations(versions + draw(st.lists(st.sampled_from(versions), max_size=2))))
    at = 0
    return [each | {"at": (at := at + draw(st.sampled_from([0, 1, 7, 20, 50, 200])))} for each in arrivals], values


class Overheard(Played):
    """Its messages are their news as JSON, so that a property reads what providers got, not the core's state."""

    def __init__(self, *args):
        super().__init__(*args)
        self.world.render = lambda notice, channel: msgspec.structs.replace(
            self.world.renderer.render(notice, channel),
            text=msgspec.json.encode([(news.segment_id, news.kind, news.current) for news in notice.news]).decode(),
        )

    def heard(self, contact):
        """Each request to the contact, with its values by fact, and whether it may have left."""
        for request in self.requests:
            if request.message.to in (contact.phone, contact.email):
                said = {
                    (segment, "status" if value is None else kind): value or kind
                    for segment, kind, value in msgspec.json.decode(request.message.text)
                }
                yield said, request.answer in (202, 503, "timeout")

    def is_on_record_as_unreached(self, contact_id, segment, kind):
        kinds = ("cancelled", "reinstated") if kind == "status" else (kind,)
        telling = [
            each
            for each in self.notifications
            if each.contact_id == contact_id
            and any(item.segment_id == segment and item.kind in kinds and not item.reminder for item in each.items)
        ]
        called = {step.notification_id for step in self.steps("call_needed")}
        return bool(telling) and telling[-1].outcome == "unreached" and telling[-1].id in called


@seeded
@given(histories(), providers)
def test_the_last_value_sent_for_each_useful_fact_is_the_current_one(history, behaviour):
    inputs, values = history
    played = play(*inputs, kind=Overheard, policy=QUICK, **behaviour)
    for contact_id, contact in played.itineraries["IT-1"].contacts.items():
        tried, left = {}, {}
        for said, may_have_left in played.heard(contact):
            tried |= said
            left |= said if may_have_left else {}
        for (segment, kind), value in values.items():
            if kind != "status" and values[segment, "status"] == "cancelled":
                continue
            if left.get((segment, kind), FIRST_VALUES[kind]) != value:
                # Providers may refuse everything, but then we tried, and know whom to call.
                assert tried[segment, kind] == value
                assert played.is_on_record_as_unreached(contact_id, segment, kind)


@seeded
@given(histories(), providers)
def test_no_standing_cancellation_goes_untold_unless_on_record_as_unreached(history, behaviour):
    inputs, values = history
    played = play(*inputs, kind=Overheard, policy=QUICK, **behaviour)
    failed = {
        step.idempotency_key for step in played.steps("delivery_observed") if step.status in ("failed", "expired")
    }
    played.requests = [each for each in played.requests if each.message.idempotency_key not in failed]
    for contact_id, contact in played.itineraries["IT-1"].contacts.items():
        for fact in (fact for fact, value in values.items() if value == "cancelled"):
            told = any(may_have_left and said.get(fact) == "cancelled" for said, may_have_left in played.heard(contact))
            assert told or played.is_on_record_as_unreached(contact_id, *fact)


@settings(seeded, max_examples=60)
@given(histories(), providers)
def test_storing_and_loading_at_every_step_changes_no_decision(history, behaviour):
    reloaded, kept = (
        play(*history[0], kind=kind, policy=QUICK, jitter=True, **behaviour) for kind in (Played, Simulation)
    )
    assert reloaded.entries == kept.entries
    assert result(reloaded) == result(kept)


class Storm:
    """Gives one itinerary every kind of input, early, late and twice, while the world shifts under it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.idempotent = self.random.random() < 0.5
        self.trip = Trip(jitter=0.2, poll_for=400, email_first=self.random.random() < 0.2)
        self.trip.elapsed = self.random.choice([0, 7 * HOUR - 100, 18 * HOUR - 300])
        self.set_providers(up=1)
        self.trip.cancel()
        self.sends, self.verdicts = [], {}

    def set_providers(self, up):
        for channel, names in (SMS, ("a", "b")), (MAIL, ("c",)):
            self.trip.world.accounts[channel] = [
                provider(name, channel, self.random.random() < up, idempotent=self.idempotent) for name in names
            ]

    def give(self, input):
        for send in self.trip.give(input).actions:
            if isinstance(send, Send):
                self.check_it_is_no_second_message(send)
                self.sends.append(send)

    def check_it_is_no_second_message(self, send):
        for earlier in self.sends:
            verdict = self.verdicts.get(
                (earlier.notification_id, earlier.message.channel, earlier.request), Verdict.UNKNOWN
            )
            if earlier.message.idempotency_key == send.message.idempotency_key and verdict in (
                Verdict.UNKNOWN,
                Verdict.ACCEPTED,
            ):
                assert self.idempotent
                assert (earlier.provider, earlier.message) == (send.provider, send.message)
        assert DAYTIME.timestamp() + self.trip.elapsed < send.message.expires_at

    def answer(self, send):
        name = send.notification_id, send.message.channel, send.request
        verdict = self.verdicts.setdefault(name, self.random.choice([*Verdict, Verdict.ACCEPTED, None]))
        message_id = "m" if verdict is Verdict.ACCEPTED else None
        self.give(Answered(*name, Answer(verdict, message_id)) if verdict else Withdrawn(*name))

    def work(self, action):
        if isinstance(action, SendDue):
            self.give(Claim(action.notification_id, action.channel, action.provider))
        elif isinstance(action, PollDue):
            self.give(Polled(action.notification_id, action.channel, self.random.choice([None, self.receipt()])))
        elif isinstance(action, Send):
            self.answer(action)

    def receipt(self):
        return Receipt(self.random.choice(list(Delivery)))

    def change(self):
        pick, now = self.random.choice, self.trip.elapsed
        changes = [
            CANCELLED,
            REINSTATED,
            gate("A", pick("ABC")),
            delay(0, pick([0, 10, 50])),
            seat(contact_ids=["ben"]),
        ]
        contacts = [
            {"phone": pick([PHONE, PHONE, None, "+12025550109"]), "marketing_consent": "form"},
            BEN | {"phone": pick([PHONE, BEN["phone"]]), "email": pick([BEN["email"], None])},
        ]
        self.trip.change(
            event(
                now,
                max(1, self.trip.itinerary.version + pick([-1, 0, 1, 1])),
                *(each | {"segment_id": pick(["S1", "S1", "S2", "S9"])} for each in self.random.sample(changes, 2)),
                contacts=pick([contacts, contacts, contacts[1:]]),
                departs=now + pick([50, HOUR, 100 * HOUR]),
                category=pick(["operational"] * 5 + ["marketing"]),
            )
        )

    def step(self):
        pick, trip = self.random.choice, self.trip
        trip.elapsed += pick([0, 0, 1, 10, 40])
        name, channel = pick([*sorted(trip.itinerary.notifications), "0" * 32]), pick([SMS, MAIL])
        rare = [
            lambda: self.give(Inherited()),
            lambda: self.give(pick([Acknowledged(name), ReachedByPhone(name, "olive")])),
            lambda: self.give(EmailOrdered(name, "olive")),
            lambda: self.give(Deferred(name, channel, pick([1, 90]))),
            lambda: self.give(Claim(name, channel, pick("abc"))),
            lambda: self.give(Polled(name, channel, self.receipt())),
            lambda: self.give(Reported(name, channel, pick("abc"), self.receipt())),
            lambda: self.give(Erased(pick(["ana", "ben", "nobody"]), "dpo", "request")),
            lambda: self.answer(pick(self.sends)) if self.sends else None,
            lambda: trip.world.choose(PHONE, Choice(pick([True, False]), trip.elapsed)),
            lambda: setattr(trip.world, "pauses", pick([set(), set(), {channel}])),
            lambda: setattr(trip.world, "shadow", self.random.random() < 0.2),
            lambda: self.set_providers(up=0.6),
        ]
        work = [lambda: self.work(trip.actions.pop(self.random.randrange(len(trip.actions))))] * 5 * bool(trip.actions)
        pick([self.change, trip.tick, pick(rare), pick(rare), *work])()

    def calm(self):
        trip = self.trip
        for _ in range(5000):
            if trip.actions:
                self.work(trip.actions.pop(0))
            elif trip.agenda.wake_at is not None:
                trip.tick(max(trip.elapsed, trip.agenda.wake_at - DAYTIME.timestamp()))
            else:
                return


@pytest.mark.parametrize("seeds", [range(n, 120, 4) for n in range(4)])
def test_any_input_at_any_time_sends_nothing_twice_and_all_work_ends_with_an_outcome(seeds):
    for seed in seeds:
        storm = Storm(seed)
        for _ in range(60):
            storm.step()
        storm.calm()
        assert not storm.trip.agenda.open, f"seed {seed}"
        assert storm.trip.standings.keys() == storm.trip.itinerary.notifications.keys()
        closings = {step.notification_id: step.status for step in storm.trip.recorded("notification_closed")}
        assert closings == {name: each.outcome or "none" for name, each in storm.trip.standings.items()}, f"seed {seed}"
