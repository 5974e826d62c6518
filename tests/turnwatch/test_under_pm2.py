"""The main job from end to end: a real agent, real PM2, and no mock but the model."""

import json
from pathlib import Path

import pytest

from tests.support.agent.world import LIMIT_BYTES, STEPS, LimitedProvider, RunningAgent
from tests.support.command import reported, turnwatch, watcher
from tests.support.waiting import eventually, wait_for
from tests.support.webhook_server import TOKEN, WebhookServer
from tests.tui.driving import LARGE, watching
from turnwatch.config.load import load_config
from turnwatch.live.backend import LiveBackend
from turnwatch.live.engine import Engine, Options
from turnwatch.places import state_dir
from turnwatch.registry import AgentRegistry

OVERFLOW = "Prompt is too long"


@pytest.fixture
def provider():
    with LimitedProvider("ok", growth=100) as running:
        yield running


@pytest.fixture
def discord():
    with WebhookServer() as running:
        yield running


def armed(folder, discord, *, steps=STEPS, budget=3):
    path = folder / "armed.toml"
    path.write_text(
        f'[agents.sol]\npm2 = "sol"\nnotes = "STATE.md"\nnotes_budget = 4000\n'
        f'[agents.sol.breaker]\nmode = "armed"\ncooldown = "1s"\nmax_resets_per_hour = {budget}\n'
        f'note = "STATE.md"\nreset = {steps}\n[[alerts]]\ndiscord = "{discord.url}"\n'
    )
    return path


def stored_bytes():
    return b"".join(path.read_bytes() for path in state_dir().rglob("*") if path.is_file())


def alerts(discord):
    return "\n".join(json.dumps(request.json) for request in discord.requests)


