"""Start the command as a fork of a process that has loaded it already.

Loading is most of what a short command costs. A fork is still a process of its own, with its own
environment, signals and exit. What depends on a real start, such as what is imported, uses `COMMAND`.
"""

import atexit
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [str(Path(sys.executable).with_name("turnwatch"))]


class _Server:
    def __init__(self):
        self._socket = None

    def _start(self):
        self._home = tempfile.TemporaryDirectory(prefix="tw")
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("fork_server.py"), str(theirs.fileno())],
                cwd=self._home.name,
                env=dict.fromkeys(("HOME", "TMPDIR", "PM2_HOME"), self._home.name) | {"LANG": "C.UTF-8"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        atexit.register(self._stop)

    def _stop(self):
        self._socket.close()
        self._process.wait()
        self._home.cleanup()

    def ask(self, order, streams=()):
        if self._socket is None:
            self._start()
        socket.send_fds(self._socket, [json.dumps(order).encode()], streams)
        answer = self._socket.recv(64)
        assert answer, "the fork server has ended"
        return json.loads(answer)


# Forks share a hash seed. With two servers in turn, a command does not share it with the one before.
_SERVERS = itertools.cycle([_Server(), _Server()])


class Fork:
    """As much of `subprocess.Popen` as the tests use. It writes to two open files, and has no input."""

    def __init__(self, arguments, stdout, stderr, cwd=".", env=None):
        self.args, self.returncode = [*COMMAND, *map(str, arguments)], None
        self._server = next(_SERVERS)
        order = {"command": self.args, "cwd": str(Path(cwd).absolute()), "env": dict(env or os.environ)}
        self.pid = self._server.ask(order, [stdout.fileno(), stderr.fileno()])

    def poll(self):
        if self.returncode is None:
            self.returncode = self._server.ask({"poll": self.pid})
        return self.returncode

    def wait(self, timeout):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.01)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)
