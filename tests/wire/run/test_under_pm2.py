"""Agents that log nothing, under real PM2, started with the lines that `doctor` gives."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agent.world import LIMIT_BYTES, STEPS, LimitedProvider, RunningAgent
from tests.support.command import COMMAND, reported, turnwatch, watcher
from tests.support.waiting import wait_for
from tests.wire.run.running import AGENTS, events, latest_run, records

pytestmark = pytest.mark.slow


@pytest.fixture
def provider():
    with LimitedProvider("ok", growth=100) as running:
        yield running


def start(pm2, provider, **settings):
    env = {"BASE_URL": provider.url} | {name: str(value) for name, value in settings.items()}
    script = ["run", "--", "node", AGENTS / "silent.mjs"]
    pm2.run("start", *COMMAND, "--name", "sol", "--interpreter", "none", "--", *script, env=env)


def outcomes():
    return [one["outcome"] for one in records()]


def wedge():
    Path("draft").write_text("A very long paste. " * (LIMIT_BYTES // 10))
    Path("draft").rename("inbox.txt")


def armed():
    Path("armed.toml").write_text(f'[agents.sol.breaker]\nmode = "armed"\nreset = {STEPS}\n')
    return watcher("--config", "armed.toml")


def follow_doctor(**env):
    (line,) = (one.strip() for one in turnwatch("doctor").stdout.splitlines() if "pm2 delete sol &&" in one)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(line.lstrip("│> "), shell=True, check=True, env=os.environ | env | {"PATH": path})


def test_a_history_that_is_cleared_after_three_cuts_is_a_false_reset(pm2, provider):
    provider.play("ok*3,cut*3,ok")
    start(pm2, provider)
    wait_for(lambda: len(records()) >= 8)
    assert pm2.process("sol")["pid"] == latest_run().pid
    assert list(agents := reported()) == ["sol"]
    assert [one["kind"] for one in agents["sol"]["incidents"]] == ["false_reset"]
    assert (agents["sol"]["counts"]["premature_end"], agents["sol"]["counts"]["context_reset"]) == (3, 1)


def test_one_that_overflows_is_freed_on_its_third_failure(pm2, provider):
    start(pm2, provider, PAUSE_MS=4000)
    wait_for(records)
    with armed() as watching:
        wedge()
        watching.wait_to_hear("The death loop has ended")
    assert outcomes().count("context_overflow") == 3
    assert reported("--config", "armed.toml")["sol"]["counts"]["context_reset"] == 1


def test_a_bot_is_not_reset_for_one_chat_in_five(pm2, provider):
    start(pm2, provider, CHATS=5, PAUSE_MS=150)
    wait_for(lambda: len(records()) >= 10)
    pid = pm2.process("sol")["pid"]
    with armed() as watching:
        wedge()
        watching.wait_to_hear("other conversations are working")
        wait_for(lambda: watching.kinds.count("context_overflow") >= 6)
    assert pm2.process("sol")["pid"] == pid
    assert len({one["conversation"] for one in records()}) == 5
    assert "context_reset" not in watching.kinds


def test_the_workers_of_a_cluster_are_one_agent(pm2, provider):
    shutil.copy(AGENTS / "silent.mjs", ".")
    Path("silent.mjs").write_text(
        Path("silent.mjs").read_text().replace("'session.json'", "`${process.pid}.json`")
    )
    pm2.run("start", "silent.mjs", "--name", "sol", "-i", "2", env={"BASE_URL": provider.url})
    follow_doctor(BASE_URL=provider.url)
    wait_for(lambda: len({one["trace"]["recorder"] for one in records()}) == 2)
    assert {app["pm2_env"]["exec_mode"] for app in json.loads(pm2.run("jlist").splitlines()[-1])} == {
        "cluster_mode"
    }
    assert {(one["agent"], one["kind"]) for one in events() if one["proof"] == "observed"} == {("sol", "ok")}
    assert "pm2 delete" not in turnwatch("doctor").stdout


def test_doctor_gives_the_line_that_starts_an_app_again_under_run(pm2, provider):
    pm2.run(
        "start", AGENTS / "silent.mjs", "--name", "sol", "--", "two words", env={"BASE_URL": provider.url}
    )
    assert "pm2 delete sol && pm2 start turnwatch" in turnwatch("doctor").stdout
    follow_doctor(BASE_URL=provider.url)
    wait_for(records)
    assert pm2.process("sol")["pm2_env"]["args"][-1] == "two words"
    assert reported()["sol"]["counts"]["ok"] >= 1


def test_a_call_that_is_also_logged_and_journalled_counts_once(pm2, provider, tmp_path):
    provider.play("ok*2,cut*3,ok,429,ok,500,ok")
    agent = RunningAgent(pm2, tmp_path / "sol", provider.url, under_run=True)
    wait_for(lambda: len(agent.rows()) >= 11)
    pm2.run("stop", "sol")
    wait_for(lambda: latest_run().has_ended)
    sol = reported()["sol"]
    good = outcomes().count("ok")
    assert good >= 6
    assert {kind: count for kind, count in sol["counts"].items() if kind not in ("unknown", "cancelled")} == {
        "ok": good,
        "premature_end": 3,
        "context_reset": 1,
        "rate_limited": 1,
        "provider_error": 1,
    }
    assert [one["kind"] for one in sol["incidents"]] == ["false_reset"]
