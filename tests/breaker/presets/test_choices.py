"""The presets that go through a harness's own command, and what holds for every preset."""

import json
import shlex
import sys

import pytest

from breaker.presets.step import describe_preset
from breaker.reset.suggest import suggest_steps
from breaker.settings import ArchiveStep, BreakerSettings, HttpStep, Pm2Step, PresetStep, Secret
from breaker.views import Refusal
from collectors.harnesses.registry import NAMES
from collectors.model.events import Kind
from collectors.model.spec import AgentSpec
from collectors.model.views import ContextView
from tests.breaker.bench import Bench, event, view_of
from tests.breaker.presets.homes import (
    Hermes,
    Pi,
    add_lines,
    bench_for,
    claude_session,
    codex_session,
    gemini_session,
    install,
    openclaw_database,
    opencode_database,
)


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop"


@pytest.mark.parametrize("name", NAMES)
def test_each_harness_is_offered_its_preset_and_none_of_its_files(tmp_path, name):
    (tmp_path / "session.json").write_text("{}")
    (offer,) = suggest_steps(AgentSpec("sol", harness=name, workspace=tmp_path))
    assert (offer.step, offer.label, offer.recommended) == (
        PresetStep(name),
        describe_preset(offer.step),
        True,
    )


def test_under_pm2_only_a_harness_that_must_be_down_is_stopped():
    offered = [one.step for one in suggest_steps(AgentSpec("sol", harness="pi", pm2="sol"))]
    assert offered == [Pm2Step("stop", "sol"), PresetStep("pi"), Pm2Step("start", "sol")]
    assert len(suggest_steps(AgentSpec("sol", harness="openclaw", pm2="sol"))) == 1


@pytest.mark.parametrize("name", NAMES)
def test_an_empty_state_folder_is_refused_by_name(tmp_path, name):
    with pytest.raises(Refusal, match=r"There is no .* session in .*home"):
        bench_for(tmp_path, name).circuit.plan_reset()


def test_a_found_agent_is_reset_by_hand_with_its_preset_but_never_by_the_breaker(tmp_path):
    agent, bench = Pi(tmp_path), bench_for(tmp_path, "pi")
    bench.settings = BreakerSettings()
    bench.circuit = bench.another()
    assert bench.circuit.plan_reset().steps == (describe_preset(PresetStep("pi")),)
    bench.fail()
    assert agent.context() == ["one", "two"]
    assert (
        bench.circuit.plan_reset(configured_only=True).steps == ()
    )  # so that the dashboard offers to save it
    assert bench.reset().ok
    assert agent.context() == []


def test_an_interactive_session_is_never_reset_automatically_whatever_the_steps(tmp_path):
    bench = Bench(tmp_path)
    bench.fail(5, view=view_of(interactive=True))
    assert bench.session.exists()
    assert "a person may be typing" in bench.said[-1]
    assert bench.reset().ok


def test_the_session_that_fails_is_asked_about_and_not_only_the_one_on_the_screen(tmp_path):
    agent = Hermes(tmp_path, source="telegram", key="agent:main:dm:1")
    agent.sql("UPDATE sessions SET source = 'tui' WHERE id = 'other'")
    bench = bench_for(tmp_path, "hermes")
    bench.fail(session="other")
    assert (bench.resets, agent.context("other")) == (0, ["elsewhere"])
    bench.fail(session="main")
    assert bench.resets == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says where a process works")
def test_pi_is_reset_automatically_only_when_it_is_not_open_in_a_terminal(tmp_path, start):
    agent = Pi(tmp_path)
    bench = bench_for(tmp_path, "pi", project=agent.project)
    child = start("pi", agent.project, agent.path, in_terminal=True)
    bench.fail(session="main")
    assert "a person may be typing" in bench.said[-1]
    child.communicate()
    bench.wait(75)
    assert agent.context() == ["one", "two"]
    bench.fail(1, session="main", view=view_of(interactive=True))  # its files never say that it is not
    assert agent.context() == []


def test_a_planned_reset_does_not_follow_a_person_who_has_just_left(tmp_path):
    bench = Bench(tmp_path, reset_at=0.9)
    full = ContextView(tokens=95, window=100)
    bench.hear(event(Kind.OK, bench.now))
    bench.wait(5, view_of(context=full, interactive=True))
    bench.wait(5, view_of(context=full))
    assert (bench.resets, "a person may be typing" in bench.said[-1]) == (0, True)


def test_a_named_preset_does_not_guess_between_projects(tmp_path, shop):
    gemini_session(tmp_path, "aaaa", shop)
    kept = gemini_session(tmp_path, "bbbb", tmp_path / "blog")
    spec = {"harness_home": tmp_path / "home"}
    assert "several projects" in Bench(tmp_path, lambda _: [PresetStep("gemini-cli")], spec).reset().summary
    assert Bench(tmp_path, lambda _: [PresetStep("gemini-cli")], spec | {"project": shop}).reset().ok
    assert list(tmp_path.glob("home/tmp/*/chats/*")) == [kept]


