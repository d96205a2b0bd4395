"""Gatecall under measurement: a sandbox, load to feed it, and readings from its processes."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import psutil
from confluent_kafka import Producer
from fastavro import schemaless_writer
from prometheus_client.parser import text_string_to_metric_families

from schemas import contracts
from schemas.framing import frame
from streams.sandbox import storm
from streams.sandbox.sandbox import Sandbox
from streams.sandbox.service import Service

SEAT = [{"kind": "seat", "segment_id": "1", "previous": "12A", "current": "14C"}]
"""Low urgency, so it goes by email."""


def cpu_seconds(pid: int) -> float:
    """With its children's, living or ended."""
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in [process, *process.children(recursive=True)])


def wait_until(condition: Callable[[], object], timeout: float = 900) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting after {timeout:g} s.")
        time.sleep(0.5)


def metric(service: Service, name: str) -> float:
    """The sum over its labels."""
    text = httpx.get(f"{service.url('monitoring')}/metrics", timeout=60, verify=False).text
    return sum(s.value for family in text_string_to_metric_families(text) for s in family.samples if s.name == name)


def phone(number: int) -> str:
    """Distinct, and never reached: the provider is simulated."""
    return f"+1202{2_000_000 + number}"


class Rig:
    def __init__(self, sandbox: Sandbox, workers: int) -> None:
        self.sandbox, self.provider = sandbox, sandbox.provider
        self.intake = sandbox.run("intake")
        self.workers = [sandbox.run("worker") for _ in range(workers)]
        self._topic = sandbox.settings.upstream_topics[0]
        self._producer = Producer(
            {"bootstrap.servers": sandbox.kafka.bootstrap, "queue.buffering.max.messages": 0, "log_level": 2}
        )
        registered = httpx.post(
            f"{sandbox.registry.url}/subjects/{self._topic}-value/versions",
            json={"schema": contracts.text("itinerary_changed")},
        )
        self._schema_id = registered.json()["id"]
        self._flights = [
            e.model_dump(mode="json") for e in islice(storm.events(storm.Burst.STRESS, datetime.now(UTC)), 0, None, 100)
        ]
        for service in (self.intake, *self.workers):
            service.wait_ready()
        self.settle()

    def settle(self) -> None:
        """Until every partition has an owner."""
        partitions = self.sandbox.settings.partitions
        wait_until(lambda: sum(metric(w, "gatecall_owned_partitions") for w in self.workers) == partitions)

    def events(self, first: int, count: int, **fields: Any) -> Iterator[bytes]:
        """Cancellations, 100 travellers to a flight, each with an itinerary of their own."""
        flights = (flight for flight in cycle(self._flights) for _ in range(100))
        now = datetime.now(UTC).isoformat()
        for number, flight in zip(range(first, first + count), flights, strict=False):
            contact = flight["contacts"][0] | {"phone": phone(number), "email": f"t{number}@example.com"}
            own = {"event_id": f"e-{number}", "itinerary_id": f"it-{number}", "booking_reference": f"B{number}"}
            stream = BytesIO()
            event = flight | own | {"occurred_at": now, "contacts": [contact]} | fields
            schemaless_writer(stream, contracts.parsed("itinerary_changed"), event)
            yield frame(self._schema_id, stream.getvalue())

    def produce(self, events: Iterable[bytes], rate: float = 0) -> list[float]:
        """At `rate` a second, or all at once. Returns when each was handed to the producer."""
        start, times = time.time(), []
        for number, event in enumerate(events):
            if rate:
                time.sleep(max(0, start + number / rate - time.time()))
            times.append(time.time())
            self._producer.produce(self._topic, event, b"%d" % number)
        self._producer.flush()
        return times

    def total(self, name: str) -> float:
        return sum(metric(worker, name) for worker in self.workers)

    @property
    def pids(self) -> dict[str, list[int]]:
        return {"intake": [self.intake.pid], "worker": [w.pid for w in self.workers], "broker": self.sandbox.kafka.pids}


@contextmanager
def rig(workers: int = 1, overrides: Mapping[str, Any] | None = None) -> Iterator[Rig]:
    with TemporaryDirectory() as folder, Sandbox(Path(folder), overrides=overrides) as sandbox:
        sandbox.provider.script(webhook_secret=None, delivery_delay=0, latency=0)
        yield Rig(sandbox, workers)
