"""Smaller than in `python -m benchmarks hostile`, but past each limit."""

import pytest

from tests.stress.hostile import CASES, faults_in_reading
from tests.support.command import run_a_fork
from tests.support.marks import slow
from tests.support.night import Night, add_rows, append

LONG_TO_READ = ("binary junk", "deeply nested JSON", "an object that never closes", "an endless gzip")
NASTY = "\x1b]0;title\x07\x1b[2J\x9b1m[bold][/x]\u202e"


@pytest.mark.parametrize("name", [slow(name) if name in LONG_TO_READ else name for name in CASES])
def test_it_costs_one_warning_and_no_event(tmp_path, name):
    assert faults_in_reading(CASES[name](tmp_path, 16 << 20)) == []


@pytest.mark.parametrize(
    "command",
    [("report",), ("report", "--markdown"), ("events",), ("check",), ("doctor",), ("turn", "2"), ("init",)],
    ids=" ".join,
)
def test_escapes_in_any_field_never_reach_the_terminal(tmp_path, command):
    folder = tmp_path / f"logs{NASTY.replace('/', '')}"
    night = Night(["ok", "ok"])
    night.write(folder)
    log = (folder / "sol-out.log").rename(folder / "sol\x1b[31m[red]-out.log")
    quoted = NASTY.encode("unicode_escape").decode().replace("\\x", "\\u00")
    fields = f'"model": "{quoted}", "finish_reason": "{quoted}", "tool": "{quoted}", "session_id": "{quoted}"'
    append(log, f'2026-03-11T09:00:00: {{{fields}, "prompt_tokens": 5}}\nTypeError: {NASTY}\n')
    add_rows(folder / "journal.db", [(*row[:6], NASTY, None) for row in night.rows])

    done = run_a_fork(*command, folder)

    said = done.stdout + done.stderr
    assert said
    assert "Traceback" not in said
    assert said.replace("\n", "").isprintable()
