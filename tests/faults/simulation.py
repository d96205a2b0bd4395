"""The real core, rows and recorder in a made-up world where everything goes wrong. A seed decides all of it."""

import random
from functools import cache, partial
from heapq import heappop, heappush
from itertools import count

from connectors.vocabulary import Answer, Capabilities, Channel, Delivery, Receipt, Verdict
from schemas.itinerary import ItineraryChanged
from streams.agents.rows import Dossier, Head, Rows
from streams.core.agenda import agenda
from streams.core.decide import decide
from streams.core.effects import PollDue, Send, SendDue
from streams.core.inputs import Answered, Changed, Claim, Deferred, Inherited, Polled, Reported, Tick, Withdrawn
from streams.core.policy import Policy
from streams.core.state import Itinerary
from streams.core.world import Provider
from streams.evidence.keyring import Keyring
from streams.evidence.recorder import Chain, Recorder
from streams.evidence.settings import generate_keys
from streams.messages.renderer import Renderer
from streams.sandbox.config import gateway_providers
from streams.settings import Settings
from streams.simulator.world import SimulatedWorld
from streams.topics import handle_of
from tests.faults.load import event, story
from tests.faults.observed import Change, Request, Run, read_step

START = 1_800_000_000.0
TRIPS = 3
GAPS = (0, 0.1, 1, 20, 50, 200)
GRACE = 3
"""More than a send can spend queued, deferred or withdrawn here."""
MAX_STEPS = 5000
ANSWERS = {
    # The verdict, and whether the provider took the message.
    (Verdict.ACCEPTED, True): 12,
    (Verdict.UNKNOWN, True): 2,
    (Verdict.UNKNOWN, False): 2,
    (Verdict.THROTTLED, False): 2,
    (Verdict.NEVER_LEFT, False): 2,
    (Verdict.REFUSED, False): 1,
    (Verdict.INVALID_DESTINATION, False): 1,
    (Verdict.OPTED_OUT, False): 1,
}
FATES = {
    (Delivery.DELIVERED,): 6,
    (Delivery.FAILED,): 1,
    (Delivery.EXPIRED,): 1,
    (Delivery.UNKNOWN,): 1,
    (Delivery.DELIVERED, Delivery.FAILED): 1,
    (): 1,
}


@cache
def _tools():
    unreached = "http://127.0.0.1:1"
    settings = Settings(
        kafka={"bootstrap": "127.0.0.1:1"},
        registry={"url": unreached},
        keys=generate_keys(),
        providers=gateway_providers(unreached),
    )
    keyring, topics = Keyring(settings.keys), settings.topics
    recorder = Recorder(settings, keyring, dict.fromkeys((topics.audit, topics.outcomes, topics.keys), 1))
    return topics.audit, Rows(keyring), recorder, Renderer(settings.messages)


