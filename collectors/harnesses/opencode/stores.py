"""Where opencode keeps its messages: in SQLite since 1.2, and in a file for each before that.

The database also holds credentials. Only `session`, `message` and `part` are ever queried.
"""

import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from collectors.harnesses.databases.cursor import BATCH_ROWS, Cursor, moment
from collectors.harnesses.databases.harness import rows_of
from collectors.harnesses.harness import SessionFile
from collectors.harnesses.opencode.messages import Stored
from collectors.harnesses.transcripts.records import bytes_of
from collectors.sources.sqlite import look, select, signature

_MAX_FILE_BYTES = 32 << 20
_MESSAGES = """
    SELECT m.rowid AS place, m.id, m.session_id, m.time_created, m.data,
        s.parent_id, s.directory, s.time_created AS session_began
    FROM message m JOIN session s ON s.id = m.session_id
"""


class Batch(NamedTuple):
    messages: list[Stored]  # the unfinished ones that still exist, then the new ones
    cursor: Cursor
    has_more: bool


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path

    def version(self) -> object:
        return signature(self.path)

    def sessions(self) -> list[SessionFile]:
        """Oldest first."""
        query = (
            "SELECT id, parent_id, directory, time_created, time_updated FROM session ORDER BY time_created"
        )
        return [
            SessionFile(
                str(row["id"]),
                self.path,
                written_at=moment(row["time_updated"], 1000),
                started_at=moment(row["time_created"], 1000),
                project=Path(str(row["directory"])),
                subagent=row["parent_id"] is not None,
            )
            for row in rows_of(self.path, query)
        ]

    def batch(self, project: Path | None, cursor: Cursor, unfinished: Collection[str]) -> Batch:
        return look(self.path, partial(self._batch, project, cursor, unfinished))

    def _batch(
        self, project: Path | None, cursor: Cursor, unfinished: Collection[str], db: sqlite3.Connection
    ) -> Batch:
        again = [row for name in unfinished for row in select(db, f"{_MESSAGES} WHERE m.id = ?", name)]
        new = select(
            db,
            f"{_MESSAGES} WHERE m.rowid > ?1 AND (?2 IS NULL OR s.directory = ?2) ORDER BY m.rowid LIMIT ?3",
            cursor.start(db, "message", "time_created"),
            project and str(project),
            BATCH_ROWS,
        )
        has_more = len(new) == BATCH_ROWS
        # Other projects' rows need not be passed over again at every look.
        last = (
            []
            if has_more
            else select(db, "SELECT rowid AS place, time_created FROM message ORDER BY 1 DESC LIMIT 1")
        )
        rows = {row["id"]: row for row in again + new}.values()
        return Batch(
            [_with_parts(db, row) for row in rows], cursor.after(new + last, "time_created"), has_more
        )


def _with_parts(db: sqlite3.Connection, row: dict[str, Any]) -> Stored:
    parts = db.execute("SELECT data, time_created FROM part WHERE message_id = ? ORDER BY id", [row["id"]])
    parent = row["parent_id"] and str(row["parent_id"])
    return Stored(
        str(row["id"]),
        str(row["session_id"]),
        parent,
        str(row["directory"]),
        row["data"],
        parts.fetchall(),
        row["session_began"],
    )


class _Times(Struct, frozen=True):
    created: float = 0
    updated: float = 0


class _Session(Struct):
    id: str
    directory: str = ""
    parent: str | None = field(default=None, name="parentID")
    time: _Times = _Times()


class Files:
    """`session/<project>/<id>.json`, `message/<session>/<id>.json` and `part/<message>/<id>.json`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._sessions: dict[Path, tuple[int, _Session]] = {}
        self._messages: dict[str, tuple[int, list[tuple[float, str]]]] = {}  # by session, as last listed

    def version(self) -> object:
        """Nothing short of a walk says that a file has changed, so look once a second."""
        return int(time.monotonic())

    def sessions(self) -> list[SessionFile]:
        found = [
            SessionFile(
                one.id,
                path,
                moment(one.time.updated, 1000),
                moment(one.time.created, 1000),
                Path(one.directory),
                one.parent is not None,
            )
            for path, one in self._each_session()
        ]
        return sorted(found, key=lambda session: session.started_at)

    def batch(self, project: Path | None, cursor: Cursor, unfinished: Collection[str]) -> Batch:
        sessions = [one for _, one in self._each_session() if project in (None, Path(one.directory))]
        listed = [(created, name, one) for one in sessions for created, name in self._listing(one.id)]
        again = [item for item in listed if item[1] in unfinished]
        new = sorted((item for item in listed if item[0] > cursor.latest), key=lambda item: item[:2])
        # Only a time marks the place, so messages of one moment stay together.
        latest = new[:BATCH_ROWS][-1][0] if new else cursor.latest
        taken = [item for item in new if item[0] <= latest]
        messages = [self._stored(name, session) for _, name, session in again + taken]
        return Batch(messages, Cursor(latest=latest), len(taken) < len(new))

    def _each_session(self) -> Iterator[tuple[Path, _Session]]:
        for path in self.path.glob("session/*/*.json"):
            with suppress(OSError, ValueError):
                written_ns = path.stat().st_mtime_ns
                if self._sessions.get(path, (None,))[0] != written_ns:
                    self._sessions[path] = written_ns, msgspec.json.decode(_bytes(path), type=_Session)
                yield path, self._sessions[path][1]

    def _listing(self, session: str) -> list[tuple[float, str]]:
        """Its messages' times and ids. A file that is half written is looked at again."""
        folder = self.path / "message" / session
        try:
            written_ns = folder.stat().st_mtime_ns
        except (OSError, ValueError):
            return []
        listed_ns, known = self._messages.get(session, (0, []))
        if listed_ns != written_ns:
            names = {path.stem for path in folder.glob("*.json")} - {name for _, name in known}
            found = [(_created(folder / f"{name}.json"), name) for name in names]
            known = known + [item for item in found if item[0]]
            is_settled = all(created for created, _ in found) and time.time() - written_ns / 1e9 > 2
            self._messages[session] = written_ns if is_settled else 0, known
        return known

    def _stored(self, name: str, session: _Session) -> Stored:
        data = _bytes(self.path / "message" / session.id / f"{name}.json").decode(errors="replace")
        files = sorted((self.path / "part" / name).glob("*.json"))
        parts: list[tuple[str, object]] = [(_bytes(file).decode(errors="replace"), None) for file in files]
        return Stored(name, session.id, session.parent, session.directory, data, parts, session.time.created)


class _Dated(Struct):
    time: _Times


def _created(message: Path) -> float:
    try:
        return msgspec.json.decode(_bytes(message), type=_Dated).time.created
    except ValueError:
        return 0


def _bytes(path: Path) -> bytes:
    try:
        return bytes_of(path, min(path.stat().st_size, _MAX_FILE_BYTES))
    except OSError:
        return b""
