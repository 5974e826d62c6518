"""Look into an agent's SQLite file without its writer noticing.

Each look opens the file, runs a few short queries to their end, and closes it, so we never hold back a
checkpoint. Unless a writer has a WAL open, we take no lock either, and afterwards check that the file did
not change under us: a lock on a rollback journal can fail the agent's commit, and opening an idle WAL
database in the usual way leaves files beside it that the agent may not be allowed to write.
"""

import errno
import os
import sqlite3
import stat
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
_MAGIC = b"SQLite format 3\0"
_TRIES_WITHOUT_LOCK = 4
_SAME_TICK_NS = 100_000_000
_QUERY_LIMIT_S = 20.0
# Closing any descriptor of a file drops all of this process's locks on it, SQLite's included.
_ONE_AT_A_TIME = threading.RLock()

Signature = tuple[tuple[int, int, int] | None, ...]


def is_sqlite(path: Path) -> bool:
    try:
        with _ONE_AT_A_TIME:
            return _start_of(path).startswith(_MAGIC)
    except OSError:
        return False


def signature(path: Path) -> Signature:
    """Changes with every commit. Each entry is an inode, a size and a time in nanoseconds."""
    return _identity(path), _identity(_beside(path, "-wal"))


def size_on_disk(path: Path) -> int:
    return sum(identity[1] for identity in signature(path) if identity)


def may_change_unseen(path: Path) -> bool:
    """File times are coarse, so a commit just after a look can leave the signature as it was."""
    written_ns = max((identity[2] for identity in signature(path) if identity), default=0)
    return abs(time.time_ns() - written_ns) < _SAME_TICK_NS


def look(path: Path, queries: Callable[[sqlite3.Connection], T]) -> T:
    """`queries` may be run more than once. Raises OSError or sqlite3.Error."""
    with _ONE_AT_A_TIME:
        for _ in range(_TRIES_WITHOUT_LOCK):
            before = _start_of(path), signature(path)
            if before[1][1] is not None:
                break
            if not _is_mid_commit(path):
                try:
                    result = _run(path, "immutable=1", queries)
                except sqlite3.DatabaseError:
                    if _is_unchanged(path, before):
                        raise
                else:
                    if _is_unchanged(path, before):
                        return result
            time.sleep(0.005)
        return _run(path, "mode=ro", queries)


@contextmanager
def keeping_locks() -> Iterator[None]:
    """For whoever opens a database in another way. No look begins meanwhile, so keep it short."""
    with _ONE_AT_A_TIME:
        yield


def all_rows(connection: sqlite3.Connection, query: str, values: Sequence[Any]) -> list[Any]:
    """SQLite's own decoding is much the quicker, but refuses text that is not valid UTF-8."""
    forgiving, connection.text_factory = connection.text_factory, str
    try:
        return connection.execute(query, values).fetchall()
    except (sqlite3.OperationalError, UnicodeDecodeError) as error:
        if "decode" not in str(error):
            raise
    finally:
        connection.text_factory = forgiving
    return connection.execute(query, values).fetchall()


def select(connection: sqlite3.Connection, query: str, *values: object) -> list[dict[str, Any]]:
    found = connection.execute(query, values)
    names = [column[0] for column in found.description]
    return [dict(zip(names, row, strict=True)) for row in found.fetchall()]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _run(path: Path, how: str, queries: Callable[[sqlite3.Connection], T]) -> T:
    deadline = time.monotonic() + _QUERY_LIMIT_S
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{how}", uri=True, timeout=0.5)) as connection:
        connection.text_factory = lambda cell: cell.decode(errors="replace")
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        connection.execute("PRAGMA query_only = ON")
        try:
            connection.execute(
                "PRAGMA cache_size = 32"
            )  # pages: few are read twice, and a small cache is quicker
            return queries(connection)
        except UnicodeDecodeError:  # SQLite's own complaint quotes the damage
            raise sqlite3.DatabaseError("malformed database schema") from None


def _is_unchanged(path: Path, before: tuple[bytes, Signature]) -> bool:
    return (_start_of(path), signature(path)) == before and not _is_mid_commit(path)


def _is_mid_commit(path: Path) -> bool:
    """Also long after a writer was killed: the file holds rows that were never committed."""
    try:
        return any(_start_of(_beside(path, "-journal"))[:8])
    except OSError:
        return False


def _start_of(path: Path) -> bytes:
    """The header, which holds a counter of commits."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        return os.read(descriptor, 100)
    finally:
        os.close(descriptor)


def _beside(path: Path, suffix: str) -> Path:
    return Path(f"{os.path.realpath(path) if path.is_symlink() else path}{suffix}")


def _identity(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
