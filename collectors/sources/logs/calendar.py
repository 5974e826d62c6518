"""Find the day on which a log began, when its stamps give only the time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from collectors.model.patterns import lazy
from collectors.parse.envelopes import cleaned
from collectors.parse.timestamps import DAY_S, Clock, Zone
from collectors.sources.tail import Tail

_TIME_OF_DAY = lazy(rb"^\[?(\d\d?):(\d\d):(\d\d)(?:[.,]\d+)?(?: ?([AaPp])[Mm])?", re.MULTILINE)
_WRITTEN_WITHIN_S = 120


def times_of_day(data: bytes) -> Iterator[float]:
    for hour, minute, second, half in _TIME_OF_DAY.findall(data):
        hours = int(hour) % 12 + (12 if half in b"pP" else 0) if half else int(hour)
        yield hours * 3600 + int(minute) * 60 + int(second)


class Calendar:
    """Shared by one agent's logs, so that their days agree even when they are a guess."""

    def __init__(self, zone: Zone, started_at: float | None) -> None:
        self._zone = zone
        self._start_wall_s = None if started_at is None else zone.wall(started_at)

    def clock_for(self, path: Path, sample: bytes, written_at: float, *, is_end: bool = False) -> Clock:
        """The sample is the log's start or, with `is_end`, its last lines."""
        first = next(times_of_day(cleaned(sample[:16_384])), None)
        if first is None:
            return Clock(near=written_at)
        span_s = _span_s([sample] if is_end else _blocks_of(path), first)
        written = self._zone.wall(written_at)
        since_last_stamp = (written - first - span_s + 2) % DAY_S - 2
        start = written - since_last_stamp - span_s
        # A copied file has lost its time. Then it began after PM2 started the app, or with its sibling.
        if since_last_stamp > _WRITTEN_WITHIN_S and self._start_wall_s is not None:
            earliest = self._start_wall_s - 600
            start = earliest + (first - earliest) % DAY_S
        if self._start_wall_s is None or since_last_stamp <= _WRITTEN_WITHIN_S:
            self._start_wall_s = start
        return Clock(near=written_at, last_wall_s=start, dateless=True)


def _blocks_of(path: Path) -> Iterator[bytes]:
    with closing(Tail(path)) as tail:
        while block := tail.read(to_end=True):
            yield block.data


def _span_s(blocks: Iterable[bytes], first: float) -> float:
    clock = Clock(near=0, last_wall_s=first)
    last = first
    for data in blocks:
        for of_day_s in times_of_day(cleaned(data)):
            last = clock.pass_time_of_day(of_day_s)
    return last - first
