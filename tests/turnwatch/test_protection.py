"""The breaker keeps its word when its config, its folder, its terminal or PM2 changes under it."""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tests.support.command import COMMAND, turnwatch, watcher
from tests.support.disk import fill
from tests.support.marks import slow
from tests.support.night import FAILURES
from tests.support.waiting import wait_for
from tests.support.webhook_server import WebhookServer
from tests.turnwatch.sol import armed_config, wedge
from turnwatch.places import state_dir

DYING_AGENT = f"""
const fs = require('fs');
setInterval(() => {{
  if (!fs.existsSync('session.json')) return;
  console.error(`[turn ${{Date.now() % 1e6}}] ` + {json.dumps(FAILURES["context_overflow"])});
  process.exit(1);
}}, 1100);
"""


def status(config):
    return turnwatch("breaker", "status", "sol", "--config", config).stdout


def set_mode(config, old, new):
    config.write_text(config.read_text().replace(f'"{old}"', f'"{new}"'))


@pytest.mark.slow
def test_an_app_that_pm2_gave_up_on_during_a_pause_is_freed_on_resume(tmp_path, pm2):
    (tmp_path / "agent.js").write_text(DYING_AGENT)
    limits = {"min_uptime": 60_000, "max_restarts": 4, "time": True}
    (tmp_path / "app.json").write_text(json.dumps({"name": "sol", "script": "agent.js"} | limits))
    pm2.run("start", "app.json")
    config = tmp_path / "armed.toml"
    config.write_text(
        '[agents.sol]\npm2 = "sol"\n[agents.sol.breaker]\nmode = "armed"\n'
        'reset = [{ pm2 = "stop" }, { archive = "session.json" }, { pm2 = "start" }]\n'
    )
    with watcher("--config", config) as watching:
        turnwatch("breaker", "pause", "sol", "--config", config)
        (tmp_path / "session.json").write_text("[]")
        watching.wait_to_hear("the breaker is paused")
        wait_for(lambda: pm2.status("sol") == "errored")
        # Until the last failure has been judged, a resume would trip on that one.
        with suppress(subprocess.TimeoutExpired):
            watching.process.wait(4)
        assert (tmp_path / "session.json").exists()
        turnwatch("breaker", "resume", "sol", "--config", config)
        watching.wait_to_hear("The reset is done")
    assert pm2.status("sol") == "online"


def test_a_disarm_reaches_a_watcher_that_read_an_older_config_and_lapses_at_the_next_edit(tmp_path):
    config = armed_config(tmp_path)
    with watcher("--config", config) as watching:
        set_mode(config, "armed", "observe")
        turnwatch("breaker", "disarm", "sol", "--config", config)
        wedge(tmp_path)
        watching.wait_to_hear("only observing")
    assert (tmp_path / "session.json").exists()
    set_mode(config, "observe", "armed")
    assert "closed, armed" in status(config)


def test_an_arm_reaches_a_watcher_that_read_an_older_config(tmp_path):
    config = armed_config(tmp_path)
    set_mode(config, "armed", "observe")
    with watcher("--config", config) as watching:
        set_mode(config, "observe", "armed")
        turnwatch("breaker", "arm", "sol", "--config", config)
        wedge(tmp_path)
        watching.wait_to_hear("The reset is done")


def says_everywhere(config, words):
    assert words in status(config)
    line = turnwatch("check", "--config", config, code=1).stdout
    assert line.startswith("WARNING sol")
    assert words in line
    checked = json.loads(turnwatch("check", "--json", "--config", config, code=1).stdout)
    assert checked["status"] == checked["agents"][0]["status"] == "warning"
    assert words in checked["agents"][0]["verdict"]


@pytest.mark.slow
def test_a_full_state_disk_is_told_before_any_trip_and_so_is_its_end(tmp_path, small_disk, monkeypatch):
    monkeypatch.setenv("TURNWATCH_HOME", str(small_disk / "state"))
    with WebhookServer() as hook:
        config = armed_config(tmp_path, f'[[alerts]]\nwebhook = "{hook.url}"\n')
        with watcher("--config", config) as watching:
            wait_for(lambda: list(small_disk.rglob("state.json")))
            watching.process.send_signal(signal.SIGSTOP)
            filler = fill(small_disk)
            watching.process.send_signal(signal.SIGCONT)
            watching.wait_to_hear("armed, but cannot act")
            says_everywhere(config, "no space left")
            wait_for(lambda: any(b"cannot act" in request.body for request in hook.requests))
            filler.unlink()
            watching.wait_to_hear("no longer blocked")
    turnwatch("check", "--config", config)


