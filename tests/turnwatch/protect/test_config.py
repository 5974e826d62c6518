"""The config that every folder sees, a watcher that follows it, and the supervisors besides PM2."""

import json
import os
import plistlib
from pathlib import Path

import pytest

from tests.support.command import turnwatch, watcher
from tests.support.waiting import wait_for
from tests.support.webhook_server import Answer, WebhookServer
from turnwatch.protect.services import Launchd, Systemd, environment_with

CONFIG = '# Mine.\n[agents.sol]\nlogs = ["sol.log"]\nworkspace = "."\n'
ARMED = f'{CONFIG}[agents.sol.breaker]\nmode = "armed"\nreset = [{{ archive = "session.json" }}]\n'


@pytest.fixture(autouse=True)
def _at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def agent_in(folder, config):
    folder.mkdir(exist_ok=True)
    (folder / "sol.log").write_text("call finish_reason=stop prompt_tokens=1000 output_tokens=9\n")
    (folder / "session.json").write_text('[{"role": "user", "content": "Hello."}]')
    (folder / "turnwatch.toml").write_text(config)
    return folder / "turnwatch.toml"


def status():
    return json.loads(turnwatch("status", "--json").stdout)["agents"][0]


def test_a_trusted_config_in_the_home_folder_is_seen_from_others(home, monkeypatch):
    turnwatch("trust", "--yes", "--config", agent_in(home, ARMED))
    (home / "other").mkdir()
    monkeypatch.chdir(home / "other")
    assert "sol: closed, armed" in turnwatch("breaker", "status").stdout


def test_protect_edits_the_agents_own_config_and_shows_it_to_every_folder(home, monkeypatch):
    config = agent_in(home / "sol", CONFIG)
    monkeypatch.chdir(home / "sol")
    turnwatch("trust", "--yes")
    turnwatch("protect", "--yes", "--service", "none", "--discord", "http://127.0.0.1:1/secret-word", code=1)
    assert config.read_text().startswith(CONFIG)
    assert "secret-word" not in config.read_text()
    monkeypatch.chdir(home)
    assert "sol: closed, armed" in turnwatch("breaker", "status").stdout


@pytest.mark.slow
def test_a_watcher_takes_up_an_edit_once_it_is_trusted_and_outlives_a_broken_one(home):
    config = agent_in(home, CONFIG)
    turnwatch("trust", "--yes")
    with watcher() as running:
        config.write_text(ARMED)
        running.wait_to_hear("is not trusted")
        assert not status()["protected"]
        turnwatch("trust", "--yes")
        wait_for(lambda: status()["protected"])
        config.write_text("mode = armed")
        running.wait_to_hear("not valid TOML")
        assert "The last good config stays in use." in running.said
        with (home / "sol.log").open("a") as log:
            log.writelines(f"wake {turn} failed: 400 prompt is too long\n" for turn in range(3))
        wait_for(lambda: not (home / "session.json").exists())


@pytest.mark.parametrize("edit", ["oops = [", "# A remark.\n"])
def test_a_background_watcher_starts_with_the_last_good_config(home, edit):
    config = agent_in(home, ARMED)
    turnwatch("trust", "--yes")
    with watcher("--keep-going"):
        wait_for(lambda: list(home.rglob("last-good/*")))
    config.write_text(ARMED + edit)
    turnwatch("watch", code=2)
    turnwatch("brief")
    with watcher("--keep-going") as running:
        running.wait_to_hear("The last good config stays in use.")
        wait_for(lambda: status()["protected"])


def test_a_new_webhook_that_fails_does_not_replace_one_that_works(home):
    agent_in(home, CONFIG)
    turnwatch("trust", "--yes")
    protect = ("protect", "--yes", "--service", "none", "--discord")
    with WebhookServer() as good, WebhookServer() as gone:
        gone.usual = Answer(404)
        assert "Not protected" in turnwatch(*protect, gone.url, code=1).stdout
        assert "takes the place" in turnwatch(*protect, good.url).stdout
        assert "from before stays" in turnwatch(*protect, gone.url, code=1).stdout
        turnwatch("alert", "test")


def test_a_second_folders_own_config_is_armed_and_disarmed_too(home, monkeypatch):
    for name in ("sol", "luna"):
        agent_in(home / name, CONFIG.replace("agents.sol", f"agents.{name}"))
        monkeypatch.chdir(home / name)
        turnwatch("trust", "--yes")
        turnwatch("protect", "--yes", "--service", "none")
    assert "luna: closed, armed" in turnwatch("breaker", "status").stdout
    turnwatch("protect", "--remove", "--yes")
    assert "luna: closed, observe" in turnwatch("breaker", "status").stdout


def under_pm2(folder, script):
    (pm2 := Path.home() / ".pm2").mkdir()
    (log := pm2 / "sol-out.log").write_text("call finish_reason=stop prompt_tokens=1000 output_tokens=9\n")
    saved = {"name": "sol", "pm_cwd": str(folder), "pm_exec_path": str(script), "pm_out_log_path": str(log)}
    (pm2 / "dump.pm2").write_text(json.dumps([saved]))


MESSAGES = '{"role": "user", "content": "Hello."}\n{"role": "assistant", "content": "Good day."}\n'


