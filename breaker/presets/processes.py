"""Find a harness's running processes."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:  # it is slow to load, and needed only for a reset
    import psutil

_INTERPRETERS = ("node", "bun", "python")


class Process(Struct, frozen=True):
    pid: int
    argv: tuple[str, ...]
    has_terminal: bool
    title: str
    cwd: Path

    def is_named(self, program: str) -> bool:
        names = [word.rpartition("/")[2] for word in self.argv if not word.startswith("-")]
        is_script = bool(names) and names[0].lower().startswith(_INTERPRETERS)
        return program in (self.title, *names[: 2 if is_script else 1])

    def may_work_in(self, folder: Path | None) -> bool:
        return folder is None or self.cwd == Path(os.path.realpath(folder))

    def may_have_open(self, path: Path) -> bool:
        import psutil

        try:
            return os.path.realpath(path) in {one.path for one in psutil.Process(self.pid).open_files()}
        except psutil.Error as error:
            return isinstance(error, psutil.AccessDenied)


def named(program: str) -> list[Process]:
    return [process for process in running() if process.is_named(program)]


def running() -> Iterator[Process]:
    import psutil

    for pid in psutil.pids():
        # One that has ended has no folder to work in, and another user's does not say.
        with suppress(psutil.Error, OSError):
            one = psutil.Process(pid)
            if cwd := one.cwd():
                yield Process(pid, tuple(one.cmdline()), _has_terminal(one), one.name(), Path(cwd))


def _has_terminal(process: "psutil.Process") -> bool:
    if sys.platform != "linux":
        return process.terminal() is not None
    # Its screen says more than its controlling terminal, which it shares with the scripts that it runs.
    return os.path.realpath(f"/proc/{process.pid}/fd/1").startswith(("/dev/pts/", "/dev/tty"))
