"""The history's SQLite file. Events and the read positions that they led to are committed together."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from sqlite_utils import Database

from breaker.files import make_private
from breaker.views import Action
from collectors.events import Event
from collectors.reading.redaction import for_storage
from turnwatch.errors import UserError
from turnwatch.history.schema import VERSION, migrations

_BATCH = 5000
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_decode_event = msgspec.json.Decoder(Event).decode


class Damaged(Exception):
    """The file cannot be trusted. Call `set_aside`."""


class Superseded(Exception):
    """Another process has stored this agent since we last did."""


class Position(NamedTuple):
    generation: int
    checkpoint: bytes


class Store:
    """For one thread. Raises `Damaged`, or OSError or sqlite3.Error for trouble that may pass."""

    def __init__(self, path: Path) -> None:
        self.path = path
        make_private(path.parent)
        if not path.exists():  # SQLite gives the files beside it the same mode
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._connection = sqlite3.connect(path, timeout=2)
        self._db = Database(self._connection, execute_plugins=False)
        try:
            with _noticing_damage():
                self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def check(self) -> bool:
        with _noticing_damage():
            (result,) = self._db.execute("PRAGMA quick_check(1)").fetchone()
        if result != "ok":
            raise Damaged("it fails SQLite's own check")
        return True

    def agents(self) -> list[str]:
        with _noticing_damage():
            return [name for (name,) in self._db.execute("SELECT agent FROM positions ORDER BY agent")]

    def load(self, agent: str, on_events: Callable[[Sequence[Event]], None]) -> Position | None:
        """In one transaction, so that the events are exactly those before the position."""
        with _noticing_damage(), self._db.atomic():
            query = "SELECT generation, checkpoint FROM positions WHERE agent = ?"
            position = self._db.execute(query, [agent]).fetchone()
            rows = self._db.execute("SELECT event FROM events WHERE agent = ? ORDER BY id", [agent])
            while batch := rows.fetchmany(_BATCH):
                on_events([_decode_event(event) for (event,) in batch])
        return Position(*position) if position else None

    def commit(self, agent: str, events: Sequence[Event], position: Position, now: float) -> None:
        """`position.generation` is one more than that of the position which the events follow."""
        rows = [(agent, now, event.time, event.kind.value, _encoded(event)) for event in events]
        with _noticing_damage(), self._db.atomic():
            moved = self._db.execute(
                "INSERT INTO positions VALUES (:agent, :generation, :now, :checkpoint) ON CONFLICT (agent)"
                " DO UPDATE SET generation = :generation, stored_at = :now, checkpoint = :checkpoint"
                " WHERE generation = :generation - 1",
                {"agent": agent, "now": now, **position._asdict()},
            )
            if not moved.rowcount:
                raise Superseded
            insert = "INSERT INTO events (agent, stored_at, time, kind, event) VALUES (?, ?, ?, ?, ?)"
            self._connection.executemany(insert, rows)

    def add_actions(self, agent: str, actions: Sequence[Action]) -> None:
        rows = [
            (agent, one.time, one.text, one.ok, msgspec.json.encode(one.results).decode()) for one in actions
        ]
        with _noticing_damage(), self._db.atomic():
            self._connection.executemany("INSERT OR IGNORE INTO actions VALUES (?, ?, ?, ?, ?)", rows)

    def forget_before(self, moment: float) -> None:
        """By when it was stored, so that an old log that is read today is kept for the whole period."""
        with _noticing_damage(), self._db.atomic():
            self._db.table("events").delete_where("stored_at < ?", [moment])
            self._db.table("actions").delete_where("time < ?", [moment])

    def _migrate(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise UserError(
                f"{self.path} was written by a newer turnwatch (format {version}; this one reads up to "
                f"{VERSION}). Upgrade turnwatch, or set TURNWATCH_HOME to another folder."
            )
        if version < VERSION:
            self._db.enable_wal()
            migrations.apply(self._db)
        self._db.execute("PRAGMA synchronous = NORMAL")


def set_aside(path: Path) -> Path:
    """Move a damaged history out of the way, and return where it went."""
    aside = path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            path.with_name(path.name + suffix).rename(aside.with_name(aside.name + suffix))
    return aside


def _encoded(event: Event) -> str:
    return msgspec.json.encode(msgspec.structs.replace(event, evidence=for_storage(event.evidence))).decode()


@contextmanager
def _noticing_damage() -> Iterator[None]:
    try:
        yield
    except msgspec.DecodeError as error:
        raise Damaged(str(error)) from None
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_DAMAGE) or "no such table" in str(error):
            raise Damaged(str(error)) from None
        raise
