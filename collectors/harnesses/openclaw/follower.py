"""OpenClaw's transcript rows, which are pi's entries, and the failures that only its log has.

A failure that is retried is left out of the transcript, and one that ends the run is in both places.
"""

import re
import sqlite3
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from collectors.harnesses.databases.cursor import BATCH_ROWS, moment, number
from collectors.harnesses.databases.follower import Follower, Line, Step
from collectors.harnesses.dialogue import read_failure, tokens
from collectors.harnesses.openclaw.places import TABLE
from collectors.harnesses.pi.entries import PiReader
from collectors.harnesses.transcripts.records import moment_of
from collectors.model.observation import Draft
from collectors.model.text import one_line
from collectors.parse.fields import decode_json
from collectors.profiles.rules import Rules
from collectors.sources.sqlite import look, select

MAX_EVENT_BYTES = 8 << 20  # twice what OpenClaw allows itself
_LONGEST_RUN_S = 3600.0
_FAILURE = "embedded_run_agent_end"
SESSIONS = """
    SELECT w.session_id AS id, w.created_at, w.updated_at, parent.current_session_id AS parent,
        w.spawned_by IS NOT NULL OR w.session_key LIKE '%:subagent:%' AS is_subagent
    FROM session_windows w
    LEFT JOIN session_nodes parent ON parent.session_key = coalesce(w.spawned_by, w.parent_session_key)
"""
# Despite its name, `contextTokens` is the window.
_WINDOWS = """
    SELECT json_extract(entry_json, '$.model') AS model, json_extract(entry_json, '$.contextTokens') AS size
    FROM session_nodes WHERE current_session_id = ? AND json_valid(entry_json)
"""


class _Failure(Struct, rename="camel"):
    event: str
    is_error: bool = False
    run_id: str | None = None
    model: str | None = None
    error: str | None = None  # OpenClaw's own diagnosis, which calls a cut stream a timeout
    raw_error_preview: str | None = None


class _Record(Struct):
    time: str
    failure: _Failure = field(name="1")


class _Batch(NamedTuple):
    rows: list[dict[str, Any]]
    parents: dict[str, str]
    windows: dict[str, int]


class OpenClawDialogue(PiReader):
    began_at: float = 0.0  # by its header; a fork's copies are older
    last_event: tuple[float, str] = (0.0, "")  # its time and key
    run: str | None = None


