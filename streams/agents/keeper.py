"""One transition: load an itinerary, let the core decide, and write all that follows into one transaction."""

import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

import structlog

from connectors.vocabulary import Channel
from schemas.evidence import StepType
from streams import metrics
from streams.agents.commands import command_record
from streams.agents.rows import DUE, Dossier, Due, Head, Rows
from streams.agents.surroundings import Surroundings
from streams.agents.tally import tally
from streams.core.agenda import agenda
from streams.core.decide import decide
from streams.core.effects import Decision, OptOutLearned, PollDue, Send, SendDue, Step
from streams.core.inputs import Input, Tick
from streams.core.machines import Acceptance
from streams.core.state import Itinerary
from streams.dead_letters import TIMER, Source, dead_letter
from streams.evidence.keyring import Keyring
from streams.evidence.recorder import Chain, Recorder
from streams.logs import whereabouts
from streams.mistakes import Mistake
from streams.runtime.cursor import Fetched
from streams.runtime.outbox import MAX_RECORD_BYTES, Record
from streams.runtime.partition import Partition
from streams.runtime.table import DiskFault
from streams.runtime.timers import Timers
from streams.switches import Kind, Switch
from streams.topics import Topics

CACHED_NOTIFICATIONS = 3000
RETRY_AFTER_FAULT = 3600
"""An itinerary whose timer raised is tried again after this long, so that a corrected release picks it up."""
_AWAITED = {SendDue, Send}

log = structlog.get_logger()


@dataclass(frozen=True)
class Tools:
    """What all of a worker's partitions share."""

    topics: Topics
    keyring: Keyring
    rows: Rows
    recorder: Recorder
    world: Surroundings


@dataclass(frozen=True, slots=True)
class Origin:
    """The record that an input came from."""

    topic: str
    record: Fetched


class Oversized(Exception):
    pass


