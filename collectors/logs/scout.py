"""Work that a second process does ahead of us, on another core. We can always do without it."""

import fcntl
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn

WORTH_BYTES = 8 << 20  # less than this is read sooner without
_PIPE_BYTES = 1 << 20
_LENGTH_BYTES = 8


class Scout:
    """`work` runs in a fork, on a copy of all that we have. It must write nothing."""

    def __init__(self, work: Callable[[], Iterable[bytes]]) -> None:
        reading, writing = os.pipe()
        self._pipe = os.fdopen(reading, "rb")
        try:
            with suppress(OSError):
                fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            self._pid = os.fork()
            if self._pid == 0:
                self._serve(work, writing)
        finally:
            os.close(writing)

    def next_report(self) -> bytes | None:
        """None once the work has ended, for whatever reason."""
        if not self._pipe.closed:
            length = int.from_bytes(self._pipe.read(_LENGTH_BYTES))
            if length and len(report := self._pipe.read(length)) == length:
                return report
        self.close()
        return None

    def close(self) -> None:
        if self._pipe.closed:
            return
        self._pipe.close()
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def _serve(self, work: Callable[[], Iterable[bytes]], writing: int) -> NoReturn:
        try:
            self._pipe.close()
            with os.fdopen(writing, "wb") as pipe:
                for report in work():
                    pipe.write(len(report).to_bytes(_LENGTH_BYTES) + report)
                    pipe.flush()
        finally:
            os._exit(0)  # with no traceback, and none of the parent's tidying up


def scout_for(work: Callable[[], Iterable[bytes]], bytes_left: int) -> Scout | None:
    """None if it is not worth it, or not safe: a fork among threads can inherit a lock that stays held."""
    if sys.platform != "linux" or bytes_left < WORTH_BYTES:
        return None
    if len(os.sched_getaffinity(0)) < 2 or threading.active_count() > 1:
        return None
    with suppress(OSError):
        return Scout(work)
    return None
