"""Numbers that stand beside their names with no `=` or `:`: "prompt 900 | out 12", "900 in / 12 out"."""

from collections.abc import Iterable

from collectors.model.patterns import lazy
from collectors.parse.fields import Fields, parse_number
from collectors.profiles.names import COUNTABLE, slot_of

_SMALLEST_PROMPT = 50
_NUMBER = r"(?<![\w.:=#-])(\d+(?:,\d{3})*(?:\.\d+)?k?)(?![\w.:%-]\w|[\w%])"
_NAME_FIRST = lazy(rf"\b([A-Za-z_]+(?: (?:tok\w*|calls))?) {_NUMBER}( ?chars\b)?")
_NAMED_LENGTH = lazy(rf"[|,;(] ?([A-Za-z]+) {_NUMBER} ?chars\b")
_SIGN = lazy(
    r"(?i)\dk? (?:tok|in\b|out\b|chars|tool|prompt|input|ctx|reason|think)|(?:tok\w*|prompt|input|\bin) \d"
)
_NAMED_ALREADY = lazy(
    r"\w*_\w+: ?\d[\d,]*|\b[a-z]+[A-Z]\w*: ?\d[\d,]*"
)  # "reasoning_tokens: 532 tool_calls: 0"
_NUMBER_FIRST = lazy(rf"{_NUMBER} ([A-Za-z_]+(?: (?:of |in )?[A-Za-z_]+)?)")


def is_worth_tallying(words: str) -> bool:
    return _SIGN.search(words, 0, 600) is not None


def tallies_in(words: str) -> Fields:
    """A line keeps to one order, so whichever explains more of its numbers is the right one."""
    words = _NAMED_ALREADY.sub("|", words[:600])
    # With a name before it and a unit after it, a number is plain in either order.
    lengths = _kept((f"{name} chars", number) for name, number in _NAMED_LENGTH.findall(words))
    words = _NAMED_LENGTH.sub("|", words) if lengths else words
    name_first = _kept(
        (f"{name} chars" if unit else name, number) for name, number, unit in _NAME_FIRST.findall(words)
    )
    number_first = _kept((_longest_known(name), number) for number, name in _NUMBER_FIRST.findall(words))
    return max(number_first, name_first, key=len) | lengths


def _longest_known(name: str) -> str:
    return name if slot_of(name) in COUNTABLE else name.partition(" ")[0]


def _kept(pairs: Iterable[tuple[str, str]]) -> Fields:
    fields = {
        name: parse_number(number) for name, number in reversed(list(pairs)) if slot_of(name) in COUNTABLE
    }
    if "in" in fields and (
        len(fields) == 1 or fields["in"] < _SMALLEST_PROMPT
    ):  # "done in 414 ms", "3 in 4 out"
        return {}
    return fields
