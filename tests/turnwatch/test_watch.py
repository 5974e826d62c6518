import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.command import COMMAND, reported, turnwatch, watcher
from tests.support.night import FAILURES, Night
from tests.support.waiting import wait_for
from tests.support.webhook_server import WebhookServer
from tests.turnwatch.sol import armed_config, log_now, wedge


def test_it_prints_only_new_events_and_tells_of_incidents(tmp_path):
    with watcher(Night(["ok", "ok"]).write(tmp_path)) as watching:
        wedge(tmp_path)
        watching.wait_to_hear("sol: Death loop.")
        wait_for(lambda: len(watching.kinds) >= 3)
    assert watching.kinds == ["context_overflow"] * 3


def test_it_follows_a_pipe(home):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "watch", "-", "--json"], text=True, bufsize=1, **pipes) as process:
        try:
            assert "Watching" in process.stderr.readline()
            print(FAILURES["rate_limited"], file=process.stdin)
            assert json.loads(process.stdout.readline())["kind"] == "rate_limited"
        finally:
            process.terminate()
    assert process.returncode == 0
    assert not list((home / "tmp").iterdir())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_it_stops_cleanly_and_has_stored_what_it_read(how, tmp_path):
    config = armed_config(tmp_path)
    with watcher("--config", config) as watching:
        log_now(tmp_path, FAILURES["rate_limited"])
        wait_for(lambda: watching.kinds)
        assert watching.stop(how) == 0
    assert "Traceback" not in watching.said
    for log in tmp_path.glob("*.log"):
        log.write_text("")
    assert reported("--config", config)["sol"]["counts"] == {"ok": 1, "rate_limited": 1}


def test_an_armed_config_that_was_only_found_acts_once_trusted_and_until_it_changes(tmp_path):
    config = armed_config(tmp_path)
    assert "turnwatch trust" in turnwatch("watch", code=2).stderr
    turnwatch("trust", "--yes")
    with watcher():
        wedge(tmp_path)
        wait_for(lambda: not Path("session.json").exists())
    config.write_text(config.read_text() + "threshold = 1\n")
    assert "turnwatch trust" in turnwatch("watch", code=2).stderr


def test_read_only_neither_resets_nor_alerts(tmp_path):
    with WebhookServer() as hook:
        config = armed_config(tmp_path, f'[[alerts]]\nwebhook = "{hook.url}"\n')
        with watcher("--config", config, "--read-only") as watching:
            wedge(tmp_path)
            watching.wait_to_hear("ould have")
        assert not hook.requests
    assert Path("session.json").exists()


def test_it_does_not_repeat_its_own_output(tmp_path):
    own = Night(["ok"]).write(tmp_path) / "own.log"
    with own.open("w") as out:
        process = subprocess.Popen([*COMMAND, "watch", "."], stdout=out, stderr=subprocess.PIPE, text=True)
    with process:
        try:
            assert "Watching" in process.stderr.readline()
            wedge(tmp_path)
            assert any("sol: Death loop" in line for line in process.stderr)
            log_now(tmp_path, FAILURES["rate_limited"])
            wait_for(lambda: "rate limited" in own.read_text())
        finally:
            process.terminate()
    assert own.read_text().count("\n") == 4


def test_under_pm2_it_is_not_taken_for_an_agent(pm2):
    pm2.run("start", *COMMAND, "--name", "lookout", "--interpreter", "none", "--", "watch")
    pm2.run("save")
    wait_for(lambda: "No agent yet" in (pm2.home / "logs" / "lookout-error.log").read_text())
    pm2.kill()
    assert "lookout" not in turnwatch("doctor").stdout
