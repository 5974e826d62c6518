"""Time stamps as programs write them, and the clock that turns them into moments."""

import re
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from enum import IntEnum, auto
from functools import lru_cache
from itertools import repeat
from math import inf
from operator import sub

from msgspec import Struct, structs

from collectors.model.observation import Moment, Timing
from collectors.model.patterns import lazy

DAY_S = 86_400
_QUARTER_S = 900
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},? )?"
    rf"(?:{_MONTH}  ?\d\d?(?:,? \d{{4}})?|\d\d?[-/ ]{_MONTH}[-/ ]\d{{4}})"
)
_ZONE = r"z\b| ?(?:utc|gmt)(?:[-+]\d\d:?\d\d)?| ?[-+]\d\d:?\d\d(?!\d)"
_SECONDS = r":\d\d(?:[.,:]\d{1,9})?"
_BEFORE_PM = "(?: |\u202f)?"  # JavaScript's toLocaleString() writes a narrow space
_AFTER_TIME = rf"(?:{_BEFORE_PM}[ap]m\b)?(?:{_ZONE})?"
_MAY_BE_A_STAMP = r"(?=\w[^:\n]{0,44}+:\d)"  # a quick way out for most text
# No groups, so that other patterns can embed it. A time alone needs seconds, to tell it from prose.
STAMP = (
    rf"(?i:{_MAY_BE_A_STAMP}(?:(?:{_DATE})(?:[t_:]|,? |,? - )\d\d?:\d\d(?:{_SECONDS})?{_AFTER_TIME}(?: 20\d\d\b)?"
    rf"|\d\d?:\d\d{_SECONDS}{_AFTER_TIME}))"
)
_PARTS = lazy(
    rf"(?:(?P<date>{_DATE})(?:[t_:]|,? |,? - ))?(?P<hour>\d\d?):(?P<minute>\d\d)"
    rf"(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?(?:{_BEFORE_PM}(?P<half>[ap])m)?"
    rf"(?P<zone>{_ZONE})?(?: (?P<year>20\d\d)\b)?",
    re.IGNORECASE,
)
_SQLITE_NOW = lazy(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_ISO_MARKS = ("T:", " :")  # after the date, and after the minutes
_BETWEEN_CLOCK_CHANGES_S = 20 * DAY_S
_EPOCH = datetime(1970, 1, 1)
_EARLIEST_S, _LATEST_S = 946_684_800, 4_102_444_800  # the years 2000 and 2100


class DatePart(IntEnum):
    FULL = auto()
    NO_YEAR = auto()
    NO_DATE = auto()


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    wall_s: float  # what the clock on the wall showed, counted as if it were UTC
    offset_s: int | None  # None when the stamp has no zone
    resolution_s: float
    date_part: DatePart = DatePart.FULL
    other_wall_s: float | None = None  # 03/04/2026 read the other way round


def parse_stamp(text: str) -> Stamp | None:
    if text[10:17:6] not in _ISO_MARKS:
        return _parse_any_stamp(text)
    try:  # the commonest form, several times as fast
        moment = datetime.fromisoformat(text)
    except ValueError:
        return _parse_any_stamp(text)
    if moment.tzinfo is None:
        wall_s, offset_s = (moment - _EPOCH).total_seconds(), None
    elif moment.tzinfo is UTC:
        wall_s, offset_s = moment.timestamp(), 0
    else:
        wall_s = moment.replace(tzinfo=UTC).timestamp()
        offset_s = round(wall_s - moment.timestamp())
    is_plausible = _EARLIEST_S <= wall_s < _LATEST_S
    return Stamp(wall_s, offset_s, 0.0 if text[19:20] in (".", ",") else 1.0) if is_plausible else None


@lru_cache(maxsize=64)
def _parse_any_stamp(text: str) -> Stamp | None:
    parts = _PARTS.match(text)
    if parts is None:
        return None
    hour, minute, second = int(parts["hour"]), int(parts["minute"]), int(parts["second"] or 0)
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] in "pP" else 0)
    if hour > 24 or minute > 59 or second > 60:
        return None
    of_day = hour * 3600 + minute * 60 + second + float("0." + (parts["fraction"] or "0"))
    resolution = 0.0 if parts["fraction"] else 1.0 if parts["second"] else 60.0
    offset = _offset(parts["zone"]) if parts["zone"] else None
    if parts["date"] is None:
        return Stamp(of_day, offset, resolution, DatePart.NO_DATE)
    date_part, days = _midnights(parts["date"].lower(), parts["year"])
    if not days:
        return None
    return Stamp(days[0] + of_day, offset, resolution, date_part, days[1] + of_day if len(days) > 1 else None)


