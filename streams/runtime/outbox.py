"""Writes single records outside a transaction."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streams.runtime.connection import FORBIDDEN, KafkaSettings

MAX_RECORD_BYTES = 8 * 2**20


class Record(NamedTuple):
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, str | bytes | None]] | None = None


class KafkaUnavailable(Exception):
    """Kafka did not confirm a write in time. The write may still have happened."""


class KafkaRefused(KafkaUnavailable):
    """Trying again with this outbox will not help."""


class Outbox:
    """Writes that arrive while a flush is under way share the next one."""

    def __init__(self, kafka: KafkaSettings, timeout: float | None) -> None:
        """With no `timeout`, a write waits out any outage."""
        self._producer = Producer(
            kafka.librdkafka()
            | {
                "enable.idempotence": True,
                "linger.ms": 100,  # A flush does not wait for it.
                "queue.buffering.max.messages": 0,
                "message.max.bytes": MAX_RECORD_BYTES,
                "message.timeout.ms": round((timeout or 0) * 1000),
                "log_level": 2,
            }
        )
        self._thread = ThreadPoolExecutor(1, "outbox")
        self._waiting: list[Record] = []
        self._next: asyncio.Future[None] | None = None
        self._turn = asyncio.Lock()
        self._closed = False

    async def write(self, records: Sequence[Record]) -> None:
        """Return once Kafka has every record, or raise `KafkaUnavailable`."""
        self._waiting += records
        if self._next is None:
            self._next = asyncio.ensure_future(self._flush())
        await asyncio.shield(self._next)

    def write_blocking(self, records: Sequence[Record]) -> None:
        """The same, for a program with no event loop."""
        errors: list[KafkaError] = []

        def report(error: KafkaError | None, _: Message) -> None:
            if error:
                errors.append(error)

        try:
            for topic, partition, key, value, headers in records:
                self._producer.produce(topic, value, key, partition, on_delivery=report, headers=headers or [])
        except KafkaException as failure:
            errors.append(failure.args[0])
        while self._producer.flush(0.5):
            if self._closed:
                raise KafkaUnavailable("stopped before Kafka answered")
        if refusal := next((e for e in errors if e.code() in FORBIDDEN or e.code() == KafkaError._FATAL), None):
            raise KafkaRefused(refusal.str())
        if errors:
            raise KafkaUnavailable(errors[0].str())

    async def _flush(self) -> None:
        async with self._turn:
            records, self._waiting, self._next = self._waiting, [], None
            await asyncio.get_running_loop().run_in_executor(self._thread, self.write_blocking, records)

    def close(self) -> None:
        self._closed = True
        self._thread.shutdown(wait=False)
