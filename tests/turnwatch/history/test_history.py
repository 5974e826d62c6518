import os
import resource
import signal
import sqlite3
import stat
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command import reported, turnwatch, watcher
from tests.support.night import Night, append
from tests.support.waiting import wait_for
from turnwatch.history.history import History
from turnwatch.places import state_dir

STEPS = (["ok"] * 40 + ["premature_end"] * 3 + ["context_reset"]) * 10 + ["ok"]
COUNTS = {kind: STEPS.count(kind) for kind in set(STEPS)}
CALL = "2026-03-12T09:00:{:02}: reply finish_reason=length prompt_tokens={} text='{}' key=sk-abcdefghijklmnop1234\n"


@pytest.fixture
def logs(tmp_path):
    Path("turnwatch.toml").write_text('[agents.sol]\nlogs = "logs/*.log"\n')
    turnwatch("trust")
    return Night(STEPS).write(tmp_path / "logs")


def database():
    return state_dir() / "history.db"


def stored(query):
    with closing(sqlite3.connect(database())) as history:
        return history.execute(query).fetchone()[0]


def flush(logs):
    for log in logs.iterdir():
        os.truncate(log, 0)


def test_the_past_outlives_a_flush_and_a_path_reads_only_the_path(logs):
    with watcher():
        pass
    flush(logs)
    append(logs / "sol-out.log", CALL.format(1, 900, "A"))

    sol = reported()["sol"]
    assert sol["counts"] == COUNTS | {"truncated": 1}
    assert len(sol["incidents"]) == 10
    assert reported(logs)["sol"]["counts"] == {"truncated": 1}


def test_reading_stores_nothing(logs):
    assert reported()["sol"]["counts"] == COUNTS
    with watcher(logs):
        pass
    assert not database().exists()


def test_two_watchers_and_a_kill_neither_lose_nor_double(logs):
    with watcher() as first, watcher() as second:
        append(logs / "sol-out.log", CALL.format(1, 900, "A"))
        wait_for(lambda: first.kinds and second.kinds)
        first.stop(signal.SIGKILL)
        generation = stored("SELECT generation FROM positions")
        append(logs / "sol-out.log", CALL.format(9, 950, "A"))
        wait_for(lambda: stored("SELECT generation FROM positions") > generation and len(second.kinds) == 2)
    flush(logs)
    assert reported()["sol"]["counts"] == COUNTS | {"truncated": 2}


def test_it_holds_no_conversation_or_secret_and_is_its_owners_alone(logs):
    append(
        logs / "sol-out.log", "".join(CALL.format(n % 60, 900 + n, "my private thoughts") for n in range(400))
    )
    with watcher():
        pass
    data = b"".join(file.read_bytes() for file in state_dir().glob("history.db*"))
    assert b"finish_reason=length" in data
    assert b"private thoughts" not in data
    assert b"abcdefghijklmnop" not in data
    assert stat.S_IMODE(database().stat().st_mode) == 0o600


def test_a_damaged_file_is_set_aside_and_a_new_one_begun(logs):
    with watcher():
        pass
    damaged = database().read_bytes()[:5000] + b"junk" * 20_000
    database().write_bytes(damaged)
    with watcher() as watching:
        watching.wait_to_hear("damaged")
        wait_for(lambda: database().exists() and database().stat().st_size)
    (aside,) = [
        file for file in state_dir().glob("history.db.damaged-*") if not file.name.endswith(("-wal", "-shm"))
    ]
    assert aside.read_bytes() == damaged
    assert reported()["sol"]["counts"] == COUNTS


@pytest.mark.parametrize("command", ["report", "watch"])
def test_a_file_from_a_newer_version_is_refused_and_left_alone(logs, command):
    with closing(sqlite3.connect(database())) as history:
        history.execute("PRAGMA user_version = 99")
    before = database().read_bytes()
    assert "newer turnwatch" in turnwatch(command, code=2).stderr
    assert database().read_bytes() == before


def test_a_full_disk_does_not_stop_the_watching(logs):
    with watcher() as watching:
        resource.prlimit(watching.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        append(logs / "sol-out.log", CALL.format(1, 900, "A"))
        watching.wait_to_hear("cannot be used")
        append(logs / "sol-out.log", CALL.format(9, 950, "A"))
        wait_for(lambda: len(watching.kinds) == 2)
    assert reported()["sol"]["counts"] == COUNTS | {"truncated": 2}


def test_events_are_forgotten_by_when_they_were_stored(logs):
    with watcher():
        pass
    with closing(History(state_dir(), pytest.fail)) as history:
        history.use(lambda store: store.forget_before(time.time() - 3600))
        assert stored("SELECT count(*) FROM events") > 100
        history.use(lambda store: store.forget_before(time.time() + 1))
        assert stored("SELECT count(*) FROM events") == 0
