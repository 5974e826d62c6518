import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breaker.settings import ArchiveStep, HttpStep, Pm2Step, PruneStep, RunStep, Secret, SignalStep
from breaker.views import Refusal
from collectors.model.spec import AgentSpec
from turnwatch.config.load import load_config
from turnwatch.config.model import Config, user_config_path
from turnwatch.config.save import save_steps
from turnwatch.config.trust import trust

SOL = AgentSpec("sol", pm2="sol")
STEPS = (Pm2Step("stop", "sol"), Pm2Step("start", "sol"))


def steps_of(config, name="sol"):
    return next(agent.breaker.reset for agent in config.agents if agent.spec.name == name)


def keeps_every_byte(before, after):
    remaining = iter(after)
    return all(byte in remaining for byte in before)


def test_with_no_config_the_users_own_is_created_and_discovery_stays_on(home):
    steps = (
        *STEPS,
        ArchiveStep(home / "sol/*.json"),
        Pm2Step("restart", "db"),
        RunStep(("clear", "it all"), home, 5),
        SignalStep("SIGHUP", home / "pid"),
        PruneStep(home / "STATE.md", 500),
    )
    found = AgentSpec("sol", pm2="sol", logs=(home / "out.log",))
    assert save_steps(Config(), found, steps) == user_config_path()
    config = load_config(None)
    assert (config.agents[0].spec, steps_of(config)) == (SOL, steps)
    assert (config.discover, config.trusted) == (True, True)
    assert stat.S_IMODE(user_config_path().stat().st_mode) == 0o600


def test_a_second_save_keeps_the_first(home):
    wren = AgentSpec("wren", logs=(home / "wren.log",), journal=home / "wren.db")
    save_steps(Config(), SOL, STEPS)
    save_steps(Config(), wren, STEPS)
    assert [agent.spec for agent in load_config(None).agents] == [SOL, wren]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "# only alerts\n[[alerts]]\nrun = ['page']  # me",
        "discover = false\n",
        "[agents.wren]  # another\n",
        "[agents.sol]\npm2='sol'   # odd   spacing\n\n# pages\n[[alerts]]\nrun = ['page']\n",
        "[agents.sol.breaker]\nthreshold = 2 # few\n\n# pages\n[[alerts]]\nrun = ['page']\n",
        "[agents.sol.breaker]\nthreshold = 2",
        "[agents.sol.breaker] # none yet",
        "[agents.sol.breaker]\nthreshold = 2\n# the end",
        "[agents.sol]\n[agents.wren]\n[history]\n[agents.sol.breaker]\nthreshold = 2\n",
        "[agents.sol.breaker]\nreset = [\n  # { pm2 = 'restart' },\n]  # later\n",
        "[Agents.sol.Breaker]\nReset = []\n",
        "[agents.sol]\nbreaker = { threshold = 2 }\n",
        "[agents.sol]\nbreaker.threshold = 2\nbreaker.cooldown = 1\n",
        "[agents.sol]\nbreaker.threshold = 2\n",
        "agents.sol.pm2 = 'sol'\nagents.sol.notes = 'a'\n",
        "[agents]\nsol = { pm2 = 'sol' }\n",
        "agents = { wren = { pm2 = 'wren' } }\n",
        "[agents.sol]\r\npm2 = 'sol'\n# mixed endings\r\n",
    ],
)
def test_steps_are_added_to_any_layout_and_nothing_else_changes(load, path, content):
    before = load(content)
    save_steps(before, SOL, STEPS)
    after = load_config(None)
    assert steps_of(after) == STEPS
    assert (after.alerts, after.discover, after.trusted) == (before.alerts, before.discover, True)
    assert keeps_every_byte(content.encode(), path.read_bytes())


@pytest.mark.parametrize(
    "content",
    [
        "[agents.sol.breaker]\nreset = [{ archive = 'a' }, { archive = 'b' }]  # mine\n",
        "[agents.sol.breaker]\nreset = { archive = 'a' }  # mine\n",
        "# mine\n[[agents.sol.breaker.reset]]\narchive = 'a'\n",
    ],
)
def test_earlier_steps_are_replaced(load, path, content):
    save_steps(load(content), SOL, STEPS)
    assert steps_of(load_config(path)) == STEPS
    assert "# mine" in path.read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_the_encoding_and_line_endings_are_kept(load, path, encoding):
    content = "# Zoë\r\n[agents.sol]\r\n".encode(encoding)
    steps = (ArchiveStep(path.parent / "会話.json"),)
    save_steps(load(content), SOL, steps)
    assert path.read_bytes().startswith(content)
    assert "\n" not in path.read_bytes().decode(encoding).replace("\r\n", "")
    assert steps_of(load_config(path)) == steps


def test_a_comment_stays_with_the_heading_below_it(load, path):
    alerts = "\n\n# pages\n[[alerts]]\nrun = ['page']\n"
    save_steps(load(f"[agents.sol.breaker]\nthreshold = 2{alerts}"), SOL, STEPS)
    assert path.read_text().endswith(f"]{alerts}")


def test_a_link_stays_a_link_and_the_mode_stays(path, home):
    real = home / "dotfile.toml"
    real.write_text("[agents.sol]\n")
    real.chmod(0o640)
    path.symlink_to(real)
    save_steps(load_config(path), SOL, STEPS)
    assert path.is_symlink()
    assert (steps_of(load_config(real)), stat.S_IMODE(real.stat().st_mode)) == (STEPS, 0o640)


def test_saving_does_not_approve_what_someone_else_wrote(path):
    path.write_text("[agents.sol]\n")
    with pytest.raises(Refusal, match="turnwatch trust"):
        save_steps(load_config(None), SOL, STEPS)
    trust(load_config(None))
    approved = load_config(None)
    path.write_text("[[alerts]]\nrun = ['planted']\n")
    with pytest.raises(Refusal, match="has changed"):
        save_steps(approved, SOL, STEPS)
    assert not load_config(None).trusted


@pytest.mark.parametrize("steps", [(), STEPS[:1], (HttpStep(Secret("http://localhost/s3cr3t")),)])
def test_steps_that_must_not_be_saved_leave_the_file_alone(load, path, steps):
    with pytest.raises(Refusal):
        save_steps(load("[agents.sol]\n"), SOL, steps)
    assert path.read_text() == "[agents.sol]\n"


def test_a_read_only_config_is_left_alone(load, path):
    config = load("")
    path.chmod(0o444)
    with pytest.raises(Refusal, match="read-only"):
        save_steps(config, SOL, STEPS)


@given(st.text("aé.\"'\\#[]~$= 🙂", min_size=1).map(lambda text: text + "x"))
def test_any_name_and_path_come_back_as_saved(load, path, name):
    spec = AgentSpec(name, logs=(path.parent / name,))
    steps = (ArchiveStep(path.parent / name),)
    save_steps(load(""), spec, steps)
    (agent,) = load_config(path).agents
    assert (agent.spec, agent.breaker.reset) == (spec, steps)
