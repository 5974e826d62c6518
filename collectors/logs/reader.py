"""Turn one stream's lines into sightings.

Most lines say nothing about a model call, so a block is searched as bytes, and only the records that the
search hits are parsed. The last record is always held back, because the next block may continue it; what
it seems to say so far is offered as tentative. That makes the result the same however the bytes were split.
"""

import copy

from msgspec import Struct

from collectors.events import READING, Evidence, Kind
from collectors.logs import folding
from collectors.logs.activity import Activity
from collectors.logs.buffer import LineBuffer, Record, Skim
from collectors.logs.calendar import times_of_day
from collectors.logs.cues import searcher_for
from collectors.logs.envelopes import Lines
from collectors.logs.folding import OpenCall
from collectors.logs.lookback import UNCAUGHT, Lookback
from collectors.logs.prefixes import best_stamp, is_continuation, split_own_stamp
from collectors.logs.statements import Statement, statements_of
from collectors.reading.habits import Habits
from collectors.reading.interpret import interpret_text
from collectors.reading.rules import Rules
from collectors.reading.stamps import Clock, Stamp, Zone
from collectors.sighting import Sighting, Timing
from collectors.source import Lane, SavedLane
from collectors.text import excerpt

_MAX_RECORD_BYTES = 1 << 20
_LOOKS_FOR_A_STAMP = 3


