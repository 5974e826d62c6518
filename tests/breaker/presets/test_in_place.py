"""Hermes and pi: the two presets that change a harness's own files."""

import itertools
import sqlite3
import threading
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breaker.presets import hermes as hermes_preset
from breaker.settings import PresetStep
from breaker.views import Refusal
from collectors.model.events import Kind
from tests.breaker.bench import event, mark, view_of
from tests.breaker.presets.homes import Hermes, Pi, bench_for

both = pytest.mark.parametrize(("name", "make"), [("hermes", Hermes), ("pi", Pi)])


def reset_of(bench, session):
    return bench.circuit.reset(view_of(events=(event(Kind.OK, session=session),)), lambda result: None)


@both
@settings(max_examples=12, deadline=None, derandomize=True)
@given(moves=st.lists(st.sampled_from(["say", "reset", "undo"]), max_size=8))
def test_undos_walk_back_through_resets_and_no_message_is_ever_lost(tmp_path_factory, name, make, moves):
    root = tmp_path_factory.mktemp("run")
    agent, bench = make(root), bench_for(root, name)
    said, context, earlier = ["one", "two"], ["one", "two"], []
    for number, move in enumerate(moves):
        if move == "say":
            agent.say(str(number))
            said, context = [*said, str(number)], [*context, str(number)]
        elif move == "reset" and context:
            assert bench.reset().ok
            earlier, context = [*earlier, context], []
        elif move == "undo" and earlier:
            assert bench.undo().ok
            context = earlier.pop()
        assert (agent.context(), agent.everything()) == (context, said)
        assert bench.circuit.view().can_undo == bool(earlier)


@pytest.mark.slow
@both
@pytest.mark.parametrize("job", ["reset", "undo"])
def test_a_kill_at_any_moment_leaves_a_session_that_undo_brings_back(tmp_path, killed, name, make, job):
    def steps(bench, preset):
        return [mark("stop", bench.work), preset, mark("start", bench.work)]

    for fuse in itertools.count(1):
        root = tmp_path / str(fuse)
        agent, bench = make(root), bench_for(root, name, steps)
        if job == "undo":
            bench.reset()
            agent.say("later")
        was_killed = killed(bench, job, fuse)
        bench.wait(1)
        assert agent.context() in (["one", "two"], [], ["later"])
        assert was_killed or agent.context() == (["one", "two"] if job == "undo" else [])
        while bench.circuit.view().can_undo:
            assert bench.undo().ok
        assert agent.context() == ["one", "two"]
        if not was_killed:
            break
    assert fuse > 5


@both
def test_a_running_process_is_named_and_nothing_changes(tmp_path, start, name, make):
    agent, bench = make(tmp_path), bench_for(tmp_path, name)
    child = start(name, getattr(agent, "project", tmp_path), agent.path)
    assert any("/new" in warning for warning in bench.circuit.plan_reset().warnings)
    outcome = bench.reset()
    assert not outcome.ok
    assert f"process {child.pid} " in outcome.summary
    assert (agent.context(), bench.resets, bench.circuit.view().can_undo) == (["one", "two"], 0, False)


@both
def test_an_undo_is_refused_while_a_process_runs(tmp_path, start, monkeypatch, name, make):
    agent, bench = make(tmp_path), bench_for(tmp_path, name)
    bench.reset()
    monkeypatch.setattr("breaker.presets.step.PresetStep", lambda harness: PresetStep(harness, 0.1))
    start(name, getattr(agent, "project", tmp_path), agent.path)
    assert not bench.undo().ok
    assert (agent.context(), bench.circuit.view().can_undo) == ([], True)


def test_a_run_that_is_ending_is_waited_for(tmp_path, start):
    agent, bench = Pi(tmp_path), bench_for(tmp_path, "pi", timeout_s=60)
    child = start("pi", agent.project, agent.path)
    threading.Timer(0.3, lambda: (agent.say("last words"), child.stdin.close())).start()
    assert bench.reset().ok
    assert agent.context() == []
    assert bench.undo().ok
    assert agent.context() == ["one", "two", "last words"]


