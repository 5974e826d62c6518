"""What the lines above a statement add to it."""

from collectors.events import Kind
from collectors.logs.activity import ANSWERED, REQUEST, Activity, activity_of
from collectors.logs.buffer import LOOK_BACK_BYTES, LineBuffer, Record
from collectors.logs.prefixes import split_carrier, split_own_stamp, stamp_of_line
from collectors.logs.statements import Statement
from collectors.patterns import lazy
from collectors.reading.interpret import Meaning, interpret_text
from collectors.reading.rules import Mark, Rules
from collectors.reading.stamps import Stamp
from collectors.reading.wording import Wording
from collectors.sighting import Sighting
from collectors.text import mask_secrets, one_line

UNCAUGHT = lazy(r"(?:Uncaught )?(?:[\w.]*(?:Error|Exception)(?: \[\w+\])?(?::|$)|FATAL ERROR:|panic:)")
_FRAMES_BYTES = 400
_ACTIVITY_BYTES = 4096
_MAX_RECORDS_BETWEEN = 4


class Lookback:
    """`since` is always a place in the stream, in bytes: the end of the last call or sighting."""

    def __init__(self, buffer: LineBuffer, rules: Rules) -> None:
        self._buffer, self._rules = buffer, rules

    def stamp_before(self, end: int) -> Stamp | None:
        return next(filter(None, map(stamp_of_line, self._buffer.lines_before(end))), None)

    def follows_quote(self, record: Record, statement: Statement) -> bool:
        """A logger stamps only a message's first line, so unstamped lines after a quote are in it."""
        for line in self._buffer.lines_before(record.start):
            carrier, body = split_carrier(line)
            stamp, text = split_own_stamp(body)
            if stamp is not None or (carrier is not None and statement.carrier_stamp is None):
                return interpret_text(text, self._rules).quotes
            if statement.carrier_stamp != carrier or body.startswith("Traceback"):
                break
        return False

    def had_answered(self, since: int, record: Record) -> bool:
        """Whether the HTTP client logged a 200 that no call accounts for: then the stream had begun."""
        start = self._offset(since, record.start - LOOK_BACK_BYTES)
        return ANSWERED.search(self._buffer.data, start, record.start) is not None

    def of_exception(self, meaning: Meaning, text: str, since: int, record: Record) -> Meaning:
        """An uncaught exception may explain an exit. Its frames may show that "fetch failed" was the model's."""
        if meaning.sighting is None and not meaning.quotes:
            around = self._buffer.data[self._offset(since, record.start - _FRAMES_BYTES) : record.stop]
            if Wording(around.decode(errors="replace"), self._rules).has(Mark.PROVIDER):
                meaning = interpret_text(f"model call: {text}", self._rules)._replace(words=text)
        sighting = meaning.sighting or Sighting(claim=Kind.READING)
        sighting.last_error = one_line(mask_secrets(text[:600].partition("\n")[0]), 160)
        return meaning._replace(sighting=sighting)

    def is_adjacent(self, since: int, record: Record, *, near_in_time: bool) -> bool:
        """Whether so little lies between them that they can be about one call."""
        buffer = self._buffer
        if buffer.dropped + record.start - since > LOOK_BACK_BYTES:
            return near_in_time
        start = min(self._offset(since), record.start)
        if REQUEST.search(buffer.data, start, record.start):
            return False
        return (
            near_in_time
            or buffer.records_between(start, record.start, _MAX_RECORDS_BETWEEN) <= _MAX_RECORDS_BETWEEN
        )

    def last_activity(self, since: int) -> tuple[Activity, Stamp | None] | None:
        end = len(self._buffer.data)
        for line in self._buffer.lines_before(end, self._offset(since, end - _ACTIVITY_BYTES)):
            body = split_carrier(line)[1]
            activity = None if body[:1].isspace() else activity_of(body.encode())
            if activity and not interpret_text(body, self._rules).quotes:
                return activity, stamp_of_line(line)
        return None

    def _offset(self, since: int, floor: int = 0) -> int:
        return max(since - self._buffer.dropped, floor, 0)