def test_a_state_folder_deleted_under_a_watcher_locks_the_breaker_until_it_is_released(tmp_path):
    with WebhookServer() as hook:
        config = armed_config(tmp_path, f'[[alerts]]\nwebhook = "{hook.url}"\n')
        with watcher("--config", config) as watching:
            wait_for(lambda: list(state_dir().rglob("state.json")))
            shutil.rmtree(state_dir().rename(tmp_path / "going"))
            watching.wait_to_hear("locked, so it cannot act")
            watching.wait_to_hear("was deleted")
            says_everywhere(config, "locked, so it cannot act")
            wait_for(lambda: any(b"was deleted" in request.body for request in hook.requests))
            turnwatch("breaker", "release", "sol", "--config", config)
            turnwatch("check", "--config", config)
            wedge(tmp_path)
            watching.wait_to_hear("The reset is done")


def test_check_warns_of_an_armed_config_that_is_not_trusted_and_creates_nothing(tmp_path):
    config = armed_config(tmp_path)
    assert "turnwatch trust" in turnwatch("check", code=1).stdout
    turnwatch("check", "--config", config)
    assert not (state_dir() / "agents").exists()


@pytest.mark.parametrize(("command", "code"), [("watch", 2), ("report", 2), ("check", 3)])
def test_a_closed_standard_output_is_named(tmp_path, command, code):
    armed_config(tmp_path)
    closed = ["sh", "-c", 'exec "$@" >&-', "sh", *COMMAND, command, "."]
    done = subprocess.run(closed, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1)
    assert "Standard output is closed" in done.stderr


class Terminal:
    """The dashboard as the leader of a terminal's session, so that closing the terminal hangs it up."""

    def __init__(self, config):
        self.keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, (40, 120))
        lead = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
        command = [sys.executable, "-c", lead, *COMMAND, "--config", config]
        self.process = subprocess.Popen(command, stdin=screen, env=os.environ | {"TERM": "xterm"})
        os.close(screen)
        self._drawn = b""

    def shows(self, words):
        with suppress(OSError):
            while select.select([self.keyboard], [], [], 0.05)[0]:
                self._drawn += os.read(self.keyboard, 1 << 16)
        return words in self._drawn

    def press(self, key, *, on):
        wait_for(lambda: self.shows(on))
        os.write(self.keyboard, key)


@pytest.mark.parametrize(
    ("by", "ending"),
    [
        ("a person", "closed"),
        slow("a person", "SIGHUP"),
        slow("a person", "SIGTERM"),
        slow("the breaker", "closed"),
        slow("the breaker", "SIGHUP"),
        ("the breaker", "SIGTERM"),
    ],
)
def test_the_dashboard_finishes_a_reset_before_it_goes(tmp_path, ending, by):
    config = armed_config(tmp_path)
    wait = '{ run = ["sh", "-c", "touch stop; until [ -e go ]; do sleep 0.05; done"] }'
    steps = f'{wait}, {{ archive = "session.json" }}, {{ run = ["touch", "start"] }}'
    config.write_text(config.read_text().replace('{ archive = "session.json" }', steps))
    terminal = Terminal(config)
    try:
        if by == "a person":
            terminal.press(b"r", on=b"Healthy")
            terminal.press(b"y", on=b"These steps will run")
        else:
            wait_for(lambda: terminal.shows(b"Healthy"))
            wedge(tmp_path)
        wait_for(lambda: terminal.shows(b"") and (tmp_path / "stop").exists())
        if ending == "closed":
            os.close(terminal.keyboard)
        else:
            terminal.process.send_signal(signal.Signals[ending])
        with pytest.raises(subprocess.TimeoutExpired):
            terminal.process.wait(1)
        (tmp_path / "go").touch()
        wait_for(lambda: (ending == "closed" or terminal.shows(b"")) and terminal.process.poll() is not None)
        assert ((tmp_path / "start").exists(), (tmp_path / "session.json").exists()) == (True, False)
        if ending != "closed":
            assert terminal.process.returncode == 128 + signal.Signals[ending]
            assert terminal.shows(b"\x1b[?1049l")  # the terminal is given back
    finally:
        (tmp_path / "go").touch()
        terminal.process.kill()
        terminal.process.wait()
        if ending != "closed":
            os.close(terminal.keyboard)