def test_another_projects_pi_is_not_in_the_way(tmp_path, start):
    agent, bench = Pi(tmp_path), bench_for(tmp_path, "pi")
    start("pi", tmp_path, agent.path)
    assert bench.reset().ok


def test_a_torn_last_line_is_left_alone_and_swallows_nothing(tmp_path):
    agent, bench = Pi(tmp_path), bench_for(tmp_path, "pi")
    before = agent.path.read_text() + '{"type":"mess'
    agent.path.write_text(before)
    assert bench.reset().ok
    assert agent.context() == []
    assert bench.undo().ok
    assert agent.context() == ["one", "two"]
    assert agent.path.read_text().startswith(before + "\n")


def test_only_the_session_that_called_last_is_cleared_and_a_gateway_is_not_in_its_way(tmp_path, start):
    agent, bench = Hermes(tmp_path), bench_for(tmp_path, "hermes")
    start("hermes", tmp_path, agent.path, "gateway", "run")
    assert reset_of(bench, "other").ok
    assert (agent.context("other"), agent.context()) == ([], ["one", "two"])
    assert "no Hermes Agent session gone" in reset_of(bench, "gone").summary


def test_a_gateway_session_is_ended_under_the_running_gateway_and_reopened_by_undo(tmp_path, start):
    agent, bench = Hermes(tmp_path, source="telegram", key="agent:main:dm:1"), bench_for(tmp_path, "hermes")
    start("hermes", tmp_path, agent.path, "gateway", "run")
    ending = "SELECT ended_at IS NULL, end_reason FROM sessions WHERE id = 'main'"
    assert bench.reset().ok
    assert (agent.sql(ending), agent.context()) == ([(0, "session_reset")], ["one", "two"])
    assert "/resume main" in bench.undo().results[0].detail
    assert agent.sql(ending) == [(1, None)]


def test_undo_does_not_revive_what_hermes_itself_had_put_away(tmp_path):
    agent, bench = Hermes(tmp_path), bench_for(tmp_path, "hermes")
    agent.sql("UPDATE messages SET active = 0 WHERE content = 'one'")
    assert bench.reset().ok
    assert bench.undo().ok
    assert agent.context() == ["two"]


def test_a_session_that_compression_carried_on_is_cleared_in_its_child(tmp_path):
    agent, bench = Hermes(tmp_path), bench_for(tmp_path, "hermes")
    agent.sql("UPDATE sessions SET ended_at = 1, end_reason = 'compression' WHERE id = 'main'")
    agent.begin("child", parent="main")
    agent.say("summary", session="child")
    assert reset_of(bench, "main").ok
    assert (agent.context("child"), agent.context()) == ([], ["one", "two"])


def test_a_locked_database_is_left_as_it_was(tmp_path, monkeypatch):
    agent, bench = Hermes(tmp_path), bench_for(tmp_path, "hermes")
    monkeypatch.setattr(hermes_preset, "_LOCK_WAIT_S", 0.05)
    with closing(sqlite3.connect(agent.path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert "database is locked" in bench.reset().summary
    assert (agent.context(), bench.resets) == (["one", "two"], 0)


def test_nothing_changes_if_the_old_values_cannot_be_saved(tmp_path):
    agent, bench = Hermes(tmp_path), bench_for(tmp_path, "hermes")
    bench.reset()
    bench.undo()
    (archives,) = bench.state.glob("agents/*/archive")
    archives.rename(archives.with_name("aside"))
    archives.write_text("not a folder")
    assert not bench.reset().ok
    assert agent.context() == ["one", "two"]


def test_damaged_old_values_are_named(tmp_path):
    Hermes(tmp_path)
    bench = bench_for(tmp_path, "hermes")
    bench.reset()
    (saved,) = bench.state.rglob("changes/*.json")
    saved.write_text("{")
    with pytest.raises(Refusal, match="Cannot read the old values"):
        bench.circuit.plan_undo()
