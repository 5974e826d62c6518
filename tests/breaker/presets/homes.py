"""Small state folders of each harness, and a circuit on them."""

import json
import os
import sqlite3
from contextlib import closing

from breaker.settings import PresetStep
from tests.breaker.bench import Bench

STAMP = "2026-03-02T03:12:40.000Z"
HERMES_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, session_key TEXT, model TEXT, model_config TEXT, cwd TEXT,
    parent_session_id TEXT, started_at REAL, ended_at REAL, end_reason TEXT);
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT,
    tool_calls TEXT, finish_reason TEXT, reasoning TEXT, timestamp REAL,
    active INTEGER NOT NULL DEFAULT 1, compacted INTEGER NOT NULL DEFAULT 0);
"""


def bench_for(root, harness, steps=None, project=None, **options):
    spec = {"harness": harness, "harness_home": root / "home", "project": project}
    step = PresetStep(harness, **{"timeout_s": 0.1} | options)
    return Bench(root, lambda bench: steps(bench, step) if steps else [step], spec, note=None)


def add_lines(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


class Hermes:
    def __init__(self, root, **session):
        self.path = _database(root / "home" / "state.db", HERMES_SCHEMA)
        self.clock = 1000
        self.begin("other")
        self.say("elsewhere", session="other")
        self.begin("main", **session)
        self.say("one", "two")

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            return database.execute(statement, values).fetchall()

    def begin(self, name, source="cli", key=None, parent=None):
        self.clock += 1
        columns = "id, source, session_key, parent_session_id, started_at"
        self.sql(
            f"INSERT INTO sessions ({columns}) VALUES (?,?,?,?,?)", name, source, key, parent, self.clock
        )

    def say(self, *texts, session="main"):
        for text in texts:
            self.clock += 1
            columns = "session_id, role, content, timestamp"
            self.sql(f"INSERT INTO messages ({columns}) VALUES (?, 'user', ?, ?)", session, text, self.clock)

    def context(self, session="main"):
        rows = self.sql("SELECT content FROM messages WHERE session_id = ? AND active ORDER BY id", session)
        return [text for (text,) in rows]

    def everything(self):
        return [text for (text,) in self.sql("SELECT content FROM messages WHERE session_id = 'main'")]


class Pi:
    def __init__(self, root):
        self.project = root / "shop"
        self.project.mkdir(parents=True)
        self.path = root / "home" / "sessions" / "--shop--" / "2026-03-02T03-12-40-000Z_main.jsonl"
        header = {"type": "session", "version": 3, "id": "main", "timestamp": STAMP, "cwd": str(self.project)}
        add_lines(self.path, header)
        self.say("one", "two")

    def entries(self):
        lines = self.path.read_text().splitlines()[1:]
        return [json.loads(line) for line in lines if line.endswith("}")]

    def say(self, *texts):
        for text in texts:
            entries = self.entries()
            place = {"id": f"e{len(entries)}", "parentId": entries[-1]["id"] if entries else None}
            message = {"role": "user", "content": text}
            add_lines(self.path, {"type": "message", **place, "timestamp": STAMP, "message": message})

    def context(self):
        """As pi builds it: from the last entry up the tree, as far as a compaction's first kept entry."""
        entries = self.entries()
        by_id, entry, first_kept, texts = {one["id"]: one for one in entries}, entries[-1], None, []
        while entry:
            if entry["type"] == "message":
                texts.insert(0, entry["message"]["content"])
            first_kept = first_kept or entry.get("firstKeptEntryId")
            entry = None if entry["id"] == first_kept else by_id.get(entry["parentId"])
        return texts

    def everything(self):
        return [entry["message"]["content"] for entry in self.entries() if entry["type"] == "message"]


def codex_session(root, name, project):
    meta = {"id": name, "cwd": str(project), "timestamp": STAMP, "source": "exec", "originator": "codex_exec"}
    path = root / "home" / "sessions" / "2026" / "03" / "02" / f"rollout-2026-03-02T03-12-40-{name}.jsonl"
    return add_lines(path, {"timestamp": STAMP, "type": "session_meta", "payload": meta})


def gemini_session(root, name, project):
    folder = root / "home" / "tmp" / project.name
    header = {"sessionId": name, "projectHash": "0", "startTime": STAMP, "lastUpdated": STAMP, "kind": "main"}
    path = add_lines(folder / "chats" / f"session-2026-03-02T03-12-{name}.jsonl", header)
    (folder / ".project_root").write_text(str(project))
    return path


def claude_session(root, name, project):
    line = {"type": "user", "uuid": "u1", "parentUuid": None, "sessionId": name, "cwd": str(project)}
    message = {"role": "user", "content": "one"}
    path = root / "home" / "projects" / "-shop" / f"{name}.jsonl"
    return add_lines(path, {**line, "timestamp": STAMP, "message": message})


def _database(path, script):
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def openclaw_database(root, name, key):
    script = f"""
    CREATE TABLE transcript_events (session_id, seq, event_json);
    CREATE TABLE session_windows AS SELECT '{name}' session_id, '{key}' session_key,
        1 created_at, 2 updated_at, NULL spawned_by, NULL parent_session_key;
    CREATE TABLE session_nodes AS SELECT '{key}' session_key, '{name}' current_session_id, NULL spawned_by;
    """
    return _database(root / "home" / "agents" / "main" / "agent" / "openclaw-agent.sqlite", script)


def opencode_database(root, name, project):
    columns = f"'{name}' id, NULL parent_id, '{project}' directory, 1 time_created, 2 time_updated"
    return _database(root / "home" / "opencode.db", f"CREATE TABLE session AS SELECT {columns}")


def install(root, monkeypatch, name, script):
    """A stand-in for a harness's command."""
    program = root / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
