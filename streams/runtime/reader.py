"""Reads committed records outside any consumer group."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streams.mistakes import Mistake
from streams.runtime.connection import KafkaSettings

PATIENCE = 20.0
_ELECTION = {KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.LEADER_NOT_AVAILABLE}


def open_reader(kafka: KafkaSettings, wait: float = 0.2) -> Consumer:
    """A consumer for `assign()`. It commits nothing and reports each partition's end as an EOF event.

    With nothing to read, it asks the broker again every `wait` seconds.
    """
    return Consumer(
        kafka.librdkafka()
        | {
            "group.id": "gatecall-reader",  # The client insists on one; it is never joined.
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "isolation.level": "read_committed",
            "fetch.wait.max.ms": round(wait * 1000),
            "fetch.queue.backoff.ms": 10,
            # A full queue takes three times this, which the allocator keeps for each thread that has filled one.
            "queued.max.messages.kbytes": 4096,
            "reconnect.backoff.ms": 10,
            "log_level": 2,
        }
    )


def take(reader: Consumer, timeout: float) -> list[Message]:
    """What has arrived, as soon as anything has. `consume` alone would wait to fill its batch."""
    first = reader.poll(timeout)
    return [] if first is None else [first, *reader.consume(2000, 0)]


def read_topic(
    kafka: KafkaSettings, topic: str, partitions: Iterable[int] | None = None, start: Mapping[int, int] | None = None
) -> Iterator[Message]:
    """Yield records up to the end as it stood at the call, in order within each partition."""
    with closing(open_reader(kafka, wait=0.01)) as reader:
        spans = extents(reader, kafka, topic, partitions)
        offsets = {partition: max(first, (start or {}).get(partition, 0)) for partition, (first, _) in spans.items()}
        ends = {partition: end for partition, (_, end) in spans.items() if end > offsets[partition]}
        reader.assign([TopicPartition(topic, partition, offsets[partition]) for partition in ends])
        heard = time.monotonic()
        while ends:
            messages = take(reader, 1)
            if not messages and time.monotonic() - heard > PATIENCE:
                raise Mistake(f"Kafka at {kafka.bootstrap} stopped answering while {topic} was being read")
            for message in messages:
                partition, offset, error = message.partition(), message.offset(), message.error()
                if error and error.code() != KafkaError._PARTITION_EOF:
                    raise Mistake(f"cannot read {topic}: {error.str()}")
                if partition is None or offset is None or partition not in ends:
                    continue
                if error or offset >= ends[partition]:
                    del ends[partition]
                else:
                    yield message
            if messages:
                heard = time.monotonic()


def extents(
    reader: Consumer, kafka: KafkaSettings, topic: str, partitions: Iterable[int] | None = None
) -> dict[int, tuple[int, int]]:
    """Each partition's first offset and its end."""
    try:
        described = reader.list_topics(topic, PATIENCE).topics[topic]
        if described.error:
            raise Mistake(f"cannot read {topic}: {described.error.str()}; has `gatecall setup` been run?")
        return {
            partition: _extent(reader, TopicPartition(topic, partition))
            for partition in (described.partitions if partitions is None else partitions)
        }
    except KafkaException as error:
        raise Mistake(f"cannot reach Kafka at {kafka.bootstrap}: {error.args[0].str()}") from None


def _extent(reader: Consumer, partition: TopicPartition) -> tuple[int, int]:
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return reader.get_watermark_offsets(partition, PATIENCE)
        except KafkaException as error:
            if error.args[0].code() not in _ELECTION or time.monotonic() > deadline:
                raise
            time.sleep(0.1)
