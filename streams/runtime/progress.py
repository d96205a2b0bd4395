"""The row that ends every transaction and says how far its partition has come."""

from contextlib import closing

import msgspec
from msgspec import Struct

from streams.runtime.connection import KafkaSettings
from streams.runtime.reader import extents, open_reader, read_topic

PROGRESS_KEY = b"\0progress"


class Progress(Struct):
    positions: dict[str, int] = {}
    """The next offset of each input topic. This, not the consumer group's offset, is the authority."""
    counter: int = 0
    """The application's own, for numbering its output without gaps."""
    purges: int = 0
    """Goes up to make every copy of the table rewrite its files, so that deleted values are really gone."""
    changelog_id: str = ""
    written_at: float = 0

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @staticmethod
    def decode(row: bytes | None) -> "Progress":
        return msgspec.json.decode(row, type=Progress) if row else Progress()


def last_progress(kafka: KafkaSettings, changelog: str, partition: int) -> Progress:
    """Read a partition's progress from the tail of its changelog."""
    with closing(open_reader(kafka)) as reader:
        first, end = extents(reader, kafka, changelog, [partition])[partition]
    span = 16
    while True:
        start = max(first, end - span)
        rows = [
            m.value() for m in read_topic(kafka, changelog, [partition], {partition: start}) if m.key() == PROGRESS_KEY
        ]
        if rows or start == first:
            return Progress.decode(rows[-1] if rows else None)
        span *= 16
