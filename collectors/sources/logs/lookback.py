"""What the lines above a statement add to it."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from collectors.model.views import Activity
from collectors.parse.activity import activity_of
from collectors.parse.prefixes import split_own_stamp, split_supervisor_prefix, stamp_of_line
from collectors.parse.statements import Statement
from collectors.parse.timestamps import Stamp, parse_stamp
from collectors.profiles.record import Record, header_of, with_plain_header
from collectors.profiles.rules import Rules
from collectors.profiles.sentence import read_sentence
from collectors.sources.logs.lines import LineBuffer, LineSpan

ACTIVITY_BYTES = 4096
_QUOTE_LINES = 60
_COMPARED_CHARS = 80


class Quoted(Enum):
    NO = auto()
    MAYBE = auto()
    YES = auto()


class Lookback:
    def __init__(self, lines: LineBuffer, rules: Rules) -> None:
        self._lines, self._rules = lines, rules

    def stamp_before(self, end: int) -> Stamp | None:
        return next(filter(None, map(stamp_of_line, self._lines.lines_before(end))), None)

    def texts_before(self, end: int) -> Iterator[str]:
        """The lines that are not blank, nearest first, without their stamps."""
        bodies = (split_supervisor_prefix(line)[1] for line in self._lines.lines_before(end))
        return (split_own_stamp(body)[1] for body in bodies if body.strip())

    def quoted(self, span: LineSpan, statement: Statement, *, is_stamped: bool, own_stamps: bool) -> Quoted:
        """Whether it goes on with someone else's words. `own_stamps` says that the program stamps its lines.

        A logger stamps only a message's first line. A supervisor stamps them all, with one time.
        """
        ours = statement.supervisor_stamp
        if is_stamped and (own_stamps or ours is None):
            return Quoted.NO
        for line in islice(self._lines.lines_before(span.start), _QUOTE_LINES):
            theirs, body = split_supervisor_prefix(line)
            stamp, text = split_own_stamp(body)
            if (ours and theirs and not _are_together(theirs, ours)) or body.startswith("Traceback"):
                break
            if not is_stamped and (stamp is not None or (theirs is not None and ours is None)):
                if self._quotes(text):
                    return Quoted.YES
                is_logged = stamp is not None and header_of(text).end and not header_of(text).trouble
                return Quoted.MAYBE if is_logged and text.rstrip().endswith(":") else Quoted.NO
            if ours is not None and stamp is None and not body[:1].isspace() and self._quotes(text):
                return Quoted.YES if is_stamped else Quoted.MAYBE  # with stamps of its own, it is another log
        return Quoted.NO

    def last_activity(self, since: int) -> tuple[Activity, str] | None:
        """With its line. `since` is a place in the stream, in bytes."""
        end = len(self._lines.data)
        for line in self._lines.lines_before(end, max(since - self._lines.dropped, end - ACTIVITY_BYTES)):
            body = split_supervisor_prefix(line)[1]
            activity = None if body[:1].isspace() else activity_of(body.encode())
            if activity and not self._quotes(body):
                return activity, line
        return None

    def lines_among(self, failures: Sequence[str]) -> Iterator[tuple[Stamp | None, str, int, bool]]:
        """The latest first. Each comes with how many of the `failures` follow it, and whether it is one."""
        starts, later = {text[:_COMPARED_CHARS] for text in failures}, 0
        for line in self._lines.lines_before(len(self._lines.data)):
            body = split_supervisor_prefix(line)[1]
            is_failure = body.strip()[:_COMPARED_CHARS] in starts
            if is_failure or body[:1].strip():
                yield stamp_of_line(line), split_own_stamp(body)[1], later, is_failure
            later += is_failure

    def _quotes(self, text: str) -> bool:
        return _ends_in_a_quotation(text, self._rules)


@lru_cache(maxsize=_QUOTE_LINES)  # each line of a long message asks about those above it
def _ends_in_a_quotation(text: str, rules: Rules) -> bool:
    return read_sentence(with_plain_header(Record(text)), rules).quotes


def _are_together(earlier: str, later: str) -> bool:
    """Of two of a supervisor's stamps. What is printed at once may straddle a second."""
    if earlier == later:
        return True
    first, second = parse_stamp(earlier), parse_stamp(later)
    return (
        first is not None
        and second is not None
        and second.wall_s - first.wall_s <= max(first.resolution_s, 0.1)
    )
