"""Plays a scenario: it stands in for the worker, the ingress and the providers, and holds no rule of its own."""

from collections import Counter, deque
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from pydantic import ValidationError

from connectors.gateway import classify
from connectors.vocabulary import Answer, Capabilities, Channel, Delivery, Message, Receipt, Verdict
from schemas.itinerary import ItineraryChanged
from streams.core.agenda import agenda
from streams.core.consent import Choice, normal_phone, read_reply
from streams.core.decide import decide
from streams.core.effects import Decision, OptOutLearned, PollDue, Send, SendDue, Step
from streams.core.inputs import Acknowledged, Answered, Changed, Claim, Input, Polled, Reported, Tick
from streams.core.state import Itinerary
from streams.core.world import Provider
from streams.messages.renderer import Renderer
from streams.mistakes import explain
from streams.simulator.scenario import UNSCRIPTED, Acknowledge, Happening, Reply, Scenario, Scripted
from streams.simulator.trial import Trial, without_jitter
from streams.simulator.world import SimulatedWorld


class _Order(IntEnum):
    """Within one instant. Like the worker, we take in all that has arrived before any timer fires."""

    INPUT = 0
    RECEIPT = 1
    ANSWER = 2
    TIMER = 3


class Request(NamedTuple):
    at: float
    message: Message
    answer: int | str


class Entry(NamedTuple):
    """A line of the timeline: a step of evidence, or a remark on something that left none."""

    at: float
    itinerary_id: str | None
    what: Step | str


