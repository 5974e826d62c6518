"""One open log file, plain or gzipped, read as blocks of whole UTF-8 lines."""

import codecs
import errno
import gzip
import os
import re
import stat
import zlib
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from collectors.model.text import mask_secrets, printable, shorten

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 8 << 20
_KEPT_OF_LONG_LINE = 64 << 10
_MARK_BYTES = 256
_JUNK_NULS = 64  # in one block; a tool's output may hold a few
_GAP = bytes(_JUNK_NULS)
# Logs pack about 10 to 1, and a loop of one line about 100 to 1.
MAX_GZIP_RATIO = 200
_ANY_RATIO_BYTES = 128 << 20
# The number of the first line after a skip: so far below zero that counting on never reaches it.
UNCOUNTED = -(1 << 60)
_NUMBER = re.compile(rb"\d+")
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Place(Struct, frozen=True):
    """How far a file has been read, and checksums that tell whether a file is still that one.

    Size alone cannot: a truncated log may grow past the old offset between two looks.
    """

    offset: int = 0
    line: int = 1
    head_sum: int = 0  # of the first line
    tail_sum: int = 0  # of the bytes just before `offset`


class LogFile:
    """Raises OSError for whatever cannot be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.place = Place()
        self.trouble: str | None = None
        # Without O_NONBLOCK, opening a FIFO would wait for a writer.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "not a regular file")
        self._raw = os.fdopen(descriptor, "rb", buffering=0)
        self._gzip = gzip.GzipFile(fileobj=self._raw) if os.pread(descriptor, 2, 0) == b"\x1f\x8b" else None
        self._unpacked = b""  # the last bytes out of the gzip stream, because seeking back starts it afresh
        self._unpacked_end = 0
        self._head: bytes | None = None
        self._unended: tuple[Place, bytes, int] | None = None  # a long line so far, not to be searched again

    def close(self) -> None:
        self._raw.close()

    def stat(self) -> os.stat_result:
        return os.fstat(self._raw.fileno())

    @property
    def bytes_read(self) -> int:
        """Of the file as it is on disk."""
        return self.place.offset if self._gzip is None else self._raw.tell()

    def head_sum(self) -> int:
        return zlib.crc32(self._bytes(0, _MARK_BYTES).partition(b"\n")[0])

    def holds(self, place: Place) -> bool:
        """Whether this is the file, or a copy of the file, that `place` was reached in."""
        if place.offset == 0:
            return True
        return self.head_sum() == place.head_sum and self._tail_sum(place.offset) == place.tail_sum

    def ends_before(self, place: Place) -> bool:
        """Whether this is a copy that was taken before `place` was reached."""
        return self.head_sum() == place.head_sum and not self._bytes(place.offset - 1, 1)

    def place_near_end(self, size: int) -> Place | None:
        """The first line that begins in the last `size` bytes; None if the file has no such short cut."""
        start = self.stat().st_size - size
        if self._gzip is not None or start <= 0 or _utf16_of(self._bytes(0, _MARK_BYTES)):
            return None
        offset = start + self._bytes(start, size).find(b"\n") + 1
        return Place(offset, UNCOUNTED, self.head_sum(), self._tail_sum(offset)) if offset > start else None

    def place_before(self, place: Place, lines: int) -> Place | None:
        """So many lines back. None if that is too far, or the file no longer holds `place`."""
        if self._gzip is not None:
            return None
        newline = "\n".encode(_utf16_of(self._bytes(0, _MARK_BYTES)) or "utf-8")
        start = max(place.offset - 2 * BLOCK_BYTES, 0)
        data = self._bytes(start, place.offset - start)
        end = len(data)
        for _ in range(lines):
            end = _after_last(newline, data, max(end - len(newline), 0))
        earlier = Place(start + end, place.line - lines, place.head_sum, self._tail_sum(start + end))
        return earlier if (end or not start) and self.holds(place) else None

    def place_after(self, passages: Iterable[bytes]) -> Place | None:
        """After the last occurrence of the first of these runs of whole lines that is near the file's end."""
        size = self.stat().st_size
        start = max(size - MAX_LINE_BYTES, 0)
        data = b"" if self._gzip is not None else b"\n"[: not start] + self._bytes(start, size - start)
        for passage in passages:
            if (at := data.rfind(b"\n" + passage)) >= 0:
                return self._place_at(start + at + len(passage) + bool(start))
        return None

    def end_if_edited(self, line: int, last_lines: bytes) -> Place | None:
        """The end, if the file has as many lines as before, and its last few have the same numbers in them."""
        size = self.stat().st_size
        ours = self._bytes(max(size - 2 * len(last_lines), 0), size).splitlines()[-last_lines.count(b"\n") :]
        if self._gzip is not None or _NUMBER.findall(b" ".join(ours)) != _NUMBER.findall(last_lines):
            return None
        return end if (end := self._place_at(size)).line == line else None

    def bytes_before(self, place: Place, most: int) -> bytes:
        return self._bytes(max(place.offset - most, 0), min(place.offset, most))

    def end(self) -> Place:
        return self._place_at(self.stat().st_size) if self._gzip is None else Place()

    def _place_at(self, offset: int) -> Place:
        return Place(offset, 1 + self.newlines(0, offset), self.head_sum(), self._tail_sum(offset))

    def newlines(self, start: int, end: int) -> int:
        blocks = (self._bytes(at, min(BLOCK_BYTES, end - at)) for at in range(start, end, BLOCK_BYTES))
        return sum(map(_lines_in, blocks))

    def read(self, *, to_end: bool, until: int | None = None) -> bytes:
        """The next whole lines. With `to_end`, a last line without a newline counts as whole.

        `until` is an offset at which a line ends.
        """
        start = self.place.offset
        if not self._head or start == 0:
            self._head = self._bytes(0, _MARK_BYTES)
        encoding = _utf16_of(self._head)
        newline = "\n".encode(encoding or "utf-8")
        data = self._bytes(start, BLOCK_BYTES if until is None else min(max(until - start, 0), BLOCK_BYTES))
        end = _after_last(newline, data)
        if end == 0 and len(data) == BLOCK_BYTES:
            data, end = self._long_line(data, newline, to_end=to_end)
        elif to_end and len(data) < BLOCK_BYTES:
            end = len(data)
        if end == 0:
            return b""
        raw = data = data[:end]
        if encoding:
            data = data.decode(encoding, errors="replace").encode()
        elif b"\0" in data and data.count(b"\0") >= _JUNK_NULS:
            self._note_junk(data.count(b"\n", 0, data.index(b"\0")))
        data = data.removeprefix(codecs.BOM_UTF8) if start == 0 else data
        data = data if data.endswith(b"\n") else data + b"\n"
        # From the bytes in hand where possible: the file may have been truncated since they were read.
        whole = len(raw) == end and (end >= _MARK_BYTES or start == 0)
        tail_sum = zlib.crc32(raw[-_MARK_BYTES:]) if whole else self._tail_sum(start + end)
        head_sum = zlib.crc32(raw[:_MARK_BYTES].partition(b"\n")[0]) if start == 0 else self.place.head_sum
        self.place = Place(start + end, self.place.line + _lines_in(data), head_sum, tail_sum)
        return data

    def _long_line(self, data: bytes, newline: bytes, *, to_end: bool) -> tuple[bytes, int]:
        """One line that is longer than a block, and its length in the file."""
        start, length = self.place.offset, len(data)
        if self._unended is not None and self._unended[0] == self.place:
            _, data, length = self._unended
        while True:
            more = self._bytes(start + length, BLOCK_BYTES)
            found = more.find(newline)
            more = more if found < 0 else more[: found + len(newline)]
            length += len(more)
            # Writing on after a truncation, without O_APPEND, leaves a gap of NULs before the next line.
            if data.endswith(_GAP):
                self._note_junk(0)
                data = b"" if data == bytes(len(data)) else data.rstrip(b"\0")
            data += more if len(data) <= MAX_LINE_BYTES else b""
            if found >= 0 or len(more) < BLOCK_BYTES:
                break
        if found < 0 and not to_end:
            self._unended = (self.place, data, length) if start else None
            return b"", 0
        self._unended = None
        if len(data) > MAX_LINE_BYTES:
            self.trouble = f"{line_named(self.place.line)} is {length:,} bytes long; only its start was read"
            data = data[:_KEPT_OF_LONG_LINE] + newline
        return data, length

    def _note_junk(self, lines_ahead: int) -> None:
        where = line_named(self.place.line + lines_ahead)
        self.trouble = self.trouble or f"{where} holds binary data or NUL bytes; the text around it was read"

    def _tail_sum(self, offset: int) -> int:
        size = min(offset, _MARK_BYTES)
        return zlib.crc32(self._bytes(offset - size, size))

    def _bytes(self, offset: int, size: int) -> bytes:
        if self._gzip is None:
            return os.pread(self._raw.fileno(), size, offset)
        try:
            self._unpack(self._gzip, offset, size)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.trouble = "the gzip data is cut short or damaged; it was read as far as it goes"
        begin = offset - (self._unpacked_end - len(self._unpacked))
        return self._unpacked[begin : begin + size]

    def _unpack(self, stream: gzip.GzipFile, offset: int, size: int) -> None:
        if offset < self._unpacked_end - len(self._unpacked):
            stream.rewind()
            self._unpacked, self._unpacked_end = b"", 0
        most = max(_ANY_RATIO_BYTES, MAX_GZIP_RATIO * self._raw.tell())
        if self._unpacked_end > most:
            self.trouble = f"it unpacks to over {MAX_GZIP_RATIO} times its size; only its start was read"
            return
        while self._unpacked_end < offset + size and (more := stream.read1(BLOCK_BYTES)):
            wanted = max(self._unpacked_end - offset + _MARK_BYTES, 0)
            self._unpacked = (self._unpacked[-wanted:] if wanted else b"") + more
            self._unpacked_end += len(more)


