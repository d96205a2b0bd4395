"""Reads committed records outside any consumer group."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

from streams.mistakes import Mistake
from streams.runtime.connection import KafkaSettings

PATIENCE = 20.0


def open_reader(kafka: KafkaSettings) -> Consumer:
    """A consumer for `assign()`. It commits nothing and reports each partition's end as an EOF event."""
    return Consumer(
        kafka.librdkafka()
        | {
            "group.id": "gatecall-reader",  # The client insists on one; it is never joined.
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "isolation.level": "read_committed",
            "fetch.wait.max.ms": 100,
            "fetch.queue.backoff.ms": 10,
            "queued.max.messages.kbytes": 16384,
            "log_level": 2,
        }
    )


def read_topic(
    kafka: KafkaSettings, topic: str, partitions: Iterable[int] | None = None, start: Mapping[int, int] | None = None
) -> Iterator[Message]:
    """Yield records up to the end as it stood at the call, in order within each partition."""
    with closing(open_reader(kafka)) as reader:
        ends = {partition: end for partition, (_, end) in extents(reader, kafka, topic, partitions).items()}
        offsets = {partition: (start or {}).get(partition, OFFSET_BEGINNING) for partition in ends}
        ends = {partition: end for partition, end in ends.items() if end > max(offsets[partition], 0)}
        reader.assign([TopicPartition(topic, partition, offsets[partition]) for partition in ends])
        heard = time.monotonic()
        while ends:
            messages = reader.consume(1000, 0.02)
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
            partition: reader.get_watermark_offsets(TopicPartition(topic, partition), PATIENCE)
            for partition in (described.partitions if partitions is None else partitions)
        }
    except KafkaException as error:
        raise Mistake(f"cannot reach Kafka at {kafka.bootstrap}: {error.args[0].str()}") from None