class Keeper:
    """The itineraries of one partition. Nothing here awaits."""

    def __init__(self, partition: Partition, tools: Tools) -> None:
        self._partition, self._tools = partition, tools
        self._cache: OrderedDict[bytes, tuple[Dossier, int]] = OrderedDict()
        self._cached = 0
        self.timers = Timers()
        self.open: dict[bytes, Due] = {}
        self._woken: dict[bytes, float] = {}
        self._queued: dict[tuple[str, Channel], SendDue] = {}

    def apply(
        self, handle: bytes, cause: Input, *, itinerary_id: str | None = None, origin: Origin | None = None
    ) -> Decision | None:
        """None if there is no such itinerary, or if the core failed and the input is now a dead letter.

        Only with an `itinerary_id` can the input start an itinerary.
        """
        world = self._tools.world
        if isinstance(cause, Tick):
            self._woken.pop(handle, None)
        try:
            return self._transit(handle, itinerary_id, origin, lambda it, now: decide(it, cause, now, world))
        except (Mistake, DiskFault):
            raise
        except Exception as error:
            self._discard(handle, itinerary_id, origin, cause, error)
            return None

    def dead_letter(self, origin: Origin | None, reason: str) -> None:
        number, tools = self._partition.number, self._tools
        if origin:
            source, record = Source(origin.topic, number, origin.record.offset), origin.record
            letter = dead_letter(tools.topics, tools.keyring, source, reason, record.key, record.value, record.headers)
        else:
            letter = dead_letter(
                tools.topics, tools.keyring, Source(TIMER, number, time.time_ns()), reason, None, None, None
            )
        self._partition.write({}, [letter])
        metrics.DEAD_LETTERS.labels("worker").inc()
        log.error("dead letter written", partition=number, reason=reason)

    def evict(self, handle: bytes) -> Dossier | None:
        dossier, weight = self._cache.pop(handle, (None, 0))
        self._cached -= weight
        return dossier

    def _transit(
        self,
        handle: bytes,
        itinerary_id: str | None,
        origin: Origin | None,
        decider: Callable[[Itinerary, float], Decision],
        not_before: float = 0,
    ) -> Decision | None:
        partition, tools, now = self._partition, self._tools, time.time()
        # The dossier is changed in place. Out of the cache until the end, it is simply dropped if anything raises.
        dossier = self.evict(handle) or tools.rows.load(partition, handle)
        new = dossier is None
        if dossier is None:
            if itinerary_id is None:
                metrics.UNMATCHED_OBSERVATIONS.inc()
                return None
            dossier = Dossier(handle, Head(Chain()), Itinerary(itinerary_id))
        head, itinerary = dossier.head, dossier.itinerary
        if itinerary_id not in (None, itinerary.itinerary_id):
            raise LookupError("two itinerary ids share a handle")
        if origin and origin.topic == tools.topics.changes:
            head.traceparent = dict(origin.record.headers).get("traceparent")

        decision = decider(itinerary, now)

        plan = agenda(itinerary)
        head.keep_until = max(plan.keep_until, head.keep_until or now + 30 * 86400)
        records = tools.recorder.record(
            head.chain,
            itinerary,
            decision,
            now=now,
            partition=partition.number,
            partition_sequence=partition.progress.counter,
            at_rest=not plan.open,
            headers=[("traceparent", head.traceparent)] if head.traceparent else None,
        )
        records += self._messengers(itinerary.itinerary_id, decision, now)
        rows = tools.rows.store(dossier, decision, new=new)
        due = None
        if plan.open:
            phones = tuple(map(tools.world.phone_lookup, plan.waiting_phones))
            wake_at = not_before or plan.wake_at
            due = Due(wake_at, plan.outstanding, plan.unsent_since, plan.pending_since, phones)
        if due != self.open.get(handle):
            rows[DUE + handle] = None if due is None else tools.rows.seal(due)
        values = [*rows.values(), *[record.value for record in records]]
        if max(map(len, filter(None, values)), default=0) > MAX_RECORD_BYTES:
            raise Oversized

        if rows or records:
            partition.write(rows, records)
        if not _AWAITED.isdisjoint(map(type, decision.actions)):
            partition.press()
        partition.progress.counter += len(decision.steps)
        self.remember(handle, due)
        self._note_queued(itinerary, decision)
        self._keep(dossier)
        tally(itinerary.itinerary_id, decision, now)
        return decision

    def wake(self, handle: bytes, now: float) -> None:
        """Make its timer due, whatever other input comes before the timer fires."""
        self.timers.set(handle, self._woken.setdefault(handle, now))

    def remember(self, handle: bytes, due: Due | None) -> None:
        self.timers.set(handle, self._woken.get(handle, None if due is None else due.wake_at))
        if due is None:
            self.open.pop(handle, None)
        else:
            self.open[handle] = due

    def awaits_turn(self, due: SendDue) -> bool:
        """False for a stale command, which will use no turn. It reads no row, so a whole queue can be asked about."""
        return self._queued.get((due.notification_id, due.channel)) == due

    def _note_queued(self, itinerary: Itinerary, decision: Decision) -> None:
        for action in decision.actions:
            if isinstance(action, SendDue):
                self._queued[action.notification_id, action.channel] = action
        for name in decision.touched:
            notification = itinerary.notifications[name]
            for channel, leg in (Channel.SMS, notification.sms), (Channel.EMAIL, notification.email):
                if leg is None or leg.acceptance is not Acceptance.QUEUED:
                    self._queued.pop((name, channel), None)

    def _messengers(self, itinerary_id: str, decision: Decision, now: float) -> list[Record]:
        tools, records = self._tools, []
        for action in decision.actions:
            if isinstance(action, (SendDue, PollDue)):
                records.append(command_record(tools.topics, self._partition.number, itinerary_id, action))
            elif isinstance(action, OptOutLearned):
                switch = Switch(Kind.OPT_OUT, tools.world.phone_lookup(action.phone), on=True, at=now)
                records.append(switch.record(tools.topics))
        return records

    def _keep(self, dossier: Dossier) -> None:
        weight = max(1, len(dossier.itinerary.notifications))
        while self._cache and self._cached + weight > CACHED_NOTIFICATIONS:
            self.evict(next(iter(self._cache)))
        self._cache[dossier.handle] = dossier, weight
        self._cached += weight

    def _discard(
        self, handle: bytes, itinerary_id: str | None, origin: Origin | None, cause: Input, error: Exception
    ) -> None:
        """Only this transition is lost: its input becomes a dead letter, and an operator is asked to call."""
        reason = f"{type(cause).__name__} for itinerary handle {handle.hex()} raised {whereabouts(error)}"
        self.dead_letter(origin, reason)
        failure = Decision(steps=[Step(type=StepType.DECISION_FAILED, reason=type(error).__name__)])
        retry_at = 0 if origin else time.time() + RETRY_AFTER_FAULT
        try:
            self._transit(handle, itinerary_id, None, lambda *_: failure, retry_at)
        except DiskFault:
            raise
        except Exception as again:  # Its very rows are at fault.
            log.error("cannot record a failed decision", handle=handle.hex(), exc_info=again)
