"""Hermes keeps its sessions in SQLite. Only flags change, and their old values are saved first."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from breaker.files import shown
from breaker.presets.preset import Preset, Target
from breaker.presets.processes import Process, named
from breaker.reset.archive import Archive, Change
from breaker.reset.failures import NotTried
from collectors.model.phrases import counted
from collectors.model.text import one_line
from collectors.sources.sqlite import keeping_locks, look, select

_LOCK_WAIT_S = 10.0
_RETRY_S = 0.1
# These hold the database open all day, and no command-line session with it.
_SERVERS = frozenset({"gateway", "dashboard", "serve", "acp", "mcp"})
_ENDED_BY_RESET = "session_reset"


class HermesPreset(Preset):
    program = "hermes"
    does = "mark its messages inactive in state.db, or end it there if it is the gateway's"
    by_hand = "type /new in Hermes"
    repeatable = True

    def check(self, target: Target) -> None:
        if _read_session(target)["source"] == "cron":
            raise NotTried(
                "each run of a cron job starts a new session, so there is nothing to clear. "
                "Shorten the job's prompt, or what it reads"
            )

    def holders(self, target: Target) -> Sequence[Process]:
        session = _read_session(target)
        if session.get("session_key"):
            return []  # The gateway asks the database at every message whether the session has ended.
        bystanders = _SERVERS if session["source"] == "cli" else frozenset()
        return [
            process
            for process in named(self.program)
            if bystanders.isdisjoint(process.argv) and process.may_have_open(target.session.path)
        ]

    def clear(self, target: Target, archive: Archive) -> str:
        with _transaction(target) as database:
            session = _session(database, target)
            if session.get("session_key"):
                old = {"ended_at": session["ended_at"], "end_reason": session["end_reason"]}
                archive.keep(target.change(old, session["id"]))
                _set_ending(database, session["id"], time.time(), _ENDED_BY_RESET)
                return f"ended session {target.name}; the gateway opens a new one at the next message"
            count = _deactivate(database, target, session["id"], archive)
        return f"marked {counted(count, 'message')} of session {target.name} inactive"

    def reverse(self, target: Target, change: Change, displaced: Archive) -> str:
        with _transaction(target) as database:
            if "active" not in change.old:
                _set_ending(database, change.session, change.old["ended_at"], change.old["end_reason"])
                return (
                    f"session {target.name} is open again; "
                    f"if its chat has moved on to a new one, send /resume {target.name} there"
                )
            # What Hermes has summarised or rewritten since is no longer ours to bring back.
            query = "SELECT id FROM messages WHERE session_id = ? AND active = 0 AND NOT compacted"
            hidden = {row[0] for row in database.execute(query, (change.session,))} & {*change.old["active"]}
            if not hidden:
                return f"no message of session {target.name} was left to bring back"
            later = _deactivate(database, target, change.session, displaced)
            database.executemany("UPDATE messages SET active = 1 WHERE id = ?", zip(hidden))
        back = f"{counted(len(hidden), 'message')} of session {target.name} made active again"
        return f"{back}, and {counted(later, 'later one')} inactive" if later else back


def _read_session(target: Target) -> dict[str, Any]:
    try:
        return look(target.session.path, lambda database: _session(database, target))
    except (OSError, sqlite3.Error) as error:
        raise _unusable(target, error) from None


@contextmanager
def _transaction(target: Target) -> Iterator[sqlite3.Connection]:
    """A kill or a failure leaves the database as it was. While Hermes has it locked, our reading goes on."""
    address, deadline = f"{target.session.path.as_uri()}?mode=rw", time.monotonic() + _LOCK_WAIT_S
    try:
        while True:
            with keeping_locks(), closing(sqlite3.connect(address, timeout=_RETRY_S, uri=True)) as database:
                database.text_factory = lambda text: text.decode(errors="replace")
                if _begin(database, deadline):
                    with database:
                        yield database
                    return
            time.sleep(_RETRY_S)
    except sqlite3.Error as error:
        raise _unusable(target, error) from None


def _begin(database: sqlite3.Connection, deadline: float) -> bool:
    """Exclusive, so that the commit has no reader to wait for. In WAL mode, readers go on all the same."""
    try:
        database.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if "locked" not in str(error) or time.monotonic() >= deadline:
            raise
        return False
    return True


def _unusable(target: Target, error: Exception) -> NotTried:
    return NotTried(
        f"cannot use {shown(target.session.path)}: {one_line(str(error))}. It is as it was. "
        f"Try again, or {HermesPreset.by_hand}"
    )


def _session(database: sqlite3.Connection, target: Target) -> dict[str, Any]:
    """Compression may have carried it on in a child, which is then the one that Hermes resumes."""
    rows = select(database, "SELECT * FROM sessions WHERE id = ?", target.session.id)
    if not rows:
        raise NotTried(f"session {target.name} is no longer in {shown(target.session.path)}")
    heirs = (
        "SELECT * FROM sessions WHERE parent_session_id = ? AND source = ? AND started_at > ? "
        "ORDER BY started_at DESC LIMIT 1"
    )
    row = rows[0]
    while row["end_reason"] == "compression" and (
        rows := select(database, heirs, row["id"], row["source"], row["started_at"])
    ):
        row = rows[0]
    return row


def _deactivate(database: sqlite3.Connection, target: Target, session: str, archive: Archive) -> int:
    which = "session_id = ? AND active = 1"
    active = [row[0] for row in database.execute(f"SELECT id FROM messages WHERE {which}", (session,))]
    if active:
        archive.keep(target.change({"active": active}, session))
        database.execute(f"UPDATE messages SET active = 0 WHERE {which}", (session,))
    return len(active)


def _set_ending(database: sqlite3.Connection, session: str, moment: float | None, reason: str | None) -> None:
    database.execute(
        "UPDATE sessions SET ended_at = ?, end_reason = ? WHERE id = ?", (moment, reason, session)
    )


PRESET = HermesPreset()
