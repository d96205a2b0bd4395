"""Working space on disk, for whatever grows with the length of the history."""

import sqlite3
from collections.abc import Iterator, MutableMapping
from contextlib import closing, contextmanager

from streams.mistakes import Mistake


@contextmanager
def scratch() -> Iterator[sqlite3.Connection]:
    """A database that spills to a temporary file with no name, so that no crash can leave it behind."""
    try:
        # A generator that is abandoned with one open is closed by whichever thread collects it.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384")
            yield database
    except sqlite3.OperationalError as error:
        raise Mistake(f"cannot write a temporary file ({error}); set TMPDIR to a folder with room") from None


class DiskMap(MutableMapping[int, bytes]):
    """A dictionary in a scratch database, which has room for one."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._run("CREATE TABLE map (key INTEGER PRIMARY KEY, value BLOB)")

    def __getitem__(self, key: int) -> bytes:
        row: tuple[bytes] | None = self._run("SELECT value FROM map WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        return row[0]

    def __setitem__(self, key: int, value: bytes) -> None:
        self._run("REPLACE INTO map VALUES (?, ?)", (key, value))

    def __delitem__(self, key: int) -> None:
        if not self._run("DELETE FROM map WHERE key = ?", (key,)).rowcount:
            raise KeyError(key)

    def __iter__(self) -> Iterator[int]:
        return (key for (key,) in self._run("SELECT key FROM map"))

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM map").fetchone()[0])

    def clear(self) -> None:
        self._run("DELETE FROM map")
