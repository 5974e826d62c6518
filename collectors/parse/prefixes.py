"""What stands before the words of a line: a supervisor's prefix, then the program's own stamp."""

import re
from functools import lru_cache

from collectors.model.patterns import lazy
from collectors.parse.timestamps import STAMP, DatePart, Stamp, parse_stamp, stamp_of_value

_APP = r"(?:(?=[^|\n]{0,200}+\|)(?:\d+\|\S[^|\n]{0,40}\| |PM2 +\| |[\w.-]+[-_]\d+ +\| ))?"
# PM2's stamp, which can stack; `docker logs -t`; journalctl and syslog. All of them keep the indentation.
_SUPERVISOR_PREFIX = (
    rf"{_APP}(?:(?:(\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d|{STAMP}):(?: |$))++"
    rf"|(\d{{4}}-\d\d-\d\dT[\d:]{{8}}\.\d{{9}}Z) "
    rf"|({STAMP}) (?:\S+ )?[\w@.-]+\[[\w.]+\]: )?+"
)
_PREFIXED = lazy(_SUPERVISOR_PREFIX)
LEVELS = r"TRACE|DEBUG|DBG|INFO|INF|NOTICE|SUCCESS|WARN(?:ING)?|WRN|ERROR|ERR|FATAL|CRITICAL"
_OWN_STAMP = lazy(
    rf"""(?x)
    (?: \[?[A-Za-z]{{3,8}}\]?[ :|-]{{1,4}}? | [A-Z],\  | \[\w+\]\ \d+\ +-\  )??  # a level, or a name and a pid
    \[? ((?-x:{STAMP}) | (?<=\[)1\d{{9}}(?:\d{{3}}|\.\d+)?(?=\])) (?:\ \#\d+(?=\]))? \]?
    (?: \ ?[-|:]\  | \ {{1,2}} | $ | (?<=\])(?=\[)
      | [\t|;,:] (?=.{{0,40}}\b(?i:{LEVELS})\b) )  # with no level it may be a row of a table"""
)
# A quick way out for most lines: after PM2's stamp, something that cannot begin another stamp.
_PLAINLY_NEW = r"....-..-..T..:..:..: (?:[\[{]|[A-Za-z]++[^ ,.])"
_PLAINLY_MORE = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d: [ }]"
_CONTINUES = rf"(?!{_PLAINLY_NEW})(?:{_PLAINLY_MORE}|{_SUPERVISOR_PREFIX}(?:[ \t}}\])]|$))"
CONTINUATION = lazy(_CONTINUES.encode(), re.MULTILINE)
_ONLY_WORDS = r"[-+\d :.TZ]*+[^:=()\[\]{}\n]*+\n"  # after any stamp: neither a field nor a part of an object
# Only such lines come after `more`, or after `first` if there is no more.
REST_OF_RECORD = lazy(
    rf"(?P<first>.*+\n)(?:(?={_CONTINUES})(?:{_ONLY_WORDS}|(?P<more>.*+\n)))*".encode(), re.MULTILINE
)


def split_supervisor_prefix(line: str) -> tuple[str | None, str]:
    """The supervisor's stamp, and the line as the program wrote it."""
    prefixed = _PREFIXED.match(line)
    assert prefixed is not None
    return prefixed[1] or prefixed[2] or prefixed[3], line[prefixed.end() :]


def split_own_stamp(body: str) -> tuple[Stamp | None, str]:
    own = _OWN_STAMP.match(body)
    stamp = stamp_of_value(own[1]) if own else None
    return (stamp, body[own.end() :]) if own and stamp else (None, body)


def best_stamp(supervisor_prefix: str | None, own: Stamp | None) -> Stamp | None:
    """The program's own stamp is the more exact, but only the supervisor's zone can be looked up."""
    if own is not None and own.offset_s is not None and own.date_part is DatePart.FULL:
        return own
    return (parse_stamp(supervisor_prefix) if supervisor_prefix else None) or own


@lru_cache(maxsize=256)  # each record without a stamp asks about the lines above it
def stamp_of_line(line: str) -> Stamp | None:
    supervisor_prefix, body = split_supervisor_prefix(line)
    return parse_stamp(supervisor_prefix) if supervisor_prefix else split_own_stamp(body)[0]


def is_continuation(data: bytes, line_start: int) -> bool:
    """Whether the line belongs to the record above it: indented, blank, or closing a bracket."""
    return CONTINUATION.match(data, line_start) is not None


def record_start(data: bytes, position: int, floor: int) -> int:
    """Of the record that holds this position, but no earlier than `floor`."""
    start = data.rfind(b"\n", floor, position) + 1 or floor
    while start > floor and is_continuation(data, start):
        start = data.rfind(b"\n", floor, start - 1) + 1 or floor
    return start
