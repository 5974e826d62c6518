"""One agent's records on disk. Several recorders may share them, as the workers of a cluster do."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from collectors.model.call_record import CallRecord
from collectors.sources.rotation import copies_of
from collectors.sources.runs import CALLS_FILE, RUN_FILE, Run, is_running, run_in
from wire.conversations import Outcome, Placement

KEPT_DAYS = 30
_ROTATE_BYTES = 8 << 20
_MOST_COPIES = 30
_RECALLED_BYTES = 1 << 20
_DAY_S = 86_400


class Trace(Struct, frozen=True):
    """What another recorder needs to know of a call, to go on with its conversation."""

    recorder: int
    placement: Placement
    outcome: Outcome


class _Line(Struct):
    trace: Trace | None = None


class Store:
    """Trouble with the disk costs records, and nothing else."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / CALLS_FILE
        self._reached: tuple[int, int] | None = None  # an inode, and a place in that file

    def key(self) -> bytes:
        """For the hashes. It stays, so that a conversation is known again after a restart."""
        with suppress(OSError), self._locked(), _private(self.folder / "key") as file:
            if not file.tell():
                file.write(os.urandom(32))
            file.seek(0)
            return file.read(32)
        return os.urandom(32)

    def describe(self, run: Run) -> None:
        draft = self.folder / f".{RUN_FILE}.{os.getpid()}"
        with suppress(OSError), self._locked():
            latest = run_in(self.folder)
            if latest is not None and latest.started_at > run.started_at:
                return
            try:
                with _private(draft) as file:
                    file.write(msgspec.json.encode(run))
                draft.replace(self.folder / RUN_FILE)
            finally:
                draft.unlink(missing_ok=True)

    def add(self, record: CallRecord, trace: Trace | None) -> None:
        fields = {name: value for name, value in msgspec.to_builtins(record).items() if value is not None}
        line = msgspec.json.encode(fields | {"trace": trace}) + b"\n"
        with suppress(OSError), self._locked():
            self._rotate_if_due(time.time())
            with _private(self.path) as file:
                size = file.tell()
                is_mid_line = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"  # after a full disk
                file.write(b"\n" * is_mid_line + line)

    def new_traces(self) -> list[Trace]:
        """Those written since the last time, and at first the latest few hundred."""
        lines: list[bytes] = []
        with suppress(OSError):
            for copy in copies_of(self.path)[-1:] if self._reached is None else ():
                lines += _lines_from(copy, 0)[0]
            inode, place = self._reached or (0, 0)
            self._reached = (0, 0)
            current = self.path.stat().st_ino
            more, place = _lines_from(self.path, place if inode == current else 0)
            self._reached, lines = (current, place), lines + more
        return list(filter(None, map(_trace_in, lines)))

    def expire(self, now: float) -> None:
        """Also the folders of the agents that have not run for as long."""
        for old in self.folder.glob(f".{CALLS_FILE}.calling-*"):
            if not is_running(int(old.name.split("-")[1])):
                old.unlink(missing_ok=True)
        with suppress(OSError), self._locked():
            self._rotate_if_due(now)
            copies = copies_of(self.path)
            for copy in copies:
                if copy in copies[:-_MOST_COPIES] or now - copy.stat().st_mtime > KEPT_DAYS * _DAY_S:
                    copy.unlink()
            for other in self.folder.parent.iterdir():
                if (run := run_in(other)) and not is_running(run.pid) and _is_stale(other, now):
                    shutil.rmtree(other)

    def _rotate_if_due(self, now: float) -> None:
        """On a new day, so that a record is never much older than its file."""
        with suppress(FileNotFoundError):
            status = self.path.stat()
            if status.st_size > _ROTATE_BYTES or (
                status.st_size and now // _DAY_S > status.st_mtime // _DAY_S
            ):
                date = time.strftime("%Y-%m-%dT%H-%M-%S", time.gmtime(status.st_mtime))
                self.path.rename(self.path.with_name(f"{CALLS_FILE}.{date}"))
        _private(self.path).close()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        for folder in reversed((self.folder, *self.folder.parents[:2])):
            folder.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _private(path: Path) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b")


def _lines_from(path: Path, place: int) -> tuple[list[bytes], int]:
    """The whole lines, and the place after them."""
    with path.open("rb") as file:
        start = file.seek(max(place, path.stat().st_size - _RECALLED_BYTES))
        *lines, rest = (data := file.read()).split(b"\n")
    return lines, start + len(data) - len(rest)


def _trace_in(line: bytes) -> Trace | None:
    try:
        return msgspec.json.decode(line, type=_Line).trace
    except (ValueError, msgspec.DecodeError):
        return None


def _is_stale(folder: Path, now: float) -> bool:
    return all(now - path.stat().st_mtime > KEPT_DAYS * _DAY_S for path in folder.iterdir())
