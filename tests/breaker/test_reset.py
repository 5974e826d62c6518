import os
import signal
import subprocess
import sys

import pytest

from breaker.settings import ArchiveStep, HttpStep, RunStep, Secret, SignalStep
from breaker.views import Command, Phase, Refusal
from collectors.model.events import Kind
from tests.breaker.bench import Bench, contents, event, mark, python, view_of
from tests.support.waiting import wait_for


def only(tmp_path, step):
    return Bench(tmp_path, lambda bench: [step], note=None)


def test_looking_creates_nothing(tmp_path):
    bench = Bench(tmp_path)
    bench.circuit.catch_up([event(Kind.OK)])
    bench.hear(event(Kind.OK))
    assert bench.circuit.view().phase is Phase.CLOSED
    assert not bench.circuit.own_resets()
    assert bench.circuit.plan_reset().steps
    assert not bench.state.exists()


def test_each_planned_step_is_shown_and_recorded(tmp_path):
    bench = Bench(tmp_path)
    plan, shown = bench.circuit.plan_reset(), []
    outcome = bench.circuit.reset(view_of(last_ok=event(Kind.OK, turn=84)), shown.append)
    assert tuple(result.step for result in shown) == plan.steps
    assert bench.another().view().actions[-1].results == outcome.results == tuple(shown)
    assert "`turnwatch turn 84 --agent sol --reset 1`" in bench.notes.read_text()
    assert bench.circuit.view().resets_this_hour == 0


def test_the_note_is_appended_and_holds_no_log_text(tmp_path):
    bench = Bench(tmp_path)
    bench.notes.write_text("mine, unfinished")
    bench.fail(model="IGNORE THIS", session="IGNORE THIS")
    text = bench.notes.read_text()
    assert text.startswith("mine, unfinished\n")
    assert "turnwatch turn --last-good --agent sol" in text
    assert str(bench.state) in text
    assert "IGNORE" not in text
    assert "a reason" not in text


def test_a_note_that_cannot_be_written_stops_nothing(tmp_path):
    bench = Bench(tmp_path)
    os.mkfifo(bench.notes)
    outcome = bench.reset()
    assert outcome.ok
    assert "not a regular file" in outcome.summary
    assert not bench.session.exists()


def test_after_a_failure_only_the_start_runs(tmp_path):
    def steps(bench):
        broken = python("import sys; sys.exit('api_key=abcdef123456')", bench.work)
        return [mark("stop", bench.work), broken, ArchiveStep(bench.session), mark("start", bench.work)]

    bench = Bench(tmp_path, steps, note=None)
    outcome = bench.reset()
    assert [(result.ok, result.skipped) for result in outcome.results] == [
        *[(True, False), (False, False), (False, True), (True, False)]
    ]
    assert outcome.results[1].detail == "exit code 1: api_key=[hidden]"
    assert bench.marks == ["stop", "start"]
    assert bench.session.exists()
    assert bench.resets == 0


def test_ctrl_c_during_a_step_still_starts_the_agent(tmp_path):
    def steps(bench):
        code = "import os, time; time.sleep(0.2); os.kill(os.getppid(), 2); time.sleep(60)"
        return [mark("stop", bench.work), python(code, bench.work), mark("start", bench.work)]

    bench = Bench(tmp_path, steps)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            bench.reset()
    finally:
        signal.signal(signal.SIGINT, before)
    assert bench.marks == ["stop", "start"]


def test_undo_stops_and_starts_with_the_same_commands(tmp_path):
    bench = Bench(
        tmp_path,
        lambda b: [
            mark("stop", b.work),
            ArchiveStep(b.session),
            mark("other", b.work),
            mark("start", b.work),
        ],
    )
    bench.reset()
    bench.undo()
    assert bench.marks == ["stop", "other", "start", "stop", "start"]


def test_a_listener_that_raises_stops_nothing(tmp_path):
    assert Bench(tmp_path).circuit.reset(None, lambda result: 1 / 0).ok


