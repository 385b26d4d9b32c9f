"""The user's cache of analyses, which are filed under what they were computed from.

It is one SQLite file. It may be deleted at any time, and where it cannot be used the work is
simply done again.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import platformdirs
import xxhash

from firedata.core.errors import BadOption

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA page_size = 16384;
CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, used INTEGER, bytes INTEGER, checksum BLOB);
CREATE TABLE IF NOT EXISTS contents (id INTEGER PRIMARY KEY, value BLOB);
"""
_READ = "SELECT id, checksum, value FROM entries JOIN contents ON id = entries.rowid WHERE key = ?"
_OLDEST = """
SELECT id FROM (
    SELECT rowid AS id, sum(bytes) OVER (ORDER BY used DESC, rowid DESC) AS newer FROM entries
) WHERE newer > ?
"""
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB


def key_of(*parts: object) -> bytes:
    """A 16-byte key for values whose `repr` tells them apart."""
    return xxhash.xxh3_128_digest(repr(parts).encode(errors="surrogatepass"))


def stamp_of(files: Iterable[Path]) -> bytes:
    """A key for the code in `files`, so that no result outlives the code that computed it."""
    return xxhash.xxh3_128_digest(b"".join(file.read_bytes() for file in sorted(files)))


def recall(keys: Sequence[bytes]) -> Iterator[tuple[int, bytes]]:
    """The position and the value of each key that the cache holds."""
    with _opened() as database:
        if database is None:
            return
        now, used = time.time_ns(), []
        for position, key in enumerate(keys):
            row = database.execute(_READ, (key,)).fetchone()
            if row and xxhash.xxh3_64_digest(row[2]) == row[1]:
                used.append((now, row[0]))
                yield position, row[2]
        database.executemany("UPDATE entries SET used = ? WHERE rowid = ?", used)


def remember(values: Mapping[bytes, bytes]) -> None:
    """Store values by key. Those used longest ago go once the cache passes its limit."""
    with _opened() as database:
        if database is None or not values:
            return
        now = time.time_ns()
        for key, value in values.items():
            row = now, len(value), xxhash.xxh3_64_digest(value)
            (number,) = database.execute(
                "INSERT INTO entries VALUES (?1, ?2, ?3, ?4) ON CONFLICT (key) DO UPDATE "
                "SET used = ?2, bytes = ?3, checksum = ?4 RETURNING rowid",
                (key, *row),
            ).fetchone()
            database.execute("INSERT OR REPLACE INTO contents VALUES (?, ?)", (number, value))
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if database.execute(size).fetchone()[0] > _limit():
            oldest = database.execute(_OLDEST, (_limit() * 0.8,)).fetchall()
            database.executemany("DELETE FROM entries WHERE rowid = ?", oldest)
            database.executemany("DELETE FROM contents WHERE id = ?", oldest)


def remembered(key: bytes, compute: Callable[[], bytes]) -> bytes:
    """The value under `key`, which is computed and stored if it is not there."""
    if found := dict(recall([key])):
        return found[0]
    remember({key: (value := compute())})
    return value


def _limit() -> float:
    """The cache's largest size, in bytes."""
    gigabytes = os.environ.get("FIREDATA_CACHE_GB", "10")
    try:
        return float(gigabytes) * 1e9
    except ValueError:
        raise BadOption(f"FIREDATA_CACHE_GB is {gigabytes!r}. Give a number, as in 10.") from None


@contextmanager
def _opened() -> Iterator[sqlite3.Connection | None]:
    """The database in a transaction, or None. An error of the database ends the block quietly."""
    path, entered = platformdirs.user_cache_path("firedata", False) / "analyses.sqlite", False
    try:
        if _limit() > 0:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=5)) as database, database:
                database.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
                entered = True
                yield database
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorcode", None) in _DAMAGED:
            with suppress(OSError):
                path.unlink()
    if not entered:
        yield None
