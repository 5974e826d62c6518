"""Lengths of time as logs and providers write them: "90 seconds", "1h 30m"."""

from collectors.model.patterns import lazy

_UNITS_S = {"m": 60, "s": 1, "h": 3600, "d": 86_400}
_AMOUNT = lazy(
    r"(\d+(?:\.\d+)?) ?(ms|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)(?![a-z])"
)
LENGTH_OF_TIME = rf"(?:{_AMOUNT.pattern}(?:[ ,:]*and |[ ,:]*))+"


def seconds_in(length: str) -> float:
    amounts = _AMOUNT.findall(length.lower())
    return sum(float(amount) * (0.001 if unit == "ms" else _UNITS_S[unit[0]]) for amount, unit in amounts)
