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

_LOCK_WAIT_S = 10.0
# These hold the database open all day, and no command-line session with it.
_SERVERS = frozenset({"gateway", "dashboard", "serve", "acp", "mcp"})
_ENDED_BY_RESET = "session_reset"


class HermesPreset(Preset):
    program = "hermes"
    does = "mark its messages inactive in state.db, or end it there if it is the gateway's"
    by_hand = "type /new in Hermes"
    repeatable = True

    def check(self, target: Target) -> None:
        with _database(target) as database:
            if _session(database, target)["source"] == "cron":
                raise NotTried(
                    "each run of a cron job starts a new session, so there is nothing to clear. "
                    "Shorten the job's prompt, or what it reads"
                )

    def holders(self, target: Target) -> Sequence[Process]:
        with _database(target) as database:
            session = _session(database, target)
        if session.get("session_key"):
            return []  # The gateway asks the database at every message whether the session has ended.
        bystanders = _SERVERS if session["source"] == "cli" else frozenset()
        return [
            process
            for process in named(self.program)
            if bystanders.isdisjoint(process.argv) and process.may_have_open(target.session.path)
        ]

    def clear(self, target: Target, archive: Archive) -> str:
        with _database(target, write=True) as database:
            session = _session(database, target)
            if session.get("session_key"):
                old = {"ended_at": session["ended_at"], "end_reason": session["end_reason"]}
                archive.keep(target.change(old, session["id"]))
                _set_ending(database, session["id"], time.time(), _ENDED_BY_RESET)
                return f"ended session {target.name}; the gateway opens a new one at the next message"
            count = _deactivate(database, target, session["id"], archive)
        return f"marked {counted(count, 'message')} of session {target.name} inactive"

    def reverse(self, target: Target, change: Change, displaced: Archive) -> str:
        with _database(target, write=True) as database:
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


@contextmanager
def _database(target: Target, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction, so that a kill or a failure leaves the database as it was."""
    path = target.session.path
    address = f"{path.as_uri()}?mode={'rw' if write else 'ro'}"
    try:
        with closing(sqlite3.connect(address, _LOCK_WAIT_S, uri=True)) as database, database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.row_factory = sqlite3.Row
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database
    except sqlite3.Error as error:
        raise NotTried(
            f"cannot use {shown(path)}: {one_line(str(error))}. It is as it was. "
            f"Try again, or {HermesPreset.by_hand}"
        ) from None


def _session(database: sqlite3.Connection, target: Target) -> dict[str, Any]:
    """Compression may have carried it on in a child, which is then the one that Hermes resumes."""
    row = database.execute("SELECT * FROM sessions WHERE id = ?", (target.session.id,)).fetchone()
    if row is None:
        raise NotTried(f"session {target.name} is no longer in {shown(target.session.path)}")
    heir = (
        "SELECT * FROM sessions WHERE parent_session_id = :id AND source = :source "
        "AND started_at > :started_at ORDER BY started_at DESC"
    )
    while row["end_reason"] == "compression" and (child := database.execute(heir, dict(row)).fetchone()):
        row = child
    return dict(row)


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