def stamp_of_value(value: object) -> Stamp | None:
    """A field or a column: text, or a count of seconds, milli-, micro- or nanoseconds since 1970."""
    if isinstance(value, str):
        if ":" in value or not value.replace(".", "", 1).isdecimal():
            return parse_stamp(value[:60])
        value = float(value[:30])
    if isinstance(value, int | float) and 0 < value < 1e19:
        for per_second in (1, 1e3, 1e6, 1e9):
            if _EARLIEST_S < value / per_second < _LATEST_S:
                return Stamp(value / per_second, 0, 1.0 if per_second == 1 and value % 1 == 0 else 0.0)
    return None


def _is_sqlite_now(cell: object) -> bool:
    """Whether it is written like SQLite's CURRENT_TIMESTAMP, which is in UTC."""
    return isinstance(cell, str) and len(cell) == 19 and _SQLITE_NOW.fullmatch(cell) is not None


def _offset(zone: str) -> int:
    digits = "".join(filter(str.isdigit, zone)) or "0000"
    seconds = int(digits[:2]) * 3600 + int(digits[2:]) * 60
    return -seconds if "-" in zone else seconds


@lru_cache(maxsize=64)
def _midnights(date: str, trailing_year: str | None) -> tuple[DatePart, list[float]]:
    """Every day that the text can mean, the likelier first."""
    numbers = [int(number) for number in re.findall(r"\d+", date)]
    named = re.search("|".join(_MONTHS), date)
    date_part = DatePart.FULL
    if named:
        year = numbers[1] if len(numbers) > 1 else int(trailing_year or 0)
        date_part = DatePart.FULL if year else DatePart.NO_YEAR
        readings = [(year or 2000, _MONTHS.index(named[0]) + 1, numbers[0])]
    elif numbers[0] > 999:
        readings = [(numbers[0], numbers[1], numbers[2])]
    else:
        first, second, year = numbers
        year += 2000 if year < 100 else 0
        readings = [(year, second, first)] + (
            [] if "." in date or first == second else [(year, first, second)]
        )
    days = [_midnight(*reading) for reading in readings]
    return date_part, [day for day in days if day is not None]


def _midnight(year: int, month: int, day: int) -> float | None:
    try:
        moment = datetime(year, month, day, tzinfo=UTC).timestamp()
    except ValueError:
        return None
    return moment if _EARLIEST_S <= moment < _LATEST_S else None


class Zone:
    """Converts between moments and the wall clock of one place; by default, this machine's."""

    def __init__(self, place: tzinfo | None = None) -> None:
        self._place = place
        self._from_s, self._offsets = -inf, (0.0, 0.0)  # of the quarter of an hour that was last asked for

    def moments(self, wall_s: float) -> tuple[float, float]:
        """The two differ in the hour that repeats when the clocks go back."""
        if not self._from_s <= wall_s < self._from_s + _QUARTER_S:
            self._from_s = wall_s - wall_s % _QUARTER_S
            self._offsets = self._offsets_from(self._from_s)
        first, second = self._offsets
        return wall_s - first, wall_s - second

    def wall(self, moment: float) -> float:
        shown = datetime.fromtimestamp(moment, self._place)
        return shown.replace(tzinfo=UTC).timestamp()

    def _offsets_from(self, wall_s: float) -> tuple[float, float]:
        shown = datetime.fromtimestamp(wall_s, UTC).replace(tzinfo=self._place)
        first, second = wall_s - shown.timestamp(), wall_s - shown.replace(fold=1).timestamp()
        return first, min(first, second)


