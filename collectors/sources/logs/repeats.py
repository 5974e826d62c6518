"""Tell a stamped record that comes a second time, because a log was copied, trimmed or rewritten."""

from collections import deque
from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from collectors.correlate.clock_skew import agrees_with_now
from collectors.model.events import Evidence, Kind
from collectors.model.observation import Facts, Timing

_NOT_DIGITS = bytes(code for code in range(256) if code not in b"0123456789")
_TO_MARK = attrgetter("time", "reported_kind", "evidence", "serial")
_Unmarked = tuple[float, Kind | None, Sequence[Evidence], int]
_REMEMBERED = 2000
_BURST_S = 10.0  # equal lines with one stamp arrive within this time of each other
_OUT_OF_ORDER_S = 30.0  # writers that share a log may be this far apart


class Progress(Struct, frozen=True):
    latest_time: float | None = None
    is_repeating: bool = False  # the last record was a repeat
    behind: tuple[float, float] | None = None  # when the last record that was behind was read, and its time


class Repeats:
    def __init__(self) -> None:
        # The latest records by their time, kind and digits, which an edit tends to leave.
        # Each has its serial, and the time at which it was read.
        self._seen: dict[tuple[float, Kind | None, bytes], tuple[int, float | None]] = {}
        self._unmarked: deque[_Unmarked] = deque(maxlen=2 * _REMEMBERED)  # of the past, in order of time
        self.is_suspect = False  # the lines in hand are from a file that has been put in the log's place

    def after(self, progress: Progress, record: Facts, read_at: float | None) -> Progress:
        """Harmless to repeat for one record. `read_at` is None while the past is being read."""
        time, latest = record.time, progress.latest_time
        if time is None or record.timing is Timing.ARRIVAL:
            return Progress(latest)
        if read_at is None and (latest is None or time > latest):
            return self.note_in_order([record])
        while self._unmarked and self._unmarked[-1][0] >= time:
            its_time, kind, evidence, serial = self._unmarked.pop()
            self._seen.setdefault(_mark(its_time, kind, evidence), (serial, None))
        mark, knows_none = (
            _mark(time, record.reported_kind, record.evidence),
            not (self._seen or self._unmarked),
        )
        serial, first_read_at = self._seen.get(mark, (record.serial, None))
        is_known = serial != record.serial
        comes_late = bool(
            read_at and first_read_at and read_at - first_read_at > _BURST_S + record.resolution_s
        )
        if latest is not None and time <= latest:
            if self.is_suspect:
                is_repeat = time < latest or is_known or knows_none
            else:
                is_repeat = read_at is not None and _is_pasted(progress, record, read_at)
                is_repeat = is_repeat or (is_known and (time < latest or progress.is_repeating or comes_late))
            if is_repeat and not (record.time_is_floor and not (self.is_suspect or progress.is_repeating)):
                return Progress(latest, True, progress.behind)
        self._seen.setdefault(mark, (record.serial, read_at))
        if len(self._seen) > 2 * _REMEMBERED:
            self._seen = dict(list(self._seen.items())[-_REMEMBERED:])
        behind = (read_at, time) if read_at and latest and time < latest - _OUT_OF_ORDER_S else None
        return Progress(max(time, latest or time), behind=behind)

    def note_in_order(self, records: Sequence[Facts]) -> Progress:
        """For records of the past that are each later than any before them, and so are no repeats."""
        self._unmarked.extend(map(_TO_MARK, records))
        return Progress(records[-1].time)


def _mark(time: float, kind: Kind | None, evidence: Sequence[Evidence]) -> tuple[float, Kind | None, bytes]:
    return time, kind, evidence[0].text[:300].encode(errors="replace").translate(None, _NOT_DIGITS)


def _is_pasted(progress: Progress, record: Facts, read_at: float) -> bool:
    """A good call that comes late is kept: it may have waited in a buffer, and it speaks against a reset."""
    time = record.time or 0
    if record.reported_kind in (None, Kind.OK) or time >= (progress.latest_time or 0) - _OUT_OF_ORDER_S:
        return False
    came_at_once = (
        progress.behind is not None and progress.behind[0] == read_at and progress.behind[1] + _BURST_S < time
    )
    return came_at_once or not agrees_with_now(time, read_at)
