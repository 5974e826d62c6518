"""The log of actions: one JSON object a line, appended by any process and never rewritten."""

import os
import threading
from collections import deque
from pathlib import Path

import msgspec
from msgspec import Struct

from breaker.files import append_lines, make_private, open_regular
from breaker.views import Action, StepResult
from collectors.model.events import Event, Evidence, Kind, ResetCause

LOSS = "loss"  # in place of a job's id, marks an entry about a file that shrank or vanished
_SHOWN = 50


class Cleared(Struct, frozen=True, omit_defaults=True):
    """Marks the line that says that a reset may have cleared the context."""

    time: float  # on the clock of the agent's log, to sort among its calls
    reason: str
    cause: ResetCause
    session: str | None = None


class LoggedAction(Struct, frozen=True, omit_defaults=True):
    time: float
    text: str
    ok: bool = True
    job: str | None = None
    results: tuple[StepResult, ...] = ()
    cleared: Cleared | None = None


class ActionLog:
    """Safe from any thread. What cannot be written is still shown by this process."""

    def __init__(self, path: Path, *, read_only: bool) -> None:
        self._path = path
        self._read_only = read_only
        self._lock = threading.Lock()
        self._inode = self._offset = self._line = 0
        self._latest: deque[Action] = deque(maxlen=_SHOWN)
        self._resets: tuple[Event, ...] = ()
        self._cleared_by: set[str | None] = set()

    def add(self, entry: LoggedAction) -> None:
        if not self._read_only:
            try:
                make_private(self._path.parent)
                append_lines(self._path, msgspec.json.encode(entry) + b"\n")
            except OSError:
                pass
            else:
                return
        with self._lock:
            self._read_on()
            self._take(entry, line=None)

    def latest(self) -> tuple[Action, ...]:
        with self._lock:
            self._read_on()
            return tuple(self._latest)

    def resets(self) -> tuple[Event, ...]:
        with self._lock:
            self._read_on()
            return self._resets

    def _read_on(self) -> None:
        try:
            with open_regular(self._path) as file:
                found = os.fstat(file.fileno())
                if found.st_ino != self._inode or found.st_size < self._offset:
                    self._inode, self._offset, self._line = found.st_ino, 0, 0
                file.seek(self._offset)
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._offset += len(line)
                    self._line += 1
                    self._parse(line)
        except OSError:
            return

    def _parse(self, line: bytes) -> None:
        try:
            entry = msgspec.json.decode(line, type=LoggedAction)
        except (ValueError, msgspec.DecodeError):
            return  # A line torn by a kill.
        self._take(entry, self._line)

    def _take(self, entry: LoggedAction, line: int | None) -> None:
        if entry.cleared is None:
            self._latest.append(Action(entry.time, entry.text, entry.ok, entry.results))
        elif entry.job not in self._cleared_by:
            # A reset that is finished after a kill says so a second time.
            self._cleared_by.add(entry.job)
            event = Event(
                Kind.CONTEXT_RESET,
                entry.cleared.reason,
                time=entry.cleared.time,
                evidence=(Evidence(str(self._path), entry.text, line),),
                session=entry.cleared.session,
                by_turnwatch=True,
                cause=entry.cleared.cause,
            )
            self._resets += (event,)