def line_named(number: int) -> str:
    return f"line {number:,}" if number > 0 else "a line near its end"


def _lines_in(data: bytes) -> int:
    """`count` looks at every byte; `replace` leaps from one newline to the next."""
    return len(data) - len(data.replace(b"\n", b""))


def _utf16_of(head: bytes) -> str | None:
    """By its mark. The order of the bytes is spelt out, because only the first block has the mark."""
    return _UTF16.get(head[:2])


def _after_last(newline: bytes, data: bytes, end: int | None = None) -> int:
    found = data.rfind(newline, 0, end)
    while found > 0 and found % len(newline):  # half of one UTF-16 character and half of the next
        found = data.rfind(newline, 0, found + 1)
    return 0 if found < 0 else found + len(newline)


_BYTES = 128 << 10
_LINES = 1000
_LINE_CHARS = 2000


def last_lines(path: Path) -> list[str]:
    """Raises OSError."""
    with closing(LogFile(path)) as file:
        start = 0 if path.suffix == ".gz" else max(file.stat().st_size - _BYTES, 0) & ~1
        file.place = Place(offset=start)
        data = b""
        while more := file.read(to_end=True):
            data = (data + more)[-2 * _BYTES :]
    lines = data.decode(errors="replace").split("\n")[1 if start else 0 : -1]  # the first is a fragment
    return [
        shorten(mask_secrets(printable(line[: 2 * _LINE_CHARS])), _LINE_CHARS) for line in lines[-_LINES:]
    ]
