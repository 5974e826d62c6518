import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.collectors.sources.journal.test_journal import following, polled, run
from tests.support.night import START, kinds, read

TABLE = "CREATE TABLE turns (created_at, response, prompt_tokens, finish_reason);"
GOOD = f"INSERT INTO turns VALUES ({START}, 'Hi.', 100, 'stop');"
BEGUN = f"INSERT INTO turns (created_at) VALUES ({START + 9});"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


@pytest.mark.parametrize("table", [TABLE, TABLE.replace("prompt_tokens", "prompt_tokens DEFAULT 0")])
@pytest.mark.parametrize(
    ("change", "then"),
    [
        ("UPDATE turns SET response = 'Yo.', finish_reason = 'stop' WHERE rowid = 2", ["ok"]),
        ("UPDATE turns SET prompt_tokens = 103 WHERE rowid = 2", ["premature_end"]),
        ("UPDATE turns SET response = '' WHERE rowid = 2", ["premature_end"]),
        (f"INSERT INTO turns VALUES ({START + 20}, 'Yo.', 110, 'stop')", ["premature_end", "ok"]),
    ],
)
def test_the_newest_row_is_in_flight_until_it_is_filled_or_followed(path, table, change, then):
    run(path, table + GOOD + BEGUN)
    monitor = following(path)
    assert kinds(polled(monitor)) == kinds(read(path)) == ["ok"]
    run(path, change)
    assert kinds(polled(monitor)) == ["ok", *then]


def test_rows_that_a_killed_writer_never_committed_are_not_read(path):
    run(path, TABLE + GOOD)
    more = "INSERT INTO turns SELECT created_at + 1, zeroblob(2000), 200, 'stop' FROM turns;"
    script = f"PRAGMA cache_size = 1; BEGIN; {more * 10}"
    code = "import os, sqlite3, sys; (db := sqlite3.connect(sys.argv[1])).executescript(sys.argv[2]); os._exit(1)"
    subprocess.run([sys.executable, "-c", code, path, script], check=False)
    os.utime(f"{path}-journal", (START, START))
    monitor = following(path)
    view = polled(monitor)
    assert kinds(view) == []
    assert "middle of a commit" in view.sources[0].detail
    with closing(sqlite3.connect(path)) as agent:
        agent.execute("SELECT * FROM turns").fetchall()
    assert kinds(polled(monitor)) == ["ok"]


def test_a_reset_needs_no_outcome(path):
    run(path, f"{TABLE} {GOOD} {BEGUN} ALTER TABLE turns ADD COLUMN event")
    run(path, "UPDATE turns SET event = 'context_reset' WHERE rowid = 2")
    assert kinds(read(path)) == ["ok", "context_reset"]


@pytest.mark.parametrize("count", [3, 600])
def test_replies_from_before_the_finish_reason_was_added_are_no_cuts(path, count):
    rows = ", ".join(f"('Hi.', {100 + n})" for n in range(count))
    run(path, f"CREATE TABLE turns (response, prompt_tokens); INSERT INTO turns VALUES {rows}")
    monitor = following(path)
    run(path, "ALTER TABLE turns ADD COLUMN finish_reason; INSERT INTO turns VALUES ('Hi.', 900, 'stop')")
    polled(monitor)
    run(path, "INSERT INTO turns VALUES ('Half a', 910, NULL)")
    assert polled(monitor).counts == read(path).counts == {"ok": count + 1, "premature_end": 1}


@pytest.mark.parametrize("seconds_later", [0, 60])
@pytest.mark.parametrize("steps", ["at once", "gone first", "empty first"])
def test_a_small_journal_that_is_replaced_keeps_the_new_first_row(path, steps, seconds_later):
    run(path, TABLE + GOOD)
    monitor = following(path)
    path.rename(archived := path.with_name("archived"))
    if steps == "empty first":
        run(path, "CREATE TABLE settings (name)")
    if steps != "at once":
        polled(monitor)
    run(path, f"{TABLE} INSERT INTO turns VALUES ({START + seconds_later}, 'A', 100, 'length')")
    assert kinds(polled(monitor)) == ["ok", "truncated"]
    archived.replace(path)
    assert kinds(polled(monitor)) == ["ok", "truncated"]


def test_a_journal_that_is_replaced_by_its_own_copy_is_not_read_twice(path):
    run(path, "CREATE TABLE turns (response, finish_reason); INSERT INTO turns VALUES ('Hi.', 'stop')")
    monitor = following(path)
    (copy := path.with_name("copy")).write_bytes(path.read_bytes())
    run(copy, "INSERT INTO turns VALUES ('A', 'length')")
    copy.replace(path)
    assert kinds(polled(monitor)) == ["ok", "truncated"]