class Simulation:
    """What it collects is timed in seconds from the scenario's start."""

    def __init__(self, scenario: Scenario, trial: Trial, renderer: Renderer) -> None:
        self.scenario = scenario
        self._scripts = {Channel.SMS: scenario.sms, Channel.EMAIL: scenario.email}
        accounts = {
            channel: [
                Provider(
                    script.name or f"{channel}-gateway",
                    Capabilities(
                        channel=channel,
                        idempotent=script.idempotent,
                        polling=script.polling,
                        webhooks=script.webhooks,
                        expiry=True,
                    ),
                )
            ]
            for channel, script in self._scripts.items()
        }
        policy = trial.policy if scenario.jitter else without_jitter(trial.policy)
        self.world = SimulatedWorld(policy, renderer, accounts, trial.ingress.public_url.rstrip("/"))
        self.start = self.now = scenario.start.timestamp()
        self.itineraries: dict[str, Itinerary] = {}
        self.requests: list[Request] = []
        self.polls: list[tuple[float, Channel]] = []
        self.entries: list[Entry] = []
        self.dead_letters: list[tuple[float, str]] = []

        self._due: list[tuple[float, _Order, int, Callable[[], None]]] = []
        self._serial = count()
        self._inputs: deque[tuple[str, Input]] = deque()
        self._wake_at: dict[str, float | None] = {}
        self._asked: Counter[Channel] = Counter()
        self._delivery: dict[str, Delivery] = {}
        for happening in scenario.inputs:
            self.schedule(happening.at, partial(self._happen, happening))

    @property
    def elapsed(self) -> float:
        return round(self.now - self.start, 3)

    def schedule(self, at: float, action: Callable[[], None]) -> None:
        self._at(self.start + at, _Order.INPUT, action)

    def give(self, itinerary_id: str, input: Input) -> None:
        """Have the core decide on `input` at the present instant."""
        self._inputs.append((itinerary_id, input))

    def run(self) -> None:
        """Until nothing is due."""
        while self._due:
            at, _, _, action = heappop(self._due)
            self.now = max(self.now, at)
            action()
            while self._inputs:
                self._take(*self._inputs.popleft())

    def decide(self, itinerary: Itinerary, input: Input) -> Decision:
        return decide(itinerary, input, self.now, self.world)

    def _at(self, when: float, order: _Order, action: Callable[[], None]) -> None:
        heappush(self._due, (when, order, next(self._serial), action))

    def _take(self, itinerary_id: str, input: Input) -> None:
        itinerary = self.itineraries.setdefault(itinerary_id, Itinerary(itinerary_id))
        decision = self.decide(itinerary, input)
        self.entries += [Entry(self.elapsed, itinerary_id, step) for step in decision.steps]
        for action in decision.actions:
            match action:
                case SendDue():
                    self.give(itinerary_id, Claim(action.notification_id, action.channel, action.provider))
                case Send():
                    self._send(itinerary_id, action)
                case PollDue():
                    self.polls.append((self.elapsed, action.channel))
                    receipt = Receipt(self._delivery.get(action.provider_message_id, Delivery.PENDING))
                    self.give(itinerary_id, Polled(action.notification_id, action.channel, receipt))
                case OptOutLearned():
                    self._choose(action.phone, stop=True)
        wake_at = agenda(itinerary).wake_at
        if wake_at is not None and wake_at != self._wake_at.get(itinerary_id):
            self._at(wake_at, _Order.TIMER, partial(self._wake, itinerary_id, wake_at))
        self._wake_at[itinerary_id] = wake_at

    def _wake(self, itinerary_id: str, wake_at: float) -> None:
        if self._wake_at[itinerary_id] == wake_at:
            self._wake_at[itinerary_id] = None
            self.give(itinerary_id, Tick())

    def _happen(self, happening: Happening) -> None:
        if happening.reply:
            self._reply(happening.reply)
        elif happening.acknowledge:
            self._acknowledge(happening.acknowledge)
        else:
            try:
                event = ItineraryChanged.model_validate(happening.event)
            except ValidationError as error:
                self.dead_letters.append((self.elapsed, explain(error)))
                self._remark(f"An event became a dead letter: {explain(error)}.")
            else:
                self.give(event.itinerary_id, Changed(event))

    def _reply(self, reply: Reply) -> None:
        phone, stop = normal_phone(reply.sender), read_reply(reply.text)
        if phone is None or stop is None:
            self._remark(f"{reply.sender} replied {reply.text!r}, which changes nothing.")
        else:
            self._remark(f"{phone} replied {reply.text!r}, which means {'STOP' if stop else 'START'}.")
            self._choose(phone, stop=stop)

    def _choose(self, phone: str, *, stop: bool) -> None:
        self.world.choose(phone, Choice(stop, self.now))
        for itinerary_id, itinerary in self.itineraries.items():
            if phone in agenda(itinerary).waiting_phones:
                self.give(itinerary_id, Tick())

    def _acknowledge(self, who: Acknowledge) -> None:
        itinerary = self.itineraries.get(who.itinerary_id) or Itinerary(who.itinerary_id)
        theirs = [each for each in itinerary.notifications.values() if each.contact_id == who.contact_id]
        seen = [each for each in theirs if itinerary.may_have_left(each)]
        for notification in seen:
            self.give(who.itinerary_id, Acknowledged(notification.id))
        if not seen:
            self._remark(f"{who.contact_id} has no message about {who.itinerary_id} to acknowledge.")

    def _remark(self, remark: str) -> None:
        self.entries.append(Entry(self.elapsed, None, remark))

    def _send(self, itinerary_id: str, send: Send) -> None:
        channel = send.message.channel
        script, number = self._scripts[channel].requests, self._asked[channel]
        self._asked[channel] += 1
        scripted = script[number] if number < len(script) else UNSCRIPTED
        self.requests.append(Request(self.elapsed, send.message, scripted.answer))
        message_id = f"message-{send.message.idempotency_key}"
        answered = Answered(send.notification_id, channel, send.request, self._answer(scripted, message_id))
        if scripted.answer == "timeout":
            self._at(self.now + send.timeout, _Order.ANSWER, partial(self.give, itinerary_id, answered))
        else:
            self.give(itinerary_id, answered)
        for delay, delivery in scripted.receipts:
            self._at(self.now + delay, _Order.RECEIPT, partial(self._report, itinerary_id, send, message_id, delivery))

    def _answer(self, scripted: Scripted, message_id: str) -> Answer:
        if isinstance(scripted.answer, int):
            return classify(scripted.answer, scripted.retry_after, self.now, message_id)
        return Answer(Verdict.NEVER_LEFT if scripted.answer == "unreachable" else Verdict.UNKNOWN)

    def _report(self, itinerary_id: str, send: Send, message_id: str, delivery: Delivery) -> None:
        self._delivery[message_id] = delivery
        channel = send.message.channel
        if self._scripts[channel].webhooks:
            receipt = Receipt(delivery, provider_message_id=message_id)
            self.give(itinerary_id, Reported(send.notification_id, channel, send.provider, receipt))
