"""What every measurement shares: the settings, an empty environment, and a timed run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.loads.sets import Load, load

TURNWATCH = Path(sys.executable).with_name("turnwatch")


class Void(Exception):
    """There is no figure: a count was wrong, a command failed, or a peer cannot be had."""


@dataclass(frozen=True)
class Bench:
    cache: Path
    megabytes: float  # the large set is ten times this
    runs: int
    idle_s: float
    crowd_s: float

    def load(self, form: str, times: float = 1) -> Load:
        return load(form, self.megabytes * times, self.cache / "loads")


class Run(NamedTuple):
    wall_s: float
    out: str
    err: str


@contextmanager
def scratch_env() -> Iterator[dict[str, str]]:
    """turnwatch finds agents in the home folder, so it never sees the real one, nor any stored history."""
    with tempfile.TemporaryDirectory(prefix="bench-") as home:
        places = {"HOME": home, "TMPDIR": home, "PM2_HOME": f"{home}/.pm2", "PATH": os.environ["PATH"]}
        yield places | {"LANG": "C.UTF-8", "TZ": "UTC", "TERM": "xterm-256color"}


def timed(command: Sequence[str | Path], **variables: str) -> Run:
    with scratch_env() as env, tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        process = subprocess.run(
            command,
            env=env | variables,
            cwd=env["HOME"],
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            check=False,
        )
        wall_s = time.perf_counter() - began
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise Void(f"{Path(command[0]).name} exited with {process.returncode}: {err.read()[-300:]}")
        return Run(wall_s, out.read(), err.read())


def expect(who: str, found: object, planted: object) -> None:
    if found != planted:
        raise Void(f"{who} counted {found}, but {planted} were planted")
