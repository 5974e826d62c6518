import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from collectors.model.spec import AgentSpec
from collectors.model.views import SourceState
from collectors.monitor import Monitor
from tests.support.night import START, Night, add_rows, incidents, kinds, read, read_spec


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


def run(path, script):
    with closing(sqlite3.connect(path)) as journal:
        journal.executescript(script)


def following(path):
    monitor = Monitor(AgentSpec("sol", journal=path))
    while monitor.catch_up():
        pass
    monitor.go_live(time.time())
    return monitor


def polled(monitor):
    while monitor.poll(time.time()):
        pass
    return monitor.view(time.time())


@pytest.mark.parametrize(
    "script",
    [
        """CREATE TABLE calls (finish_reason, in_tokens, reply, cached_tokens DEFAULT 0, tool_calls DEFAULT 0);
        INSERT INTO calls (finish_reason, in_tokens, reply)
        VALUES ('stop', 800, 'Hi.'), (NULL, 850, ''), ('length', 900, 'A')""",
        """CREATE TABLE messages (role, content, meta);
        INSERT INTO messages VALUES ('user', 'Prompt is too long', NULL),
        ('assistant', 'Hi.', '{"stop_reason": "end_turn"}'), ('tool', 'rate_limit_error', NULL),
        ('assistant', '', '{"stop_reason": null}'),
        ('assistant', 'A', '{"stop_reason": "max_tokens", "usage": {"input_tokens": 900}}')""",
        """CREATE TABLE happenings (type, data);
        INSERT INTO happenings VALUES ('llm.request', '{}'), ('llm.response', '{"finishReason": "stop"}'),
        ('tool_result', '{"error": "429 Too Many Requests"}'), ('llm.response', '{"finishReason": null}'),
        ('llm.response', '{"finishReason": "length", "usage": {"promptTokens": 900}}')""",
        """CREATE TABLE jobs (id INTEGER PRIMARY KEY, state, detail);
        CREATE TABLE spend (job_id REFERENCES jobs, input_tokens, output_tokens);
        INSERT INTO jobs VALUES (1, 'completed', NULL), (2, 'failed', 'stream ended without a finish reason'),
        (3, 'incomplete', 'max_output_tokens'), (4, 'running', NULL);
        INSERT INTO spend VALUES (1, 800, 9), (3, 900, 4000)""",
        """CREATE TABLE t (key TEXT PRIMARY KEY, ts_ns, finish_reason, prompt_tokens) WITHOUT ROWID;
        INSERT INTO t VALUES ('z', 1773165000000000000, 'stop', 800), ('a', 1773165060000000000, NULL, 850),
        ('m', 1773165120000000000, 'length', 900)""",
    ],
    ids=["a row per call", "messages", "events", "status and usage", "without rowid"],
)
def test_each_shape_of_journal_is_inferred(path, script):
    run(path, script)
    view = read(path)
    assert kinds(view) == ["ok", "premature_end", "truncated"]
    assert view.context.tokens == 900


@pytest.mark.parametrize(
    "when", [START, int(START * 1e3), int(START * 1e9), "2026-03-11T00:50:00+01:00", "2026-03-10 23:50:00"]
)
def test_times_are_read_in_any_unit(path, when):
    add_rows(path, [(1, when, "stop", 900, 9, 0, "Hi.", None)])
    assert read(path).events[0].time == START


def test_a_finish_reason_that_nothing_fills_is_not_recorded_rather_than_absent(path):
    run(path, "CREATE TABLE turns (finish_reason, reply); INSERT INTO turns VALUES (NULL, 'Hi.'), (NULL, '')")
    assert kinds(read(path)) == ["ok", "unknown"]


