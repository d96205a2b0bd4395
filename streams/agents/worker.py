"""The worker role: the Faust app that owns partitions, and its four agents."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path

import msgspec
import structlog

from connectors.catalogue import make_connector
from streams import metrics
from streams.agents.commands import Command, D, read_delayed_poll, read_send_command
from streams.agents.keeper import Tools
from streams.agents.owner import Owner
from streams.agents.providers import Providers
from streams.agents.rows import Rows
from streams.agents.sender import Result
from streams.agents.surroundings import Surroundings
from streams.agents.switchboard import Switchboard
from streams.core.inputs import Claim, Polled
from streams.evidence.keyring import Keyring
from streams.evidence.recorder import Recorder
from streams.observations import Address, seal_observation
from streams.runtime.app import Stream, add_agent, make_app
from streams.runtime.cursor import Slices
from streams.runtime.health import Health
from streams.runtime.outbox import Outbox
from streams.runtime.ownership import Ownership
from streams.settings import Settings
from streams.switches import Kind, Switch
from streams.topics import handle_of

SHORTCUTS = 50
"""How many of a batch's sends may be claimed in their command's own transaction, which halves their wait."""

log = structlog.get_logger()


class Worker:
    def __init__(
        self, settings: Settings, data_dir: Path, health: Health, schema_ids: Mapping[str, int], changelog_id: str
    ) -> None:
        topics, kafka, keyring = settings.topics, settings.kafka, Keyring(settings.keys)
        self._health = health
        self._connectors = {name: make_connector(account) for name, account in settings.providers.items()}
        world = Surroundings(settings, keyring, {name: each.capabilities for name, each in self._connectors.items()})
        self._tools = Tools(topics, keyring, Rows(keyring), Recorder(settings, keyring, schema_ids), world)
        self._outbox = Outbox(kafka, timeout=None)
        self._forwarding: set[asyncio.Task[None]] = set()
        self._switchboard = Switchboard(kafka, topics.shared, self._flip)
        self._providers = Providers(
            self._connectors,
            world,
            health,
            lease=kafka.session_timeout / 2,
            forward=self._forward,
            on_change=self._reroute,
        )
        self.app = make_app(f"{settings.prefix}.worker", kafka, data_dir, health, copartitioned=True)
        self.app.member = self._ownership = Ownership(
            self.app,
            kafka,
            changelog=topics.changelog,
            changelog_id=changelog_id,
            partitions=topics.partitions,
            inputs=(topics.changes, topics.observations),
            wakers=(topics.send_commands, topics.delayed_polls),
            tenant=lambda partition: Owner(partition, self._tools, health),
            on_assignment=self._share_rates,
        )
        add_agent(self.app, self.changes, topics.changes)
        add_agent(self.app, self.observations, topics.observations)
        add_agent(self.app, self.sends, topics.send_commands)
        add_agent(self.app, self.polls, topics.delayed_polls)

    async def changes(self, stream: Stream) -> None:
        async for owner, batch in self._ownership.batches(stream):
            sends = await owner.take(batch)
            # With more input waiting, newer news may yet replace these, so they take the longer way round.
            if owner.caught_up.is_set() and batch.end >= batch.cursor.end:
                for handle, due in sorted(sends, key=lambda send: send[1].rank)[:SHORTCUTS]:
                    if dispatcher := self._providers.dispatchers.get(due.provider):
                        dispatcher.offer(owner, handle, due)

    async def observations(self, stream: Stream) -> None:
        """Apart from `changes`, so that a receipt never waits behind a storm."""
        await self.changes(stream)

    async def sends(self, stream: Stream) -> None:
        async for owner, handle, due in self._commands(stream, read_send_command):
            if dispatcher := self._providers.dispatchers.get(due.provider):
                dispatcher.queue_send(owner, handle, due)
            else:  # The provider has left the settings. The core chooses again.
                owner.apply(handle, Claim(due.notification_id, due.channel, due.provider))

    async def polls(self, stream: Stream) -> None:
        async for owner, handle, due in self._commands(stream, read_delayed_poll):
            if dispatcher := self._providers.dispatchers.get(due.provider):
                dispatcher.queue_poll(owner, handle, due)
            else:
                owner.apply(handle, Polled(due.notification_id, due.channel, None))

    async def _commands(
        self, stream: Stream, read: Callable[[bytes], Command[D]]
    ) -> AsyncIterator[tuple[Owner, bytes, D]]:
        async for owner, batch in self._ownership.batches(stream):
            await owner.caught_up.wait()
            slices = Slices()
            for record in batch.records:
                if slices.spent:
                    await slices.next()
                if owner.leaving:
                    break
                try:
                    command = read(record.value or b"")
                except msgspec.DecodeError:
                    log.error("unreadable command", topic=batch.cursor.topic, offset=record.offset)
                else:
                    yield owner, handle_of(command.itinerary_id), command.due
            batch.cursor.safe = batch.end

    def _flip(self, switches: list[Switch]) -> None:
        for switch in switches:
            self._tools.world.switches.apply(switch)
        paused = any(switch.kind is Kind.PAUSE for switch in switches)
        stopped = {switch.subject for switch in switches if switch.kind is Kind.OPT_OUT}
        for owner in self._ownership.tenants.values():
            owner.wake(lambda due: paused or not stopped.isdisjoint(due.waiting_phones))

    def _reroute(self) -> None:
        for owner in self._ownership.tenants.values():
            owner.wake(lambda due: due.unsent_since is not None)

    def _share_rates(self, owned: int) -> None:
        for dispatcher in self._providers.dispatchers.values():
            dispatcher.drop_departed()
            dispatcher.turns.share(owned / self._tools.topics.partitions)

    def _forward(self, address: Address, result: Result) -> None:
        record = seal_observation(self._tools.topics, self._tools.keyring, address, result)
        task = self._health.spawn(self._outbox.write([record]))
        self._forwarding.add(task)
        task.add_done_callback(self._forwarding.discard)

    def measure(self) -> None:
        now, keepers = time.time(), [owner.keeper for owner in self._ownership.tenants.values()]
        dues = [due for keeper in keepers for due in keeper.open.values()]
        metrics.PARTITIONS.set(len(keepers))
        metrics.OPEN_ITINERARIES.set(len(dues))
        metrics.PENDING_AGE.labels("unsent").set(now - min([now, *(due.unsent_since or now for due in dues)]))
        metrics.PENDING_AGE.labels("awaiting_delivery").set(
            now - min([now, *(due.pending_since or now for due in dues)])
        )
        metrics.TIMER_LATENESS.set(now - min([now, *(keeper.timers.earliest() or now for keeper in keepers)]))
        for name, dispatcher in self._providers.dispatchers.items():
            metrics.QUEUED_SENDS.labels(name).set(len(dispatcher.sends))
            metrics.IN_FLIGHT.labels(name).set(dispatcher.sender.claimed + dispatcher.polling)

    @property
    def ready(self) -> bool:
        return self._ownership.ready

    async def start(self) -> None:
        spawn = self._health.spawn
        spawn(self._switchboard.follow_forever())
        await self._switchboard.caught_up.wait()
        for dispatcher in self._providers.dispatchers.values():
            spawn(dispatcher.dispatch_forever())
            spawn(dispatcher.review_forever())
        spawn(self._ownership.restore_forever())
        spawn(self._ownership.purge_forever())
        await self.app.start()

    async def stop(self) -> None:
        """Stop claiming, let calls in flight finish, commit, and only then leave the group."""
        await self._ownership.retire()
        await asyncio.gather(*self._forwarding)
        await self.app.stop()
        self._outbox.close()
        for connector in self._connectors.values():
            await connector.aclose()
