import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breaker.settings import BreakerSettings
from collectors.harnesses.registry import found_in, harness_of, usual_agents
from collectors.model.spec import AgentSpec
from collectors.model.views import Status
from tests.collectors.harnesses.scribes import SECRET, Claude, Codex, Gemini, Watch, kinds, read
from turnwatch.config.model import AgentConfig, Config
from turnwatch.registry import AgentRegistry

DAY_S = 86_400
STEPS = {
    Claude: ["prompt", "ok", "tool", "think_only", "cut", "overflow", "compact", "interrupt"],
    Codex: ["prompt", "ok", "tool", "think_only", "cut", "overflow", "compact", "interrupt"],
    Gemini: ["prompt", "ok", "tool", "compact"],
}


def names(paths=(), config=None):
    return sorted(agent.spec.name for agent in AgentRegistry(paths, config or Config()).agents())


@pytest.mark.parametrize("scribe", STEPS)
@settings(max_examples=20)
@given(data=st.data())
def test_live_reading_with_restarts_gives_what_one_read_does(home, scribe, data):
    own_home = Path(tempfile.mkdtemp(dir=home))
    start = time.time() - 900
    sessions = [scribe(own_home, start=start + lag).prompt().save() for lag in (0, 0.1)]
    for session in sessions:
        session.play(*data.draw(st.lists(st.sampled_from(STEPS[scribe]), max_size=8)))
    (spec,) = found_in([own_home]).agents
    watch = Watch(spec).start()
    while unfinished := [session for session in sessions if session.unsaved]:
        unfinished[data.draw(st.integers(0, len(unfinished) - 1))].save(data.draw(st.integers(150, 1500)))
        watch.look(after_s=data.draw(st.sampled_from([0.0, 3.0])))
        if data.draw(st.booleans()):
            saved = watch.monitor.save()
            assert SECRET.encode() not in saved
            watch = Watch(spec)
            watch.monitor.restore(saved)
            watch.start()
    assert watch.look(after_s=30).events == read(spec).events


def test_agents_are_named_for_harness_and_project(home):
    for start, (scribe, project) in enumerate([(Claude, "/a/shop"), (Claude, "/b/shop"), (Codex, "/a/blog")]):
        scribe(home, project, start=1e9 + start).play("prompt", "ok").save()
    assert names() == names([home]) == ["claude-code:/b/shop", "claude-code:shop", "codex:blog"]


@pytest.mark.parametrize(
    ("scribe", "variable", "folder"),
    [
        (Claude, "CLAUDE_CONFIG_DIR", ".claude"),
        (Codex, "CODEX_HOME", ".codex"),
        (Gemini, "GEMINI_CLI_HOME", ""),
    ],
)
def test_the_environment_can_move_the_state_folder(tmp_path, monkeypatch, scribe, variable, folder):
    scribe(tmp_path).play("prompt", "ok").save()
    assert names() == []
    monkeypatch.setenv(variable, str(tmp_path / folder))
    assert kinds(read()) == ["ok"]


@pytest.mark.parametrize("scribe", STEPS)
def test_a_path_may_be_a_transcript_a_copy_or_a_state_folder(home, tmp_path, scribe):
    session = scribe(home).play("prompt", "ok").save()
    scribe(home).play("prompt", "ok").save()
    copy, state = Path(shutil.copy(session.path, tmp_path)), home / session.path.relative_to(home).parts[0]
    for path, calls in ((session.path, 1), (copy, 1), (tmp_path, 1), (session.path.parent, 2), (state, 2)):
        (agent,) = AgentRegistry([path], Config()).agents()
        assert (agent.spec.harness, kinds(read(agent.spec))) == (usual_agents()[0].harness, ["ok"] * calls)


@pytest.mark.parametrize(
    "spec", [AgentSpec("codex:shop"), AgentSpec("mine", harness="codex", project=Path("/srv/shop"))]
)
def test_the_config_takes_over_a_found_agent_by_either_name(home, spec):
    Codex(home).play("prompt", "ok").save()
    breaker = BreakerSettings(threshold=7)
    for paths in ([], [home]):
        (agent,) = AgentRegistry(paths, Config(agents=(AgentConfig(spec, breaker),))).agents()
        assert (agent.spec.name, agent.spec.harness_home, agent.breaker) == (
            spec.name,
            home / ".codex",
            breaker,
        )


def test_sessions_side_by_side_keep_their_own_calls_and_streaks(home):
    start = time.time() - 60
    for _ in range(3):
        Claude(home, start=start).overflow().save()
    view = read()
    assert (kinds(view), view.incidents, view.streaks.overflow) == (["context_overflow"] * 3, (), 1)


def test_a_subagent_sits_under_its_parent_with_its_own_context(home):
    parent = Claude(home).prompt().ok(tokens=50_000).save()
    for _ in range(70):
        child = Claude(home, "/srv/shop/src", start=parent.time)
        child.path = parent.path.with_suffix("") / f"subagents/agent-{child.id}.jsonl"
        child.id = parent.id
        child.prompt().ok(tokens=4000).save()
    (spec,) = usual_agents()
    view = read(spec)
    (session,) = view.sessions
    assert (view.context.tokens, session.id, session.subagents[0].context.tokens) == (50_000, parent.id, 4000)
    assert [one.path for one in harness_of(spec).sessions(spec)] == [parent.path]


def test_a_loop_is_an_alarm_while_it_lasts_and_history_long_after(home):
    Claude(home).play("overflow", "overflow", "overflow").save()
    assert read().verdict.status is Status.CRITICAL
    later = read(now=time.time() + DAY_S)
    assert (later.verdict.status, [one.open for one in later.incidents]) == (Status.HEALTHY, [False])
    assert "Death loop" in later.verdict.detail


def test_a_loop_that_a_timer_wakes_daily_stays_an_alarm_between_wakes(home):
    session = Claude(home, start=time.time() - 3.5 * DAY_S)
    for _ in range(3):
        session.time += DAY_S
        session.overflow().save()
    assert read().verdict.status is Status.CRITICAL


def test_a_session_that_simply_ended_is_no_stall(home):
    Claude(home).play("prompt", *["ok"] * 8).save()
    watch = Watch().start()
    assert [watch.look(after_s=pause_s).incidents for pause_s in (1, 900, 900)] == [()] * 3


def test_a_session_is_interactive_once_a_person_resumes_it(home):
    session = Claude(home).play("prompt", "ok").save()
    watch = Watch().start()
    assert not watch.look().interactive
    session.entrypoint = "cli"
    session.prompt().save()
    assert watch.look().interactive


def test_old_sessions_cost_no_open_files_and_few_looks_and_new_ones_appear(home, monkeypatch):
    old = [Codex(home, start=1e9 + number).play("prompt", "ok").save() for number in range(600)]
    for session in old:
        os.utime(session.path, (session.time, session.time))
    open_files = len(list(Path("/dev/fd").iterdir()))
    watch = Watch().start()
    watch.look()
    looks, real_stat = [], Path.stat
    monkeypatch.setattr(
        Path, "stat", lambda path, **options: looks.append(path) or real_stat(path, **options)
    )
    watch.look()
    assert len(looks) < 200
    assert len(list(Path("/dev/fd").iterdir())) <= open_files
    Codex(home).prompt().ok(tokens=77).save()
    assert watch.look().context.tokens == 77
    old[0].time = time.time()
    old[0].prompt().ok(tokens=88).save()
    assert [watch.look().context.tokens for _ in range(8)][-1] == 88
