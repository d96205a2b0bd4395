"""Fetches single records from Kafka, by the positions that the index holds."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing

from confluent_kafka import KafkaError, TopicPartition

from streams.runtime.connection import KafkaSettings
from streams.runtime.outbox import KafkaUnavailable
from streams.runtime.reader import open_reader
from streams.web.console.database import place_of, position_of

PATIENCE = 10.0
_READ_THROUGH = 20_000
"""A gap of fewer records is quicker to read than to jump."""


def fetch(kafka: KafkaSettings, topic: str, positions: Iterable[int]) -> dict[int, bytes]:
    """Blocks. A position that compaction or retention has emptied is left out. Raises `KafkaUnavailable`."""
    wanted: dict[int, list[int]] = defaultdict(list)
    for partition, offset in map(place_of, sorted(set(positions), reverse=True)):
        wanted[partition].append(offset)
    values: dict[int, bytes] = {}
    if not wanted:
        return values
    with closing(open_reader(kafka)) as reader:
        reader.assign([TopicPartition(topic, partition, offsets[-1]) for partition, offsets in wanted.items()])
        heard = time.monotonic()
        jumps: set[tuple[int, int]] = set()
        while wanted:
            message = reader.poll(0.1)
            if message is None:
                if time.monotonic() - heard > PATIENCE:
                    raise KafkaUnavailable(f"no answer while reading {topic}")
                continue
            heard, error = time.monotonic(), message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaUnavailable(error.str())
            partition, offset = message.partition() or 0, message.offset() or 0
            offsets = wanted.get(partition, [])
            while offsets and offsets[-1] <= offset:
                if offsets.pop() == offset and not error and (value := message.value()):
                    values[position_of(partition, offset)] = value
            if error or not offsets:
                if wanted.pop(partition, None) is not None:
                    reader.pause([TopicPartition(topic, partition)])
            elif offsets[-1] - offset > _READ_THROUGH and (partition, offsets[-1]) not in jumps:
                jumps.add((partition, offsets[-1]))  # A jump past the end lands at the start, so each is made once.
                reader.seek(TopicPartition(topic, partition, offsets[-1]))
    return values
