"""An agent that begins a new journal each day must not seem to have stopped at midnight."""

import json
import time

import pytest

from tests.support.command import reported, watcher
from tests.support.waiting import wait_for

CALL = {"finish_reason": "stop", "output_tokens": 9}


def write_calls(path, count, ago_s):
    calls = (
        {"ts": time.time() - ago_s + at, "prompt_tokens": 9000 - ago_s + at} | CALL for at in range(count)
    )
    path.write_text("".join(f"{json.dumps(call)}\n" for call in calls))


@pytest.fixture
def config(tmp_path):
    write_calls(tmp_path / "calls-2026-03-09.jsonl", 1, ago_s=3000)
    write_calls(tmp_path / "calls-2026-03-10.jsonl", 2, ago_s=2000)
    (tmp_path / "sol.toml").write_text('[agents.sol]\njournal = "calls-2026-03-10.jsonl"\n')
    return tmp_path / "sol.toml"


def test_the_days_after_the_named_one_are_read_and_no_other_file(config):
    write_calls(config.with_name("calls-2026-03-11.jsonl"), 4, ago_s=1000)
    for other in ("calls.jsonl", "other-2026-03-12.jsonl", "calls-2026-03-12.jsonl.bak"):
        write_calls(config.with_name(other), 8, ago_s=500)
    assert reported("--config", config)["sol"]["counts"] == {"ok": 6}


def test_a_file_that_is_named_as_a_path_is_read_alone(config):
    (agent,) = reported(config.with_name("calls-2026-03-09.jsonl")).values()
    assert agent["counts"] == {"ok": 1}


def test_a_watcher_takes_up_the_next_day_and_counts_no_call_twice_after_a_restart(config):
    with watcher("--config", config) as watching:
        write_calls(config.with_name("calls-2026-03-11.jsonl"), 4, ago_s=10)
        wait_for(lambda: watching.kinds == ["ok"] * 4)
    assert reported("--config", config)["sol"]["counts"] == {"ok": 6}
