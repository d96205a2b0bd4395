"""The one transactional producer that may write for a partition."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streams.mistakes import Mistake
from streams.runtime.connection import FORBIDDEN, KafkaSettings
from streams.runtime.outbox import MAX_RECORD_BYTES, Record

_BARRIER_KEY = b"\0barrier"

T = TypeVar("T")


class WriterLost(Exception):
    """Fenced, or a commit failed or is in doubt. Only a new fence and the changelog can say what was written."""


class Writer:
    def __init__(self, kafka: KafkaSettings, group: str, changelog: str, partition: int) -> None:
        self._changelog = changelog
        self._partition = partition
        self._closed = False
        self._thread = ThreadPoolExecutor(1, f"writer-{partition}")
        self._producer = Producer(
            kafka.librdkafka()
            | {
                "transactional.id": f"{group}-{partition}",
                "transaction.timeout.ms": 30_000,
                "retry.backoff.ms": 10,
                "reconnect.backoff.max.ms": 1000,
                "linger.ms": 100,  # A commit flushes at once, so this only keeps a topic's records in one batch.
                "queue.buffering.max.messages": 0,
                "message.max.bytes": MAX_RECORD_BYTES + 2**19,
                "log_level": 2,
            }
        )

    async def fence(self) -> int:
        """Shut out every earlier writer, and return an offset of the changelog that follows all their commits."""
        await self._run(self._initialise)
        return await self.commit({_BARRIER_KEY: b""}, ())

    async def commit(self, rows: Mapping[bytes, bytes | None], records: Sequence[Record]) -> int:
        """Write all or nothing, and return the last row's offset."""
        return await self._run(lambda: self._commit(rows, records))

    async def close(self) -> None:
        """Returns once no call of ours is under way, so that none can fence our successor."""
        self._closed = True
        await self._run(self._discard)
        self._thread.shutdown(wait=False)

    async def _run(self, call: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, call)
        except KafkaException as failure:
            error: KafkaError = failure.args[0]
            if error.code() in FORBIDDEN:
                raise Mistake(f"Kafka refused a transaction: {error.str()}") from None
            raise WriterLost(error.str()) from None

    def _initialise(self) -> None:
        while True:
            try:
                return self._producer.init_transactions(2)
            except KafkaException as failure:
                if self._closed or not failure.args[0].retriable():
                    raise

    def _commit(self, rows: Mapping[bytes, bytes | None], records: Sequence[Record]) -> int:
        produce = self._producer.produce
        delivered: list[Message] = []
        self._producer.begin_transaction()
        for topic, partition, key, value, headers in records:
            if headers:
                produce(topic, value, key, partition, headers=headers)
            else:
                produce(topic, value, key, partition)
        *earlier, (last_key, last_value) = rows.items()
        for key, value in earlier:
            produce(self._changelog, value, key, self._partition)
        produce(self._changelog, last_value, last_key, self._partition, on_delivery=lambda _, m: delivered.append(m))
        self._producer.commit_transaction()
        offset = delivered[0].offset()
        if offset is None or offset < 0:
            raise WriterLost("the commit's offset is not known")
        return offset

    def _discard(self) -> None:
        self._producer.purge()
        del self._producer