@pytest.mark.parametrize(
    ("started_in", "files", "options"),
    [
        (".", {"session.json": MESSAGES}, ()),
        ("sol", {"author_session.json": MESSAGES, "sessionToken.json": "{}"}, ()),
        ("sol", {"state.json": '[["user", "Hi"], ["assistant", "Yo"]]', "journal/1.jsonl": MESSAGES}, ()),
        ("sol", {"history.jsonl": MESSAGES}, ("--session", "sol/history.jsonl")),
    ],
)
def test_the_first_of_these_files_is_taken_for_the_session(home, started_in, files, options):
    for name, text in files.items():
        (path := home / "sol" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    under_pm2(home / started_in, home / "sol/agent.js")
    plan = turnwatch("protect", "sol", "--dry-run", "--service", "none", *options).stdout
    assert f"Its session is {home}/sol/{next(iter(files))}" in plan


def test_a_watcher_follows_an_agent_to_other_files(home):
    config = agent_in(home, CONFIG)
    with watcher("--config", config) as running:
        (home / "new.log").touch()
        config.write_text(CONFIG.replace("sol.log", "new.log").replace("agents.sol", "agents.luna"))
        running.wait_to_hear("Watching luna")
        (home / "new.log").write_text("wake failed: 400 prompt is too long\n")
        wait_for(lambda: running.kinds == ["context_overflow"])


def test_steps_that_cannot_run_are_no_protection(home):
    agent_in(home, ARMED.replace('archive = "session.json"', 'run = ["no-such-program"]'))
    turnwatch("trust", "--yes")
    with watcher():
        wait_for(lambda: "no-such-program is not a program" in status()["why"])
        assert not status()["protected"]


def test_a_watcher_sends_its_heartbeat(home):
    with (
        WebhookServer() as server,
        watcher("--config", agent_in(home, f'heartbeat = "{server.url}"\n{CONFIG}')),
    ):
        wait_for(lambda: server.requests)
        assert server.requests[0].method == "GET"


@pytest.fixture
def commands(home, monkeypatch):
    """Stand-ins, so that no service is installed on this machine."""
    for name in ("systemctl", "launchctl"):
        (home / name).write_text(f'#!/bin/sh\necho "$@" >> {home}/commands\n')
        (home / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    return lambda: (home / "commands").read_text().splitlines()


def test_the_systemd_unit_is_quoted_and_replaces_nothing_for_good(commands):
    unit = Path.home() / ".config/systemd/user/turnwatch.service"
    unit.parent.mkdir(parents=True)
    unit.write_text("mine")
    Systemd().start(["/my tools/100%/turnwatch", "watch"], {"PATH": '/a"b'})
    assert 'ExecStart="/my tools/100%%/turnwatch" "watch"\n' in unit.read_text()
    assert 'Environment="PATH=/a\\"b"\n' in unit.read_text()
    assert unit.with_suffix(".service.old").read_text() == "mine"
    Systemd().remove()
    assert not unit.exists()
    assert [line.split()[1] for line in commands()] == ["daemon-reload", "enable", "restart", "disable"]


def test_the_watcher_gets_the_proxy_settings_and_no_key_that_it_does_not_need(monkeypatch):
    wanted = {"HTTP_PROXY": "http://127.0.0.1:9", "all_proxy": "http://127.0.0.1:9", "HOOK": "dummy"}
    for name, value in (wanted | {"OPENAI_API_KEY": "dummy"}).items():
        monkeypatch.setenv(name, value)
    passed = environment_with(["HOOK"])
    assert wanted.items() <= passed.items()
    assert "OPENAI_API_KEY" not in passed


def test_the_launchd_job_starts_at_login(commands):
    Launchd().start(["/bin/turnwatch", "watch"], {"PATH": "/bin"})
    job = plistlib.loads((Path.home() / "Library/LaunchAgents/turnwatch.plist").read_bytes())
    assert (job["ProgramArguments"], job["RunAtLoad"]) == (["/bin/turnwatch", "watch"], True)
    assert commands()[-1].startswith(f"bootstrap gui/{os.getuid()} ")


@pytest.mark.parametrize(
    "heading", ["January {}, 2026", "{} Jan 2026", "{}.01.2026", "Tuesday, Jan {}th", "1/{}/2026"]
)
def test_pruning_takes_the_oldest_days_first_and_says_which(home, heading):
    agent_in(home, f'{CONFIG}notes = ["pads/*.md"]\nnotes_budget = 2000\n')
    days = "".join(f"## {heading.format(day)}\n{'word ' * 150}\n" for day in range(5, 20))
    (home / "pads").mkdir()
    (notes := home / "pads" / "diary.md").write_text(
        f"# Sol\n## Who I am, and may promise\n{'me ' * 200}\n{days}"
    )
    planned = turnwatch("prune", "--dry-run").stdout
    turnwatch("prune", "--yes")
    gone = [day for day in range(5, 20) if f"## {heading.format(day)}\n" not in notes.read_text()]
    assert "Who I am" in notes.read_text()
    assert (
        gone
        == list(range(5, 5 + len(gone)))
        == [day for day in range(5, 20) if f"“{heading.format(day)}”" in planned]
    )
    assert len(gone) > 8
