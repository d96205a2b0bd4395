"""One partition's rows on disk. It only ever holds what its changelog has committed."""

import time
from collections.abc import Iterable, Iterator

from rocksdict import BottommostLevelCompaction, CompactOptions, WriteBatch

from streams.runtime.faust_internals import Disks
from streams.runtime.progress import PROGRESS_KEY, Progress
from streams.runtime.provisioning import TOMBSTONE_LIFE

# Per partition. Faust's defaults come to more than 2 GiB each.
OPTIONS = {
    "block_cache_size": 4 << 20,
    "write_buffer_size": 8 << 20,
    "max_write_buffer_number": 2,
    "bloom_filter_size": 10,
}
_PURGED_KEY = b"\0purged"


class DiskFault(Exception):
    """A read failed. That is no fault of the input being handled, so it must end the process."""


class Table:
    def __init__(self, disks: Disks, partition: int, changelog_id: str) -> None:
        """Open what is on disk, or start empty if the changelog could no longer bring it up to date."""
        self._offset_key = disks.offset_key
        self._db = disks.open(partition)
        progress = self.progress()
        # An older disk may have missed deletions that Kafka has since forgotten, and would bring erased rows back.
        stale = time.time() - progress.written_at > TOMBSTONE_LIFE / 2
        if self.next_offset() and (stale or progress.changelog_id != changelog_id):
            disks.wipe(partition)
            self._db = disks.open(partition)

    def get(self, key: bytes) -> bytes | None:
        try:
            value: bytes | None = self._db.get(key)
        except Exception as error:  # RocksDB's errors have no type of their own.
            raise DiskFault from error
        return value

    def scan(self, prefix: bytes, after: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Rows in key order. Do not keep the iterator across an `await`: it pins old files."""
        rows: Iterable[tuple[bytes, bytes]] = self._db.items(from_key=max(prefix, after + b"\0"))  # type: ignore[assignment]
        for key, value in rows:
            if not key.startswith(prefix):
                return
            yield key, value

    def write(self, rows: Iterable[tuple[bytes | None, bytes | None]], offset: int) -> None:
        """Store the changelog's rows up to `offset`, all or none."""
        batch = WriteBatch(raw_mode=True)
        for key, value in rows:
            if value is None:
                batch.delete(key or b"")
            else:
                batch.put(key or b"", value)
        batch.put(self._offset_key, b"%d" % offset)
        self._db.write(batch)

    def next_offset(self) -> int:
        return int(self.get(self._offset_key) or -1) + 1

    def progress(self) -> Progress:
        return Progress.decode(self.get(PROGRESS_KEY))

    def purge_is_due(self) -> bool:
        return self.progress().purges > int(self.get(_PURGED_KEY) or 0)

    def purge(self) -> None:
        """Rewrite every file, the only way to be rid of overwritten and deleted values. Blocks."""
        purges = self.progress().purges
        options = CompactOptions()
        options.set_bottommost_level_compaction(BottommostLevelCompaction.force())
        self._db.flush()
        self._db.compact_range(None, None, options)
        self._db.put(_PURGED_KEY, b"%d" % purges)
