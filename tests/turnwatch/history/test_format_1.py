"""`format_1.tar.xz` is a home folder as commit 9c599eb left it, with what `events --json` said there.

It has an agent of every harness, and three of logs and journals. One of those was reset by the breaker,
and the alerts about that were never delivered. Do not write it again: it stands for what users have stored.
"""

import hashlib
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from breaker.alerts.spool import Spool
from tests.support.command import reported, turnwatch, watcher
from tests.support.night import append
from turnwatch.config.load import load_config

OLD_HOME = "/tmp/" + "home-of-format-1".ljust(95, "_")
STATE = Path(".local/state/turnwatch")


@pytest.fixture
def old(home, monkeypatch):
    """The folder, moved to a path of the same length, so that no stored length changes."""
    root = Path(str(home / "h").ljust(len(OLD_HOME), "_"))
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(root, filter="data")

    def moved(data):
        return data.replace(OLD_HOME.encode(), bytes(root))

    for path in (root / "events.json", *(root / STATE).rglob("*.json*")):
        path.write_bytes(moved(path.read_bytes()))
    with closing(sqlite3.connect(root / STATE / "history.db")) as history, history:
        history.create_function("moved", 1, moved)
        history.execute("UPDATE positions SET checkpoint = moved(checkpoint)")
        history.execute("UPDATE events SET event = replace(event, ?, ?)", (OLD_HOME, str(root)))
    (approval,) = (root / STATE / "trusted").iterdir()
    approval.rename(approval.with_name(hashlib.sha256(bytes(root / "turnwatch.toml")).hexdigest()))
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.setenv("XDG_STATE_HOME", str(root / STATE.parent))
    monkeypatch.setenv("TURNWATCH_HOME", str(root / STATE))
    monkeypatch.chdir(root)
    return root


def assert_tells_the_old_events(root):
    then = json.loads((root / "events.json").read_text())
    done = turnwatch("events", "--json")
    now = [json.loads(line) for line in done.stdout.splitlines()]
    assert "damaged" not in done.stderr
    assert [{field: event[field] for field in then[0]} for event in now] == then


def test_the_history_opens_whole_and_stays_so_after_a_watch(old):
    assert_tells_the_old_events(old)
    with watcher():
        pass
    assert_tells_the_old_events(old)


def test_the_past_outlives_the_logs_that_it_was_read_from(old):
    for path in (*old.glob("*/sol-*.log"), old / "moss.log", old / "wren/turns.jsonl"):
        path.write_text("")
    assert_tells_the_old_events(old)


def test_reading_goes_on_from_where_it_stood(old):
    before = reported()["moss"]["counts"]
    late = "reply turn=7 finish_reason=None prompt_tokens=900 reasoning_tokens=50 text_chars=0"
    append(old / "moss.log", f"2026-03-10T17:57:30: {late}\n")
    append(old / "moss.log", "2026-03-10T17:59:00: reply turn=8 finish_reason=stop prompt_tokens=90\n")
    assert before == {"ok": 1, "reasoning_exhausted": 1, "context_reset": 1}
    assert reported()["moss"]["counts"] == {"ok": 2, "premature_end": 1, "context_reset": 1}


def test_the_config_is_still_trusted_and_the_reset_can_be_undone(old):
    assert load_config(None).trusted
    turnwatch("undo", "sol", "--yes")
    assert (old / "sol/session.json").read_text() == '["the old session"]'


def test_the_alerts_are_still_waiting(old):
    (stored,) = (old / STATE / "alerts").glob("*.json")
    (target,) = load_config(None).alerts
    identity = ascii((target.kind, None, target.argv, target.cwd))  # a queue is named for its target
    stored.rename(stored.with_name(f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"))
    titles = [one.notice.title for one in Spool(target, stored.parent).read().waiting]
    assert titles[:2] == ["Death loop", "Death loop: resetting"]
