"""Follow one log by name: its rotated copies first, then the live file, through every kind of rotation.

Nothing is read twice, and nothing that is still on disk is missed. When the live file is truncated or
replaced, the lines that we had not reached yet are taken from the copy.
"""

import os
import time
from collections import deque
from contextlib import closing, suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from collectors.sources.logfile import UNCOUNTED, LogFile, Place
from collectors.sources.rotation import copies_of, has_fixed_name

# pm2-logrotate writes a copy under its final name, and truncates the live file only afterwards.
_COPYING_S = 10
_ANCHOR_LINES, _ANCHOR_BYTES = 40, 16 << 10
_COUNTED_AT_ONCE = 32 << 20


class Block(NamedTuple):
    path: Path
    first_line: int  # below zero while the lines that were skipped have not been counted
    end: Place
    data: bytes  # whole lines
    is_suspect: bool = False  # from a file that was put in place with this in it, so it may be old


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
        self.is_drained = False  # the last read found nothing
        self.stop_at: Place | None = None  # where another reader of the live file is, to keep in step with it
        self._with_copies = with_copies
        self._uncounted = range(0)  # the offsets that were skipped in the live file
        self._live: LogFile | None = None
        self._place = Place()  # in the live file
        self._seen: tuple[int, int] | None = None  # the live file's size and time when it was last drained
        self._backlog: deque[tuple[Path, Place, str]] = deque()
        self._copy: LogFile | None = None
        self._known_copies: set[str] = set()
        self._started = False
        self._last_lines = b""
        self._suspect_bytes: dict[Path, float] = {}

    def close(self) -> None:
        for file in (self._live, self._copy):
            if file is not None:
                file.close()
        self._live = self._copy = None

    @property
    def place(self) -> Place:
        """In the live file."""
        return self._place

    def bookmark(self) -> Bookmark:
        place = self._backlog[0][1] if self._backlog else self._place
        return Bookmark(place, self._known_copies - {name for _, _, name in self._backlog})

    def place_before(self, lines: range) -> Place | None:
        """Where these lines begin, if they are the last that were read of the live file."""
        if self._live is None or self._backlog or lines.stop != self._place.line:
            return None
        with suppress(OSError):
            return self._live.place_before(self._place, len(lines))
        return None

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
        return self.bytes_done + self.bytes_left()

    def bytes_left(self) -> int:
        """As of the last look."""
        reached = {path: place.offset for path, place, _ in self._backlog} | {self.path: self._place.offset}
        for file in filter(None, (self._copy, self._live)):
            reached[file.path] = file.bytes_read
        left = 0
        for path, done in reached.items():
            with suppress(OSError):
                left += max(path.stat().st_size - done, 0)
        return left

    def look(self) -> None:
        """Find out what there is to read, and read none of it."""
        try:
            if not self._backlog:
                self._look_at_live_file()
        except OSError as error:
            self.error = error

    def skip_to_last(self, size: int) -> bool:
        """Leave about `size` bytes to be read, or a little more. False if nothing was skipped."""
        if self.bytes_left() <= size:
            return False
        if self._live is not None and (place := self._live.place_near_end(size)):
            if place.offset <= self._place.offset:
                return False
            self._backlog.clear()
            self._place = self._live.place = place
            self._uncounted = range(place.offset)
        elif self._backlog:  # it has just been rotated, so the newest copy has the latest calls
            path, place, name = self._backlog[-1]
            with suppress(OSError), closing(LogFile(path)) as copy:
                place = max(place, copy.place_near_end(size) or place, key=lambda one: one.offset)
            self._backlog = deque([(path, place, name)])
        return True

    def skip_if_copy_of(self, other: "Tail") -> None:
        """Before anything is read: pass over what the other's live file holds already."""
        with suppress(OSError), closing(LogFile(self.path)) as ours:
            end = ours.end()
            if end.offset and other._live is not None and other._live.holds(end):
                self._place = end

    def count_skipped_lines(self) -> bool:
        """Count some, so that the lines to come get their numbers. False once there is no more to count."""
        if self._live is None or self._place.line > 0:
            return False
        counted, self._uncounted = self._uncounted[:_COUNTED_AT_ONCE], self._uncounted[_COUNTED_AT_ONCE:]
        line = self._place.line + self._live.newlines(counted.start, counted.stop)
        line = line if self._uncounted else line - UNCOUNTED + 1
        self._place = self._live.place = structs.replace(self._place, line=line)
        return True

    def is_level_with(self, other: "Tail") -> bool:
        ours, theirs = self._place, other._place
        is_same_place = (ours.offset, ours.tail_sum) == (theirs.offset, theirs.tail_sum)
        return is_same_place and not (self._backlog or other._backlog)

    def read(self, *, to_end: bool = False) -> Block | None:
        """The next block; None when there is nothing more for now."""
        try:
            if not self._backlog:
                self._look_at_live_file()
            block = self._read_backlog() or self._read_live_file(to_end=to_end)
        except OSError as error:
            self.error = error
            block = self._read_backlog()
        self.is_drained = block is None
        return block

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
            self._start_over(is_new_file=True)

    def _start_over(self, *, is_new_file: bool = False) -> None:
        """Queue the copies that we have not read, the oldest from where we were, and rewind the live file."""
        place, self._suspect_bytes = self._place, {}
        may_be_old = self._started or bool(place.offset)
        for path in self._copies_but_live():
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
                        if may_be_old:
                            self._suspect_bytes[path] = inf
                        continue
                    place, may_be_old = Place(), False  # the later copies go on from this one
            except OSError as error:
                self.troubles[path] = f"cannot be read: {error.strerror}"
        self._started = True
        self._place = Place()
        if self._live is not None:
            if place.offset:  # no copy holds what we have read, so the live file may
                self._suspect_bytes[self.path] = self._live.stat().st_size
                self._place = self._place_in_rewritten(self._live, place, is_new_file=is_new_file) or Place()
            self._last_lines = self._live.bytes_before(self._place, _ANCHOR_BYTES)
            self._live.place = self._place

    def _place_in_rewritten(self, live: LogFile, place: Place, *, is_new_file: bool) -> Place | None:
        """As `tail` or `sed -i` leaves it. A log that was only emptied may repeat one line by itself."""
        lines = self._last_lines.splitlines(keepends=True)[-_ANCHOR_LINES:]
        length = 1 if is_new_file else 2
        passages = (b"".join(lines[end - length : end]) for end in range(len(lines), length - 1, -1))
        edited = live.end_if_edited(place.line, b"".join(lines[-3:])) if is_new_file and lines else None
        return edited or live.place_after(filter(bytes.strip, passages))

    def _copies_but_live(self) -> list[Path]:
        """The open file may have been renamed to a copy. It stays the live one unless it has a successor."""
        copies, live = self._copies(), self._live
        if live is None or _is_at(live, self.path):
            return copies
        renamed = next((path for path in copies if _is_at(live, path)), None)
        if renamed is None:
            return copies
        if renamed == copies[-1]:
            return copies[:-1]
        live.close()
        self._live = self._seen = None
        with suppress(OSError):
            self._live = LogFile(self.path)
        return copies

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
        until = self._stop_in(self._live)
        block = self._block_of(self._live, to_end=to_end, until=until)
        self._place = self._live.place
        if block is not None or (until is not None and until < status.st_size):
            return block
        self._seen = now_seen
        return self.read(to_end=to_end) if self._is_replaced(self._live) else None

    def _stop_in(self, live: LogFile) -> int | None:
        """Any file holds offset 0, so that place says nothing about one that has been rotated away."""
        stop = self.stop_at
        if stop is None or not live.holds(stop):
            return None
        return stop.offset if stop.offset or _is_at(live, self.path) else None

    def _block_of(self, file: LogFile, *, to_end: bool, until: int | None = None) -> Block | None:
        first_line, before = file.place.line, file.bytes_read
        is_suspect = file.place.offset < self._suspect_bytes.get(file.path, 0)
        data = file.read(to_end=to_end, until=until)
        self.bytes_done += max(file.bytes_read - before, 0)
        if file.trouble:
            self.troubles[file.path] = file.trouble
        if not data:
            return None
        self.written_at = file.stat().st_mtime
        self._last_lines = (self._last_lines + data[-_ANCHOR_BYTES:])[-_ANCHOR_BYTES:]
        return Block(file.path, first_line, file.place, data, is_suspect)


def _is_at(file: LogFile, path: Path) -> bool:
    try:
        return os.path.samestat(file.stat(), path.stat())
    except OSError:
        return False


def _lasting_name(copy: LogFile) -> str:
    """Something that a copy keeps when it is compressed or renumbered."""
    if has_fixed_name(copy.path):
        return copy.path.name.removesuffix(".gz")
    return f"{int(copy.stat().st_mtime)}:{copy.head_sum()}"
