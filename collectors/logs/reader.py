"""Turn one stream's lines into sightings.

Most lines say nothing about a model call, so a block is searched as bytes, and only the records that the
search hits are parsed. The last record is always held back, because the next block may continue it; what
it seems to say so far is offered as tentative. That makes the result the same however the bytes were split.
"""

import copy
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from collectors.events import Evidence, Kind
from collectors.logs import folding
from collectors.logs.activity import ANSWERED, REQUEST, Activity, activity_of
from collectors.logs.buffer import LOOK_BACK_BYTES, LineBuffer, Record
from collectors.logs.calendar import times_of_day
from collectors.logs.envelopes import Lines
from collectors.logs.folding import OpenCall
from collectors.logs.prefixes import is_continuation, split_carrier, split_own_stamp, stamp_of_line
from collectors.logs.statements import Statement, statements_of
from collectors.reading.habits import Habits
from collectors.reading.interpret import Meaning, interpret_text
from collectors.reading.rules import Mark, Rules
from collectors.reading.stamps import Clock, Form, Stamp, Zone, parse_stamp
from collectors.reading.wording import Wording
from collectors.sighting import Sighting, Timing
from collectors.source import Lane, SavedLane
from collectors.text import excerpt, mask_secrets, one_line

_MAX_RECORD_BYTES = 1 << 20
_MAX_RECORDS_BETWEEN = 4
_FRAMES_BYTES = 400
_LOOKS_FOR_A_STAMP = 3
# Lines that no rule matches, and whose fields or exception we still want. In the rules' own syntax.
_FIELD_CUES = (
    r"(finish|stop|done) reason|end turn|(prompt|input) size"
    r'|\b(finish|stop)"?\s?[=:]|tok(en)?s?( count| in| out| used)?\\?["\x27]?\s?[=:]'
    r"|\dk?\x20(tok|(in|prompt|input)\b.*\d\S*\x20(out|comp)|(ctx|context|prompt|input) tok)|(prompt|input|toks?|tokens)\x20\d"
    r"|n prompt|tok\w*=|\b(in|input|prompt)=\d|usage|eval count|\bn(um)? ctx|(context|ctx) (window|limit|length|max)|\bctx=\d"
    r'|"(status|status code|event|type|outcome|success|ok|is error)"\s?:|\b(status|event|outcome)='
    r"|\b(text|content|reply|tool) (chars|len|length|calls)\b|(?-i:[a-z]Error|Exception|Error:|FATAL|panic:)"
)
_UNCAUGHT = re.compile(r"(?:Uncaught )?(?:[\w.]*(?:Error|Exception)(?: \[\w+\])?(?::|$)|FATAL ERROR:|panic:)")


@cache
def _searcher(rules: Rules, *, every_line: bool) -> Any:
    return re.compile(rb"\S") if every_line else rules.searcher(_FIELD_CUES)


class ReaderState(Struct):
    """All that one record leaves behind for the next."""

    clock: Clock
    habits: Habits
    open: OpenCall | None = None
    open_end: int = 0  # the place in the stream, in bytes, after the open sighting's last record
    call_end: int = 0  # likewise, after the last call
    unstamped: int = 0  # how many sightings in a row had no stamp on or above them

    def copy(self) -> "ReaderState":
        twin = copy.copy(self)
        twin.clock, twin.habits = copy.copy(self.clock), copy.copy(self.habits)
        return twin


class SavedReader(Struct):
    """No text of the log is in it, but for its sightings' evidence."""

    state: ReaderState
    lane: SavedLane
    serial: int
    offset: int


