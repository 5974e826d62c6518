"""One transcript and how far it has been read. The file is open only during a read."""

from contextlib import closing
from pathlib import Path

from msgspec import Struct

from collectors.harnesses.transcripts.reader import Page, Reader
from collectors.logs.logfile import LogFile, Place


class Position(Struct, omit_defaults=True):
    place: Place = Place()
    drained: tuple[int, int] | None = None  # the file's size and time when it had no more to give
    is_resting: bool = False  # its reader has been told that the writer paused
    damaged: int = 0  # lines
    first_damaged: int = 0


class Transcript:
    def __init__(self, path: Path, reader: Reader) -> None:
        self.path, self.reader = path, reader
        self.position = Position()
        self.error: OSError | None = None

    def read(self, page: Page, *, to_end: bool) -> bool:
        """One block; False if there was none. `to_end` takes a last line that has no newline."""
        position = self.position
        with closing(LogFile(self.path)) as file:
            status = file.stat()
            if not file.holds(position.place):  # it was rewritten; ids keep its calls from counting twice
                self.reader = type(self.reader)(self.reader.session, self.reader.subagent)
                position = self.position = Position()
            file.place, first_line = position.place, position.place.line
            whole_lines = file.read(to_end=False)
            lines = whole_lines or (file.read(to_end=True) if to_end else b"")
        self.reader.feed(lines, first_line, page)
        position.place = file.place
        if whole_lines and page.damaged:  # an unfinished last line is no damage: it may be being written
            position.damaged += len(page.damaged)
            position.first_damaged = position.first_damaged or page.damaged[0]
        page.damaged.clear()
        position.is_resting = position.is_resting and not lines
        is_drained = not lines or file.place.offset == status.st_size
        position.drained = (status.st_size, status.st_mtime_ns) if is_drained else None
        return bool(lines)
