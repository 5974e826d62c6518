"""Find a harness's running processes. Linux says where each works; elsewhere only names are known."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from breaker.reset.failures import NotTried

PROC = Path("/proc")
_INTERPRETERS = ("node", "bun", "python")
_PS_TIMEOUT_S = 10


class Process(Struct, frozen=True):
    pid: int
    argv: tuple[str, ...]
    has_terminal: bool
    title: str = ""
    cwd: Path | None = None  # None where the system does not say; then neither does it list open files

    def is_named(self, program: str) -> bool:
        names = [word.rpartition("/")[2] for word in self.argv if not word.startswith("-")]
        is_script = bool(names) and names[0].lower().startswith(_INTERPRETERS)
        return program in (self.title, *names[: 2 if is_script else 1])

    def may_work_in(self, folder: Path | None) -> bool:
        return self.cwd is None or folder is None or self.cwd == Path(os.path.realpath(folder))

    def may_have_open(self, path: Path) -> bool:
        if self.cwd is None:
            return True
        wanted = Path(os.path.realpath(path))
        for descriptor in (PROC / str(self.pid)).glob("fd/*"):
            with suppress(OSError):
                if descriptor.readlink() == wanted:
                    return True
        return False


def named(program: str) -> list[Process]:
    return [process for process in running() if process.is_named(program)]


def running() -> Iterator[Process]:
    return _from_proc() if (PROC / "self" / "cwd").is_symlink() else _from_ps()


def _from_proc() -> Iterator[Process]:
    for folder in PROC.iterdir():
        # One that has ended has no folder to work in, and another user's does not say.
        with suppress(OSError, ValueError):
            pid, cwd = int(folder.name), (folder / "cwd").readlink()
            argv = os.fsdecode((folder / "cmdline").read_bytes()).split("\0")
            title = os.fsdecode((folder / "comm").read_bytes()).strip()
            # The screen, because a prompt may be piped into a session that then goes on at the keyboard.
            has_terminal = os.path.realpath(folder / "fd" / "1").startswith(("/dev/pts/", "/dev/tty"))
            yield Process(pid, tuple(argv), has_terminal, title, cwd)


def _from_ps() -> Iterator[Process]:
    command = ["ps", "-xww", "-o", "pid=", "-o", "tty=", "-o", "args="]
    try:
        listing = subprocess.run(command, capture_output=True, check=True, timeout=_PS_TIMEOUT_S).stdout
    except (OSError, subprocess.SubprocessError):
        raise NotTried("`ps` does not work, so it is unknown whether the agent is running") from None
    for words in map(str.split, os.fsdecode(listing).splitlines()):
        if len(words) > 2 and words[0].isdecimal():
            yield Process(int(words[0]), tuple(words[2:]), not words[1].startswith("?"))
