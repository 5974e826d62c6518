"""Read a pipe as if it were a log, by copying it to a private file that is removed on exit."""

import atexit
import os
import shutil
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from turnwatch.errors import UserError

_CHUNK = 1 << 16


def spool(pipe: Path | None, *, live: bool) -> Path:
    """`None` is standard input."""
    if pipe is None and sys.stdin.isatty():
        raise UserError(
            "- reads a pipe, and there is none. For example: docker logs -f agent 2>&1 | turnwatch -"
        )
    source = os.dup(sys.stdin.fileno()) if pipe is None else os.open(pipe, os.O_RDONLY)
    folder = tempfile.mkdtemp(prefix="turnwatch-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, "stdin.log")
    path.touch()
    if live:
        threading.Thread(target=_copy_quietly, args=(source, path), name="pipe", daemon=True).start()
        return path
    try:
        _copy(source, path)
    except OSError as error:
        raise UserError(
            f"Cannot copy the pipe to {folder}: {error.strerror}. Set TMPDIR to a folder with room."
        ) from None
    return path


def take_keys_from_terminal() -> None:
    """When standard input is the pipe, the dashboard's keys have to come from the terminal itself."""
    try:
        terminal = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        raise UserError("The dashboard needs a terminal. Without one, use `turnwatch watch -`.") from None
    os.dup2(terminal, 0)
    os.close(terminal)


def _copy(source: int, path: Path) -> None:
    with path.open("ab") as file:
        while data := os.read(source, _CHUNK):
            file.write(data)
            file.flush()


def _copy_quietly(source: int, path: Path) -> None:
    with suppress(OSError):  # the age of the last record shows that it has stopped
        _copy(source, path)