class Simulation:
    """One partition. With `crash_at` (a step, and whether it commits first) that is the only crash; else luck decides.

    Every step loads its itinerary from the rows, so anything that a decision changes and does not store is lost.
    """

    def __init__(self, seed, crash_at=None):
        self._luck, self._crash_at = random.Random(seed), crash_at
        luck = self._luck
        self._audit_topic, self._rows, self._recorder, renderer = _tools()
        self._offers = {
            channel: Capabilities(
                channel=channel,
                idempotent=luck.random() < 0.3,
                polling=luck.random() < 0.7,
                webhooks=luck.random() < 0.7,
            )
            for channel in Channel
        }
        accounts = {
            channel: [Provider(f"{channel}-{number}", offer) for number in range(luck.randint(1, 2))]
            for channel, offer in self._offers.items()
        }
        policy = Policy(attention_wait=0, poll_for=luck.choice((30, 300)))
        self._world = SimulatedWorld(policy, renderer, accounts)
        self.run = Run([], [], [], 0, policy.fallback_after, GRACE)
        self.values = []
        """The audit topic's bytes."""
        self.steps = 0
        self._now, self._future, self._order = START, [], count()
        self._table, self._agendas, self._histories = {}, {}, {}
        self._tenure, self._down, self._backlog, self._inherited = 0, False, [], set()

    def play(self):
        for trip in range(TRIPS):
            for delay, change in story(trip, self._luck, GAPS):
                self.run.changes.append(change)
                changed = Changed(ItineraryChanged.model_validate(event(change, START + change.version)))
                self._after(delay, self._consume, change.itinerary_id, changed)
        while self._future:
            assert self.steps < MAX_STEPS, "the core never comes to rest"
            self._now, _, happen = heappop(self._future)
            happen()
        self.run.audit = [read_step(0, value) for value in self.values]
        return self.run

    def _after(self, delay, action, *arguments):
        heappush(self._future, (self._now + delay, next(self._order), partial(action, *arguments)))

    def _pick(self, weighted):
        return self._luck.choices(list(weighted), weighted.values())[0]

    # The owner

    def _consume(self, name, cause):
        """An input from a topic, which is read again until its effects are committed."""
        if self._down or not self._step(name, cause):
            self._backlog.append((name, cause))

    def _own(self, tenure, name, cause):
        """An input from the owner's memory, which a crash loses."""
        if tenure == self._tenure and name in self._inherited:
            self._inherited.remove(name)
            self._step(name, Inherited())
        return tenure == self._tenure and self._step(name, cause)

    def _tick(self, tenure, name):
        if (wake_at := self._agendas[name].wake_at) is not None and wake_at <= self._now + 1e-6:
            self._now = max(self._now, wake_at)
            self._own(tenure, name, Tick())

    def _step(self, name, cause):
        """True if it was committed."""
        self.steps += 1
        if self._crash_at:
            crashes, commits = self.steps == self._crash_at[0], self._crash_at[1]
        else:
            crashes, commits = self._luck.random() < 0.04, self._luck.random() < 0.5
        tenure, handle = self._tenure, handle_of(name)
        stored = self._rows.load(self._table, handle)
        dossier = stored or Dossier(handle, Head(Chain()), Itinerary(name))
        decision = decide(dossier.itinerary, cause, self._now, self._world)
        plan = agenda(dossier.itinerary)
        place = {"now": self._now, "partition": 0, "partition_sequence": len(self.values)}
        records = self._recorder.record(
            dossier.head.chain, dossier.itinerary, decision, at_rest=not plan.open, headers=None, **place
        )
        if crashes:
            self._crash()
            if not commits:
                return False
        self._table |= self._rows.store(dossier, decision, new=stored is None)
        self.values += [record.value for record in records if record.topic == self._audit_topic]
        self._agendas[name] = plan
        if plan.wake_at is not None:
            self._after(max(0, plan.wake_at - self._now), self._tick, tenure, name)
        for action in decision.actions:
            self._act(tenure, name, action)
        return True

    def _act(self, tenure, name, action):
        luck, delay = self._luck, self._luck.uniform(0, 0.3)
        if isinstance(action, SendDue):
            if luck.random() < 0.03:
                self._after(delay, self._own, tenure, name, Deferred(action.notification_id, action.channel, 0.3))
            for _ in range(luck.choice((1, 1, 2))):
                claim = Claim(action.notification_id, action.channel, action.provider)
                self._after(delay := delay + luck.uniform(0, 0.1), self._own, tenure, name, claim)
        elif isinstance(action, Send):
            self._after(delay, self._call, tenure, name, action)
        elif isinstance(action, PollDue):
            self._after(delay, self._poll, tenure, name, action)

    def _crash(self):
        self._tenure += 1
        self._down, outage = True, self._luck.choice((0.1, 10, 60))
        self.run.outages.append((self._now, self._now + outage))
        self._after(outage, self._recover)

    def _recover(self):
        tenure, backlog = self._tenure, self._backlog
        self._down, self._backlog = False, []
        self._inherited = {name for name, plan in self._agendas.items() if plan.outstanding}
        for name, cause in backlog:
            self._consume(name, cause)
        for name, plan in list(self._agendas.items()):
            if name in self._inherited:
                self._own(tenure, name, Tick())
            elif plan.wake_at is not None:
                self._after(max(0, plan.wake_at - self._now), self._tick, tenure, name)

    # The provider

    def _call(self, tenure, name, send):
        luck, channel = self._luck, send.message.channel
        if tenure != self._tenure and luck.random() < 0.5:  # Else the former owner was only frozen.
            return
        if luck.random() < 0.03:
            self._settle(tenure, name, Withdrawn(send.notification_id, channel, send.request))
        else:
            answered = Answered(send.notification_id, channel, send.request, self._request(name, send))
            self._after(luck.choice((0.1, 0.1, 2, 10)), self._settle, tenure, name, answered)

    def _settle(self, tenure, name, result):
        """A result that its owner could not commit is lost, or comes late, perhaps twice."""
        if not self._own(tenure, name, result):
            for _ in range(self._luck.randint(0, 2)):
                self._after(self._luck.choice((0, 20, 100)), self._consume, name, result)

    def _request(self, name, send):
        luck, message, (verdict, takes) = self._luck, send.message, self._pick(ANSWERS)
        if verdict is Verdict.NEVER_LEFT:
            return Answer(verdict)
        offer, message_id = self._offers[message.channel], f"{send.provider}/{message.idempotency_key}"
        taken = takes and not (offer.idempotent and message_id in self._histories)
        fate = self._pick(FATES) if taken else ()
        tells, delivered = Change.told_in(message.text), Delivery.DELIVERED in fate
        self.run.ledger.append(Request(self._now, message.idempotency_key, message.channel, tells, taken, delivered))
        if taken:
            pace = luck.choice((0.01, 3, 40, 100))
            history = [(pace * place, state) for place, state in enumerate((Delivery.PENDING, *fate))]
            self._histories[message_id] = [(self._now + delay, state) for delay, state in history]
            for delay, state in history if offer.webhooks else ():
                receipt = Receipt(state, provider_message_id=message_id)
                report = Reported(send.notification_id, message.channel, send.provider, receipt)
                for _ in range(luck.choice((0, 1, 1, 1, 2))):
                    self._after(delay + luck.choice((0, 0, 5, 60)), self._consume, name, report)
        return Answer(
            verdict,
            message_id if verdict is Verdict.ACCEPTED else None,
            luck.choice((None, 0, 5, 90)) if verdict is Verdict.THROTTLED else None,
        )

    def _poll(self, tenure, name, due):
        state = [state for at, state in self._histories[due.provider_message_id] if at <= self._now][-1]
        receipt = None if self._luck.random() < 0.1 else Receipt(state)
        self._own(tenure, name, Polled(due.notification_id, due.channel, receipt))
