"""Whatever happens to the folder, the machine or turnwatch itself, no call is lost or doubled."""

import errno
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from random import Random

import pytest
import watchfiles

from tests.stress.running import call, configured, following, turns_in
from tests.support.command import COMMAND, Watcher, turnwatch, watcher
from tests.support.night import append
from tests.support.waiting import wait_for

CONFIG = '[agents.sol]\nlogs = ["logs/sol-out.log"]\n'


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    append(tmp_path / "logs/sol-out.log", call(0))
    return tmp_path / "logs/sol-out.log"


def loop_of_links(path):
    path.symlink_to(path.name)


def hears(live, log, turn):
    append(log, call(turn))
    wait_for(lambda: turn in live.turns)


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EMFILE, errno.ENOSYS], ids=errno.errorcode.get)
def test_without_inotify_it_looks_for_itself(log, monkeypatch, number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(watchfiles.main, "RustNotify", refuse)
    with following(configured(CONFIG)) as live:
        hears(live, log, 1)
    assert live.turns == [1]


def test_a_folder_that_is_removed_and_made_again_is_followed(log):
    with following(configured(CONFIG)) as live:
        hears(live, log, 1)
        shutil.rmtree(log.parent)
        wait_for(lambda: live.view.sources[0].state == "missing")
        log.parent.mkdir()
        hears(live, log, 2)
        wait_for(lambda: live.view.sources[0].state == "ok")
    assert live.turns == [1, 2]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, loop_of_links])
@pytest.mark.parametrize("name", ["logs", "journal"])
def test_a_fifo_a_folder_or_a_loop_of_links_is_named_and_the_rest_is_read(log, name, make):
    odd = log.with_name("odd.log" if name == "logs" else "odd.db")
    make(odd)
    setting = f'logs = ["{log}", "{odd}"]' if name == "logs" else f'logs = ["{log}"]\njournal = "{odd}"'
    with following(configured(f"[agents.sol]\n{setting}\n")) as live:
        hears(live, log, 1)
        assert {one.path: one.state for one in live.view.sources} == {str(log): "ok", str(odd): "unreadable"}
    assert live.snapshots[-1].notices == ()


def test_a_named_folder_may_hold_fifos_and_loops(log):
    os.mkfifo(log.with_name("pipe.log"))
    os.mkfifo(log.with_name("sol-out.log.1"))
    log.with_name("loop.log").symlink_to("loop.log")
    log.with_name("up").symlink_to("..")
    assert turns_in(turnwatch("events", "--json", log.parent).stdout) == [0]


def test_a_log_without_permission_is_named_with_the_fix(log):
    log.chmod(0)
    # Root reads anything, unless it gives up the right to.
    as_anyone = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    if as_anyone and not shutil.which("setpriv"):
        pytest.skip("as root, this needs setpriv from util-linux")
    command = [*as_anyone, *COMMAND, "report", "--config", configured(CONFIG)]
    said = subprocess.run(command, capture_output=True, text=True, timeout=90).stderr
    assert f"{log} is unreadable: Permission denied; run turnwatch as the agent's user" in said


def test_what_was_written_and_rotated_during_a_suspend_is_news_once(log):
    with watcher("--config", configured(CONFIG)) as watching:
        watching.process.send_signal(signal.SIGSTOP)
        for turn in range(1, 10):
            append(log, call(turn))
            if turn % 4 == 0:
                shutil.copy(log, log.with_name(f"sol-out__2026-03-10_17-00-0{turn}.log"))
                os.truncate(log, 0)
        watching.process.send_signal(signal.SIGCONT)
        wait_for(lambda: len(watching.kinds) >= 9)
    assert watching.kinds == ["ok"] * 9


@pytest.mark.slow
def test_kills_at_random_moments_leave_each_call_in_the_history_once(log, home):
    random, config, turn = Random(7), configured(CONFIG), 1
    for _ in range(6):
        running = Watcher(home, ("--config", config))
        deadline = time.monotonic() + random.uniform(0.3, 2.5)
        while time.monotonic() < deadline:
            append(log, "".join(call(turn + more) for more in range(20)))
            turn += 20
            if random.random() < 0.03:
                log.rename(log.with_name(f"sol-out__2026-03-10_17-00-{turn:06}.log"))
            time.sleep(0.03)
        running.stop(signal.SIGKILL)
    with watcher("--config", config):
        pass
    shutil.rmtree(log.parent)
    assert turns_in(turnwatch("events", "--json", "--config", config).stdout) == list(range(turn))


def test_fifty_busy_agents_are_each_heard_in_full(tmp_path):
    logs = [tmp_path / f"agent{number}.log" for number in range(50)]
    config = configured("".join(f'[agents.{log.stem}]\nlogs = ["{log}"]\n' for log in logs))
    with following(config) as live:
        for turn in range(20):
            for log in logs:
                append(log, call(turn, chatter=39))
            time.sleep(0.1)
        wait_for(lambda: len(live.news) >= 1000)
    for log in logs:
        assert [one.turn for one in live.news if one.evidence[0].path == str(log)] == list(range(20))


@pytest.mark.slow
@pytest.mark.parametrize("compress", ["false", "true"], ids=["plain", "gzipped"])
def test_pm2_logrotate_costs_no_line_that_it_kept(pm2, tmp_path, compress):
    modules = Path(shutil.which("pm2")).resolve().parents[2]
    if not (modules / "pm2-logrotate/app.js").exists():
        pytest.skip("pm2-logrotate is not installed beside PM2: npm install --global pm2-logrotate")
    line = "`reply turn=${turn} finish_reason=stop prompt_tokens=${9000 + turn++} text_chars=5`"
    (tmp_path / "sol.js").write_text(f"let turn = 0; setInterval(() => console.log({line}), 10)")
    settings = json.dumps({"max_size": "1K", "workerInterval": "1", "compress": compress, "retain": "none"})
    logs = pm2.home / "logs"
    with following(configured(f'discover = false\n[agents.sol]\nlogs = ["{logs}/sol-out.log"]\n')) as live:
        pm2.run("start", "sol.js", "--time", cwd=tmp_path)
        pm2.run(
            "start", modules / "pm2-logrotate/app.js", "--name", "rotate", env={"pm2-logrotate": settings}
        )
        wait_for(lambda: len(list(logs.glob("sol-out__*"))) >= 5)
        pm2.run("delete", "all")
        # It copies and then truncates, and whatever is written in between is lost to it.
        kept = turns_in(turnwatch("events", "--json", logs, "--agent", "sol").stdout)
        wait_for(lambda: kept[-1] in live.turns)
    assert len(kept) > 100
    assert live.turns == sorted(set(live.turns))
    assert set(kept) <= set(live.turns)