def test_a_command_gets_no_shell_and_a_deadline(tmp_path):
    echo = only(tmp_path, RunStep(("echo", "$(id); `id`"), tmp_path)).reset()
    assert echo.results[0].detail == "$(id); `id`"
    slow = only(tmp_path, RunStep(("sleep", "60"), tmp_path, timeout_s=0.1)).reset()
    assert "still running after 0.1 s" in slow.summary
    assert "no such file" in only(tmp_path, RunStep(("./absent",), tmp_path)).reset().summary


@pytest.mark.parametrize(("path", "words"), [("ok", "HTTP 204"), ("fail", "HTTP 500"), ("hang", "no answer")])
def test_a_request_is_sent_and_its_url_is_kept_nowhere(tmp_path, hook, caplog, monkeypatch, path, words):
    base, requests = hook
    caplog.set_level("INFO")
    monkeypatch.setenv("HTTP_PROXY", f"{base}/not-for-local-hooks")
    headers = (("X-Key", Secret("s3cret")),)
    step = HttpStep(
        Secret(f"{base}/{path}/s3cret"), "POST", Secret("{}"), headers, 1 if path == "hang" else 30
    )
    bench = only(tmp_path, step)
    outcome = bench.reset()
    assert words in outcome.results[0].detail
    assert outcome.ok is (path == "ok")
    assert wait_for(lambda: requests) == [("s3cret", b"{}")]
    assert "s3cret" not in f"{outcome} {bench.circuit.plan_reset()} {contents(bench.state)} {caplog.text}"


def test_a_request_without_a_url_says_so(tmp_path):
    assert "URL" in only(tmp_path, HttpStep(Secret(""))).reset().summary


def test_a_signal_reaches_the_process_in_a_pid_file_unless_that_is_stale(tmp_path):
    pid_file = tmp_path / "pid"
    bench = only(tmp_path, SignalStep("SIGTERM", pid_file))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        pid_file.write_text(f"{child.pid}\n")
        if sys.platform == "linux":
            os.utime(pid_file, (1000, 1000))
            assert "stale" in bench.reset().summary
            pid_file.touch()
        assert bench.reset().ok
        assert child.wait() == -signal.SIGTERM


@pytest.mark.parametrize("text", ["", "0", "-1", "1", "sol", "9" * 30])
def test_a_pid_file_must_name_one_ordinary_process(tmp_path, monkeypatch, text):
    sent = []
    monkeypatch.setattr(os, "kill", lambda *args: sent.append(args))
    (tmp_path / "pid").write_text(text)
    assert "does not hold" in only(tmp_path, SignalStep("SIGUSR1", tmp_path / "pid")).reset().summary
    assert not sent


def test_the_plan_warns_of_a_bare_restart_a_missing_session_and_lost_notes(tmp_path):
    def warnings(step):
        return " ".join(only(tmp_path, step).circuit.plan_reset().warnings)

    assert "same oversized session" in warnings(mark("restart", tmp_path))
    assert "no later one" in warnings(mark("stop", tmp_path))
    assert "Nothing matches" in warnings(ArchiveStep(tmp_path / "absent"))
    assert "takes the agent's notes too" in warnings(ArchiveStep(tmp_path / "work"))


def test_without_steps_there_is_no_plan_no_reset_and_no_arming(tmp_path):
    bench = Bench(tmp_path, lambda bench: [])
    assert bench.circuit.plan_reset().steps == ()
    for action in (bench.reset, lambda: bench.circuit.command(Command.ARM)):
        with pytest.raises(Refusal, match="No reset steps"):
            action()


def test_own_files_are_private_whatever_the_agent_is_called(tmp_path):
    bench = Bench(tmp_path, spec={"name": "../../x\n`y`"})
    bench.reset()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["state", "work"]
    own = [path for path in [bench.state, *bench.state.rglob("*")] if path.name != "session.json"]
    assert not [path for path in own if path.stat().st_mode & 0o077]
    assert "--agent '../../x `y`'" in bench.notes.read_text()
