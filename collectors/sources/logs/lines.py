"""The lines of one stream that are still needed: some to look back on, then those not yet consumed."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from collectors.parse.envelopes import Lines
from collectors.parse.prefixes import is_continuation, record_start
from collectors.sources.logs.prefilter import Prefilter

LOOK_BACK_BYTES = 32 << 10
_LOOK_BACK_LINES = 200
_LINE_START_BYTES = 300


class Origin(NamedTuple):
    """Where a run of lines came from."""

    serial: int  # of its first line
    path: str
    numbers: Sequence[int]
    read_at: float | None


class LineSpan(Struct, array_like=True, gc=False):
    """A line and the indented lines under it."""

    start: int
    stop: int
    serial: int


class Skim(Struct, array_like=True):
    """What a search of the unconsumed lines found."""

    records: list[LineSpan]
    end: int
    end_serial: int


class LineBuffer:
    """Offsets are into `data`. A serial counts all the lines of the stream, through rotations."""

    def __init__(self) -> None:
        self.data = b""
        self.start = 0  # of what is not yet consumed
        self.serial = 0  # of the line at `start`
        self.dropped = 0  # how many bytes of the stream came before `data`
        self.origins: list[Origin] = []

    def append(self, path: str, lines: Lines, now: float | None) -> None:
        self.origins.append(
            Origin(self.serial + self.data.count(b"\n", self.start), path, lines.numbers, now)
        )
        self.data += lines.data

    def consume(self, skim: Skim) -> None:
        end, self.serial = skim.end, skim.end_serial
        keep = self.data.rfind(b"\n", 0, max(end - LOOK_BACK_BYTES, 0)) + 1
        self.data, self.start, self.dropped = self.data[keep:], end - keep, self.dropped + keep
        first_kept = self.serial - self.data.count(b"\n", 0, self.start)
        while len(self.origins) > 1 and self.origins[1].serial <= first_kept:
            del self.origins[0]

    def origin_of(self, serial: int) -> Origin:
        if serial >= self.origins[-1].serial:
            return self.origins[-1]
        return self.origins[bisect_right(self.origins, serial, key=lambda origin: origin.serial) - 1]

    def last_record_start(self) -> int:
        return record_start(self.data, len(self.data) - 1, self.start)

    def skim(self, prefilter: Prefilter, end: int) -> Skim:
        """The unconsumed records before `end` in which the prefilter finds something."""
        data, counted, serial, records = self.data, self.start, self.serial, []
        for start, stop in prefilter.records(data, self.start, end):
            serial, counted = serial + data.count(b"\n", counted, start), start
            records.append(LineSpan(start, stop, serial))
        return Skim(records, end, serial + data.count(b"\n", counted, end))

    def records_between(self, start: int, end: int, most: int) -> int:
        count = 0
        while start < end and count <= most:
            count += not is_continuation(self.data, start)
            start = self.data.index(b"\n", start) + 1
        return count

    def lines_between(self, start: int, end: int, end_serial: int) -> list[LineSpan]:
        """The first line of each record."""
        spans, serial = [], end_serial - self.data.count(b"\n", start, end)
        while start < end:
            stop = self.data.index(b"\n", start) + 1
            if not is_continuation(self.data, start):
                spans.append(LineSpan(start, stop, serial))
            start, serial = stop, serial + 1
        return spans

    def lines_before(self, end: int, floor: int = 0) -> Iterator[str]:
        """The start of each line before `end`, nearest first."""
        floor = max(floor, end - LOOK_BACK_BYTES, 0)
        for _ in range(_LOOK_BACK_LINES):
            start = self.data.rfind(b"\n", 0, max(end - 1, 0)) + 1
            if end <= 0 or start < floor:
                return
            yield self.data[start : min(end - 1, start + _LINE_START_BYTES)].decode(errors="replace")
            end = start