@pytest.mark.parametrize(("name", "write"), [("codex", codex_session), ("gemini-cli", gemini_session)])
def test_no_session_is_set_aside_where_an_older_one_would_be_resumed(tmp_path, shop, name, write):
    paths = [write(tmp_path, session, shop) for session in ("aaaa", "bbbb")]
    bench = bench_for(tmp_path, name, project=shop)
    with pytest.raises(Refusal, match=r"other sessions.*once without"):
        bench.circuit.plan_reset()
    assert not bench.reset().ok
    assert all(path.exists() for path in paths)


def test_geminis_only_session_is_archived_once_it_has_stopped_and_undo_brings_it_back(tmp_path, shop, start):
    path = gemini_session(tmp_path, "aaaa", shop)
    bench = bench_for(tmp_path, "gemini-cli", project=shop)
    child = start("gemini", shop, path)
    assert not bench.reset().ok
    child.communicate()
    assert bench.reset().ok
    assert not path.exists()
    assert bench.undo().ok
    assert path.exists()


def test_codex_archives_and_unarchives_in_the_agents_own_state_folder(tmp_path, shop, monkeypatch):
    path = codex_session(tmp_path, "aaaa", shop)
    here = shlex.quote(str(path))
    moves = f'case "$1 $3" in "archive aaaa") mv {here} kept;; "unarchive aaaa") mv kept {here};; esac'
    install(tmp_path, monkeypatch, "codex", f'cd "$CODEX_HOME" && {moves}')
    bench = bench_for(tmp_path, "codex", project=shop)
    assert bench.reset().ok
    assert (tmp_path / "home" / "kept").exists()
    assert bench.undo().ok
    assert path.exists()


def test_a_missing_command_is_named_with_the_way_by_hand(tmp_path, shop, monkeypatch):
    claude_session(tmp_path, "aaaa", shop)
    monkeypatch.setenv("PATH", str(shop))
    with pytest.raises(Refusal, match=r"`claude` is not on .* type /clear"):
        bench_for(tmp_path, "claude-code", project=shop).circuit.plan_reset()


def test_claude_code_is_cleared_in_its_project_unless_it_runs_there(tmp_path, shop, monkeypatch, start):
    path = claude_session(tmp_path, "aaaa", shop)
    clears = f'echo "$CLAUDE_CONFIG_DIR $*" > called; touch {path.with_stem("bbbb")}'
    install(tmp_path, monkeypatch, "claude", f'[ "$1" = --version ] && echo 2.1.117 && exit; {clears}')
    bench = bench_for(tmp_path, "claude-code", project=shop)
    child = start("2.1.358", shop, path)
    add_lines(tmp_path / "home" / "sessions" / f"{child.pid}.json", {"pid": child.pid})
    assert "type /clear" in bench.reset().summary
    child.communicate()
    assert bench.reset().ok
    assert (shop / "called").read_text() == f"{tmp_path / 'home'} -p /clear --continue\n"


def test_openclaw_is_reset_by_the_key_of_its_chat_and_its_database_is_only_read(tmp_path, monkeypatch):
    path = openclaw_database(tmp_path, "aaaa", "agent:main:main")
    before = path.read_bytes()
    install(tmp_path, monkeypatch, "openclaw", 'printf "%s\\n" "$@" > "$OPENCLAW_STATE_DIR/called"')
    assert bench_for(tmp_path, "openclaw").reset().ok
    *words, params = (tmp_path / "home" / "called").read_text().splitlines()
    assert words == ["gateway", "call", "sessions.reset", "--params"]
    assert (json.loads(params), path.read_bytes()) == ({"key": "agent:main:main"}, before)


def test_opencode_says_what_to_do_unless_its_server_is_named(tmp_path, shop, hook):
    opencode_database(tmp_path, "ses_a", shop)
    with pytest.raises(Refusal, match="once without --continue"):
        bench_for(tmp_path, "opencode", project=shop).circuit.plan_reset()
    url, requests = hook
    server = HttpStep(Secret(url), headers=(("X-Key", Secret("k")),))
    assert bench_for(tmp_path, "opencode", project=shop, server=server).reset().ok
    assert requests == [("k", b"")]


def test_a_plan_that_moves_a_transcript_aside_points_to_the_preset(tmp_path):
    agent = Pi(tmp_path)
    plan = bench_for(tmp_path, "pi", lambda bench, preset: [ArchiveStep(agent.path)]).circuit.plan_reset()
    assert "may resume an older session" in plan.warnings[0]