def times_of(stamps: Sequence[str], zone: Zone) -> tuple[list[float], Timing, float] | None:
    """Of stamps in one form, with their timing and resolution. None if one needs a `Clock` to be read."""
    try:
        moments = list(map(datetime.fromisoformat, stamps)) if stamps[0][10:17:6] in _ISO_MARKS else []
    except ValueError:
        moments = []
    read = list(map(stamp_of_value, (min(stamps), max(stamps)) if moments else stamps))
    plain = [one for one in read if one and one.date_part is DatePart.FULL and one.other_wall_s is None]
    if len(plain) < len(read) or len({(one.offset_s is None, one.resolution_s) for one in plain}) > 1:
        return None
    if plain[0].offset_s is not None:
        zoned = (
            map(datetime.timestamp, moments)
            if moments
            else (one.wall_s - (one.offset_s or 0) for one in plain)
        )
        return list(zoned), Timing.ZONED, plain[0].resolution_s
    walls = list(map(timedelta.total_seconds, map(sub, moments, repeat(_EPOCH)))) or [
        one.wall_s for one in plain
    ]
    first, last = min(walls), max(walls)
    offsets = {round(wall - moment) for wall in (first, last) for moment in zone.moments(wall)}
    if len(offsets) > 1 or last - first > _BETWEEN_CLOCK_CHANGES_S:
        return None
    return list(map(sub, walls, repeat(offsets.pop()))), Timing.LOCAL, plain[0].resolution_s


class Clock(Struct):
    """Fills in what one file's stamps leave out, from the stamps before them."""

    near: float  # a moment close to the file's end, such as when it was last written
    last_wall_s: float | None = None
    last_moment: float | None = None
    guessed_day_order: bool = False
    dateless: bool = False  # every line has to be looked at, to count the midnights

    def read(self, stamp: Stamp, zone: Zone, now: float | None = None) -> Moment:
        """Move on to this stamp. `now` is given for a line that was written this instant."""
        is_plain = stamp.date_part is DatePart.FULL and stamp.other_wall_s is None
        self.last_wall_s = wall = stamp.wall_s if is_plain else self._wall(stamp, zone, now)
        if stamp.offset_s is not None:
            time, timing = wall - stamp.offset_s, Timing.ZONED
        else:
            (time, repeated), timing = zone.moments(wall), Timing.LOCAL
            if repeated != time and self.last_moment is not None and time < self.last_moment - 60:
                time = repeated
        if stamp.date_part is DatePart.NO_DATE:
            timing = Timing.DATELESS if now is None else Timing.LOCAL
        self.last_moment = time
        return Moment(time, timing, stamp.resolution_s)

    def read_in_row(self, stamp: Stamp, cells: Iterable[object], zone: Zone) -> Moment:
        """Beside a CURRENT_TIMESTAMP cell, a stamp with no zone is likely in UTC too."""
        if stamp.offset_s is not None or not any(map(_is_sqlite_now, cells)):
            return self.read(stamp, zone)
        return self.read(structs.replace(stamp, offset_s=0), zone)._replace(timing=Timing.LOCAL)

    def pass_time_of_day(self, of_day_s: float) -> float:
        """Move on to a stamp that has no date. Going back by over an hour means that midnight has passed."""
        assert self.last_wall_s is not None
        earliest = self.last_wall_s - 3660
        self.last_wall_s = earliest + (of_day_s - earliest) % DAY_S
        return self.last_wall_s

    def _wall(self, stamp: Stamp, zone: Zone, now: float | None) -> float:
        if stamp.date_part is DatePart.NO_DATE:
            self.dateless = True
            return self._wall_of_time(stamp.wall_s, zone, now)
        if stamp.date_part is DatePart.NO_YEAR:
            latest = (now or self.near) + 2 * DAY_S
            _, month, day = time.gmtime(stamp.wall_s)[:3]
            year = time.gmtime(latest).tm_year
            days = (_midnight(year - back, month, day) for back in range(5))
            midnight = next((day for day in days if day is not None and day <= latest), None)
            return stamp.wall_s if midnight is None else midnight + stamp.wall_s % DAY_S
        if stamp.other_wall_s is None:
            return stamp.wall_s
        self.guessed_day_order = self.guessed_day_order or (self.last_wall_s is None and now is None)
        near = now or self.last_wall_s or self.near
        future = (now or self.near) + DAY_S
        return min(stamp.wall_s, stamp.other_wall_s, key=lambda wall: (wall > future, abs(wall - near)))

    def _wall_of_time(self, of_day_s: float, zone: Zone, now: float | None) -> float:
        if now is not None or self.last_wall_s is None:
            wall = zone.wall(now or self.near)
            nearest = wall + (of_day_s - wall + DAY_S / 2) % DAY_S - DAY_S / 2
            if self.last_wall_s is None or abs(nearest - wall) < 120:
                return nearest
        return self.pass_time_of_day(of_day_s)
