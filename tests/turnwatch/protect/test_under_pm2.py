"""One command protects an agent under real PM2."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.support.command import reported, turnwatch
from tests.support.waiting import wait_for
from tests.support.webhook_server import TOKEN, Answer, WebhookServer

pytestmark = [pytest.mark.slow, pytest.mark.timeout(240)]


@pytest.fixture
def discord():
    with WebhookServer() as server:
        yield server


def start(pm2, script):
    folder = Path.home() / "sol"
    folder.mkdir()
    (folder / "STATE.md").write_text("# Sol\n")
    pm2.run(
        "start", shutil.copy(Path(__file__).with_name("agents") / script, folder), "--name", "sol", cwd=folder
    )
    wait_for(lambda: reported().get("sol", {}).get("counts", {}).get("ok", 0) > 1)
    return folder


def session_of(folder):
    if (folder / "host.mjs").exists():
        return (folder / ".session-id").read_text()
    return json.loads((folder / "session.json").read_text())[0]["content"]


def status():
    [agent] = json.loads(turnwatch("status", "--json").stdout)["agents"]
    return agent


def titles(discord):
    return [one.json["content"].partition("\n")[0].rpartition(" sol: ")[2] for one in discord.requests][1:]


@pytest.mark.parametrize("script", ["host.mjs", "plain.mjs"])
def test_it_is_freed_on_its_third_failure_and_again_after_a_resurrection(pm2, discord, script):
    folder = start(pm2, script)
    said = turnwatch("protect", "sol", "--discord", discord.url, "--yes").stdout
    assert "pm2 startup" in said
    for loops in (1, 2):
        wait_for(lambda: status()["protected"])
        (folder / "doomed").write_text(session_of(folder))
        wait_for(lambda loops=loops: len(titles(discord)) >= 2 * loops)
        assert reported()["sol"]["counts"]["context_overflow"] == 3 * loops
        pm2.kill()
        assert not status()["protected"]
        pm2.run("resurrect")
    assert titles(discord) == ["Death loop: resetting", "Reset helped"] * 2
    assert [one["kind"] for one in reported()["sol"]["incidents"]] == ["death_loop"] * 2
    holders = [one for one in Path.home().rglob("*") if one.is_file() and TOKEN.encode() in one.read_bytes()]
    assert [(one.name, one.stat().st_mode & 0o777) for one in holders] == [("discord", 0o600)]
    assert TOKEN not in said
    night = turnwatch("report", "--since", "8h").stdout
    assert len(night.splitlines()) < 24
    assert "Reset number 2" in night
    assert "Sent four alerts" in night


def test_the_note_leads_to_the_turns_before_its_own_reset(pm2, monkeypatch):
    folder = start(pm2, "host.mjs")
    first, saved_at = session_of(folder), (folder / "STATE.md").stat().st_mtime - 7200
    os.utime(folder / "STATE.md", (saved_at, saved_at))
    turnwatch("protect", "--yes", "--service", "none")
    monkeypatch.chdir(folder)
    turnwatch("reset", "--yes")
    commands = [word.split()[1:] for word in (folder / "STATE.md").read_text().split("`")[1::2]]
    number = commands[1][1]
    wait_for(lambda: first not in turnwatch("turn", number).stdout)
    turnwatch("reset", "--yes")
    assert [command[0] for command in commands] == ["brief", "turn"]
    for command in commands:
        assert f"in {first}." in turnwatch(*command).stdout
    assert first in turnwatch("turn", "1-2", "--session", first[:8]).stdout
    assert "Notes: saved 2 h ago" in turnwatch("report").stdout


def test_it_shows_first_can_be_run_again_and_can_be_taken_back(pm2, discord):
    start(pm2, "plain.mjs")
    config = Path.home() / ".config/turnwatch/turnwatch.toml"
    assert "Archive" in turnwatch("protect", "--discord", discord.url, "--dry-run").stdout
    turnwatch("protect", "--discord", discord.url, code=2)
    assert (config.parent.exists(), discord.requests) == (False, [])
    turnwatch("protect", "--discord", discord.url, "--yes")
    before = config.read_text(), pm2.process("turnwatch")["pid"]
    turnwatch("protect", "--discord", discord.url, "--yes")
    assert (config.read_text(), pm2.process("turnwatch")["pid"]) == before
    turnwatch("protect", "--remove", "--yes")
    assert "turnwatch" not in [app["name"] for app in json.loads((pm2.home / "dump.pm2").read_text())]
    assert not status()["protected"]
    assert "observe" in turnwatch("breaker", "status").stdout
    assert list((config.parent / "secrets").iterdir()) == []


def test_status_says_why_not(pm2, discord):
    start(pm2, "plain.mjs")
    discord.usual = Answer(404)
    turnwatch("protect", "--discord", discord.url, "--yes", code=1)
    wait_for(lambda: "Alerts to Discord" in status()["why"])
    discord.usual = Answer()
    turnwatch("protect", "--discord", f"{discord.url}2", "--yes")
    turnwatch("breaker", "pause")
    assert "paused" in status()["why"]
    turnwatch("breaker", "resume")
    assert status()["protected"]
    os.kill(pid := pm2.process("turnwatch")["pid"], signal.SIGSTOP)
    try:
        wait_for(lambda: not status()["protected"])
        for command in (["status"], ["breaker", "status"], ["doctor"], ["check"]):
            assert "Nothing is watching" in turnwatch(*command).stdout
    finally:
        os.kill(pid, signal.SIGCONT)


def test_it_does_not_choose_between_two_files_that_are_equally_likely(pm2):
    folder = start(pm2, "plain.mjs")
    (folder / "memory.json").write_text('[{"role": "user", "content": "Hello."}]')
    said = turnwatch("protect", "--yes", code=2).stderr
    assert all(word in said for word in ("session.json", "memory.json", "--session FILE"))
    assert not (Path.home() / ".config").exists()
    assert "memory.json" not in turnwatch("protect", "--session", "session.json", "--dry-run").stdout


def test_a_saved_list_with_other_apps_is_not_overwritten(pm2):
    start(pm2, "plain.mjs")
    (pm2.home / "dump.pm2").write_text(saved := '[{"name": "shop"}]')
    assert "also has shop" in turnwatch("protect", "sol", "--yes").stdout
    assert (pm2.home / "dump.pm2").read_text() == saved
