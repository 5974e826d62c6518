"""The span that `--since` and `--until` name."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from math import inf

from turnwatch.errors import UserError
from turnwatch.moments import is_time_of_day, parse_moment
from turnwatch.report.digest import Span


def span_of(since: str | None, until: str | None, now: float, recorded: Callable[[], Span | None]) -> Span:
    """`recorded` gives the first and last time in the files. Only a bare time of day costs that read."""
    try:
        start = parse_moment(since, now) if since else -inf
        end = parse_moment(until, now, to_its_end=True) if until else inf
    except ValueError as error:
        raise UserError(str(error)) from None
    if any(is_time_of_day(text) for text in (since, until) if text):
        recording = recorded() or Span(-inf, now)
        if until and is_time_of_day(until):
            end = _end_in(recording, until)
        if since and is_time_of_day(since):
            start = _start_in(recording, since, end)
    if start > end:
        raise UserError("--since is later than --until. Swap them.")
    return Span(start, end)


def span_text(span: Span) -> str:
    ends = (("from", span.since), ("up to", span.until))
    return " ".join(f"{word} {_written(moment)}" for word, moment in ends if abs(moment) < inf)


def _written(moment: float) -> str:
    try:
        return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M:%S}"
    except (ValueError, OverflowError, OSError):  # a duration that reaches back before the year 1
        return "long ago"


def _end_in(recording: Span, text: str) -> float:
    """Its last occurrence in the recording; if there is none, the one on the recording's last day."""
    end = parse_moment(text, recording.until, to_its_end=True)
    is_too_early = end < recording.since and _day(end) < _day(recording.until)
    return _a_day_after(end) if is_too_early else end


def _start_in(recording: Span, text: str, end: float) -> float:
    """Likewise, or on its first day. In `--since 23:00 --until 06:00`, it is the one before that end."""
    start = parse_moment(text, min(recording.until, end))
    is_too_early = start < recording.since and _day(start) < _day(recording.since)
    return _a_day_after(start) if is_too_early and _a_day_after(start) <= end else start


def _day(moment: float) -> date:
    return date.fromtimestamp(moment)


def _a_day_after(moment: float) -> float:
    """By the wall clock, on which a day may have 23 or 25 hours."""
    return (datetime.fromtimestamp(moment) + timedelta(days=1)).timestamp()
