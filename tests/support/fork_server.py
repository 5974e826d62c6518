"""Load turnwatch once, and fork a process for each command that is asked for. See `forking.py`."""

import gc
import io
import json
import os
import pkgutil
import socket
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path

from turnwatch.cli import cli, main

PACKAGES = (
    "breaker",
    "collectors",
    "turnwatch.commands",
    "turnwatch.config",
    "turnwatch.history",
    "wire.guard",
)
LIBRARIES = ("filelock", "httpx", "psutil", "sqlite_utils", "watchfiles")
SAMPLE = Path(__file__).parents[1] / "recordings/birdlog-healthy/input"


def warm_up():
    """A first report compiles the rules."""
    for name in LIBRARIES:
        import_module(name)
    for package in PACKAGES:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        cli.main(["report", str(SAMPLE)], standalone_mode=False)
    gc.freeze()


def serve(tests):
    """Returns only in a child, with its order and its standard output and error."""
    while True:
        message, streams, *_ = socket.recv_fds(tests, 1 << 16, 2)
        if not message:
            os._exit(0)
        order = json.loads(message)
        if "poll" in order:
            has_ended, status = os.waitpid(order["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if has_ended else None
        elif (answer := os.fork()) == 0:
            return order, streams
        for stream in streams:
            os.close(stream)
        tests.sendall(json.dumps(answer).encode())


def become(order, streams):
    for number, stream in enumerate(streams, start=1):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    time.tzset()
    tempfile.tempdir = None
    sys.argv = order["command"]


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as tests:
        warm_up()
        become(*serve(tests))
    main()
