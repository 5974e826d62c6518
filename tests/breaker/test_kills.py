"""Real processes die by SIGKILL at every point of a job, and the next one picks up the pieces."""

import itertools
import threading

import pytest

from breaker.settings import ArchiveStep, HttpStep, Pm2Step, PruneStep, RunStep, Secret, SignalStep
from breaker.views import Phase, Refusal
from collectors.model.events import Kind
from tests.breaker.bench import START, Bench, contents, event, mark
from tests.breaker.test_pm2_steps import under_pm2
from tests.breaker.test_prune import NOTES
from tests.support.marks import slow
from tests.support.waiting import wait_for


def busy_agent(root, state):
    def steps(bench):
        return [
            mark("stop", bench.work),
            ArchiveStep(bench.work / "s*"),
            PruneStep(bench.notes, 500),
            mark("once", bench.work),
            mark("start", bench.work),
        ]

    bench = Bench(root, steps, note=None)
    bench.state = state
    bench.circuit = bench.another()
    (bench.work / "store").mkdir()
    for name in ("store/a", "store/b"):
        (bench.work / name).write_text(name)
    bench.notes.write_text(NOTES)
    return bench


def files_of(bench):
    paths = (path for path in bench.work.rglob("*") if path.is_file() and path.name != "marks")
    return {path: path.read_bytes() for path in paths}


def undo_all(bench):
    while bench.circuit.view().can_undo:
        assert bench.undo().ok


@pytest.fixture(params=["one disk", slow("two disks")])
def states(request, tmp_path):
    return tmp_path / "states" if request.param == "one disk" else request.getfixturevalue("other_disk")


def test_a_trip_killed_at_any_point_loses_nothing_and_repeats_nothing(tmp_path, states, killed):
    for fuse in itertools.count(1):
        bench = busy_agent(tmp_path / str(fuse), states / str(fuse))
        before = files_of(bench)
        if not killed(bench, "trip", fuse):
            break
        began = bench.circuit.view().phase is Phase.OPEN
        bench.circuit.catch_up([event(Kind.CONTEXT_OVERFLOW, START)] * 3)
        bench.now += 5
        bench.wait(100)
        view = bench.circuit.view()
        assert view.phase is not Phase.OPEN
        assert bench.titles == ["Half-done reset"] * began
        assert view.resets_this_hour == began
        assert len(bench.marks) == len(set(bench.marks))
        assert bench.resets == 1 if not bench.session.exists() else bench.resets <= 1
        if "stop" in bench.marks and "start" not in bench.marks:
            assert "start it by hand" in bench.notices[0].body
        undo_all(bench)
        assert files_of(bench) == before, fuse
    assert fuse > 20


@pytest.mark.slow
def test_an_undo_killed_at_any_point_loses_nothing(tmp_path, states, killed):
    for fuse in itertools.count(1):
        bench = busy_agent(tmp_path / str(fuse), states / str(fuse))
        before = files_of(bench)
        bench.reset()
        bench.session.write_text("new session")
        if not killed(bench, "undo", fuse):
            break
        bench.wait(1)
        undo_all(bench)
        assert files_of(bench) == before, fuse
        assert b"new session" in contents(bench.state)
    assert fuse > 10


@pytest.mark.slow
def test_under_pm2_a_kill_in_any_step_never_leaves_the_agent_stopped(tmp_path, pm2, killed):
    def steps(bench):
        return [
            SignalStep("SIGUSR2"),
            Pm2Step("stop", "sol"),
            ArchiveStep(bench.session),
            Pm2Step("start", "sol"),
        ]

    bench, finished = under_pm2(tmp_path, pm2, steps), 0
    for fuse in itertools.count(1):
        bench.state = tmp_path / f"state{fuse}"
        bench.session.write_text("old session")
        if not killed(bench, "trip", fuse):
            break
        was_stopped = pm2.status("sol") == "stopped"
        bench.now = START + 3600
        bench.circuit = bench.another()
        bench.wait(1)
        assert pm2.status("sol") == "online"
        assert b"old session" in contents(bench.state) | contents(bench.work)
        if was_stopped:
            assert (bench.session.exists(), bench.resets) == (False, 1)
            finished += 1
        wait_for(lambda: handles_signals(pm2, bench))
    assert finished >= 4


def handles_signals(pm2, bench):
    """The agent writes its line when its handler is in place."""
    last_wake = float((bench.work / "wakes").read_text().split()[-2])
    return last_wake * 1000 >= pm2.process("sol")["pm2_env"]["pm_uptime"]


@pytest.mark.slow
def test_a_pm2_stop_that_outlives_its_process_is_waited_for(tmp_path, pm2, killed):
    bench = under_pm2(
        tmp_path,
        pm2,
        lambda bench: [Pm2Step("stop", "sol"), ArchiveStep(bench.session), Pm2Step("start", "sol")],
    )
    assert killed(bench, "trip", "in the first command")
    bench.wait(1)
    assert (pm2.status("sol"), bench.session.exists(), bench.resets) == ("online", False, 1)


def test_a_request_that_was_cut_off_is_not_sent_again(tmp_path, hook, killed):
    base, requests = hook
    said = []
    for fuse in itertools.count(1):
        bench = Bench(tmp_path / str(fuse), lambda bench: [HttpStep(Secret(f"{base}/ok"))], note=None)
        requests.clear()
        if not killed(bench, "trip", fuse):
            break
        sent = len(requests)
        bench.wait(100)
        assert len(requests) == sent <= 1
        said += [notice.body for notice in bench.notices if sent]
    assert "is not repeated" in said[0]


def test_changed_steps_are_not_run_but_an_untrusted_process_does_nothing(tmp_path, killed):
    bench = busy_agent(tmp_path, tmp_path / "state")
    assert killed(bench, "trip", "in the first command")
    wait_for(lambda: bench.marks)
    bench.wait(1, circuits=[bench.another(trusted=False), bench.another(read_only=True)])
    assert bench.circuit.view().phase is Phase.OPEN
    changed = Bench(tmp_path, lambda bench: [mark("new", bench.work)])
    changed.wait(1)
    assert changed.marks == ["stop"]
    assert "steps have changed" in changed.notices[0].body


def test_a_job_in_progress_is_not_taken_for_a_half_done_one(tmp_path):
    wait = "touch begun; until [ -e go ]; do sleep 0.02; done"
    bench = Bench(tmp_path, lambda bench: [RunStep(("sh", "-c", wait), bench.work)])
    resetting = threading.Thread(target=bench.reset)
    resetting.start()
    wait_for((bench.work / "begun").exists)
    bench.fail()
    with pytest.raises(Refusal, match="Another turnwatch"):
        bench.another().reset(None, print)
    (bench.work / "go").touch()
    resetting.join()
    bench.wait(100)
    assert (bench.resets, bench.notices) == (1, [])
