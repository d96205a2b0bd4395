"""Moves contacts' keys under the first root key, while the service runs.

Writing back a key that was erased since it was read would undo the erasure. So each batch is a transaction, which
commits only if nothing else has touched its keys up to its own place in the log. Whatever comes later replaces it.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition
from msgspec import Struct
from msgspec.structs import replace

from schemas.evidence import OPERATIONS
from streams.evidence.custody import Clerk
from streams.evidence.entries import Entry, encode_entry, key_name
from streams.evidence.keyring import Keyring, Purpose, SealBroken
from streams.evidence.selection import Selection
from streams.evidence.shelf import Shelf, open_shelf, open_uncommitted, settled_end
from streams.mistakes import Mistake

if TYPE_CHECKING:
    from streams.settings import Settings

# A batch's transaction holds up readers of the partition, so it is kept short.
_BATCH = 2000
_TIMEOUT = 30


class Rotation(Struct):
    rewrapped: int = 0
    passed_over: int = 0
    """Keys that something else wrote meanwhile. Another run looks at them afresh."""


def rotate(settings: "Settings", actor: str) -> Rotation:
    """Raises `UnknownKey` if a former root key has already been taken out of the settings."""
    clerk, rotation = Clerk(settings, actor), Rotation()
    producer = Producer(settings.kafka.librdkafka() | {"transactional.id": f"{settings.prefix}.rotate", "log_level": 2})
    try:
        producer.init_transactions(_TIMEOUT)
        for partition in range(settings.partitions):
            with (
                closing(_Writer(settings, producer, partition)) as writer,
                open_shelf(settings, partition, Selection()) as shelf,
            ):
                stale = _rewrapped(shelf, clerk.keyring)
                while batch := dict(islice(stale, _BATCH)):
                    written = writer.write_untouched(batch)
                    rotation.rewrapped += written
                    rotation.passed_over += len(batch) - written
    except KafkaException as error:
        raise Mistake(f"the rotation stopped ({error.args[0].str()}); it is safe to run it again") from None
    if rotation.rewrapped:
        clerk.write([clerk.note(OPERATIONS, "rotate", {"keys": str(rotation.rewrapped)})])
    return rotation


def _rewrapped(shelf: Shelf, keyring: Keyring) -> Iterator[tuple[bytes, bytes]]:
    for itinerary_id, key, frame in shelf.all_keys():
        if not keyring.is_current(key.wrapped):
            try:
                wrapped = keyring.seal(Purpose.CONTACT_KEY, keyring.open(Purpose.CONTACT_KEY, key.wrapped))
            except SealBroken:
                whose = f"contact {key.contact_id!r} of itinerary {itinerary_id!r}"
                raise Mistake(f"the key of {whose} is damaged; erase that contact, and rotate again") from None
            yield key_name(key.key_id), encode_entry(frame, Entry(itinerary_id, replace(key, wrapped=wrapped)))


class _Writer:
    """Make it before reading the partition: it counts every later write as one that the reader may have missed."""

    def __init__(self, settings: "Settings", producer: Producer, partition: int) -> None:
        self._topic, self._partition, self._producer = settings.topics.keys, partition, producer
        self._seen_until = settled_end(settings, partition)
        self._touched: set[bytes] = set()
        # Our own open transaction would hide the rest of the log from a reader of committed records.
        self._watcher = open_uncommitted(settings.kafka)

    def write_untouched(self, batch: dict[bytes, bytes]) -> int:
        while batch := {name: value for name, value in batch.items() if name not in self._touched}:
            self._producer.begin_transaction()
            for name, value in batch.items():
                self._producer.produce(self._topic, value, name, self._partition)
            if self._producer.flush(_TIMEOUT):
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            self._watch(batch)
            if self._touched.isdisjoint(batch):
                self._producer.commit_transaction(_TIMEOUT)
                break
            self._producer.abort_transaction(_TIMEOUT)
        return len(batch)

    def _watch(self, ours: dict[bytes, bytes]) -> None:
        self._watcher.assign([TopicPartition(self._topic, self._partition, self._seen_until)])
        while (message := self._watcher.poll(_TIMEOUT)) is not None:
            if error := message.error():
                if error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                self._watcher.unassign()
                return
            self._seen_until = (message.offset() or 0) + 1
            name, value = message.key() or b"", message.value()
            if value is None or value != ours.get(name):
                self._touched.add(name)
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))

    def close(self) -> None:
        self._watcher.close()
