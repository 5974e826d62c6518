"""Times as people type them: `17:58`, `2026-03-10 17:58`, `2026-03-10`, `2h`."""

import re
from datetime import datetime, time, timedelta

from collectors.model.patterns import lazy
from turnwatch.config.values import parse_duration

_TIME_OF_DAY = lazy(r"(\d\d?):(\d\d)(?::(\d\d))?")
FORMS = "17:58, 2026-03-10, '2026-03-10 17:58' or 2h (ago)"


def is_time_of_day(text: str) -> bool:
    return _TIME_OF_DAY.fullmatch(text.strip()) is not None


def parse_moment(text: str, now: float, *, to_its_end: bool = False) -> float:
    """A time of day is its latest occurrence up to `now`. Raises ValueError.

    With `to_its_end`, 17:58 means the end of that minute, and a date the end of that day.
    """
    text = text.strip()
    try:
        if of_day := _TIME_OF_DAY.fullmatch(text):
            today = datetime.fromtimestamp(now).date()
            hour, minute, second = map(int, of_day.groups("0"))
            moment = datetime.combine(today, time(hour, minute, second))
            moment -= timedelta(days=moment.timestamp() > now)
        elif text[:4].isdigit() and text[4:5] == "-":
            moment = datetime.fromisoformat(text)
        elif not text.isdigit():
            return now - parse_duration(text.removesuffix("ago").strip())
        else:
            raise ValueError
        length_s = (86_400, 60, 1)[min(re.sub(r"[-+]\d\d:\d\d$", "", text).count(":"), 2)]
        return moment.timestamp() + (length_s - 0.001 if to_its_end else 0)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time. Write it like {FORMS}.") from None
