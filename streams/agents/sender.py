"""Claim, commit, call: a request leaves only after its attempt is durable, and only while the claim is fresh."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import structlog

from connectors.base import Connector
from connectors.vocabulary import Answer, Channel, Verdict
from streams import metrics
from streams.agents.owner import Owner
from streams.core.effects import Send, SendDue
from streams.core.inputs import Answered, Claim, Withdrawn
from streams.messages.sms import count_segments
from streams.observations import Address
from streams.runtime.health import Health

Result = Answered | Withdrawn

log = structlog.get_logger()


class Sender:
    def __init__(
        self,
        name: str,
        connector: Connector[Any],
        health: Health,
        *,
        lease: float,
        on_answer: Callable[[Answer], None],
        forward: Callable[[Address, Result], None],
    ) -> None:
        """`forward` takes a result that this worker could not commit to whoever owns the partition next."""
        self._name, self._connector, self._health = name, connector, health
        self._lease, self._on_answer, self._forward = lease, on_answer, forward
        self._share = 1 / connector.settings.max_in_flight
        self.claimed = 0
        """Sends whose result is not yet durable: a crash now would leave these unknown."""
        self.freed = asyncio.Event()

    def claim(self, owner: Owner, handle: bytes, due: SendDue) -> bool:
        """Recheck a command against its row. True if a request follows."""
        if owner.leaving or not owner.partition.open:
            return False
        decision = owner.apply(handle, Claim(due.notification_id, due.channel, self._name))
        sends = [action for action in decision.actions if isinstance(action, Send)] if decision else []
        for send in sends:
            self.claimed += 1
            durable = owner.partition.committed(self._share)
            call = self._health.spawn(self._call(owner, handle, due, send, durable, time.monotonic()))
            owner.calls.add(call)
            call.add_done_callback(owner.calls.discard)
        return bool(sends)

    async def _call(
        self, owner: Owner, handle: bytes, due: SendDue, send: Send, durable: Awaitable[bool], claimed_at: float
    ) -> None:
        if not await durable:
            # The claim may not exist, and the next owner may use its number, so nothing can be said of it.
            return self._release()
        result: Result
        if time.monotonic() - claimed_at > self._lease or time.time() >= send.message.expires_at:
            result = Withdrawn(send.notification_id, send.message.channel, send.request)
        else:
            result = Answered(send.notification_id, send.message.channel, send.request, await self._request(send))
        settle = partial(self._settle, Address(owner.partition.number, handle), result)
        if not owner.partition.open:
            return settle(False)
        owner.claimed_early.discard(due)  # The result may queue it again, and that command must count.
        owner.apply(handle, result)
        owner.partition.press()
        return owner.partition.follow(settle, self._share)

    async def _request(self, send: Send) -> Answer:
        try:
            answer = await self._connector.send(send.message, send.timeout)
        except Exception as error:  # A team's own connector may break its contract.
            log.error("connector raised", provider=self._name, exc_info=error)
            answer = Answer(Verdict.UNKNOWN)
        metrics.PROVIDER_ANSWERS.labels(self._name, answer.verdict).inc()
        if answer.verdict is Verdict.ACCEPTED and send.message.channel is Channel.SMS:
            metrics.SMS_SEGMENTS.labels(self._name).inc(count_segments(send.message.text))
        self._on_answer(answer)
        return answer

    def _settle(self, address: Address, result: Result, committed: bool) -> None:
        if not committed:
            self._forward(address, result)
        self._release()

    def _release(self) -> None:
        self.claimed -= 1
        self.freed.set()
