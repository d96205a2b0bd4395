"""Follows a sandbox's audit topic."""

from collections.abc import Iterator

from streams.runtime.reader import read_topic
from streams.settings import Settings


class AuditWatch:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._next: dict[int, int] = {}

    def news(self) -> Iterator[bytes]:
        """The values that were committed since the last call."""
        for record in read_topic(self._settings.kafka, self._settings.topics.audit, start=dict(self._next)):
            self._next[record.partition() or 0] = (record.offset() or 0) + 1
            yield record.value() or b""
