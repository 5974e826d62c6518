"""What a preset must not do to a harness's database, and what it must check before it says that it worked."""

import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from breaker.reset.archive import Archive
from collectors.sources.sqlite import look
from tests.breaker.presets.homes import Hermes, bench_for, claude_session, install, openclaw_database

TAKE_LOCK = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"


def test_a_plan_leaves_nothing_beside_hermess_idle_database(tmp_path):
    agent = Hermes(tmp_path)
    assert bench_for(tmp_path, "hermes").circuit.plan_reset().steps
    assert list(agent.path.parent.iterdir()) == [agent.path]


def test_a_plan_leaves_nothing_beside_openclaws_idle_database(tmp_path, monkeypatch):
    path = openclaw_database(tmp_path, "aaaa", "agent:main:main")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    install(tmp_path, monkeypatch, "openclaw", "true")
    assert bench_for(tmp_path, "openclaw").circuit.plan_reset().steps
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("journal_mode", ["WAL", "DELETE"])
def test_a_look_from_another_thread_does_not_drop_the_presets_lock(tmp_path, monkeypatch, journal_mode):
    agent, keep, refusals = Hermes(tmp_path), Archive.keep, []
    agent.sql(f"PRAGMA journal_mode = {journal_mode}")
    reader = threading.Thread(target=look, args=(agent.path, lambda database: None))

    def keep_while_others_try(archive, change):
        reader.start()
        reader.join(0.5)
        refusals.append(subprocess.run([sys.executable, "-c", TAKE_LOCK, agent.path], capture_output=True))
        keep(archive, change)

    monkeypatch.setattr(Archive, "keep", keep_while_others_try)
    assert bench_for(tmp_path, "hermes").reset().ok
    reader.join()
    assert b"database is locked" in refusals[0].stderr
    assert agent.context() == []


def test_sqlite_is_opened_with_keywords_as_newer_pythons_demand(tmp_path, monkeypatch):
    agent, connect = Hermes(tmp_path), sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda database, **options: connect(database, **options))
    assert bench_for(tmp_path, "hermes").reset().ok
    assert agent.context() == []


@pytest.mark.parametrize(
    ("version", "words", "is_called"),
    [("2.1.39", "2.1.39 has no /clear", False), ("2.1.117", "began no new session", True)],
)
def test_claude_code_is_not_cleared_by_an_old_version_or_without_a_new_transcript(
    tmp_path, monkeypatch, version, words, is_called
):
    (shop := tmp_path / "shop").mkdir()
    claude_session(tmp_path, "aaaa", shop)
    script = f'if [ "$1" = --version ]; then echo "{version} (Claude Code)"; else touch called; fi'
    install(tmp_path, monkeypatch, "claude", script)
    bench = bench_for(tmp_path, "claude-code", project=shop)
    assert words in bench.reset().summary
    assert (bench.resets, (shop / "called").exists()) == (0, is_called)
