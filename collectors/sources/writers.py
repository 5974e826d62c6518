"""Which processes write to a log, and whether they hold their output back."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PROC = Path("/proc")


def writers_of(*logs: Path) -> list[int]:
    """Those that have any of them open for writing. Only Linux says how a file was opened."""
    wanted = set(map(os.path.realpath, logs))
    return [pid for pid in _pids() if wanted and any(_writes_to(link, wanted) for link in _links(pid))]


def with_children(pid: int) -> list[int]:
    import psutil  # here, because it is slow to load and seldom needed

    try:
        return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    except psutil.Error:
        return [pid]


def buffers_its_output(pid: int) -> bool:
    """Python does, unless it is told not to. Of the environment, only that one variable is looked at."""
    import psutil

    try:
        process = psutil.Process(pid)
        program, *arguments = process.cmdline() or [""]
        is_python = program.rpartition("/")[2].lower().startswith("python")
        return is_python and "-u" not in arguments[:3] and "PYTHONUNBUFFERED" not in process.environ()
    except (psutil.Error, OSError):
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


def _writes_to(link: Path, wanted: set[str]) -> bool:
    try:
        return str(link.readlink()) in wanted and bool(link.lstat().st_mode & 0o200)
    except OSError:
        return False
