"""An agent that begins a new file each day must not seem to have stopped at midnight."""

import json
import time
from contextlib import closing

import pytest

from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor
from collectors.sources.days import days_from
from tests.support.command import reported, turnwatch, watcher
from tests.support.waiting import wait_for

CALL = {"finish_reason": "stop", "output_tokens": 9, "reply": "good night"}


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


def test_a_log_is_followed_after_its_first_day_has_been_deleted(tmp_path):
    write_calls(tmp_path / "sol-20260312.log", 3, ago_s=100)
    (config := tmp_path / "sol.toml").write_text('[agents.sol]\nlogs = ["sol-20260310.log"]\n')
    sol = reported("--config", config)["sol"]
    assert (sol["counts"], [source["state"] for source in sol["sources"]]) == ({"ok": 3}, ["ok"])


def test_the_last_good_turn_is_the_latest_day_s(config):
    call = CALL | {"ts": time.time() - 60, "prompt_tokens": 9900, "reply": "good morning"}
    config.with_name("calls-2026-03-11.jsonl").write_text(f"{json.dumps(call)}\n")
    assert "good morning" in turnwatch("turn", "--last-good", "--config", config).stdout


@pytest.mark.parametrize(
    ("first", "other"),
    [
        ("calls-2026-03-10-1.jsonl", "calls-2026-03-11-2.jsonl"),
        ("chat-20260310.jsonl", "chat-20269999.jsonl"),
        ("chat-120260310.jsonl", "chat-120260311.jsonl"),
        ("sol-out__2026-03-10_00-00-00.log", "sol-out__2026-03-11_00-00-00.log"),
    ],
)
def test_a_number_that_only_looks_like_a_later_day_is_none(tmp_path, first, other):
    for name in (first, other):
        (tmp_path / name).touch()
    assert days_from([tmp_path / first]) == {tmp_path / first: [tmp_path / first]}


def test_a_sparse_error_log_reaches_back_no_further_than_the_good_calls(tmp_path):
    for name in (*(f"out-2026-03-{day:02}" for day in range(1, 31)), "err-2026-03-01", "err-2026-03-09"):
        (tmp_path / f"{name}.log").touch()
    out, err = days_from([tmp_path / "out-2026-03-01.log", tmp_path / "err-2026-03-01.log"]).values()
    assert [path.stem[-2:] for path in out] == ["01", *map(str, range(24, 31))]
    assert [path.stem[-2:] for path in err] == ["01"]


def test_a_day_that_is_no_longer_followed_is_closed_once_its_calls_are_settled(tmp_path):
    old, new = tmp_path / "sol-2026-03-10.log", tmp_path / "sol-2026-03-11.log"
    write_calls(old, 5, ago_s=3000)
    write_calls(new, 400, ago_s=1000)
    with closing(Monitor(AgentSpec("sol", logs=(old, new)))) as monitor:
        while monitor.catch_up(to_end=True):
            pass
        monitor.reconfigure(AgentSpec("sol", logs=(new,)))
        assert list(monitor.sources) == [new]
        assert monitor.view(time.time()).counts == {"ok": 405}
