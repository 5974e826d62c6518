"""What the lines above a statement add to it."""

from collectors.model.events import Kind
from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.model.text import mask_secrets, one_line
from collectors.model.views import Activity
from collectors.parse.activity import ANSWERED, REQUEST, activity_of
from collectors.parse.prefixes import split_own_stamp, split_supervisor_prefix, stamp_of_line
from collectors.parse.statements import Statement
from collectors.parse.timestamps import Stamp
from collectors.profiles.interpret import Extraction, interpret_text
from collectors.profiles.rules import Mark, Rules
from collectors.profiles.wording import Wording
from collectors.sources.logs.lines import LOOK_BACK_BYTES, LineBuffer, LineSpan

UNCAUGHT = lazy(r"(?:Uncaught )?(?:[\w.]*(?:Error|Exception)(?: \[\w+\])?(?::|$)|FATAL ERROR:|panic:)")
_FRAMES_BYTES = 400
_ACTIVITY_BYTES = 4096
_MAX_RECORDS_BETWEEN = 4


class Lookback:
    """`since` is always a place in the stream, in bytes: the end of the last call or observation."""

    def __init__(self, lines: LineBuffer, rules: Rules) -> None:
        self._lines, self._rules = lines, rules

    def stamp_before(self, end: int) -> Stamp | None:
        return next(filter(None, map(stamp_of_line, self._lines.lines_before(end))), None)

    def follows_quote(self, record: LineSpan, statement: Statement) -> bool:
        """A logger stamps only a message's first line, so unstamped lines after a quote are in it."""
        for line in self._lines.lines_before(record.start):
            supervisor_prefix, body = split_supervisor_prefix(line)
            stamp, text = split_own_stamp(body)
            if stamp is not None or (supervisor_prefix is not None and statement.supervisor_stamp is None):
                return interpret_text(text, self._rules).quotes
            if statement.supervisor_stamp != supervisor_prefix or body.startswith("Traceback"):
                break
        return False

    def had_answered(self, since: int, record: LineSpan) -> bool:
        """Whether the HTTP client logged a 200 that no call accounts for: then the stream had begun."""
        start = self._offset(since, record.start - LOOK_BACK_BYTES)
        return ANSWERED.search(self._lines.data, start, record.start) is not None

    def of_exception(self, meaning: Extraction, text: str, since: int, record: LineSpan) -> Extraction:
        """An uncaught exception may explain an exit. Its frames may show that "fetch failed" was the model's."""
        if meaning.observation is None and not meaning.quotes:
            runtime = self._lines.data[self._offset(since, record.start - _FRAMES_BYTES) : record.stop]
            if Wording(runtime.decode(errors="replace"), self._rules).has(Mark.PROVIDER):
                meaning = interpret_text(f"model call: {text}", self._rules)._replace(words=text)
        observation = meaning.observation or Draft(reported_kind=Kind.CONTEXT_SAMPLE)
        observation.last_error = one_line(mask_secrets(text[:600].partition("\n")[0]), 160)
        return meaning._replace(observation=observation)

    def is_adjacent(self, since: int, record: LineSpan, *, near_in_time: bool) -> bool:
        """Whether so little lies between them that they can be about one call."""
        lines = self._lines
        if lines.dropped + record.start - since > LOOK_BACK_BYTES:
            return near_in_time
        start = min(self._offset(since), record.start)
        if REQUEST.search(lines.data, start, record.start):
            return False
        return (
            near_in_time
            or lines.records_between(start, record.start, _MAX_RECORDS_BETWEEN) <= _MAX_RECORDS_BETWEEN
        )

    def last_activity(self, since: int) -> tuple[Activity, Stamp | None] | None:
        end = len(self._lines.data)
        for line in self._lines.lines_before(end, self._offset(since, end - _ACTIVITY_BYTES)):
            body = split_supervisor_prefix(line)[1]
            activity = None if body[:1].isspace() else activity_of(body.encode())
            if activity and not interpret_text(body, self._rules).quotes:
                return activity, stamp_of_line(line)
        return None

    def _offset(self, since: int, floor: int = 0) -> int:
        return max(since - self._lines.dropped, floor, 0)
