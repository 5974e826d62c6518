"""Durations, counts and shares as people write them. No message repeats what it was given."""

import math
import re

_SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        7 * 86400: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_NUMBER = r"\d{1,12}(?:\.\d+)?"
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
_GROUPED = re.compile(r"\d{1,12}|\d{1,3}(?:[,_ ]\d{3}){1,3}")
_SCALED = re.compile(rf"({_NUMBER}) ?([km])")


def parse_duration(text: str | float) -> float:
    """Seconds in "60s", "1h30m" or "90d". A bare number is seconds. Raises `ValueError`."""
    spelled = str(text).strip().lower()
    if re.fullmatch(_NUMBER, spelled):
        return float(spelled)
    parts = _PART.findall(spelled)
    if not parts or _PART.sub("", spelled) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError('expected a duration such as "60s", "30m", "1h30m" or "90d"')
    return math.fsum(float(number) * _SECONDS[unit] for number, unit in parts)


def parse_count(text: str | int) -> int:
    """200000, "200,000" or "200k". Raises `ValueError`."""
    spelled = str(text).strip().lower()
    if _GROUPED.fullmatch(spelled):
        return int(re.sub(r"\D", "", spelled))
    if scaled := _SCALED.fullmatch(spelled):
        return round(float(scaled[1]) * (1_000 if scaled[2] == "k" else 1_000_000))
    raise ValueError("expected a whole number above zero, such as 3 or 200_000")


def parse_share(text: str | float) -> float:
    """0.9, or the same as "90%". Raises `ValueError`."""
    if found := re.fullmatch(rf"({_NUMBER})\s*(%?)", str(text).strip()):
        share = float(found[1]) / (100 if found[2] else 1)
        if 0 < share < 1:
            return share
    raise ValueError('expected a share below the whole, such as "90%" or 0.9')
