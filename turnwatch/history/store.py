"""The history's SQLite file. Events and the read positions that they led to are committed together."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from sqlite_utils import Database

from breaker.files import make_private
from breaker.views import Action
from collectors.model.events import Event
from collectors.profiles.redaction import for_storage
from turnwatch.errors import UserError
from turnwatch.history.schema import VERSION, migrations

_BATCH = 2000
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_decode_event = msgspec.json.Decoder(Event).decode


class Damaged(Exception):
    """The file cannot be trusted. Call `set_aside`."""


class Superseded(Exception):
    """Another process has stored this agent since we last did."""


class Position(NamedTuple):
    generation: int
    checkpoint: bytes


class Stored(NamedTuple):
    position: Position
    last_id: int  # of the events before it; 0 if there are none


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

    def stored(self, agent: str) -> Stored | None:
        """In one transaction, so that the events are exactly those before the position."""
        with _noticing_damage(), self._db.atomic():
            query = "SELECT generation, checkpoint FROM positions WHERE agent = ?"
            position = self._db.execute(query, [agent]).fetchone()
            return Stored(Position(*position), self.id_from_end(agent, 0)) if position else None

    def id_from_end(self, agent: str, count: int) -> int:
        """Of the event that has `count` after it; 0 if there are not so many."""
        query = "SELECT id FROM events WHERE agent = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
        with _noticing_damage():
            row = self._db.execute(query, [agent, count]).fetchone()
        return int(row[0]) if row else 0

    def events(self, agent: str, after_id: int, last_id: int) -> tuple[list[Event], int]:
        """One batch, and the id that it reaches."""
        query = "SELECT id, event FROM events WHERE agent = ? AND id > ? AND id <= ? ORDER BY id LIMIT ?"
        with _noticing_damage():
            rows = self._db.execute(query, [agent, after_id, last_id, _BATCH]).fetchall()
            return [_decode_event(event) for _, event in rows], rows[-1][0] if rows else last_id

    def commit(
        self, agent: str, events: Sequence[Event], position: Position, now: float, *, replace: bool = False
    ) -> None:
        """`position.generation` is one more than that of the position which the events follow, or `replace`."""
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
            if replace:
                self._db.execute("DELETE FROM events WHERE agent = ?", [agent])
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
