"""A worker's provider accounts, each with its dispatcher, and which of them are set aside."""

import asyncio
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import structlog

from connectors.base import Connector
from connectors.vocabulary import Answer
from streams import metrics
from streams.agents.dispatcher import Dispatcher
from streams.agents.pacing import REST, Breaker
from streams.agents.sender import Result, Sender
from streams.agents.surroundings import Surroundings
from streams.observations import Address
from streams.runtime.health import Health

log = structlog.get_logger()


class Providers:
    def __init__(
        self,
        connectors: Mapping[str, Connector[Any]],
        world: Surroundings,
        health: Health,
        *,
        lease: float,
        forward: Callable[[Address, Result], None],
        on_change: Callable[[], None],
    ) -> None:
        self._world, self._on_change = world, on_change
        self._breakers = {name: Breaker() for name in connectors}
        self.dispatchers: dict[str, Dispatcher] = {}
        for name, connector in connectors.items():
            sender = Sender(name, connector, health, lease=lease, on_answer=partial(self._note, name), forward=forward)
            self.dispatchers[name] = Dispatcher(connector, sender, partial(world.is_available, name), health)
            metrics.PROVIDER_AVAILABLE.labels(name).set(1)

    def _note(self, name: str, answer: Answer) -> None:
        if self._breakers[name].note(answer, time.monotonic()):
            trace = answer.trace
            log.error("provider failing", provider=name, status=trace.status_code, code=trace.error_code)
            asyncio.get_running_loop().call_later(REST + 0.1, self._review)
            self._review()

    def _review(self) -> None:
        failing = {name for name, breaker in self._breakers.items() if breaker.is_open(time.monotonic())}
        self._world.set_aside(failing)
        for name, dispatcher in self.dispatchers.items():
            metrics.PROVIDER_AVAILABLE.labels(name).set(name not in failing)
            dispatcher.stir()
        self._on_change()
