"""Follow one log by name: its rotated copies first, then the live file, through every kind of rotation.

Nothing is read twice, and nothing that is still on disk is missed. When the live file is truncated or
replaced, the lines that we had not reached yet are taken from the copy.
"""

import os
import time
from collections import deque
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from collectors.logs.logfile import LogFile, Place
from collectors.logs.rotation import copies_of, has_fixed_name

# pm2-logrotate writes a copy under its final name, and truncates the live file only afterwards.
_COPYING_S = 10


class Block(NamedTuple):
    path: Path
    first_line: int
    data: bytes  # whole lines


class Bookmark(Struct):
    """Names no file: by the time it is used, the live file may have become a copy."""

    place: Place
    copies_read: set[str]


class Tail:
    def __init__(self, path: Path, *, with_copies: bool = True) -> None:
        self.path = path
        self.error: OSError | None = None  # why the live file cannot be read
        self.troubles: dict[Path, str] = {}  # damage that was read past
        self.written_at: float | None = None
        self.bytes_done = 0
        self._with_copies = with_copies
        self._live: LogFile | None = None
        self._place = Place()  # in the live file
        self._seen: tuple[int, int] | None = None  # the live file's size and time when it was last drained
        self._backlog: deque[tuple[Path, Place, str]] = deque()
        self._copy: LogFile | None = None
        self._known_copies: set[str] = set()
        self._started = False

    def close(self) -> None:
        for file in (self._live, self._copy):
            if file is not None:
                file.close()
        self._live = self._copy = None

    def bookmark(self) -> Bookmark:
        place = self._backlog[0][1] if self._backlog else self._place
        return Bookmark(place, self._known_copies - {name for _, _, name in self._backlog})

    def resume(self, bookmark: Bookmark) -> None:
        self._place, self._known_copies = bookmark.place, bookmark.copies_read

    @property
    def has_only_copies(self) -> bool:
        return self._live is None and bool(self._known_copies)

    def modified_at(self) -> float | None:
        """When the newest of the files was last written."""
        return (
            self._live.stat().st_mtime
            if self._live is not None and self._live.stat().st_size
            else self._copies_modified_at()
        )

    def _copies_modified_at(self) -> float | None:
        with suppress(OSError, IndexError):
            return self._copies()[-1].stat().st_mtime
        return None

    def total_bytes(self) -> int:
        total = 0
        for path in [*self._copies(), self.path]:
            with suppress(OSError):
                total += path.stat().st_size
        return total

    def read(self, *, to_end: bool = False) -> Block | None:
        """The next block; None when there is nothing more for now."""
        try:
            if not self._backlog:
                self._look_at_live_file()
            return self._read_backlog() or self._read_live_file(to_end=to_end)
        except OSError as error:
            self.error = error
            return self._read_backlog()

    def _look_at_live_file(self) -> None:
        if self._live is not None and self._is_replaced(self._live):
            self._live.close()
            self._live = None
        if self._live is None:
            self._open()
            return
        status = self._live.stat()
        # With nothing read yet, a whole file's worth may have come and been rotated away since the last look.
        if self._seen != (status.st_size, status.st_mtime_ns) and (
            self._place.offset == 0 or not self._live.holds(self._place)
        ):
            self._start_over()

    def _is_replaced(self, live: LogFile) -> bool:
        """PM2 goes on writing to a renamed log, so we leave it only once a new one is in use."""
        old = live.stat()
        try:
            new = self.path.stat()
        except FileNotFoundError:
            self.error = None if old.st_nlink else FileNotFoundError(2, os.strerror(2))
            return False
        self.error = None
        drained = self._seen == (old.st_size, old.st_mtime_ns)
        return drained and not os.path.samestat(old, new) and bool(new.st_size or not old.st_nlink)

    def _open(self) -> None:
        try:
            self._live = LogFile(self.path)
        except OSError:
            if not self._started:
                self._start_over()
            raise
        self.error, self._seen = None, None
        if self._place.offset and self._live.holds(self._place):
            self._live.place = self._place  # the same content under a new inode, as an editor leaves it
        else:
            self._start_over()

    def _start_over(self) -> None:
        """Queue the copies that we have not read, the oldest from where we were, and rewind the live file."""
        place = self._place
        for path in self._copies():
            try:
                with closing(LogFile(path)) as copy:
                    name = _lasting_name(copy)
                    if name in self._known_copies or (place.offset == 0 and self._is_being_copied(copy)):
                        continue
                    self._known_copies.add(name)
                    if place.offset and copy.holds(place):
                        self._backlog.append((path, place, name))
                    elif not (place.offset and copy.ends_before(place)):
                        self._backlog.append((path, Place(), name))
                        continue
                    place = Place()
            except OSError as error:
                self.troubles[path] = f"cannot be read: {error.strerror}"
        self._started = True
        self._place = Place()
        if self._live is not None:
            self._live.place = self._place

    def _is_being_copied(self, copy: LogFile) -> bool:
        if self._live is None or time.time() - copy.stat().st_mtime > _COPYING_S:
            return False
        while copy.read(to_end=True):
            pass
        return copy.place.offset > 0 and self._live.holds(copy.place)

    def _copies(self) -> list[Path]:
        return copies_of(self.path) if self._with_copies else []

    def _read_backlog(self) -> Block | None:
        while self._backlog:
            path, place, name = self._backlog[0]
            try:
                if self._copy is None:
                    self._copy = LogFile(path)
                    self._copy.place = place
                if block := self._block_of(self._copy, to_end=True):
                    self._backlog[0] = (path, self._copy.place, name)
                    return block
            except OSError as error:
                self.troubles[path] = f"cannot be read: {error.strerror}"
            if self._copy is not None:
                self._copy.close()
            self._copy = None
            self._backlog.popleft()
        return None

    def _read_live_file(self, *, to_end: bool) -> Block | None:
        if self._live is None:
            return None
        status = self._live.stat()
        now_seen = (status.st_size, status.st_mtime_ns)
        if self._seen == now_seen and not to_end:
            return None
        if not self._live.holds(self._place):  # it was truncated while the backlog was being read
            self._start_over()
            return self._read_backlog() or self._read_live_file(to_end=to_end)
        block = self._block_of(self._live, to_end=to_end)
        self._place = self._live.place
        if block is not None:
            return block
        self._seen = now_seen
        return self.read(to_end=to_end) if self._is_replaced(self._live) else None

    def _block_of(self, file: LogFile, *, to_end: bool) -> Block | None:
        first_line, before = file.place.line, file.bytes_read
        data = file.read(to_end=to_end)
        self.bytes_done += max(file.bytes_read - before, 0)
        if file.trouble:
            self.troubles[file.path] = file.trouble
        if not data:
            return None
        self.written_at = file.stat().st_mtime
        return Block(file.path, first_line, data)


def _lasting_name(copy: LogFile) -> str:
    """Something that a copy keeps when it is compressed or renumbered."""
    if has_fixed_name(copy.path):
        return copy.path.name.removesuffix(".gz")
    return f"{int(copy.stat().st_mtime)}:{copy.head_sum()}"
