"""One log, or one journal of JSON lines, as a source for one agent."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from msgspec import Struct

from collectors.correlate.buffer import ObservationBuffer, SavedBuffer
from collectors.correlate.timeline import JOURNAL_BUFFER
from collectors.model.views import SourceState, SourceView
from collectors.parse.envelopes import DAEMON, Envelope, Lines, Stream, envelope_for
from collectors.parse.prefixes import is_continuation
from collectors.parse.timestamps import Clock, Zone
from collectors.profiles.entries import Voter
from collectors.sources.logfile import line_named
from collectors.sources.logs.calendar import Calendar
from collectors.sources.logs.lines import LineBuffer
from collectors.sources.logs.reader import LogReader, SavedReader
from collectors.sources.logs.unfinished import standing
from collectors.sources.pm2.exits import ExitReader, ExitState
from collectors.sources.pm2.names import DAEMON_LOG, as_in_file_names
from collectors.sources.rotation import original_of
from collectors.sources.source import view_of_error
from collectors.sources.tail import Block, Bookmark, Tail


class SavedLog(Struct, tag=True):
    bookmark: Bookmark
    envelope: Envelope | None
    clock: Clock | None
    readers: dict[str, SavedReader]
    exits: tuple[ExitState, SavedBuffer] | None
    written_at: float | None


class LogSource:
    """`app` picks one PM2 app's lines from a file that names its apps; "" takes them all."""

    def __init__(
        self,
        path: Path,
        app: str,
        voter: Voter,
        zone: Zone,
        calendar: Calendar,
        *,
        is_journal: bool = False,
        crashes: bool = False,
    ) -> None:
        self.path = path
        self.role = "journal" if is_journal else DAEMON_LOG if path.name == DAEMON_LOG else "log"
        self.tail = Tail(path, with_copies=original_of(path) == path)
        self.envelope: Envelope | None = None
        self.readers: dict[str, LogReader] = {}
        self.exits: ExitReader | None = None
        self.clock: Clock | None = None  # as it stood at the first line
        self.written_before_start: float | None = None  # the file's time when its past was read
        self._crashes = crashes
        self._app, self._voter, self._zone, self._calendar = app, voter, zone, calendar
        self._is_binary = False
        self._written_live = False

    @property
    def buffers(self) -> Sequence[ObservationBuffer]:
        return [reader.buffer for reader in (*self.readers.values(), self.exits) if reader is not None]

    @property
    def written_at(self) -> float | None:
        """By its stamps where we did not see it happen, because copying a file changes the file's time."""
        if self._written_live or not self.readers:
            return self.tail.written_at if self.readers else None
        stamps = filter(None, (reader.last_stamped_at() for reader in self.readers.values()))
        return max(stamps, default=self.tail.written_at)

    def read(self, now: float | None, *, to_end: bool) -> bool:
        block = self.tail.read(to_end=to_end)
        if block is None:
            for reader in self.readers.values() if to_end else ():
                reader.offer(whole_only=False)
            return False
        self._written_live = now is not None
        self.written_before_start = self.written_before_start if now else self.tail.written_at
        for its_reader, lines in self._streams_in(block, now):
            if isinstance(its_reader, LogReader):
                its_reader.repeats.is_suspect = block.is_suspect
            its_reader.feed(str(block.path), lines, now)
        self._note_excess(block)
        return True

    def save(self) -> SavedLog | None:
        """None between two blocks of one record."""
        if (stands := standing(self.tail, self.envelope, self.readers)) is None:
            return None
        bookmark, envelope, readers = stands
        exits = (self.exits.state, self.exits.buffer.save()) if self.exits else None
        return SavedLog(bookmark, envelope, self.clock, readers, exits, self.written_at)

    def restore(self, saved: SavedLog) -> None:
        self.tail.resume(saved.bookmark)
        self.envelope, self.clock, self.tail.written_at = saved.envelope, saved.clock, saved.written_at
        for kind, reader in saved.readers.items():
            self.readers[kind] = self._new_reader(kind)
            self.readers[kind].restore(reader)
        if saved.exits is not None:
            self.exits = self._new_exit_reader()
            self.exits.state = saved.exits[0]
            self.exits.buffer.restore(saved.exits[1])

    def progress(self) -> tuple[int, int]:
        return self.tail.bytes_done, self.tail.total_bytes()

    def views(self) -> list[SourceView]:
        damaged = [
            SourceView(str(path), self.role, SourceState.DAMAGED, trouble)
            for path, trouble in self.tail.troubles.items()
        ]
        if self.tail.error is not None:
            # Rotated copies that were handed over without their live file are complete as they are.
            if isinstance(self.tail.error, FileNotFoundError) and self.tail.has_only_copies:
                return damaged or [self._view()]
            return [view_of_error(self.path, self.role, self.tail.error), *damaged]
        own = self._view()
        if own.state is SourceState.DAMAGED:
            return [own, *(view for view in damaged if view.path != own.path)]
        return damaged if self.path in self.tail.troubles else [own, *damaged]

    def close(self) -> None:
        self.tail.close()

    def _streams_in(self, block: Block, now: float | None) -> Iterator[tuple[LogReader | ExitReader, Lines]]:
        if self.envelope is None or (block.first_line == 1 and not self.readers):
            self._begin(block, now)
        assert self.envelope is not None
        for stream, lines in self.envelope.open(block.data, block.first_line).items():
            if (reader := self._reader_for(stream)) is not None:
                if block.first_line < 0:
                    lines = lines._replace(numbers=cast("Sequence[int]", [None] * lines.data.count(b"\n")))
                yield reader, lines

    def _view(self) -> SourceView:
        states = [reader.latest for reader in self.readers.values()]
        state, detail = SourceState.OK, ""
        if self.envelope is None:
            state, detail = SourceState.EMPTY, "nothing has been written to it"
        elif self.role != DAEMON_LOG and not any(one.call_end for one in states):
            state = SourceState.DAMAGED if self._is_binary else SourceState.NOT_UNDERSTOOD
            detail = "it is not text" if self._is_binary else "no line in it shows a model call"
        elif any(one.clock.guessed_day_order for one in states):
            detail = "its dates read either way round; the nearer to the file's own date was taken"
        elif any(one.unstamped for one in states):
            detail = "it has no time stamps; `pm2 start --time` adds them"
        return SourceView(str(self.path), self.role, state, detail)

    def _note_excess(self, block: Block) -> None:
        if (lines_before := too_deep(block.data)) is not None:
            what = f"{line_named(block.first_line + lines_before)} is nested too deeply to be read"
        elif any(was_cut_short(reader.lines) for reader in self.readers.values()):
            what = f"the record around {line_named(block.first_line)} runs on too long to be read in full"
        else:
            return
        self.tail.troubles.setdefault(block.path, f"{what}; the lines around it were")

    def _begin(self, block: Block, now: float | None) -> None:
        self.envelope = envelope_for(block.data)
        self._is_binary = _is_binary(block.data)
        written_at = now or self.tail.modified_at() or time.time()
        self.clock = self._calendar.clock_for(self.path, block.data, written_at, is_end=block.first_line < 0)

    def _reader_for(self, stream: Stream) -> LogReader | ExitReader | None:
        app, kind = stream
        if self.role == DAEMON_LOG or app == DAEMON:
            self.exits = self.exits or self._new_exit_reader()
            return self.exits
        if app and self._app and as_in_file_names(app) != as_in_file_names(self._app):
            return None
        if kind not in self.readers:
            self.readers[kind] = self._new_reader(kind)
        return self.readers[kind]

    def _new_exit_reader(self) -> ExitReader:
        return ExitReader(f"exits:{self.path}", self._app, self._zone, self._new_clock())

    def _new_reader(self, kind: str) -> LogReader:
        is_journal = self.role == "journal"
        name = f"{JOURNAL_BUFFER if is_journal else 'log:'}{self.path}:{kind}"
        return LogReader(
            name, self._voter, self._zone, self._new_clock(), is_journal=is_journal, crashes=self._crashes
        )

    def _new_clock(self) -> Clock:
        assert self.clock is not None
        return Clock(self.clock.near, self.clock.last_wall_s, dateless=self.clock.dateless)


