"""The lines of Hermes's `agent.log` that tell of calls. Each failure is logged several ways: one is taken."""

import re
from datetime import UTC, datetime
from enum import Enum, auto
from typing import NamedTuple

from collectors.harnesses.databases.follower import Line


class Says(Enum):
    TURN_BEGAN = auto()
    INTERRUPTED = auto()
    TURN_ENDED = auto()
    REFUSED = auto()
    USAGE = auto()
    BLANK = auto()
    FAILED = auto()
    REJECTED = auto()
    DROPPED = auto()
    STALE = auto()
    PARTIAL = auto()
    GOES_ON = auto()
    COMPACTING = auto()
    COMPACTED = auto()
    TIDIED = auto()
    GAVE_UP = auto()
    EXITED = auto()


_TURN_ENDED = r"(?:Turn ended with pending tool result \([^)]*\)\. )?Turn ended: reason="
# Each from the start of the message, so that a quoted prompt or tool result never matches.
_PATTERNS = {
    Says.TURN_BEGAN: r"conversation turn: session=\S+",
    Says.INTERRUPTED: rf"{_TURN_ENDED}interrupted_during_api_call",
    Says.TURN_ENDED: rf"{_TURN_ENDED}(?P<reason>\S+)",
    Says.REFUSED: r"(?:\[subagent-\d+\] ?)?Model declined to respond",
    Says.USAGE: r"API call #\d+: model=(?P<model>.{0,200}?) provider=.*? "
    r"in=(?P<prompt>\d{1,12}) out=(?P<output>\d{1,12})\b",
    Says.BLANK: r"(?:Thinking|Reasoning)-only response|Empty response after tool calls"
    r"|Empty response \(no content or reasoning\)|Empty follow-up after tool calls"
    r"|Fallback activated after empty responses",
    Says.FAILED: r"API call failed \(attempt \S+\) error_type=(?P<type>\w+)"
    r"(?:.*? model=(?P<model>\S{1,200}))?.*? summary=(?P<words>.*)",
    Says.REJECTED: r"Non-retryable client error: (?P<words>.*)",
    Says.DROPPED: r"Stream drop\b.*? error_type=(?P<type>\w+) error=(?P<words>.*?)"
    r"(?: chain=.*? chunks=(?P<chunks>\d+).*)?$",
    Says.STALE: r"Stream stale for \S+ .{0,60}no chunks received",
    Says.PARTIAL: r"Stream ended with no finish_reason"
    r"|Partial stream (?:delivered before error|dropped tool call)",
    Says.GOES_ON: r"[Tt]ool \S+ (?:completed|failed|returned error)|Retrying API call",
    Says.COMPACTING: r"context compression started",
    Says.COMPACTED: r"context compression done",
    Says.TIDIED: r"Session hygiene: compressed \d+ → \d+ msgs, ~(?P<before>[\d,]{1,15}) → ~(?P<after>[\d,]{1,15})",
    Says.GAVE_UP: r"Auto-resetting session (?P<session>\S+) after compression exhaustion",
    Says.EXITED: r"CLI cleanup calling memory shutdown",
}
_COMPILED = {says: re.compile(pattern) for says, pattern in _PATTERNS.items()}
_RECORD = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) [A-Z]+ (?:\[(\S{1,200})\] )?[\w.]+: ")
_LONGEST_LINE = 4000
WORTH_READING = re.compile(
    rb": (?:conversation turn|Turn ended|API call|Thinking-|Reasoning-|Empty |Fallback activated|Stream "
    rb"|Partial stream|[Tt]ool |Retrying API|context compression|Auto-resetting|CLI cleanup"
    rb"|Non-retryable|Session hygiene|Model declined|\[subagent-)"
)


class Statement(NamedTuple):
    line: Line
    wall_s: float  # local time, with no zone
    session: str | None  # lines from the streaming thread name none
    says: Says
    found: re.Match[str]


def statement_of(line: Line) -> Statement | None:
    if (record := _RECORD.match(line.text)) is None:
        return None
    try:
        wall_s = datetime.fromisoformat(record[1]).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None
    for says, pattern in _COMPILED.items():
        if wall_s > 0 and (found := pattern.match(line.text, record.end(), _LONGEST_LINE)):
            return Statement(line, wall_s, found.groupdict().get("session") or record[2], says, found)
    return None
