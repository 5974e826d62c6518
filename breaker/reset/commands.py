"""Run an argument list with no shell, no terminal and a deadline."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from breaker.files import cause_of, shown
from breaker.reset.failures import NotTried, StepFailed, Unanswered
from collectors.model.text import mask_secrets, one_line

_TAIL_BYTES = 4096
# Under PM2 these name a channel that only our own process has; a Node child would crash on them.
_NOT_INHERITED = ("NODE_CHANNEL_FD", "NODE_CHANNEL_SERIALIZATION_MODE")


def inherited_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}


def run_command(argv: Sequence[str], cwd: Path, timeout_s: float, env: Mapping[str, str]) -> str:
    """Return its last line of output."""
    with _output_file() as output:
        try:
            child = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            culprit = shown(Path(error.filename or argv[0]))
            raise NotTried(f"cannot run it: {culprit}: {cause_of(error)}") from None
        try:
            code = child.wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise Unanswered(f"still running after {timeout_s:g} s, so it was ended") from None
        finally:
            if child.poll() is None:
                with contextlib.suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)
                    child.wait()
        said = _last_line(output)
    if code:
        ending = f"exit code {code}" if code > 0 else f"ended by signal {-code}"
        raise StepFailed(f"{ending}: {said}" if said else ending)
    return said


def _output_file() -> IO[bytes]:
    """Not a pipe: a daemon that the command starts would hold it open, and die when we close it."""
    try:
        return tempfile.TemporaryFile()
    except OSError:
        return Path(os.devnull).open("r+b")  # A full disk must not keep the agent from being started.


def _last_line(output: IO[bytes]) -> str:
    start = max(os.fstat(output.fileno()).st_size - _TAIL_BYTES, 0)
    lines = os.pread(output.fileno(), _TAIL_BYTES, start).decode(errors="replace").strip().splitlines()
    return one_line(mask_secrets(lines[-1])) if lines else ""
