"""Start programs under `turnwatch run`, and look at what was recorded."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from collectors.sources.runs import is_running, runs_in
from tests.support.command import COMMAND, turnwatch
from tests.support.waiting import wait_for
from turnwatch.places import state_dir

AGENTS = Path(__file__).with_name("agents")
RUN = [*COMMAND, "run"]
_NEED_NO_PACKAGE = ("fetch", "http")


def client(runtime, name, url, calls):
    """The command for one of the clients in `agents/`."""
    if runtime == "python":
        return [sys.executable, str(AGENTS / "clients.py"), name, url, str(calls)]
    node()
    if name not in _NEED_NO_PACKAGE and not Path("node_modules").exists():
        above = Path(shutil.which("pm2") or "").resolve().parents
        if (modules := next((one for one in above if (one / "openai").is_dir()), None)) is None:
            pytest.skip("npm install --global pm2 openai @anthropic-ai/sdk @google/genai axios")
        Path("node_modules").symlink_to(modules)
    return ["node", str(shutil.copy(AGENTS / "clients.mjs", "clients.mjs")), name, url, str(calls)]


def node():
    return shutil.which("node") or pytest.skip("Node is not installed")


def output_of(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=90, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def latest_run():
    return next(reversed(runs_in(state_dir()).values()), None)


def recorder_pid():
    return wait_for(lambda: (run := latest_run()) and run.recorder_pid)


def wait_for_the_end():
    pid = recorder_pid()
    wait_for(lambda: not is_running(pid))


def records():
    files = (path for path in runs_in(state_dir()) if path.exists())
    return [json.loads(line) for path in files for line in path.read_text().split("\n")[:-1]]


def events(*arguments):
    return [json.loads(line) for line in turnwatch("events", "--json", *arguments).stdout.splitlines()]
