"""Hermes's database and log."""

import json
from datetime import UTC, datetime

from tests.collectors.harnesses.scribes import SECRET
from tests.collectors.harnesses.writers.writer import KEY, SLOW_DOWN, TOO_LONG, Writer, append, new_id


class Hermes(Writer):
    folder, source, hours_ahead = ".hermes", "cli", 0
    tables = (
        "sessions (id PRIMARY KEY, source, model, model_config, parent_session_id, started_at, ended_at, end_reason)",
        "messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content, tool_call_id, tool_calls,"
        " timestamp, finish_reason, reasoning)",
    )

    def locate(self):
        self.database, self.log = (
            self.home / self.folder / "state.db",
            self.home / self.folder / "logs/agent.log",
        )
        config = f"model:\n  default: m1\n  api_key: {KEY}\n  context_length: 200_000\nother:\n  context_length: 5\n"
        append(self.database.with_name("config.yaml"), config.encode())

    def begin(self, **fields):
        self.session = new_id("session")
        return self.row(
            "sessions", **{"id": self.session, "source": self.source, "started_at": self.tick()} | fields
        )

    def say(self, text, tagged=True):
        stamp = datetime.fromtimestamp(self.tick() + self.hours_ahead * 3600, UTC)
        tag = f" [{self.session}]" if tagged else ""
        return self.line(
            self.log, f"{stamp:%F %T},{stamp.microsecond // 1000:03} INFO{tag} agent.loop: {text}"
        )

    def message(self, role, content, **fields):
        row = {"session_id": self.session, "role": role, "content": content, "timestamp": self.tick()}
        return self.row("messages", **row | fields)

    def usage(self, output=556):
        return self.say(f"API call #1: model=m1 provider=custom in={self.grow()} out={output} total=1")

    def prompt(self):
        self.say(f"conversation turn: session={self.session} model=m1 history=0 msg='{SECRET}'")
        return self.message("user", SECRET)

    def ok(self):
        self.usage().message("assistant", SECRET, finish_reason="stop", reasoning=SECRET)
        return self.say("Turn ended: reason=text_response(finish_reason=stop) model=m1")

    def tool(self):
        call = {"id": new_id("call"), "function": {"name": "shell", "arguments": '{"command": "ls"}'}}
        self.usage().message("assistant", "", finish_reason="tool_calls", tool_calls=json.dumps([call]))
        return self.say("tool shell completed (0.1s)").message("tool", SECRET, tool_call_id=call["id"])

    def cut(self):
        return self.say("Thinking-only response (no visible content) — prefilling to continue (1/2)")

    def torn(self):
        words = (
            "error_type=ReadError error=connection reset chain=ReadError() http_status=200 bytes=9 chunks=3"
        )
        return self.say(f"Stream drop on attempt 2/3 — retrying. {words}", tagged=False)

    def think(self):
        return self.usage(536).say("Empty response (no content or reasoning) — retry 1/3 (model=m1)")

    def exhaust(self):
        self.message("assistant", "", finish_reason="length", reasoning=SECRET)
        return self.message("user", "[System: Your previous response was truncated]")

    def fail(self, status, words):
        self.say(f"Streaming failed before delivery: Error code: {status} - {words}", tagged=False)
        return self.say(
            f"API call failed (attempt 1/3) error_type=APIError model=m1 summary=HTTP {status}: {words}"
        )

    def overflow(self):
        return self.fail(400, TOO_LONG)

    def limited(self):
        return self.fail(429, SLOW_DOWN)

    def compact(self):
        self.time += 3
        copy = "session_id, role, content, tool_call_id, tool_calls, timestamp, finish_reason"
        self.sql(f"INSERT INTO messages ({copy}) SELECT {copy} FROM messages ORDER BY id LIMIT 4")
        self.message("user", f"[CONTEXT COMPACTION] {SECRET}")
        return self.say(f"context compression done: session={self.session} messages=17->8")

    def end(self, reason):
        return self.sql(
            "UPDATE sessions SET ended_at = ?, end_reason = ? WHERE id = ?", self.tick(), reason, self.session
        )
