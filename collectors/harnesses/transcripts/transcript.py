"""One transcript and how far it has been read. The file is open only during a read."""

from contextlib import closing
from pathlib import Path

from msgspec import Raw, Struct, msgpack, structs

from collectors.harnesses.transcripts.reader import Page, Reader
from collectors.harnesses.transcripts.records import bytes_of
from collectors.sources.logfile import LogFile, Place

_MAX_DOCUMENT_BYTES = 100 << 20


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
        if self.path.suffix == ".json":
            return self._read_document(page)
        position = self.position
        with closing(LogFile(self.path)) as file:
            status = file.stat()
            if not file.holds(position.place):  # it was rewritten; ids keep its calls from counting twice
                position = self._start_over()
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

    def save(self) -> bytes:
        reader = self.reader
        if reader.call is not None and reader.call.serial:  # the buffer or the history has its evidence
            reader = structs.replace(reader, call=structs.replace(reader.call, evidence=()))
        return msgpack.encode((self.position, reader))

    def restore(self, saved: bytes) -> None:
        self.position, reader = msgpack.decode(saved, type=tuple[Position, Raw])
        self.reader = msgpack.decode(reader, type=type(self.reader))

    def _start_over(self) -> Position:
        self.reader = type(self.reader)(self.reader.session, self.reader.subagent)
        self.position = Position()
        return self.position

    def _read_document(self, page: Page) -> bool:
        """It is written afresh at every change, so a look may find half of it; the next change mends that."""
        status = self.path.stat()
        if self.position.drained == (status.st_size, status.st_mtime_ns):
            return False
        position = self._start_over()
        position.place, position.drained = Place(status.st_size), (status.st_size, status.st_mtime_ns)
        try:
            lines = self.reader.lines_of(bytes_of(self.path, min(status.st_size, _MAX_DOCUMENT_BYTES)))
        except (ValueError, RecursionError):
            position.damaged = position.first_damaged = 1
        else:
            self.reader.feed(lines, 1, page)
        return True
