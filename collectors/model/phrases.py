"""Numbers, times and lists as people say them, the same on every screen and in every message."""

import math
import time
from collections.abc import Sequence
from functools import lru_cache

_SMALL = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def percent(share: float) -> str:
    """Rounded to nearest, halves up."""
    return f"{math.floor(round(share * 100, 9) + 0.5)}%"


@lru_cache(maxsize=8192)
def grouped(count: int) -> str:
    """`f"{count:,}"`, for small numbers that come again and again: it is five times as quick."""
    return f"{count:,}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`counted(3, "stream")` is "three streams"."""
    number = _SMALL[count] if 0 <= count < len(_SMALL) else f"{count:,}"
    return f"{number} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str]) -> str:
    return "".join(items) if len(items) < 2 else f"{', '.join(items[:-1])} and {items[-1]}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def duration(seconds: float) -> str:
    """One rounded unit: "40 s", "12 min", "3 h", "5 days"."""
    seconds = max(seconds, 0)
    if seconds < 60:
        return f"{int(seconds)} s"
    if seconds < 90 * 60:
        return f"{int(seconds // 60)} min"
    if seconds < 48 * 3600:
        return f"{round(seconds / 3600)} h"
    return f"{round(seconds / 86400)} days"


def file_size(size: int) -> str:
    return (
        f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size // 1000} KB" if size >= 1000 else f"{size} bytes"
    )


def rounded(count: float) -> str:
    """As in "840", "17k" and "9.8M"."""
    if count >= 999_500:
        return f"{count / 1e6:.1f}M" if count < 9_950_000 else f"{count / 1e6:.0f}M"
    return f"{count / 1000:.0f}k" if count >= 1000 else f"{count:.0f}"


def ago(then: float, now: float) -> str:
    """An age that changes once a minute at most, so that an idle screen stays still."""
    return "under a minute ago" if now - then < 60 else f"{duration(now - then)} ago"


def clock(moment: float, now: float | None = None, *, seconds: bool = False) -> str:
    """Local time of day, with the date in front when it is not the day of `now`."""
    local = time.localtime(moment)
    of_day = time.strftime("%H:%M:%S" if seconds else "%H:%M", local)
    if now is None or time.localtime(now)[:3] == local[:3]:
        return of_day
    return f"{time.strftime('%Y-%m-%d', local)} {of_day}"
