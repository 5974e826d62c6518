"""Resets of apps whose PM2 settings, or whose own crashes, work against the steps."""

import json
import shlex

import pytest

from breaker.settings import ArchiveStep, Pm2Step, RunStep
from tests.breaker.bench import Bench
from tests.breaker.test_pm2_steps import AGENT, START, STOP, wakes
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

NEEDS_SESSION = AGENT + "if (!fs.existsSync('session.json')) setTimeout(() => process.exit(3), 100);"


def usual(bench):
    return [STOP, ArchiveStep(bench.session), START]


def app(tmp_path, pm2, steps=usual, script=AGENT, **settings):
    bench = Bench(tmp_path, steps, spec={"pm2": "sol", "pm2_home": pm2.home}, note=None)
    (bench.work / "agent.js").write_text(script)
    (bench.work / "src").mkdir()
    (tmp_path / "app.json").write_text(
        json.dumps({"name": "sol", "script": "agent.js", "cwd": str(bench.work)} | settings)
    )
    pm2.run("start", tmp_path / "app.json")
    wakes(bench, 1)
    return bench


def restarts_on_a_change(bench, pm2):
    pid = pm2.process("sol")["pid"]
    return wait_for(lambda: (bench.work / "src/code.js").touch() or pm2.process("sol")["pid"] not in (0, pid))


def test_a_step_that_cron_restart_runs_into_fails_and_nothing_is_moved(tmp_path, pm2):
    wait = 'before=$(wc -l < wakes); while [ "$(wc -l < wakes)" = "$before" ]; do sleep 0.05; done'

    def steps(bench):
        return [STOP, RunStep(("sh", "-c", wait), bench.work), ArchiveStep(bench.session), START]

    bench = app(tmp_path, pm2, steps, cron_restart="*/3 * * * * *")
    assert "cron_restart" in bench.circuit.plan_reset().warnings[0]
    outcome = bench.reset()
    assert (outcome.ok, bench.session.exists()) == (False, True)
    assert "PM2 started sol during this step" in outcome.summary


def test_an_app_with_cron_restart_that_came_back_is_stopped_again_before_its_files_move(tmp_path, pm2):
    def steps(bench):
        look = f"pm2 pid sol > {shlex.quote(str(bench.work / 'pid'))}"
        return [STOP, RunStep(("sh", "-c", look), bench.work), ArchiveStep(bench.session), START]

    bench = app(tmp_path, pm2, steps, cron_restart="0 0 29 2 *")
    outcome = bench.circuit.reset(None, lambda result: "stop" in result.step and pm2.run("restart", "sol"))
    assert outcome.ok
    assert (bench.work / "pid").read_text().split()[-1] == "0"
    assert pm2.process("sol")["pm2_env"]["cron_restart"] == "0 0 29 2 *"


@pytest.mark.parametrize("watch", [True, ["src"]], ids=["its folder", "named paths"])
def test_an_app_watches_the_same_files_after_a_reset_and_an_undo(tmp_path, pm2, watch):
    bench = app(tmp_path, pm2, watch=watch, ignore_watch=["wakes"])
    for action in (bench.reset, bench.undo):
        assert action().ok
        assert pm2.process("sol")["pm2_env"]["watch"] == watch
        assert restarts_on_a_change(bench, pm2)


def test_watching_is_turned_on_again_after_a_kill(tmp_path, pm2, killed):
    bench = app(tmp_path, pm2, watch=True, ignore_watch=["wakes"])
    assert killed(bench, "trip", "in the first command")
    bench.wait(1)
    assert restarts_on_a_change(bench, pm2)


@pytest.mark.parametrize(
    "settings", [{}, {"restart_delay": 60_000}, {"max_restarts": 1}, {"autorestart": False}], ids=str
)
def test_a_reset_is_not_done_when_the_app_crashes_at_once(tmp_path, pm2, settings):
    outcome = app(tmp_path, pm2, script=NEEDS_SESSION, **settings).reset()
    assert not outcome.ok
    assert "ended again at once with exit code 3" in outcome.summary


def test_an_app_that_ends_each_run_without_an_error_has_started(tmp_path, pm2):
    assert app(tmp_path, pm2, script=AGENT + "process.exit(0)", restart_delay=60_000).reset().ok


def test_a_reset_that_leaves_the_app_down_is_not_called_done(tmp_path, pm2):
    bench = app(tmp_path, pm2, lambda bench: usual(bench)[:2], NEEDS_SESSION, max_restarts=1)
    assert "none is known to have started the agent" in bench.reset().summary
    pm2.run("restart", "sol")
    wait_for(lambda: pm2.status("sol") == "errored")
    outcome = Bench(tmp_path, spec={"pm2": "sol", "pm2_home": pm2.home}).reset()
    assert (outcome.ok, "PM2 has given up" in outcome.summary) == (False, True)


def test_a_name_that_two_namespaces_share_is_refused(tmp_path, pm2):
    bench = app(tmp_path, pm2, lambda bench: [Pm2Step("restart", "sol")], namespace="prod")
    pm2.run("start", "agent.js", "--force", "--name", "sol", "--namespace", "test", cwd=bench.work)
    pids = pm2.run("pid", "sol")
    assert "namespaces prod, test" in bench.circuit.plan_reset().warnings[0]
    assert not bench.reset().ok
    assert pm2.run("pid", "sol") == pids
