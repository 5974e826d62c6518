"""The queries on Hermes's `state.db`. Columns have been added over time, so most are optional."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from collectors.correlate.clock_skew import zone_gap
from collectors.harnesses.databases.cursor import BATCH_ROWS, Cursor, moment
from collectors.harnesses.dialogue import ToolCall
from collectors.parse.fields import decode_json
from collectors.sources.sqlite import select

_RESETS = "'new_session', 'session_reset', 'idle', 'daily', 'suspended', 'resume_pending_expired'"
_STRUCTURED = "\0json:"
_FARTHEST_ZONE_S = 26 * 3600
_TOGETHER_S = 3.0
# A session with a parent is a subagent's, unless it carries on from the parent or branches off it.
SESSIONS = """
    SELECT s.id, s.source, s.model, s.started_at, s.parent_session_id AS parent,
        s.parent_session_id IS NOT NULL AND (
            s.source = 'subagent' OR coalesce(s.model_config, '') LIKE '%"_delegate_from"%' OR (
                coalesce(s.model_config, '') NOT LIKE '%"_branched_from"%'
                AND (p.ended_at IS NULL OR p.ended_at > s.started_at + 5)
                AND coalesce(p.end_reason, '') NOT IN ('compression', 'branched')
            )
        ) AS is_subagent
    FROM sessions s LEFT JOIN sessions p ON p.id = s.parent_session_id
"""


class Session(NamedTuple):
    model: str | None = None
    started_at: float = 0.0
    works_for: str | None = None  # a subagent's parent
    is_sequel: bool = False  # it began with copies of another session's messages


class Message(Struct):
    place: int
    session_id: str
    role: str
    content: str | None = None
    tool_call_id: str | None = None
    tool_calls: str | None = None
    finish_reason: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None

    @property
    def text(self) -> str:
        content = self.content or ""
        parts = decode_json(content[len(_STRUCTURED) :]) if content.startswith(_STRUCTURED) else None
        if not isinstance(parts, list):
            return content
        return "\n".join(str(part.get("text", "(image)")) for part in parts if isinstance(part, dict))

    def tools(self) -> list[ToolCall]:
        calls = decode_json(self.tool_calls or "[]")
        return (
            [_tool_call(call) for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []
        )


class Batch(NamedTuple):
    messages: list[dict[str, Any]]
    resets: list[dict[str, Any]]
    sessions: dict[str, Session]
    has_more: bool


def next_batch(connection: sqlite3.Connection, cursor: Cursor, resets_until: float) -> Batch:
    start = cursor.start(connection, "messages", "timestamp")
    query = "SELECT rowid AS place, * FROM messages WHERE rowid > ? ORDER BY rowid LIMIT ?"
    messages = select(connection, query, start, BATCH_ROWS)
    has_more = len(messages) == BATCH_ROWS
    resets = select(
        connection,
        f"""SELECT id, ended_at, end_reason FROM sessions s
            WHERE ended_at > ? AND ended_at <= ? AND end_reason IN ({_RESETS})
                AND EXISTS (SELECT 1 FROM messages WHERE session_id = s.id) ORDER BY ended_at""",
        resets_until,
        cursor.after(messages, "timestamp").latest if has_more else float("inf"),
    )
    names = [row["session_id"] for row in messages] + [row["id"] for row in resets]
    return Batch(messages, resets, sessions_named(connection, names), has_more)


def sessions_named(connection: sqlite3.Connection, names: Iterable[str]) -> dict[str, Session]:
    return {
        row["id"]: Session(
            row["model"] if isinstance(row["model"], str) else None,
            moment(row["started_at"]),
            works_for=str(row["parent"]) if row["is_subagent"] else None,
            is_sequel=row["parent"] is not None and not row["is_subagent"],
        )
        for name in set(names)
        for row in select(connection, f"{SESSIONS} WHERE s.id = ?", name)
    }


def skew_of(connection: sqlite3.Connection, answers: Sequence[tuple[str, float]], known_s: float) -> float:
    """What to add to the log's times, if it was written in another time zone than ours.

    `answers` are the sessions and times of turns that the log says were answered: each has a row of that
    moment. The known skew stands for as long as it fits as well as any.
    """
    votes = Counter({known_s: 0})
    query = "SELECT timestamp FROM messages WHERE session_id = ? AND timestamp BETWEEN ? AND ? AND role = ?"
    for session, time in answers:
        rows = select(
            connection, query, session, time - _FARTHEST_ZONE_S, time + _FARTHEST_ZONE_S, "assistant"
        )
        gaps = (row["timestamp"] - time for row in rows)
        votes.update({skew for gap in gaps if (skew := zone_gap(gap, _TOGETHER_S)) is not None})
    return max(votes, key=lambda skew: (votes[skew], -abs(skew - known_s)))


def _tool_call(call: dict[str, Any]) -> ToolCall:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments", "")
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(str(call.get("id") or ""), str(function.get("name") or ""), text)