class LogReader:
    def __init__(
        self, name: str, rules: Rules, zone: Zone, clock: Clock, *, is_journal: bool = False
    ) -> None:
        self.lane = Lane(name)
        self.buffer = LineBuffer()
        self.state = ReaderState(clock, Habits())
        self.latest = self.state  # with the held-back record read too
        self._rules, self._zone, self._is_journal = rules, zone, is_journal

    def feed(self, path: str, lines: Lines, now: float | None) -> None:
        buffer = self.buffer
        buffer.append(path, lines, now)
        end = buffer.last_record_start()
        if len(buffer.data) - end > _MAX_RECORD_BYTES:
            end = len(buffer.data)
        for sighting in self._scan(self.state, end, whole_only=False):
            self.lane.add(sighting)
        buffer.consume(end)
        self.offer(whole_only=True)

    def offer(self, *, whole_only: bool) -> None:
        """Read the held-back record. When no more will come, even an unclosed object counts."""
        self.latest = state = self.state.copy()
        tentative = list(self._scan(state, len(self.buffer.data), whole_only=whole_only))
        self.lane.revise([*tentative, state.open.sighting] if state.open else tentative)

    @property
    def is_mid_record(self) -> bool:
        held = self.buffer.data[self.buffer.start :]
        return bool(held) and not all(one.is_whole for one in statements_of(_decoded(held)))

    def save(self) -> SavedReader:
        """As if the held-back record were complete, which it is unless `is_mid_record`."""
        buffer, open_call = self.buffer, self.latest.open
        closed = [one for one in self.lane.sightings() if open_call is None or one is not open_call.sighting]
        lane = self.lane.save(also_final=len(closed) - len(self.lane.final))
        serial = buffer.serial + buffer.data.count(b"\n", buffer.start)
        return SavedReader(self.latest, lane, serial, buffer.dropped + len(buffer.data))

    def restore(self, saved: SavedReader) -> None:
        self.state, self.buffer.serial, self.buffer.dropped = saved.state, saved.serial, saved.offset
        self.lane.restore(saved.lane)
        self.offer(whole_only=True)

    def activity(self) -> tuple[Activity, float | None] | None:
        """What the agent said that it was doing, and when, since this stream's last call."""
        buffer = self.buffer
        floor = max(self.latest.call_end - buffer.dropped, len(buffer.data) - 4096)
        for line in buffer.lines_before(len(buffer.data), floor):
            body = split_carrier(line)[1]
            activity = None if body[:1].isspace() else activity_of(body.encode())
            if activity and not interpret_text(body, self._rules).quotes:
                return activity, self._moment(stamp_of_line(line), buffer.origins[-1].read_at)
        return None

    def last_stamped_at(self) -> float | None:
        return self._moment(self._stamp_before(len(self.buffer.data)), None)

    def _moment(self, stamp: Stamp | None, now: float | None) -> float | None:
        timed = Sighting()
        self._set_time(self.latest.copy(), timed, stamp, now)
        return timed.time

    def _scan(self, state: ReaderState, end: int, *, whole_only: bool) -> Iterator[Sighting]:
        """Yield each sighting once the next has shown it to be complete."""
        buffer, done = self.buffer, self.buffer.start
        for record in buffer.records(_searcher(self._rules, every_line=self._is_journal), end):
            self._count_midnights(state, done, record.start)
            done = record.stop
            is_rest_of_huge_record = record.serial > 0 and is_continuation(buffer.data, record.start)
            if not is_rest_of_huge_record:
                yield from self._read_record(state, record, whole_only=whole_only)
        self._count_midnights(state, done, end)

    def _count_midnights(self, state: ReaderState, start: int, end: int) -> None:
        if state.clock.dateless:
            for of_day_s in times_of_day(self.buffer.data[start:end]):
                state.clock.pass_time_of_day(of_day_s)

    def _read_record(self, state: ReaderState, record: Record, *, whole_only: bool) -> Iterator[Sighting]:
        quoted_below: int | None = None
        for statement in statements_of(_decoded(self.buffer.data[record.start : record.stop])):
            if quoted_below is not None and statement.indent > quoted_below:
                continue
            if whole_only and not statement.is_whole:
                return
            own_stamp, text = split_own_stamp(statement.text)
            meaning = self._meaning_of(state, text, record, statement)
            quoted_below = statement.indent if meaning.quotes else None
            if meaning.sighting is None or meaning.in_flight:
                continue
            stamp = _best_stamp(statement, own_stamp, meaning)
            if not (own_stamp or meaning.stamp) and self._follows_quote(state, record, statement):
                continue
            self._locate(state, meaning.sighting, record, statement, stamp)
            if meaning.sighting.claim is Kind.NETWORK_ERROR and self._had_answered(state, record):
                meaning.sighting.claim = Kind.PREMATURE_END
            state.habits.learn(meaning)
            if state.habits.apply(meaning, is_journal=self._is_journal):
                yield from self._fold(state, meaning, record)

    def _meaning_of(self, state: ReaderState, text: str, record: Record, statement: Statement) -> Meaning:
        meaning = interpret_text(text, self._rules, in_journal=self._is_journal)
        if statement.indent or not _UNCAUGHT.match(text):
            return meaning
        if meaning.sighting is None and not meaning.quotes:
            # The frames, or the line above, may show that a bare "fetch failed" was the model's.
            since = max(state.call_end - self.buffer.dropped, record.start - _FRAMES_BYTES, 0)
            if Wording(_decoded(self.buffer.data[since : record.stop]), self._rules).has(Mark.PROVIDER):
                meaning = interpret_text(f"model call: {text}", self._rules)._replace(
                    words=meaning.words or text
                )
        sighting = meaning.sighting or Sighting(claim=Kind.READING)
        sighting.last_error = one_line(mask_secrets(text[:600].partition("\n")[0]), 160)
        return meaning._replace(sighting=sighting)

    def _follows_quote(self, state: ReaderState, record: Record, statement: Statement) -> bool:
        """A logger stamps only a message's first line, so unstamped lines after a quote are in it."""
        if statement.indent or state.unstamped >= _LOOKS_FOR_A_STAMP:
            return False
        for line in self.buffer.lines_before(record.start):
            carrier, body = split_carrier(line)
            stamp, text = split_own_stamp(body)
            if stamp is not None or (carrier is not None and statement.carrier_stamp is None):
                return interpret_text(text, self._rules).quotes
            if statement.carrier_stamp != carrier or body.startswith("Traceback"):
                break
        return False

    def _had_answered(self, state: ReaderState, record: Record) -> bool:
        """Whether the HTTP client logged a 200 that no call accounts for: then the stream had begun."""
        since = max(state.call_end - self.buffer.dropped, record.start - LOOK_BACK_BYTES, 0)
        return bool(state.habits.filled and ANSWERED.search(self.buffer.data, since, record.start))

    def _stamp_before(self, end: int) -> Stamp | None:
        return next(filter(None, map(stamp_of_line, self.buffer.lines_before(end))), None)

    def _locate(
        self,
        state: ReaderState,
        sighting: Sighting,
        record: Record,
        statement: Statement,
        stamp: Stamp | None,
    ) -> None:
        sighting.serial = serial = record.serial + statement.line
        origin = self.buffer.origin_of(serial)
        line = origin.numbers[serial - origin.serial]
        sighting.evidence = (Evidence(origin.path, excerpt(statement.text), line),)
        if stamp is None and state.unstamped < _LOOKS_FOR_A_STAMP:
            stamp = self._stamp_before(record.stop if statement.line else record.start)
            sighting.time_is_floor = stamp is not None and not statement.line
        state.unstamped = 0 if stamp else state.unstamped + 1
        self._set_time(state, sighting, stamp, origin.read_at)

    def _set_time(
        self, state: ReaderState, sighting: Sighting, stamp: Stamp | None, now: float | None
    ) -> None:
        if stamp is not None:
            state.clock.set_time(sighting, stamp, self._zone, now)
        elif now is not None:
            sighting.time, sighting.timing = now, Timing.ARRIVAL

    def _fold(self, state: ReaderState, meaning: Meaning, record: Record) -> Iterator[Sighting]:
        assert meaning.sighting is not None
        is_fragment = meaning.is_fragment and not meaning.sighting.has_ending
        before, after = (
            state.open,
            OpenCall(meaning.sighting, folding.aspects_of(meaning.sighting, meaning.words)),
        )
        if (
            before is not None
            and folding.may_fold(before, after, is_fragment=is_fragment)
            and self._is_adjacent(state, before.sighting, after.sighting, record)
        ):
            state.open = folding.folded(before, after)
        elif is_fragment:
            return
        else:
            state.open = after
            if before is not None:
                yield before.sighting
        state.open_end = self.buffer.dropped + record.stop
        if meaning.sighting.claim is not Kind.READING:
            state.call_end = state.open_end

    def _is_adjacent(self, state: ReaderState, first: Sighting, second: Sighting, record: Record) -> bool:
        if first.call_id is not None and first.call_id == second.call_id:
            return True
        since = min(max(state.open_end - self.buffer.dropped, 0), record.start)
        if self.buffer.dropped + record.start - state.open_end > LOOK_BACK_BYTES:
            return bool(folding.is_near(first, second))
        if REQUEST.search(self.buffer.data, since, record.start):
            return False
        return folding.is_near(first, second) or (
            self.buffer.records_between(since, record.start, _MAX_RECORDS_BETWEEN) <= _MAX_RECORDS_BETWEEN
        )


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _best_stamp(statement: Statement, own: Stamp | None, meaning: Meaning) -> Stamp | None:
    """The program's own stamp is the more exact, but only the supervisor's zone can be looked up."""
    own = meaning.stamp or own
    if own is not None and own.offset_s is not None and own.form is Form.FULL:
        return own
    return (parse_stamp(statement.carrier_stamp) if statement.carrier_stamp else None) or own
