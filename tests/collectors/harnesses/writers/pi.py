"""pi's transcripts, and OpenClaw's database of the same entries."""

import json

from tests.collectors.harnesses.scribes import SECRET
from tests.collectors.harnesses.writers.writer import KEY, SLOW_DOWN, TOO_LONG, Writer, append, new_id

THINKING, TEXT = {"type": "thinking", "thinking": SECRET}, {"type": "text", "text": SECRET}


class Pi(Writer):
    folder = ".pi/agent/sessions/--srv-shop--"
    run = None

    def locate(self):
        provider = {"apiKey": KEY, "models": [{"id": "m1", "contextWindow": 200_000}]}
        (self.home / ".pi/agent").mkdir(parents=True, exist_ok=True)
        (self.home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"p": provider}}))

    def begin(self):
        self.session = new_id("session")
        self.path = self.home / self.folder / f"{self.session}.jsonl"
        return self.entry("session", id=self.session, cwd="/srv/shop")

    def entry(self, kind, **fields):
        return self.store(json.dumps({"type": kind, "id": new_id("e"), "timestamp": self.iso()} | fields))

    def store(self, text):
        return self.line(self.path, text)

    def prompt(self):
        self.run = new_id("run")
        return self.entry("message", message={"role": "user", "content": SECRET})

    def reply(self, stop, *content, counted=True, **fields):
        usage = (
            {"input": 10, "cacheRead": self.grow() - 10, "output": 556}
            if counted
            else {"input": 0, "output": 0}
        )
        message = {"role": "assistant", "provider": "p", "model": "m1", "content": content, "usage": usage}
        return self.entry(
            "message", message=message | {"stopReason": stop, "__openclaw": {"runId": self.run}} | fields
        )

    def ok(self):
        return self.reply("stop", THINKING, TEXT)

    def tool(self):
        calls = [
            {"type": "toolCall", "id": new_id("call"), "name": "shell", "arguments": {"n": n}} for n in (1, 2)
        ]
        self.reply("toolUse", *calls)
        for call in calls[:: 1 if self.tokens % 200 else -1]:
            self.entry("message", message={"role": "toolResult", "toolCallId": call["id"], "content": [TEXT]})
        return self

    def cut(self):
        return self.reply("stop", THINKING, counted=False)

    def fail(self, words, *content):
        return self.reply("error", *content, counted=False, errorMessage=words)

    def torn(self):
        return self.fail("terminated", THINKING)

    def think(self):
        return self.reply("stop", THINKING)

    def exhaust(self):
        return self.reply("length", THINKING)

    def overflow(self):
        return self.fail(f"400 {TOO_LONG}")

    def limited(self):
        return self.fail(f"429 {SLOW_DOWN}")

    def compact(self):
        return self.entry("compaction", summary=SECRET, firstKeptEntryId="e_1", tokensBefore=self.tokens)


class OpenClaw(Pi):
    folder, agent, key, spawned_by = ".openclaw", "main", "agent:main:main", None
    tables = (
        "transcript_events (session_id, seq, event_json, event_zstd, navigation_json, created_at)",
        "trajectory_runtime_events (session_id, run_id)",
        "session_windows (session_id, session_key, spawned_by, parent_session_key, created_at, updated_at)",
        "session_nodes (session_key, current_session_id, entry_json)",
        "auth_profile_store (secret)",
    )

    def locate(self):
        self.database = self.home / self.folder / "agents" / self.agent / "agent/openclaw-agent.sqlite"
        self.log = self.home / "tmp/openclaw/openclaw-2026-01-02.log"
        append(self.log, b"")

    def begin(self):
        self.session, now = new_id("session"), self.ms()
        entry = json.dumps({"model": "m1", "contextTokens": 200_000})
        self.row("session_nodes", session_key=self.key, current_session_id=self.session, entry_json=entry)
        window = {
            "session_key": self.key,
            "spawned_by": self.spawned_by,
            "created_at": now,
            "updated_at": now,
        }
        self.row("session_windows", session_id=self.session, **window).row("auth_profile_store", secret=KEY)
        return self.entry("session", id=self.session, cwd="/srv/shop")

    def store(self, text):
        if '"thinking"' in text:
            return self.packed(compressed(text.encode()))
        return self.row(
            "transcript_events", session_id=self.session, event_json=text, created_at=int(self.time * 1000)
        )

    def packed(self, data):
        blank = json.dumps({"message": {"role": "assistant", "content": [], "stopReason": "stop"}})
        row = {"event_zstd": data, "navigation_json": blank, "created_at": int(self.time * 1000)}
        return self.row("transcript_events", session_id=self.session, **row)

    def prompt(self):
        return super().prompt().row("trajectory_runtime_events", session_id=self.session, run_id=self.run)

    def retried(self, words):
        failure = {"event": "embedded_run_agent_end", "runId": self.run, "isError": True, "model": "m1"}
        failure |= {"error": "LLM request timed out.", "rawErrorPreview": words}
        return self.line(self.log, json.dumps({"1": failure, "time": self.iso()}))

    def cut(self):
        return self.retried("Stream ended without finish_reason")

    def torn(self):
        return self.retried("terminated")

    def limited(self):
        return self.retried(f"429 {SLOW_DOWN}")

    def overflow(self):
        return self.retried(f"400 {TOO_LONG}").fail(f"400 {TOO_LONG}").prompt()


def compressed(data):
    try:
        from compression import zstd
    except ImportError:
        from backports import zstd
    return zstd.compress(data)
