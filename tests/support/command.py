"""Run the real command in a process of its own, with the test's empty environment."""

import json
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.forking import COMMAND, Fork
from tests.support.waiting import wait_for

_TIMEOUT_S = 90


def turnwatch(*arguments, stdin=None, code=0, afresh=False):
    """A fork, unless it is to start `afresh` from the installed script, or to read `stdin` from a pipe."""
    if afresh or stdin is not None:
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, input=stdin or "", capture_output=True, text=True, timeout=_TIMEOUT_S)
    else:
        done = run_a_fork(*arguments)
    assert "Traceback" not in done.stderr
    assert done.returncode == code, done.stderr
    return done


def run_a_fork(*arguments):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        fork = Fork(arguments, out, err)
        try:
            fork.wait(_TIMEOUT_S)
        finally:
            fork.kill()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(fork.args, fork.returncode, out.read(), err.read())


def reported(*arguments):
    """The agents of `report --json`, by name."""
    return {
        agent["name"]: agent
        for agent in json.loads(turnwatch("report", "--json", *arguments).stdout)["agents"]
    }


class Watcher:
    """`turnwatch watch --json`, with its output in files."""

    def __init__(self, folder, arguments):
        self._out, self._err = folder / f"watch-{id(self)}.stdout", folder / f"watch-{id(self)}.stderr"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = Fork(["watch", "--json", *arguments], out, err)

    @property
    def said(self):
        return self._err.read_text()

    @property
    def kinds(self):
        return [json.loads(line)["kind"] for line in self._out.read_text().split("\n")[:-1]]

    def wait_to_hear(self, phrase):
        wait_for(lambda: phrase in self.said or self.process.poll() is not None)
        assert phrase in self.said, self.said

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)


@contextmanager
def watcher(*arguments):
    running = Watcher(Path.home(), arguments)
    try:
        running.wait_to_hear("Watching")
        yield running
    finally:
        running.stop()
    assert "Please report" not in running.said, running.said
