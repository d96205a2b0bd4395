"""One provider account's queue: the most urgent send goes first, and polls use the turns that are left."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from itertools import count
from typing import Any

import structlog
from sortedcontainers import SortedList

from connectors.base import Connector
from streams.agents.owner import Owner
from streams.agents.pacing import Turns
from streams.agents.sender import Sender
from streams.core.effects import PollDue, SendDue
from streams.core.inputs import Deferred, Polled
from streams.runtime.cursor import Slices
from streams.runtime.health import Health
from streams.runtime.timers import wait_for

Entry = tuple[int, float, int, Owner, bytes, SendDue]
"""Starts with what orders the queue: rank, deadline and arrival."""

REVIEW = 1.0
"""Seconds between looks for queued sends whose turn would come too late."""
REVIEWED_PER_SECOND = 25_000
"""A long queue is looked at less often, which bounds what looking costs."""

log = structlog.get_logger()


class Dispatcher:
    def __init__(
        self, connector: Connector[Any], sender: Sender, available: Callable[[], bool], health: Health
    ) -> None:
        self.turns = Turns(connector.settings.rate)
        self.sender = sender
        self.sends: SortedList[Entry] = SortedList()
        self.polling = 0
        self._connector, self._available, self._health = connector, available, health
        self._limit = connector.settings.max_in_flight
        self._polls: deque[tuple[Owner, bytes, PollDue]] = deque()
        self._order = count()
        self._stirred = sender.freed

    def queue_send(self, owner: Owner, handle: bytes, due: SendDue) -> None:
        if due in owner.claimed_early:  # In the queue, it would keep newer sends from the same shortcut.
            owner.claimed_early.remove(due)
            return
        self.sends.add((due.rank, due.deadline, next(self._order), owner, handle, due))
        self.stir()

    def offer(self, owner: Owner, handle: bytes, due: SendDue) -> None:
        """Claim a send ahead of its command, if that takes nobody's turn."""
        free = not self.sends and self.sender.claimed < self._limit and not self.turns.wait(time.monotonic())
        if free and self._claim(owner, handle, due):
            owner.claimed_early.add(due)

    def _claim(self, owner: Owner, handle: bytes, due: SendDue) -> bool:
        if claimed := self.sender.claim(owner, handle, due):
            self.turns.take(time.monotonic())
        return claimed

    def queue_poll(self, owner: Owner, handle: bytes, due: PollDue) -> None:
        self._polls.append((owner, handle, due))
        self.stir()

    def stir(self) -> None:
        self._stirred.set()

    def drop_departed(self) -> None:
        """Their next owner finds them in the table."""
        self.sends = SortedList(entry for entry in self.sends if not entry[3].leaving)
        self._polls = deque(entry for entry in self._polls if not entry[0].leaving)

    async def review_forever(self) -> None:
        while self._connector.settings.rate:
            await asyncio.sleep(REVIEW + len(self.sends) / REVIEWED_PER_SECOND)
            await self.defer_late()

    async def defer_late(self) -> None:
        """Arrival is too early to tell: others may yet overtake a send, and those ahead of it may be superseded."""
        now, clock, slices = time.time(), time.monotonic(), Slices()
        ahead: set[SendDue] = set()
        for entry in list(self.sends):
            if slices.spent:
                await slices.next()
            owner, handle, due = entry[3:]
            if owner.leaving or not owner.partition.open or due in ahead or not owner.keeper.awaits_turn(due):
                continue
            if (wait := self.turns.wait(clock, len(ahead))) and now + wait > due.deadline:
                self.sends.discard(entry)
                owner.apply(handle, Deferred(due.notification_id, due.channel, wait))
            else:
                ahead.add(due)

    async def dispatch_forever(self) -> None:
        slices = Slices()
        while True:
            if slices.spent:
                await slices.next()
            if (wait := self._step()) is not None:
                self._stirred.clear()
                await wait_for(self._stirred, wait)

    def _step(self) -> float | None:
        """Start one request, or say how long to wait. A send is claimed only when it can leave at once."""
        now = time.monotonic()
        if self.sends and not self._available():  # The core moves these elsewhere, which needs no turn.
            self.sender.claim(*self.sends.pop(0)[3:])
        elif (self.sends or self._polls) and (wait := self.turns.wait(now)):
            return wait
        elif self.sends and self.sender.claimed < self._limit:
            self._claim(*self.sends.pop(0)[3:])
        elif self._polls and self.polling < self._limit:
            self.turns.take(now)
            self.polling += 1
            self._health.spawn(self._poll(*self._polls.popleft()))
        else:
            return 60
        return None

    async def _poll(self, owner: Owner, handle: bytes, due: PollDue) -> None:
        try:
            receipt = None if owner.leaving else await self._connector.poll(due.provider_message_id, due.timeout)
        except Exception as error:  # A team's own connector may break its contract.
            log.error("connector raised", provider=due.provider, exc_info=error)
            receipt = None
        if not owner.leaving:
            owner.apply(handle, Polled(due.notification_id, due.channel, receipt))
        self.polling -= 1
        self.stir()
