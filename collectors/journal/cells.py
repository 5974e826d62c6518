"""Sort a journal's cells into those that mean the same whatever their value, and those that do not."""

import re
from collections.abc import Sequence
from enum import Enum
from typing import Any

from collectors.patterns import lazy
from collectors.reading.fields import MAX_TOKENS, PROVIDER_ID
from collectors.reading.names import COUNTABLE, role_of
from collectors.reading.roles import TIMES, Role
from collectors.reading.stamps import stamp_of_value
from collectors.text import mask_secrets


class Sort(Enum):
    COUNT = 1
    PROSE = 2
    NAME = 3
    REPLY_ID = 4
    TIME = 5
    SQL_TIME = 6
    OTHER = 7  # it has to be read by itself

    __hash__ = object.__hash__  # an Enum's own is slow


_COUNT, _PROSE, _OTHER = Sort.COUNT, Sort.PROSE, Sort.OTHER
_COUNTS = COUNTABLE | {Role.TURN, Role.ATTEMPT, Role.CALL_ID, Role.DURATION_MS, Role.TOTAL, None}
_SPOKEN = frozenset({Role.REPLY, Role.CONTENT, Role.REASONING, Role.TOOL_RESULTS, Role.QUOTED})
_ISO = lazy(r"20[0-9-]{8}[T ][0-9:]{8}(?:\.[0-9]{1,9})?(?:Z|[-+][0-9:]{5})?")
_SQLITE_NOW = lazy(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")  # CURRENT_TIMESTAMP, which is in UTC
_PLAIN_NAME = lazy(r"[\w-]{1,80}", re.ASCII)
_MAX_LITERAL = 200


def sorts_in(name: str, column: Sequence[Any]) -> Sequence[object]:
    """For each cell its `Sort`, or else a value that is equal for equal cells."""
    role, types = role_of(name), set(map(type, column))
    if not types <= {int, str, type(None)}:
        return [_time(cell) if role in TIMES and type(cell) is float else _OTHER for cell in column]
    if role in TIMES:
        is_plain = types == {str} and all(map(_ISO.fullmatch, column)) and 19 not in map(len, column)
        return [Sort.TIME] * len(column) if is_plain else list(map(_time, column))
    if role in _COUNTS and types == {int} and min(column) > 0 and max(column) < MAX_TOKENS:
        return [_COUNT] * len(column)
    if role in _COUNTS and str not in types:
        return [_COUNT if cell and 0 < cell < MAX_TOKENS else cell for cell in column]
    if role in _SPOKEN and int not in types:
        return _prose(column, may_think=role in (Role.REPLY, Role.CONTENT))
    if role in (Role.SESSION, Role.CALL_ID):
        return list(map({cell: _name(cell) for cell in set(column)}.__getitem__, column))
    if any(type(cell) is str and len(cell) > _MAX_LITERAL for cell in set(column)):
        return [_OTHER if type(cell) is str and len(cell) > _MAX_LITERAL else cell for cell in column]
    return column


def stand_in(sort: object, cell: Any, place: int, trial: int) -> Any:
    """Another cell of the same sort. Across a row, the trials fall, rise, are a status, and are the least."""
    size = (9_000_000 - 1_013 * place, 11 + place, 503, 1)[trial]
    if sort is Sort.COUNT:
        return size
    if sort is Sort.PROSE:
        return f" {'a' * (size % 9_973)} "
    if sort in (Sort.NAME, Sort.REPLY_ID):
        return f"{'msg_' * (sort is Sort.REPLY_ID)}n{size}"
    if sort in (Sort.TIME, Sort.SQL_TIME):
        return (
            f"{2010 + size % 80}{cell[4:5]}01-01{cell[10:]}"
            if isinstance(cell, str)
            else _shifted(cell, size)
        )
    return cell


def is_sqlite_now(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) == 19 and _SQLITE_NOW.fullmatch(cell) is not None


def _shifted(moment: float, size: int) -> float:
    return moment + size % 9_973 * (1 + int(moment) // 2_000_000_000)


def _prose(column: Sequence[str | None], *, may_think: bool) -> list[object]:
    """Not what may be JSON, a number, blank, or hold its reasoning inline."""
    return [
        cell
        if not cell
        else _OTHER
        if cell[0] in "{[" or cell.isspace() or cell.isdecimal() or (may_think and "<think" in cell)
        else _PROSE
        for cell in column
    ]


def _time(cell: Any) -> object:
    if type(cell) is not str:
        return Sort.TIME if stamp_of_value(cell) else cell
    if _ISO.fullmatch(cell) is None:
        return _OTHER
    return Sort.SQL_TIME if is_sqlite_now(cell) else Sort.TIME


def _name(cell: Any) -> object:
    if type(cell) is not str or not cell:
        return cell
    if not _PLAIN_NAME.fullmatch(cell) or cell == "MainThread" or mask_secrets(cell) != cell:
        return _OTHER
    return Sort.REPLY_ID if PROVIDER_ID.fullmatch(cell) else Sort.NAME
