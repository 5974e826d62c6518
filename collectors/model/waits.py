"""Lengths of time as logs and providers write them: "90 seconds", "1h 30m"."""

from collectors.model.patterns import lazy

_UNITS_S = {"ms": 0.001, "mi": 60, "m": 60, "s": 1, "h": 3600, "d": 86_400}
_AMOUNT = lazy(r"(\d+(?:\.\d+)?) ?(ms|mi|m(?!o)|s|h|d)[a-z]*")
LENGTH_OF_TIME = rf"(?:{_AMOUNT.pattern}[ ,]*)+"


def seconds_in(length: str) -> float:
    return sum(float(amount) * _UNITS_S[unit] for amount, unit in _AMOUNT.findall(length.lower()))