def outgrow_notes(folder):
    days = (f"## Day {day}\n\n{'Nothing much happened. ' * 40}\n\n" for day in range(LIMIT_BYTES // 800))
    (folder / "STATE.md").write_text("# State\n\nFinish the survey.\n\n" + "".join(days))


@pytest.mark.slow
async def test_the_dashboard_names_a_false_reset_and_frees_a_wedged_agent(pm2, provider, tmp_path):
    agent = RunningAgent(pm2, tmp_path / "sol", provider.url)
    engine = Engine(AgentRegistry((), load_config(None)), Options(state_dir()))
    async with watching(LiveBackend(engine), LARGE) as user:
        await user.sees("sol", "Healthy", "online", "/ 200,000")

        provider.play("cut*3,ok")
        await user.sees("False reset at", "Three streams were cut", "do not reset")
        await eventually(lambda: engine.watched["sol"].view.events[-1].kind == "ok")
        view = engine.watched["sol"].view
        assert {kind: view.counts[kind] for kind in view.counts if kind != "ok"} == {
            "premature_end": 3,
            "context_reset": 1,
        }
        assert {Path(one.path).name for one in view.incidents[0].events[0].evidence} >= {
            "sol-out.log",
            "journal.db",
        }

        agent.wedge()
        await user.sees("Death loop")
        await user.press("r")
        await user.sees("Archive session.json")
        await user.press("s")
        await user.sees("pm2 stop sol", "Cancel")
        await user.press("y")
        await eventually(lambda: agent.rows()[-1] == "stop")
        await user.sees("Close")
        await user.press("escape")
        await user.sees("Healthy again")

    assert b"A very long paste." in stored_bytes()
    assert b"dummy-key-of-the-agent" not in stored_bytes()
    sol = reported()["sol"]
    assert [incident["kind"] for incident in sol["incidents"]] == ["false_reset", "death_loop"]
    assert sol["counts"]["context_reset"] == 2
    assert "process_exit" not in sol["counts"]

    turnwatch("undo", "sol", "--yes")
    assert "A very long paste." in (agent.folder / "session.json").read_text()
    assert pm2.status("sol") == "online"


@pytest.mark.slow
@pytest.mark.parametrize("options", [("--time",), ()], ids=["stamped", "unstamped"])
def test_two_armed_watchers_free_a_wedged_agent_once_on_its_third_failure(
    pm2, provider, discord, tmp_path, options
):
    agent = RunningAgent(pm2, tmp_path / "sol", provider.url, options=options, pause_s=6)
    config = armed(agent.folder, discord)
    with watcher("--config", config) as first, watcher("--config", config) as second:
        agent.wedge()
        wait_for(lambda: OVERFLOW in agent.rows() and agent.rows()[-1] == "stop")
        for one in (first, second):
            one.wait_to_hear("The death loop has ended")
        wait_for(lambda: "Reset helped" in alerts(discord))

    assert agent.rows().count(OVERFLOW) == 3
    assert first.kinds.count("context_overflow") == second.kinds.count("context_overflow") == 3
    assert first.kinds.count("context_reset") == second.kinds.count("context_reset") == 1
    notes = (agent.folder / "STATE.md").read_text()
    assert notes.count("## turnwatch:") == 1
    assert f"--agent sol --config {config} --reset 1`" in notes
    assert "sol" in alerts(discord)
    assert len({request.body for request in discord.requests}) == len(discord.requests) == 2
    assert TOKEN not in first.said + second.said
    assert TOKEN.encode() not in stored_bytes()


@pytest.mark.slow
def test_an_orphan_tool_block_is_named_on_the_third_failure_and_cleared(pm2, provider, discord, tmp_path):
    agent = RunningAgent(pm2, tmp_path / "sol", provider.url, pause_s=6)
    config = armed(agent.folder, discord, steps=f'{STEPS}\ntrips_on = ["poisoned_session"]')
    with watcher("--config", config) as watching_it:
        agent.poison()
        watching_it.wait_to_hear("The poisoned session has ended")
        wait_for(lambda: "must be a response to a preceding message" in alerts(discord))

    assert sum(row.startswith("HTTP 400") for row in agent.rows()) == 3
    assert "call_lost" not in (agent.folder / "session.json").read_text()
    assert turnwatch("breaker", "status", "--config", config).stdout.count("(a poisoned session)") >= 1
    assert "Counted:" in turnwatch("breaker", "status", "--config", config).stdout


@pytest.mark.slow
def test_an_agent_whose_notes_alone_overflow_ends_locked(pm2, provider, discord, tmp_path):
    agent = RunningAgent(pm2, tmp_path / "sol", provider.url)
    config = armed(agent.folder, discord, budget=2)
    with watcher("--config", config):
        outgrow_notes(agent.folder)
        wait_for(lambda: (agent.folder / "STATE.md").read_text().count("## turnwatch:") == 2)
        wait_for(lambda: "locked" in alerts(discord).lower())

    (status,) = json.loads(turnwatch("breaker", "status", "--json", "--config", config).stdout)["agents"]
    assert (status["state"], status["resets_this_hour"]) == ("locked", 2)
    assert pm2.status("sol") == "online"
    assert "CRITICAL sol" in turnwatch("check", "--config", config, code=2).stdout


@pytest.mark.slow
def test_a_prune_step_cures_notes_that_overflow(pm2, provider, discord, tmp_path):
    agent = RunningAgent(pm2, tmp_path / "sol", provider.url)
    steps = '[{ pm2 = "stop" }, { archive = "session.json" }, { prune = true }, { pm2 = "start" }]'
    with watcher("--config", armed(agent.folder, discord, steps=steps)) as watching_it:
        outgrow_notes(agent.folder)
        watching_it.wait_to_hear("The death loop has ended")

    assert "Finish the survey." in (agent.folder / "STATE.md").read_text()
    assert agent.rows()[-1] == "stop"


@pytest.mark.slow
def test_an_agent_whose_streams_are_cut_is_never_reset(pm2, provider, discord, tmp_path):
    agent = RunningAgent(pm2, tmp_path / "sol", provider.url, pause_s=0.3)
    pid = pm2.process("sol")["pid"]
    with watcher("--config", armed(agent.folder, discord)) as watching_it:
        provider.play("cut*8,429*4,ok")
        wait_for(lambda: watching_it.kinds[-3:] == ["ok"] * 3 and "rate_limited" in watching_it.kinds)

    assert watching_it.kinds.count("premature_end") == 8
    assert pm2.process("sol")["pid"] == pid
    assert not (agent.folder / "STATE.md").exists()
    assert "alse reset" in alerts(discord)


@pytest.mark.slow
def test_a_pause_from_the_command_line_reaches_a_running_watcher(pm2, provider, discord, tmp_path):
    agent = RunningAgent(pm2, tmp_path / "sol", provider.url)
    config = armed(agent.folder, discord)
    with watcher("--config", config) as watching_it:
        turnwatch("breaker", "pause", "sol", "--for", "1h", "--config", config)
        agent.wedge()
        watching_it.wait_to_hear("the breaker is paused")
        assert agent.rows()[-1] == OVERFLOW
        turnwatch("breaker", "resume", "sol", "--config", config)
        watching_it.wait_to_hear("The death loop has ended")


def test_looking_for_agents_starts_no_daemon(pm2, provider, tmp_path):
    RunningAgent(pm2, tmp_path / "sol", provider.url, name="my agent_2")
    pm2.run("save")
    pm2.kill()

    assert reported()["my agent_2"]["counts"]["ok"] >= 2
    assert not (pm2.home / "pm2.pid").exists()