_STRETCH_BYTES = 64 << 10
_TEXT_BYTES = bytes([9, 10, 13, 27, *range(32, 127), *range(128, 245)])
_TOO_DEEP = 2000  # levels opened within one stretch


def too_deep(data: bytes) -> int | None:
    """How many lines come before one that is nested too deeply. Only long lines are looked into."""
    for start in range(0, len(data) - _STRETCH_BYTES, _STRETCH_BYTES):
        if data.find(b"\n", start, start + _STRETCH_BYTES) < 0:
            stretch = data[start : start + _STRETCH_BYTES]
            if sum(map(stretch.count, b"{[")) - sum(map(stretch.count, b"}]")) > _TOO_DEEP:
                return data.count(b"\n", 0, start)
    return None


def was_cut_short(lines: LineBuffer) -> bool:
    """A reader holds its last record back, unless that has run on for too many lines."""
    data = lines.data
    return bool(data) and lines.start == len(data) and is_continuation(data, data.rfind(b"\n", 0, -1) + 1)


def _is_binary(start: bytes) -> bool:
    """Runs of NUL bytes alone do not make it so: a crash or a rotation leaves those in a real log."""
    sample = start.replace(b"\0", b"")[:4096]
    return b"\0" in start and 16 * len(sample.translate(None, _TEXT_BYTES)) >= len(sample)
