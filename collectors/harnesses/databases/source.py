"""A database and its log as one source, with one buffer: their records are applied in the order of time."""

import os
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from collectors.correlate.buffer import DraftBuffer, SavedBuffer
from collectors.correlate.timeline import JOURNAL_BUFFER
from collectors.harnesses.databases.follower import Follower, Line, Notes, Step
from collectors.harnesses.databases.pending_events import PendingEvents
from collectors.harnesses.harness import SavedHarness
from collectors.model.phrases import counted, listed
from collectors.model.text import one_line
from collectors.model.views import Activity, SourceState, SourceView
from collectors.sources.source import view_of_error
from collectors.sources.sqlite import may_change_unseen, size_on_disk
from collectors.sources.tail import Block, Bookmark, Tail


class _Saved(Struct, rename={"pending": "ledger"}):
    pending: PendingEvents
    notes: Notes
    dialogues: msgspec.Raw
    bookmarks: dict[bytes, Bookmark]
    unknown: dict[str, int]
    damaged: int
    written_at: float | None


class DatabaseSource:
    def __init__(self, follower: Follower[Any]) -> None:
        self.path, self.follower = follower.path, follower
        self.buffer = DraftBuffer(f"{JOURNAL_BUFFER}{self.path}")
        self.written_at: float | None = None
        self._tails: dict[Path, Tail] = {}
        self._bookmarks: dict[bytes, Bookmark] = {}
        self._rows: deque[Step] = deque()
        self._lines: deque[Step] = deque()
        self._version: object = None
        self._problem: SourceView | None = None
        self._damaged = 0
        self._has_more_rows = True

    @property
    def buffers(self) -> Sequence[DraftBuffer]:
        return [self.buffer]

    def read(self, now: float | None, *, to_end: bool) -> bool:
        """A record is applied only after a later look at the other file, which may have an earlier one."""
        lines_came_first = bool(self._lines)
        if not self._rows:
            self._fetch_rows(to_end=to_end)
        has_block = not self._lines and self._fetch_lines(to_end=to_end)
        is_changed = self._apply(
            no_more_rows=lines_came_first and not self._has_more_rows,
            no_more_lines=not has_block and not lines_came_first,
        )
        is_busy = bool(self._rows or self._lines or has_block or self._has_more_rows)
        if not is_busy:
            is_changed |= self.follower.pending.release(inf if to_end else now or time.time())
        if is_changed:
            self._offer()
        return is_changed or is_busy

    def save(self) -> SavedHarness | None:
        if self._rows or self._lines:
            return None
        follower = self.follower
        still_open = {entry.observation.serial for entry in follower.pending.entries}
        for dialogue in follower.dialogues.values():
            if dialogue.call is not None and dialogue.call.serial not in still_open:
                dialogue.call = None
        state = _Saved(
            follower.pending,
            follower.notes,
            msgspec.Raw(msgspec.msgpack.encode(follower.dialogues)),
            {bytes(path): tail.bookmark() for path, tail in self._tails.items()},
            dict(follower.unknown),
            self._damaged,
            self.written_at,
        )
        # The second buffer is for whoever finds this after the agent's files have moved.
        buffer = self.buffer.save()
        return SavedHarness(
            msgspec.msgpack.encode(state),
            [buffer, SavedBuffer([one.frozen() for one in follower.pending.shown()], buffer.settled_early)],
        )

    def restore(self, saved: SavedHarness) -> None:
        state, follower = msgspec.msgpack.decode(saved.state, type=_Saved), self.follower
        shape = dict[str, follower.dialogue]  # type: ignore[name-defined]
        follower.dialogues = msgspec.msgpack.decode(state.dialogues, type=shape)
        follower.pending, follower.notes, follower.unknown = (
            state.pending,
            state.notes,
            Counter(state.unknown),
        )
        self._bookmarks, self._damaged, self.written_at = state.bookmarks, state.damaged, state.written_at
        # A dialogue goes on changing its last call, so it must hold the very one that the ledger does.
        by_serial = {entry.observation.serial: entry.observation for entry in state.pending.entries}
        for dialogue in follower.dialogues.values():
            dialogue.call = dialogue.call and by_serial.get(dialogue.call.serial)
        self.buffer.restore(saved.buffers[0])
        self._offer()

    def progress(self) -> tuple[int, int]:
        size = size_on_disk(self.path)
        done = sum(tail.bytes_done for tail in self._tails.values()) + (0 if self._has_more_rows else size)
        return done, size + sum(tail.bytes_done + tail.bytes_left() for tail in self._tails.values())

    def views(self) -> list[SourceView]:
        return [self._problem or self._view(), *self._log_views()]

    def folders(self) -> set[Path]:
        return {Path(os.path.realpath(path)).parent for path in (self.path, *self._tails)}

    def logs(self) -> list[Path]:
        return self.follower.logs()[-1:]

    def activity(self) -> tuple[Activity, float | None] | None:
        latest = self.follower.dialogues.get(self.follower.notes.latest or "")
        return (latest.doing, latest.time) if latest and latest.doing else None

    def close(self) -> None:
        for tail in self._tails.values():
            tail.close()

    def _fetch_rows(self, *, to_end: bool) -> None:
        version = self.follower.version()
        if version == self._version:
            return
        try:
            steps, self._has_more_rows = self.follower.rows()
        except (OSError, sqlite3.Error) as error:
            self._has_more_rows = False
            if "locked" not in str(error):
                self._problem = self._view_of(error)
                self._version = None if isinstance(error, OSError) else version
            return
        self._rows.extend(steps)
        look_again = self._has_more_rows or (not to_end and may_change_unseen(self.path))
        self._version, self._problem = None if look_again else version, None

    def _fetch_lines(self, *, to_end: bool) -> bool:
        """One block of the oldest log that has any; False if none has."""
        paths = self.follower.logs()
        for path in self._tails.keys() - paths:
            self._tails.pop(path).close()
        for path in paths:
            if path not in self._tails:
                self._tails[path] = Tail(path)
                if (bookmark := self._bookmarks.pop(bytes(path), None)) is not None:
                    self._tails[path].resume(bookmark)
        for path in paths:
            if (block := self._tails[path].read(to_end=to_end)) is not None:
                if lines := list(self._lines_of(block)):
                    self._lines.extend(self.follower.lines(lines))
                return True
        return False

    def _lines_of(self, block: Block) -> Iterator[Line]:
        data, number, done = block.data, block.first_line, 0
        while found := self.follower.worth_reading.search(data, done):
            start = data.rfind(b"\n", 0, found.start()) + 1
            number += data.count(b"\n", done, start)
            done = data.index(b"\n", found.start())
            yield Line(block.path, number, data[start:done].decode(errors="replace"))

    def _apply(self, *, no_more_rows: bool, no_more_lines: bool) -> bool:
        rows, lines, count = self._rows, self._lines, 0
        while (rows and (lines or no_more_lines)) or (lines and no_more_rows):
            step = (rows if rows and (not lines or rows[0].time < lines[0].time) else lines).popleft()
            try:
                step.apply()
            except (ValueError, RecursionError):
                self._damaged += 1
            self.written_at = max(self.written_at or 0, step.time) or None
            count += 1
        return count > 0

    def _offer(self) -> None:
        for observation in self.follower.pending.close_oldest():
            self.buffer.add(observation)
        self.buffer.revise(self.follower.pending.shown())

    def _view(self) -> SourceView:
        follower, state = self.follower, SourceState.OK
        if not (follower.dialogues or self._damaged):
            return SourceView(str(self.path), "journal", SourceState.EMPTY, "it has no session yet")
        details = [counted(len(follower.dialogues), "session")]
        if follower.unknown:
            names = listed([name or "untyped" for name, _ in follower.unknown.most_common(3)])
            details.append(f"skipped {counted(follower.unknown.total(), 'record')} of unknown type ({names})")
        if self._damaged:
            state = SourceState.DAMAGED
            details.append(f"{counted(self._damaged, 'record')} could not be read; the others were")
        return SourceView(str(self.path), "journal", state, "; ".join(details))

    def _view_of(self, error: OSError | sqlite3.Error) -> SourceView:
        if isinstance(error, OSError):
            return view_of_error(self.path, "journal", error)
        if str(error).startswith("no such"):
            detail = f"{one_line(str(error))}; this version of the harness may need a newer turnwatch"
            return SourceView(str(self.path), "journal", SourceState.NOT_UNDERSTOOD, detail)
        detail = f"{one_line(str(error))}; `sqlite3 FILE .recover` can save what is left of a damaged one"
        return SourceView(str(self.path), "journal", SourceState.UNREADABLE, detail)

    def _log_views(self) -> Iterator[SourceView]:
        for path, tail in self._tails.items():
            if isinstance(tail.error, FileNotFoundError):
                detail = "it does not exist; without it, failures that were retried cannot be seen"
                yield SourceView(str(path), "log", SourceState.EMPTY, detail)
            elif tail.error is not None:
                yield view_of_error(path, "log", tail.error)
            else:
                yield SourceView(str(path), "log", SourceState.OK)
            for file, trouble in tail.troubles.items():
                yield SourceView(str(file), "log", SourceState.DAMAGED, trouble)
