"""Run the real command in a process of its own, with the test's empty environment."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.waiting import wait_for

COMMAND = [str(Path(sys.executable).with_name("turnwatch"))]


def turnwatch(*arguments, stdin="", code=0):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, text=True, timeout=90
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == code, done.stderr
    return done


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
            command = [*COMMAND, "watch", "--json", *map(str, arguments)]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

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
