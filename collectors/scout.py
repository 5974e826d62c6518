"""Work that a second process does ahead of us, on another core. We can always do without it."""

import fcntl
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn, Protocol, runtime_checkable

WORTH_BYTES = 8 << 20  # less than this is read sooner without
_PIPE_BYTES = 1 << 20
_LENGTH_BYTES = 8


@runtime_checkable
class Scouted(Protocol):
    """A source that can use one."""

    def send_scout(self) -> bool:
        """For when it is about to be read to its end, in one go. False if none was sent."""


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


def is_worth_it(bytes_left: int) -> bool:
    """And safe: a fork among threads can inherit a lock that stays held."""
    if sys.platform != "linux" or bytes_left < WORTH_BYTES:
        return False
    return len(os.sched_getaffinity(0)) > 1 and threading.active_count() == 1


def scout_for(work: Callable[[], Iterable[bytes]], bytes_left: int) -> Scout | None:
    with suppress(OSError):
        return Scout(work) if is_worth_it(bytes_left) else None
    return None
