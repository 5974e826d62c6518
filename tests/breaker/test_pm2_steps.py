import time

import pytest

from breaker.settings import ArchiveStep, Pm2Step, RunStep, SignalStep
from collectors.model.events import Kind
from tests.breaker.bench import Bench, event, view_of
from tests.support.waiting import wait_for

AGENT = """
const fs = require('fs');
process.on('SIGUSR2', () => fs.writeFileSync('signalled', ''));
fs.appendFileSync('wakes', `${Date.now() / 1000} ${fs.existsSync('session.json')}\\n`);
setInterval(() => {}, 1000);
"""
STOP, START = Pm2Step("stop", "sol"), Pm2Step("start", "sol")


def under_pm2(tmp_path, pm2, steps, **settings):
    bench = Bench(tmp_path, steps, spec={"pm2": "sol", "pm2_home": pm2.home}, **settings)
    (bench.work / "agent.js").write_text(AGENT)
    pm2.run("start", "agent.js", "--name", "sol", cwd=bench.work)
    wakes(bench, 1)
    return bench


def wakes(bench, count):
    path = bench.work / "wakes"
    wait_for(lambda: path.exists() and path.read_text().count("\n") >= count)
    return [line.split() for line in path.read_text().splitlines()]


def test_a_trip_restarts_the_agent_without_its_session_and_undo_with_it(tmp_path, pm2, monkeypatch):
    bench = under_pm2(tmp_path, pm2, lambda bench: [STOP, ArchiveStep(bench.session), START])
    bench.circuit = bench.another(clock=time.time)
    failed_at = float(int(time.time()))
    with monkeypatch.context() as ours:
        # As when turnwatch itself runs under another PM2.
        ours.setenv("PM2_HOME", str(tmp_path / "other"))
        ours.setenv("NODE_CHANNEL_FD", "3")
        bench.hear(*[event(Kind.CONTEXT_OVERFLOW, failed_at)] * 3)
        wait_for(lambda: bench.circuit.observe([], view_of()) or bench.resets)
    woke_at, had_session = wakes(bench, 2)[1]
    assert had_session == "false"
    assert failed_at < bench.circuit.own_resets()[0].time < int(float(woke_at))
    assert bench.undo().ok
    assert wakes(bench, 3)[2][1] == "true"
    assert not (tmp_path / "other").exists()


def test_a_failed_step_never_leaves_the_agent_stopped(tmp_path, pm2):
    bench = under_pm2(tmp_path, pm2, lambda bench: [STOP, RunStep(("false",), bench.work)])
    outcome = bench.reset()
    assert not outcome.ok
    assert outcome.results[-1].step == "pm2 start sol"
    assert pm2.status("sol") == "online"


def test_a_signal_reaches_a_running_process_and_fails_on_a_stopped_one(tmp_path, pm2):
    bench = under_pm2(tmp_path, pm2, lambda bench: [SignalStep("SIGUSR2")])
    assert bench.reset().ok
    wait_for((bench.work / "signalled").exists)
    pm2.run("stop", "sol")
    assert "not running" in bench.reset().summary


def test_a_name_that_could_mean_other_processes_is_not_passed_on(tmp_path, pm2):
    pid = under_pm2(tmp_path, pm2, None) and pm2.process("sol")["pid"]
    for name in ("all", "0", " 0", "0x0", "/s/", "--watch", "", "x.config.js", "default", "absent"):
        bench = Bench(tmp_path, lambda bench, name=name: [Pm2Step("restart", name)], {"pm2_home": pm2.home})
        words = "it has: sol" if name in ("default", "absent") else "would not take"
        assert words in bench.reset().summary
        assert bench.resets == 0
    assert pm2.process("sol")["pid"] == pid


@pytest.mark.parametrize("step", [STOP, START])
def test_no_daemon_is_started(tmp_path, pm2, step):
    bench = Bench(tmp_path, lambda bench: [step, ArchiveStep(bench.session)], {"pm2_home": pm2.home})
    assert "no PM2 daemon" in bench.circuit.plan_reset().warnings[0]
    assert "no PM2 daemon" in bench.reset().summary
    assert bench.session.exists()
    assert not (pm2.home / "pm2.pid").exists()
