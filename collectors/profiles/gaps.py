"""Find the numbers and ids in a text, and say how other values follow from them.

Texts are taken many at a time. A column holds what one gap, or one fact, is in each of them.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import combinations, repeat
from operator import mod
from typing import Any

from collectors.model.patterns import lazy
from collectors.parse.fields import parse_number
from collectors.profiles.free_text import FENCE, FREE_TEXT

Column = Sequence[str]
Formula = Callable[[Sequence[Column]], Iterable[Any]]  # from the columns of the gaps

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_AFTER_ID = "|".join(
    rf"(?<=(?i:id){after})"
    for after in ("=", ": ", """[=:]["']""", """["']:["']""", """: ["']""", """["']: ["']""")
)
# As in Base64 for URLs. One with a provider's prefix keeps that in the wording.
_MIXED_ID = r"(?![a-z]{2,8}[-_])(?=[\w-]*[0-9])(?=[\w-]*[A-Z])(?=[\w-]*[a-z])[A-Za-z0-9_-]"
_TOKEN = lazy(
    rf"""(?x)( {FENCE}[^{FENCE}]*{FENCE} | {_UUID} | (?<=[="'\ ]) (?-x:{_AFTER_ID}) {_MIXED_ID}{{8,64}}+ (?![\w-])
    | (?<![0-9/]) [0-9]++ (?:,[0-9]{{3}})*+ (?=/[0-9,]++(?!/)) | (?<=[0-9]) /[0-9]++ (?:,[0-9]{{3}})*+  # 900/8192
    | (?<![A-Za-z0-9]) (?=[A-Za-z]*+[0-9]) (?![0-9]++(?![A-Za-z])) (?:[A-Za-z0-9]{{16,}} | [0-9a-f]{{6,}}\b)
    | [0-9]++ (?:[-/:T.,][0-9]++ | \ [0-9]{{2}}:[0-9]{{2}})* (?:Z\b | \+[0-9:]{{4,5}})? )"""
)
WHOLE = r"[1-9][0-9]{0,7}+"
COUNTS = (WHOLE, r"[1-9][0-9]?(?:[0-9]|,[0-9]{3})?,[0-9]{3}")  # both stay below MAX_TOKENS
_OF_ANY_LENGTH = (
    *COUNTS,
    r"(?=[0.]*[1-9])[0-9]{1,10}\.[0-9]{1,20}",
    _UUID,
)
_KIND = lazy("|".join(f"({pattern})" for pattern in _OF_ANY_LENGTH))
_HEX = lazy(r"[0-9a-f]+")
_OF_MIXED_ID = lazy(f"{_MIXED_ID}{{8,}}")
_DIGITS = lazy(r"[0-9]+")
_NAME_AT_END = lazy(r"""([\w.]+)\\?["']?\s?[:=]\s?\\?["']?$""")
_READERS: tuple[Callable[[str], float], ...] = (
    int,
    float,
    parse_number,
    lambda text: int(text) / 1000,
    lambda text: parse_number(f"{text}k"),
)
_LONG_ID_CHARS = 16
_MOST_ADDED = 3


def split(text: str) -> tuple[tuple[str, ...], list[str]]:
    """The wording, and the numbers, times, ids and fenced texts that stand between its parts."""
    parts = _TOKEN.split(text)
    return tuple(parts[::2]), parts[1::2]


def pattern_of(token: str) -> str:
    """It matches the tokens of the same kind. Zero is a kind of its own, because it says "none"."""
    if is_free_text(token):
        return FREE_TEXT
    if not token.strip("0."):
        return re.escape(token)
    if kind := _KIND.fullmatch(token):
        return _OF_ANY_LENGTH[(kind.lastindex or 1) - 1]
    if _OF_MIXED_ID.fullmatch(token) and not (token.isalnum() and len(token) >= _LONG_ID_CHARS):
        return f"{_MIXED_ID}{{{len(token)}}}"
    if is_id(token):
        characters = "[0-9a-f]" if _HEX.fullmatch(token) else "(?=[A-Za-z]*[0-9])[A-Za-z0-9]"
        return f"{characters}{{{len(token)}}}"
    return _DIGITS.sub(lambda digits: f"[0-9]{{{len(digits[0])}}}", re.escape(token))


def is_free_text(token: str) -> bool:
    return token.startswith(FENCE)


def is_id(token: str) -> bool:
    return (token.isalnum() and not token.isdigit()) or _OF_MIXED_ID.fullmatch(token) is not None


@lru_cache(maxsize=1024)
def name_at_end(wording: str) -> str:
    """Of the field whose value comes next, or "" if it is no field's."""
    found = _NAME_AT_END.search(wording[-60:])
    return found[1] if found else ""


def text_formula(texts: Sequence[str], gaps: Sequence[Column]) -> Formula | None:
    """For a text that is made of fixed words and of the gaps."""
    wordings, tokens = zip(*map(split, texts), strict=True)
    if len(set(wordings)) > 1:
        return None
    first, *others = (part.replace("%", "%%") for part in wordings[0])
    form, used = first, []
    for column, after in zip(zip(*tokens, strict=True), others, strict=True):
        if column in gaps:
            used.append(gaps.index(column))
        elif len(set(column)) > 1:
            return None
        form += ("%s" if column in gaps else column[0].strip(FENCE).replace("%", "%%")) + after
    if not used:
        return lambda columns: repeat(texts[0].replace(FENCE, ""))
    return lambda columns: map(mod, repeat(form), zip(*(columns[at] for at in used), strict=True))


def copy_formula(values: Sequence[Any], gaps: Sequence[Column]) -> Formula | None:
    """For a value that one gap gives."""
    for reader in _READERS:
        for at, column in enumerate(gaps):
            if _gives(reader, column, values):
                return lambda columns: map(reader, columns[at])
    return None


def _gives(reader: Callable[[str], Any], column: Column, values: Sequence[Any]) -> bool:
    try:
        return all(
            (read := reader(token)) == value and type(read) is type(value)
            for token, value in zip(column, values, strict=True)
        )
    except (ValueError, OverflowError):
        return False


def sum_formula(values: Sequence[int], gaps: Sequence[Column], among: Sequence[int]) -> Formula | None:
    """For the sum of some of the gaps `among`, and of numbers that are a part of the wording."""
    for count in range(1, _MOST_ADDED + 1):
        for added in combinations(among, count):
            sums = _sums(gaps, added, 0)
            if len(rests := {value - total for value, total in zip(values, sums, strict=True)}) == 1:
                return lambda columns: _sums(columns, added, min(rests))
    return None


def _sums(columns: Sequence[Column], added: Sequence[int], rest: int) -> Iterable[int]:
    return map(sum, zip(*(map(int, columns[at]) for at in added), strict=True), repeat(rest))
