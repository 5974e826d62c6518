"""Which processes write to a log, and whether they hold their output back. Only Linux says."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PROC = Path("/proc")


def writers_of(log: Path) -> list[int]:
    """Those that have it open for writing."""
    wanted = os.path.realpath(log)
    return [pid for pid in _pids() if any(_writes_to(link, wanted) for link in _links(pid))]


def with_children(pid: int) -> list[int]:
    children: list[str] = []
    with suppress(OSError):
        children = (_PROC / f"{pid}/task/{pid}/children").read_text().split()
    return [pid, *(one for child in children for one in with_children(int(child)))]


def buffers_its_output(pid: int) -> bool:
    """Python does, unless it is told not to. Of the environment, only that one variable is looked at."""
    try:
        program, *arguments = (_PROC / f"{pid}/cmdline").read_bytes().split(b"\0")
        if not program.rpartition(b"/")[2].startswith(b"python") or b"-u" in arguments[:3]:
            return False
        return b"\0PYTHONUNBUFFERED=" not in b"\0" + (_PROC / f"{pid}/environ").read_bytes()
    except OSError:
        return False


def _pids() -> list[int]:
    with suppress(OSError):
        return [
            int(one.name) for one in _PROC.iterdir() if one.name.isdecimal() and int(one.name) != os.getpid()
        ]
    return []


def _links(pid: int) -> Iterator[Path]:
    with suppress(OSError):
        yield from (_PROC / f"{pid}/fd").iterdir()


def _writes_to(link: Path, wanted: str) -> bool:
    try:
        return str(link.readlink()) == wanted and bool(link.lstat().st_mode & 0o200)
    except OSError:
        return False