class OpenClawFollower(Follower[OpenClawDialogue]):
    dialogue = OpenClawDialogue
    worth_reading = re.compile(f'"event": ?"{_FAILURE}"'.encode())

    def __init__(self, path: Path, rules: Rules, logs: Callable[[], list[Path]], *, is_alone: bool) -> None:
        """All the agents of a gateway share its log. `is_alone` says that there is no other."""
        super().__init__(path, rules)
        self._logs, self._is_alone = logs, is_alone

    def logs(self) -> list[Path]:
        return self._logs()

    def rows(self) -> tuple[list[Step], bool]:
        batch = look(self.path, self._next_batch)
        self.notes.cursor = self.notes.cursor.after(batch.rows, "created_at")
        steps = [
            Step(moment(row["created_at"], 1000), partial(self._take_row, row, batch.parents))
            for row in batch.rows
        ]
        if batch.windows.items() - self.notes.windows.items():
            self.notes.windows |= batch.windows
            steps.insert(0, Step(0, self._add_windows))
        return steps, len(batch.rows) == BATCH_ROWS

    def lines(self, lines: list[Line]) -> list[Step]:
        records = [(line, record) for line in lines if (record := _failure_in(line))]
        runs = {record.failure.run_id for _, record in records}
        sessions = self.ask(lambda connection: _sessions_of(connection, runs)) or {}
        return [
            Step(time, partial(self._take_failure, line, record.failure, time, sessions))
            for line, record in records
            if (time := moment_of(record.time))
        ]

    def _next_batch(self, connection: sqlite3.Connection) -> _Batch:
        start = self.notes.cursor.start(connection, TABLE, "created_at")
        query = f"SELECT rowid AS place, * FROM {TABLE} WHERE rowid > ? ORDER BY rowid LIMIT ?"
        batch = _Batch(select(connection, query, start, BATCH_ROWS), {}, {})
        # The window is written when a run ends, which may be after its last row.
        for name in dict.fromkeys([self.notes.latest, *(row["session_id"] for row in batch.rows)]):
            for row in _optional(connection, f"{SESSIONS} WHERE w.session_id = ? AND is_subagent", name):
                batch.parents[row["id"]] = str(row["parent"] or "unknown")
            for row in _optional(connection, _WINDOWS, name):
                if size := tokens(number(row["size"])):
                    batch.windows[str(row["model"])] = size
        return batch

    def _add_windows(self) -> None:
        for entry in self.pending.entries:
            self._add_window(entry.observation)

    def _add_window(self, call: Draft) -> None:
        call.window = call.window or self.notes.windows.get(call.model or "")

    def _take_row(self, row: dict[str, Any], parents: dict[str, str]) -> None:
        name, event = str(row["session_id"]), _event_of(row)
        # An entry's own time outranks the row's, which is new when a transcript is forked or rewritten.
        time = _time_of(event) or moment(row["created_at"], 1000)
        known = self.dialogues.get(name)
        if known is not None and (time < max(known.began_at, known.last_event[0])):
            return
        talk = self.dialogue_of(name, parents.get(name), time)
        talk.began_at = talk.began_at or time
        page = self.row_page(talk, TABLE, row["place"])
        talk.feed(event.replace(b"\n", b" "), 0, page)
        for observation in page.found:
            if (time, observation.call_id) != talk.last_event:
                talk.last_event, talk.run = (time, observation.call_id or ""), observation.link
                self._add(observation)
        if page.damaged:
            raise ValueError("the event is not JSON")

    def _add(self, call: Draft) -> None:
        self._add_window(call)
        has_failed = call.is_call and (
            call.reported_kind is not None or call.finish not in ("stop", "toolUse", "length")
        )
        logged = self.pending.awaiting(f"row of {call.link}", call.session, 0) if has_failed else []
        if logged:
            self.pending.join(logged[-1], call)
        else:
            self.pending.add(call, f"line of {call.link}" if has_failed else None)
        for entry in logged:
            entry.awaits = None

    def _take_failure(self, line: Line, failure: _Failure, time: float, sessions: dict[str, str]) -> None:
        name = sessions.get(failure.run_id or "") or self._session_running(failure.run_id, time)
        if name is None:
            return
        talk = self.dialogue_of(name, None, time)
        call, page = talk.observation(None), self.line_page(talk, line)
        call.model, call.link = failure.model and one_line(failure.model), failure.run_id
        talk.run, talk.doing = failure.run_id, None
        words = read_failure(call, failure.raw_error_preview or failure.error or "", page)
        page.cite(call, f"{_FAILURE}: {words}")
        self._add_window(call)
        # The log is written a moment late, so the row may be there already.
        stored = self.pending.awaiting(f"line of {call.link}", call.session, 0)
        if stored:
            self.pending.add_to(stored[-1], call)
        else:
            self.pending.add(call, f"row of {call.link}")

    def _session_running(self, run: str | None, time: float) -> str | None:
        """For a run that the database does not name: one that we know, or else the one awaiting a reply."""
        talks = list(reversed(self.dialogues.items()))
        known = (name for name, talk in talks if run and talk.run == run)
        waiting = (name for name, talk in talks if talk.doing and time - (talk.time or 0) < _LONGEST_RUN_S)
        return next(known, None) or (next(waiting, None) if self._is_alone else None)


def _failure_in(line: Line) -> _Record | None:
    try:
        record = msgspec.convert(decode_json(line.text), _Record)
    except ValueError:
        return None
    return record if record.failure.event == _FAILURE and record.failure.is_error else None


def _optional(connection: sqlite3.Connection, query: str, *values: object) -> list[dict[str, Any]]:
    """From tables that not every version has."""
    try:
        return select(connection, query, *values)
    except sqlite3.OperationalError as error:
        if not str(error).startswith("no such"):
            raise
        return []


def _sessions_of(connection: sqlite3.Connection, runs: set[str | None]) -> dict[str, str]:
    queries = (
        """SELECT current_session_id AS session_id, value AS run_id FROM session_nodes, json_each(entry_json)
            WHERE json_valid(entry_json) AND key IN ('activeWriterRunId', 'lastRunId')""",
        "SELECT DISTINCT session_id, run_id FROM trajectory_runtime_events WHERE run_id IS NOT NULL",
    )
    rows = (row for query in queries for row in _optional(connection, query))
    return {row["run_id"]: str(row["session_id"]) for row in rows if row["run_id"] in runs}


def _time_of(event: bytes) -> float | None:
    try:
        return moment_of(msgspec.json.decode(event, type=_Stamped).timestamp)
    except ValueError:
        return None


class _Stamped(Struct):
    timestamp: str | None = None


def _event_of(row: dict[str, Any]) -> bytes:
    """Never `navigation_json`: it looks like the event, but shows every reply as empty."""
    text, packed = row.get("event_json"), row.get("event_zstd")
    if isinstance(text, str):
        return text.encode()
    if not isinstance(packed, bytes):
        raise ValueError("the row holds no event")
    return unpacked(packed)


def unpacked(packed: bytes) -> bytes:
    """Raises ValueError for damaged data, and for more than any real event."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    decompressor = zstd.ZstdDecompressor()
    try:
        event = decompressor.decompress(packed, MAX_EVENT_BYTES)
    except zstd.ZstdError as error:
        raise ValueError(str(error)) from error
    if not decompressor.eof:
        raise ValueError("the event is cut short or too large")
    return event
