"""An SQLite file that mirrors one topic, with one writer. Kafka has all that it holds, so it can be deleted."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import structlog

log = structlog.get_logger()

_OFFSET_BITS = 48
_COMMON = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE offsets (partition INTEGER PRIMARY KEY, next INTEGER NOT NULL);
"""


def position_of(partition: int, offset: int) -> int:
    """One number for a record's place in its topic. Within a partition, it rises with the offset."""
    return partition << _OFFSET_BITS | offset


def place_of(position: int) -> tuple[int, int]:
    """The partition and the offset."""
    return divmod(position, 1 << _OFFSET_BITS)


class Database:
    """`read` is for any thread. All else is for the one thread that writes."""

    def __init__(self, path: Path, schema: str) -> None:
        self.path = path
        self._schema = schema
        self._writer: sqlite3.Connection | None = None

    @property
    def writer(self) -> sqlite3.Connection:
        assert self._writer, "open() comes first"
        return self._writer

    def open(self, source: str) -> dict[int, int]:
        """Keep the file if it is sound and was built from `source` with this schema. Else start it afresh."""
        self.close()
        stamp = f"{source} {sha256(self._schema.encode()).hexdigest()}"
        if self.path.exists():
            with suppress(sqlite3.DatabaseError):
                self._connect()
                if self.fact("stamp") == stamp:
                    return self.offsets()
            log.warning("index_discarded", file=self.path.name, why="damaged, or from another topic or version")
        self.delete()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._connect()
        self.writer.executescript(_COMMON + self._schema)
        with self.writer:
            self.set_fact("stamp", stamp)
        return {}

    def tend(self, starts: Mapping[int, int], caught_up: bool) -> None:
        """Raises `OSError` if someone has deleted the file."""
        self.path.stat()

    def _connect(self) -> None:
        self._writer = sqlite3.connect(self.path)
        self._writer.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536;
            PRAGMA wal_autocheckpoint = 16384; PRAGMA journal_size_limit = 134217728;"""
        )

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def delete(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def fact(self, name: str) -> object:
        row = self.writer.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def set_fact(self, name: str, value: object) -> None:
        self.writer.execute("REPLACE INTO facts VALUES (?, ?)", [name, value])

    def offsets(self) -> dict[int, int]:
        """Where to go on reading each partition."""
        return dict(self.writer.execute("SELECT partition, next FROM offsets"))

    def advance(self, offsets: Mapping[int, int]) -> None:
        """Call it in the transaction that stores the records, so that none is counted twice."""
        self.writer.executemany("REPLACE INTO offsets VALUES (?, ?)", offsets.items())

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A snapshot."""
        with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute("BEGIN")
            yield connection
