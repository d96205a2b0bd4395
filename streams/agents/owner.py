"""The owner of one partition: feeds its itineraries their changes, observations and timers."""

import asyncio
import time
from collections.abc import Callable

from streams.admission import open_change
from streams.agents.keeper import Keeper, Origin, Tools
from streams.agents.rows import DUE, Due
from streams.agents.sweeper import Sweeper
from streams.core.effects import Decision, SendDue
from streams.core.inputs import Changed, Erased, Inherited, Input, Tick
from streams.evidence.keyring import UnknownKey
from streams.observations import Address, open_observation
from streams.runtime.cursor import Batch, Slices
from streams.runtime.health import Health
from streams.runtime.partition import Partition
from streams.topics import handle_of

CATCH_UP = 5.0
"""How long waiting input may hold up a deadline. Applying it first spares stale texts and needless emails."""


class Owner:
    def __init__(self, partition: Partition, tools: Tools, health: Health) -> None:
        self.partition = partition
        self.keeper = Keeper(partition, tools)
        self.leaving = False
        """The partition is being handed on, so nothing new may start."""
        self.calls: set[asyncio.Future[None]] = set()
        """One for each claimed send that has no result yet."""
        self.claimed_early: set[SendDue] = set()
        """Sends that were claimed ahead of their commands, which are still on their way back from Kafka."""
        self.caught_up = asyncio.Event()
        self._tools, self._health = tools, health
        self._last_wait = 0.0, 0.0
        self._inherited: set[bytes] = set()
        self._sweeper = Sweeper(partition, self.keeper, tools.rows)
        for key, row in partition.table.scan(DUE):
            handle, due = key[len(DUE) :], tools.rows.due(row)
            self.keeper.remember(handle, due)
            if due.outstanding:
                self._inherited.add(handle)

    async def take(self, batch: Batch) -> list[tuple[bytes, SendDue]]:
        """Apply changes or observations, and return the sends that became due.

        Each record's position is stored in the transaction that holds its effects.
        """
        partition, topic, slices = self.partition, batch.cursor.topic, Slices()
        read = self._read_change if topic == self._tools.topics.changes else self._read_observation
        due: list[tuple[bytes, SendDue]] = []
        for record in batch.records:
            if slices.spent or partition.full:
                await partition.room()
                await slices.next()
            if not partition.open:
                break
            origin = Origin(topic, record)
            try:
                address, cause = read(record.value or b"")
            except UnknownKey as error:
                self.keeper.dead_letter(origin, f"{error}; add that key to every worker, then replay this")
            except Exception as error:
                self.keeper.dead_letter(origin, f"the record cannot be opened: {type(error).__name__}")
            else:
                decision = self.keeper.apply(address.handle, cause, itinerary_id=address.itinerary_id, origin=origin)
                if decision is not None:
                    due += [(address.handle, action) for action in decision.actions if isinstance(action, SendDue)]
                    partition.progress.purges += isinstance(cause, Erased)
            partition.advance(topic, record.offset + 1)
        return due

    def _read_change(self, value: bytes) -> tuple[Address, Input]:
        event = open_change(self._tools.keyring, value)
        return Address(self.partition.number, handle_of(event.itinerary_id), event.itinerary_id), Changed(event)

    def _read_observation(self, value: bytes) -> tuple[Address, Input]:
        observed = open_observation(self._tools.keyring, value)
        return observed.address, observed.observation

    def apply(self, handle: bytes, cause: Input) -> Decision | None:
        """For our own inputs. A former owner's claims are settled first, so that ours are never taken for theirs."""
        if handle in self._inherited:
            self._inherited.remove(handle)
            self.keeper.apply(handle, Inherited())
        return self.keeper.apply(handle, cause)

    def wake(self, wanted: Callable[[Due], bool]) -> None:
        """Have open itineraries look at the world again."""
        now = time.time()
        for handle, due in self.keeper.open.items():
            if wanted(due):
                self.keeper.wake(handle, now)

    async def serve(self) -> None:
        name = f"timers of partition {self.partition.number}"
        await self.partition.catch_up(CATCH_UP)
        # Opt-outs and pauses may have changed while the partition had no owner.
        self.wake(lambda due: due.outstanding or due.unsent_since is not None or bool(due.waiting_phones))
        self.caught_up.set()
        sweeping = self._health.spawn(self._sweeper.sweep_forever())
        try:
            while True:
                self._health.beat(name)
                await self._fire_timers(name)
                await self.keeper.timers.sleep(at_most=5)
        finally:
            sweeping.cancel()
            self._health.rest(name)

    async def _fire_timers(self, name: str) -> None:
        timers, now, slices = self.keeper.timers, time.time(), Slices()
        earliest = timers.earliest()
        if earliest is None or earliest > now:
            return
        # A timer that fell due during the last wait has already spent some of its patience.
        began, ended = self._last_wait
        await self.partition.catch_up(CATCH_UP - max(0, ended - max(began, earliest)))
        self._last_wait = now, time.time()
        for handle in timers.pop_due(now):
            self.apply(handle, Tick())
            if slices.spent:
                self._health.beat(name)
                await self.partition.room()
                await slices.next()

    async def drain(self) -> None:
        self.leaving = True
        self.caught_up.set()
        await asyncio.gather(*self.calls)
