"""Whatever happens to turnwatch, the agent is the process that it would have been."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.command import reported, turnwatch
from tests.support.marks import slow
from tests.support.waiting import wait_for
from tests.wire.guard.frames import DONE, STOP, chunk
from tests.wire.run.running import (
    RUN,
    client,
    latest_run,
    node,
    output_of,
    recorder_pid,
    records,
    wait_for_the_end,
)
from turnwatch.places import state_dir
from turnwatch.run.launch import installed_node_tap, tapped_environment

CLIENTS = [
    ("python", "httpx"),
    slow("python", "aiohttp"),
    slow("python", "requests"),
    ("node", "fetch"),
    slow("node", "http"),
]
CALLS = 12


def long_reply(exchange, midway=lambda: None):
    """Far more than a socket holds, so that a tap that waited for the recorder would hang."""
    exchange.begin_stream()
    for number in range(100):
        if number == 50:
            midway()
        exchange.send_chunk(chunk({"content": "word " * 2000}))
    exchange.send_chunk(STOP + DONE)
    exchange.end_stream()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize(("runtime", "name"), CLIENTS)
def test_every_call_succeeds_when_the_recorder_goes_in_mid_stream(provider, runtime, name, how):
    provider.play([long_reply, lambda one: long_reply(one, lambda: os.kill(recorder_pid(), how)), long_reply])
    replies = output_of([*RUN, "--", *client(runtime, name, provider.url, CALLS)])
    assert len(replies) == CALLS
    assert len(set(replies)) == 1
    assert "200" in replies[0]
    if how is signal.SIGSTOP:
        os.kill(recorder_pid(), signal.SIGCONT)
        wait_for_the_end()
        assert len(records()) == CALLS
        assert {one["outcome"] for one in records()} <= {"ok", "unknown"}


@pytest.mark.slow
def test_node_goes_on_wherever_in_a_reply_the_recorder_hangs_up(provider):
    calls, chance, address = 300, random.Random(1), str(Path("tap").absolute())

    def hang_up_at_random(listener):
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(chance.randint(1, 900_000), socket.MSG_WAITALL)

    provider.play([long_reply])
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        threading.Thread(target=hang_up_at_random, args=(listener,), daemon=True).start()
        environment = tapped_environment(dict(os.environ), address, installed_node_tap(state_dir()))
        assert len(output_of(client("node", "fetch", provider.url, calls), env=environment)) == calls


def test_a_recorder_that_has_ended_is_a_warning(provider):
    with subprocess.Popen(
        [*RUN, "--name", "sol", "--", sys.executable, "-c", "input()"], stdin=subprocess.PIPE
    ) as agent:
        os.kill(recorder_pid(), signal.SIGKILL)
        assert "its recorder has ended" in turnwatch("check", code=1).stdout.lower()
        agent.communicate(b"\n")


def test_a_call_in_flight_is_shown(provider):
    may_end = threading.Event()
    provider.play([lambda one: long_reply(one, lambda: may_end.wait(30))])
    with subprocess.Popen(
        [*RUN, "--", *client("python", "urllib", provider.url, 1)], stdout=subprocess.DEVNULL
    ):
        wait_for(lambda: list(state_dir().glob("runs/*/.calls.jsonl.calling-*")))
        may_end.set()
    wait_for_the_end()
    assert list(state_dir().glob("runs/*/.calls.jsonl.calling-*")) == []
    assert records()[0]["duration_s"] > records()[0]["first_byte_s"]


def test_its_pid_streams_and_exit_code_are_its_own():
    script = "import os, sys; print(os.getpid(), input()); print('trouble', file=sys.stderr); sys.exit(7)"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*RUN, "--", sys.executable, "-c", script], text=True, **pipes) as agent:
        assert agent.communicate("hello\n", timeout=30) == (f"{agent.pid} hello\n", "trouble\n")
    assert agent.returncode == 7


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGPIPE, signal.SIGHUP])
def test_a_signal_does_what_it_would_have_done(number):
    assert (
        subprocess.run([*RUN, "--", "sh", "-c", f"kill -{int(number)} $$; echo alive"]).returncode == -number
    )


def test_it_gets_no_child_no_open_file_and_three_variables(monkeypatch):
    monkeypatch.delenv("LANG")
    script = 'env; ls /dev/fd/; ps -A -o ppid= -o comm= | grep -c "^ *$$ .*turnwatch"; true'
    plain, tapped = (
        set(output_of([*start, "sh", "-c", script], env=os.environ)) for start in ([], [*RUN, "--"])
    )
    assert plain <= tapped
    assert {line.partition("=")[0] for line in tapped - plain} == {
        "TURNWATCH_TAP",
        "PYTHONPATH",
        "NODE_OPTIONS",
    }


def test_its_own_sitecustomize_and_node_options_still_apply(monkeypatch):
    Path("own").mkdir()
    Path("own/sitecustomize.py").write_text("print('customised')")
    Path("own/first.cjs").write_text("console.log('required')")
    monkeypatch.setenv("NODE_OPTIONS", "--require ./own/first.cjs")
    assert output_of([*RUN, "--", node(), "-e", "0"]) == ["required"]
    monkeypatch.setenv("PYTHONPATH", str(Path("own").resolve()))
    assert output_of([*RUN, "--", sys.executable, "-c", "print('ran')"])[-2:] == ["customised", "ran"]


@pytest.mark.parametrize(("runtime", "name"), [("python", "urllib"), ("node", "fetch")])
def test_it_goes_on_when_the_disk_is_full(provider, runtime, name, small_disk, monkeypatch):
    monkeypatch.setenv("TURNWATCH_HOME", str(small_disk / "state"))
    subprocess.run(["dd", "if=/dev/zero", f"of={small_disk / 'filler'}"], capture_output=True)
    done = subprocess.run(
        [*RUN, "--", *client(runtime, name, provider.url, 3)], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.count("200")) == (0, 3)
    assert "Traceback" not in done.stderr


def test_its_children_start_after_turnwatch_is_gone(provider, monkeypatch):
    given = json.loads(
        output_of([*RUN, "--", sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"])[
            0
        ]
    )
    wait_for_the_end()
    for python_tap in (given["PYTHONPATH"], "/uninstalled"):
        for command in (
            client("python", "urllib", provider.url, 1),
            client("node", "fetch", provider.url, 1),
        ):
            assert "200" in output_of(command, env=given | {"PYTHONPATH": python_tap})[0]


def test_where_it_cannot_enter_it_says_so_and_still_runs():
    shutil.copy(shutil.which("echo"), "compiled")
    done = turnwatch("run", "--", "./compiled", "hello", afresh=True)
    assert done.stdout == "hello\n"
    assert "neither Python nor Node" in done.stderr
    assert "turnwatch guard --observe" in done.stderr
    wait_for_the_end()
    assert "the tap has not entered compiled" in reported()["compiled"]["verdict"]
    assert "Python with -I" in turnwatch("run", "--", sys.executable, "-I", "-c", "0").stderr


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ((), 2, "Give the agent's command"),
        (("--", "no-such-program"), 127, "Cannot run no-such-program"),
        (("--", "pm2", "start", "agent.js"), 2, "pm2 start turnwatch --name sol"),
    ],
)
def test_a_command_that_cannot_be_run_is_explained(arguments, code, said):
    assert said in turnwatch("run", *arguments, code=code).stderr
    assert latest_run() is None