def test_json_lines_are_a_journal_too(tmp_path):
    records = [
        {"role": "user", "content": "Prompt is too long?"},
        {"role": "assistant", "content": "No."},
        {"event": "reset"},
    ]
    (tmp_path / "turns.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert kinds(read(tmp_path)) == ["ok", "context_reset"]


def test_a_row_in_flight_is_no_event_until_it_is_updated(path):
    run(
        path,
        "CREATE TABLE turns (status, reply); INSERT INTO turns VALUES ('completed', 'Hi.'), ('started', '')",
    )
    monitor = following(path)
    assert kinds(polled(monitor)) == ["ok"]
    run(path, "UPDATE turns SET status = 'interrupted' WHERE status = 'started'")
    assert kinds(polled(monitor)) == ["ok", "cancelled"]


@pytest.mark.parametrize("count", [3, 120])
@pytest.mark.parametrize("how", ["emptied", "replaced", "altered"])
def test_a_journal_that_changes_under_us_loses_and_doubles_nothing(path, how, count):
    *old, new = Night(["ok"] * count + ["reasoning_only"]).rows
    add_rows(path, old)
    monitor = following(path)
    if how == "replaced":
        add_rows(path.with_name("next.db"), [new])
        path.with_name("next.db").replace(path)
    else:
        run(path, "DELETE FROM turns" if how == "emptied" else "SELECT 1")
        add_rows(path, [new])
        run(path, "ALTER TABLE turns ADD COLUMN model")
    assert kinds(polled(monitor)) == ["ok"] * count + ["reasoning_only"]


@pytest.mark.slow
def test_a_long_journal_beside_long_logs_is_merged_as_it_is_read(tmp_path):
    steps = (["ok"] * 20 + ["premature_end"] * 3 + ["context_reset", "ok", "rate_limited"]) * 160
    view = read(Night(steps).write(tmp_path / "logs", journal=True))
    assert view.counts == {kind: steps.count(kind) for kind in set(steps)}
    assert incidents(view) == ["false_reset"] * 160


def test_tables_of_credentials_are_never_read(path, monkeypatch):
    run(
        path,
        "CREATE TABLE api_keys (model, input_tokens); CREATE TABLE oauth_tokens (role); CREATE TABLE turns (reply)",
    )
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    read(path)
    assert any('"turns"' in statement for statement in statements)
    assert not any("api_keys" in statement or "oauth" in statement for statement in statements)


def test_reading_an_idle_wal_journal_leaves_the_folder_as_it_was(path):
    run(path, "PRAGMA journal_mode = WAL")
    add_rows(path, Night(["ok"]).rows)
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in path.parent.iterdir()}
    assert kinds(read(path)) == ["ok"]
    assert {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in path.parent.iterdir()} == before


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_a_busy_writer_is_never_locked_out_and_its_wal_does_not_grow(path, mode):
    add_rows(path, [])
    writer = subprocess.Popen(
        [sys.executable, "-c", BUSY_WRITER, path, mode], stdout=subprocess.PIPE, text=True
    )
    monitor = following(path)
    while writer.poll() is None:
        monitor.poll(time.time())
        time.sleep(0.01)
    assert writer.returncode == 0
    assert int(writer.communicate()[0]) < 2_000_000
    assert polled(monitor).counts == {"ok": 1500}


def test_a_column_or_a_query_from_the_config_settles_what_names_cannot(path):
    run(
        path,
        "CREATE TABLE diary (n, fin, gross, stop_reason); INSERT INTO diary VALUES (1, 'cap', 900, 'stop')",
    )
    query = "SELECT n, replace(fin, 'cap', 'length') AS finish_reason, gross AS prompt_tokens FROM diary"
    assert kinds(read_spec(AgentSpec("sol", journal=path, journal_query=query))) == ["truncated"]
    mapped = read_spec(AgentSpec("sol", journal=path, journal_columns=(("prompt_tokens", "gross"),)))
    assert mapped.context.tokens == 900


@pytest.mark.parametrize(
    ("setting", "state", "fix"),
    [
        ({"journal_table": "nope"}, SourceState.NOT_UNDERSTOOD, "its tables: turns"),
        ({"journal_query": "SELECT nope FROM turns"}, SourceState.UNREADABLE, "correct journal_query"),
        ({"journal_columns": (("reply", "nope"),)}, SourceState.NOT_UNDERSTOOD, "no column nope"),
    ],
)
def test_a_wrong_setting_is_named(path, setting, state, fix):
    add_rows(path, Night(["ok"]).rows)
    (source,) = read_spec(AgentSpec("sol", journal=path, **setting)).sources
    assert source.state is state
    assert fix in source.detail


BUSY_WRITER = """
import os, sqlite3, sys, time
journal = sqlite3.connect(sys.argv[1], timeout=0.1, isolation_level=None)
journal.executescript(f"PRAGMA journal_mode = {sys.argv[2]}; PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 50")
largest = 0
for turn in range(1500):
    row = (turn, time.time(), 900 + turn, "a" * 2000)
    journal.execute("INSERT INTO turns VALUES (?, ?, 'stop', ?, 9, 0, ?, NULL)", row)
    largest = max(largest, os.path.getsize(sys.argv[1] + "-wal") if sys.argv[2] == "WAL" else 0)
    time.sleep(0.001)
print(largest)
"""
