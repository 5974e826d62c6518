"""A terminal program as its user sees it, in a tmux server of its own. Needs tmux 3.2 or later."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchmarks.usage import tree_usage

POLL_SECONDS = 0.005


class ProbeError(Exception):
    """The program or tmux did not do what was expected."""


class Terminal:
    """One tmux pane, driven in control mode so that a poll starts no process."""

    def __init__(self, client: subprocess.Popen[str]) -> None:
        assert client.stdin
        assert client.stdout
        self._requests, self._replies = client.stdin, client.stdout
        self.pid = 0
        self.started = 0.0
        self._read_reply()
        self._server = int(self.tmux("display-message", "-p", "#{pid}"))
        self.tmux("refresh-client", "-f", "no-output")
        self.tmux("set-option", "-g", "remain-on-exit", "on")

    def _read_reply(self) -> str:
        guard, body = None, []
        for line in self._replies:
            word, _, rest = line.partition(" ")
            if guard is None:
                guard = rest if word == "%begin" else None
            elif rest != guard or word not in ("%end", "%error"):
                body.append(line)
            elif word == "%end":
                return "".join(body)
            else:
                raise ProbeError(f"tmux: {''.join(body).strip()}")
        raise ProbeError("tmux exited")

    def tmux(self, *words: str) -> str:
        self._requests.write(shlex.join(words) + "\n")
        self._requests.flush()
        return self._read_reply()

    def launch(self, command: Sequence[str]) -> None:
        self.started = time.monotonic()
        # `env` keeps tmux from handing a one-word command to a shell.
        self.tmux("respawn-pane", "-k", "env", *command)
        self.pid = int(self.tmux("display-message", "-p", "#{pane_pid}"))

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def alive(self) -> bool:
        return self.tmux("display-message", "-p", "#{pane_dead}").strip() == "0"

    def wait_for(self, pattern: str, timeout: float) -> float:
        """Return the monotonic time at which the pattern was first seen."""
        deadline = time.monotonic() + timeout
        while True:
            running, screen = self.alive(), self.screen()
            now = time.monotonic()
            if re.search(pattern, screen, re.MULTILINE):
                return now
            if not running or now > deadline:
                why = "timed out" if running else "the command exited"
                raise ProbeError(f"{why} waiting for {pattern!r}; the screen was:\n{screen}")
            time.sleep(POLL_SECONDS)

    def stop(self) -> None:
        """End the server and all that runs in it; kill-server can hang in control mode."""
        for pid in tree_usage(self._server).pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@contextmanager
def terminal(
    command: Sequence[str | Path], env: dict[str, str], columns: int = 160, rows: int = 48
) -> Iterator[Terminal]:
    """Run a command in a tmux server of its own, and remove both afterwards."""
    with tempfile.TemporaryDirectory(prefix="probe-") as folder, ExitStack() as cleanup:
        tmux = ["tmux", "-u", "-f", os.devnull, "-S", f"{folder}/socket", "-C"]
        client = subprocess.Popen(
            [*tmux, "new-session", "-x", str(columns), "-y", str(rows), "cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=env,
            cwd=env["HOME"],
        )
        cleanup.enter_context(client)
        cleanup.callback(client.kill)
        term = Terminal(client)
        cleanup.callback(term.stop)
        term.launch([str(word) for word in command])
        yield term