class ReaderState(Struct):
    """All that one record leaves behind for the next."""

    clock: Clock
    habits: Habits
    open: OpenCall | None = None
    open_end: int = 0  # the place in the stream, in bytes, after the open sighting's last record
    call_end: int = 0  # likewise, after the last call
    unstamped: int = 0  # how many sightings in a row had no stamp on or above them
    own_stamps: bool = False  # the program stamps its lines itself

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
        self._zone, self._is_journal = zone, is_journal
        self._searcher = searcher_for(rules, every_line=is_journal)
        self._rules = rules
        self._lookback = Lookback(self.buffer, rules)

    def feed(self, path: str, lines: Lines, now: float | None) -> None:
        self.buffer.append(path, lines, now)
        skim = self._skim_whole_records()
        self.lane.extend(self._scan(self.state, skim, whole_only=False))
        self.buffer.consume(skim)
        self.offer(whole_only=True)

    def offer(self, *, whole_only: bool) -> None:
        """Read the held-back record. When no more will come, even an unclosed object counts."""
        self.latest = state = self.state.copy()
        held = self.buffer.skim(self._searcher, len(self.buffer.data))
        tentative = self._scan(state, held, whole_only=whole_only)
        self.lane.revise([*tentative, *state.open.sightings()] if state.open else tentative)

    @property
    def is_mid_record(self) -> bool:
        held = self.buffer.data[self.buffer.start :]
        return bool(held) and not all(one.is_whole for one in statements_of(_decoded(held)))

    def save(self) -> SavedReader:
        """As if the held-back record were complete, which it is unless `is_mid_record`."""
        buffer, open_call = self.buffer, self.latest.open
        still_open = {one.serial for one in open_call.sightings()} if open_call else set()
        closed = [one for one in self.lane.sightings() if one.serial not in still_open]
        lane = self.lane.save(also_final=len(closed) - len(self.lane.final))
        serial = buffer.serial + buffer.data.count(b"\n", buffer.start)
        return SavedReader(self.latest, lane, serial, buffer.dropped + len(buffer.data))

    def untold_lines(self) -> range:
        """The held-back record's lines in their file. Empty if it has told of an event, or has no numbers."""
        buffer = self.buffer
        origin = buffer.origin_of(buffer.serial)
        first = origin.numbers[buffer.serial - origin.serial]
        if first is None or self.latest.open is not self.state.open:
            return range(0)
        return range(first, first + buffer.data.count(b"\n", buffer.start))

    def save_before_held(self) -> SavedReader:
        buffer = self.buffer
        return SavedReader(self.state, self.lane.save(), buffer.serial, buffer.dropped + buffer.start)

    def restore(self, saved: SavedReader) -> None:
        self.state, self.buffer.serial, self.buffer.dropped = saved.state, saved.serial, saved.offset
        self.lane.restore(saved.lane)
        self.offer(whole_only=True)

    def activity(self) -> tuple[Activity, float | None] | None:
        """What the agent said that it was doing, and when, since this stream's last call."""
        said = self._lookback.last_activity(self.latest.call_end)
        return said and (said[0], self._moment(said[1], self.buffer.origins[-1].read_at))

    def last_stamped_at(self) -> float | None:
        return self._moment(self._lookback.stamp_before(len(self.buffer.data)), None)

    def _moment(self, stamp: Stamp | None, now: float | None) -> float | None:
        timed = Sighting()
        self._set_time(self.latest.copy(), timed, stamp, now)
        return timed.time

    def _skim_whole_records(self) -> Skim:
        buffer = self.buffer
        end = buffer.last_record_start()
        return buffer.skim(
            self._searcher, len(buffer.data) if len(buffer.data) - end > _MAX_RECORD_BYTES else end
        )

    def _scan(self, state: ReaderState, skim: Skim, *, whole_only: bool) -> list[Sighting]:
        """The sightings that a later one has shown to be complete."""
        buffer, done = self.buffer, self.buffer.start
        complete: list[Sighting] = []
        for record in skim.records:
            if state.clock.dateless:
                self._count_midnights(state, done, record.start)
            done = record.stop
            is_rest_of_huge_record = (
                record.start == buffer.start
                and record.serial > 0
                and is_continuation(buffer.data, record.start)
            )
            if not is_rest_of_huge_record:
                self._read_record(state, record, complete, whole_only=whole_only)
        if state.clock.dateless:
            self._count_midnights(state, done, skim.end)
        return complete

    def _count_midnights(self, state: ReaderState, start: int, end: int) -> None:
        for of_day_s in times_of_day(self.buffer.data[start:end]):
            state.clock.pass_time_of_day(of_day_s)

    def _read_record(
        self, state: ReaderState, record: Record, complete: list[Sighting], *, whole_only: bool
    ) -> None:
        quote: Statement | None = None
        for statement in statements_of(_decoded(self.buffer.data[record.start : record.stop])):
            if quote is not None and _is_inside(quote, statement):
                continue
            if whole_only and not statement.is_whole:
                return
            own_stamp, text = split_own_stamp(statement.text)
            meaning = interpret_text(text, self._rules, in_journal=self._is_journal)
            if not statement.indent and UNCAUGHT.match(text):
                meaning = self._lookback.of_exception(meaning, text, state.call_end, record)
            quote = statement if meaning.quotes else None
            sighting = meaning.sighting
            if sighting is None or meaning.in_flight:
                continue
            if own_stamp or meaning.stamp:
                state.own_stamps = True
            elif _may_be_mid_message(state, statement) and self._lookback.follows_quote(record, statement):
                continue
            self._locate(
                state,
                sighting,
                record,
                statement,
                best_stamp(statement.carrier_stamp, meaning.stamp or own_stamp),
            )
            if (
                sighting.claim is Kind.NETWORK_ERROR
                and state.habits.filled
                and self._lookback.had_answered(state.call_end, record)
            ):
                sighting.claim = Kind.PREMATURE_END
            state.habits.learn(meaning)
            if state.habits.apply(meaning, is_journal=self._is_journal):
                after = OpenCall(sighting, folding.aspects_of(sighting, meaning.words))
                self._fold(state, after, meaning.only_adds, record, complete)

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
            stamp = self._lookback.stamp_before(record.stop if statement.line else record.start)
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

    def _fold(
        self, state: ReaderState, after: OpenCall, is_fragment: bool, record: Record, complete: list[Sighting]
    ) -> None:
        before, sighting = state.open, after.sighting
        if before is None:
            if is_fragment:
                return
            state.open = after
        elif folding.may_fold(before, after, is_fragment=is_fragment) and self._is_adjacent(
            state, before.sighting, sighting, record
        ):
            state.open = folding.folded(before, after)
        elif is_fragment:
            return
        elif before.before_reset is not None and folding.is_awaited(before.before_reset, after):
            complete.append(folding.folded(before.before_reset, after).sighting)
            state.open = OpenCall(before.sighting, before.aspects)
        elif before.sighting.claim is not None and folding.awaits_its_call(before, after):
            state.open = OpenCall(sighting, after.aspects, before)
        else:
            state.open = after
            complete += before.sightings() if before.before_reset else (before.sighting,)
        state.open_end = self.buffer.dropped + record.stop
        if sighting.claim is not READING:
            state.call_end = state.open_end

    def _is_adjacent(self, state: ReaderState, first: Sighting, second: Sighting, record: Record) -> bool:
        if first.call_id is not None and first.call_id == second.call_id:
            return True
        return self._lookback.is_adjacent(
            state.open_end, record, near_in_time=bool(folding.is_near(first, second))
        )


def _is_inside(quote: Statement, statement: Statement) -> bool:
    """Indented lines go on with a quote, but for a remark in brackets under one that is whole on its line."""
    is_remark = statement.line == quote.line + 1 and statement.text[0] + statement.text[-1] in ("()", "[]")
    return statement.indent > quote.indent and not (is_remark and not quote.text.endswith(":"))


def _may_be_mid_message(state: ReaderState, statement: Statement) -> bool:
    if statement.indent or state.unstamped >= _LOOKS_FOR_A_STAMP:
        return False
    return statement.carrier_stamp is None or state.own_stamps or not state.call_end


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
