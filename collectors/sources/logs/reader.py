"""Turn one stream's lines into observations.

Most lines say nothing about a model call, so a block is searched as bytes, and only the records that the
search hits are parsed. The last record is always held back, because the next block may continue it; what
it seems to say so far is offered as tentative. That makes the result the same however the bytes were split.
"""

import copy

from msgspec import Struct

from collectors.correlate import assemble as folding
from collectors.correlate.assemble import OpenCall
from collectors.correlate.buffer import ObservationBuffer, SavedBuffer
from collectors.model.events import CONTEXT_SAMPLE, Evidence, Kind
from collectors.model.observation import Draft, Observation, Timing
from collectors.model.text import excerpt
from collectors.model.views import Activity
from collectors.parse.envelopes import Lines
from collectors.parse.prefixes import best_stamp, is_continuation, split_own_stamp
from collectors.parse.statements import Statement, statements_of
from collectors.parse.timestamps import Clock, Stamp, Zone
from collectors.profiles.habits import Habits
from collectors.profiles.interpret import interpret_text
from collectors.profiles.rules import Rules
from collectors.sources.logs.calendar import times_of_day
from collectors.sources.logs.lines import LineBuffer, LineSpan, Skim
from collectors.sources.logs.lookback import UNCAUGHT, Lookback
from collectors.sources.logs.prefilter import searcher_for

_MAX_RECORD_BYTES = 1 << 20
_LOOKS_FOR_A_STAMP = 3


class ReaderState(Struct):
    """All that one record leaves behind for the next."""

    clock: Clock
    habits: Habits
    open: OpenCall | None = None
    open_end: int = 0  # the place in the stream, in bytes, after the open observation's last record
    call_end: int = 0  # likewise, after the last call
    unstamped: int = 0  # how many observations in a row had no stamp on or above them
    own_stamps: bool = False  # the program stamps its lines itself

    def copy(self) -> "ReaderState":
        twin = copy.copy(self)
        twin.clock, twin.habits = copy.copy(self.clock), copy.copy(self.habits)
        return twin


class SavedReader(Struct, rename={"buffer": "lane"}):
    """No text of the log is in it, but for its observations' evidence."""

    state: ReaderState
    buffer: SavedBuffer
    serial: int
    offset: int


class LogReader:
    def __init__(
        self, name: str, rules: Rules, zone: Zone, clock: Clock, *, is_journal: bool = False
    ) -> None:
        self.buffer = ObservationBuffer(name)
        self.lines = LineBuffer()
        self.state = ReaderState(clock, Habits())
        self.latest = self.state  # with the held-back record read too
        self._zone, self._is_journal = zone, is_journal
        self._searcher = searcher_for(rules, every_line=is_journal)
        self._rules = rules
        self._lookback = Lookback(self.lines, rules)

    def feed(self, path: str, new: Lines, now: float | None) -> None:
        self.lines.append(path, new, now)
        skim = self._skim_whole_records()
        self.buffer.extend(self._scan(self.state, skim, whole_only=False))
        self.lines.consume(skim)
        self.offer(whole_only=True)

    def offer(self, *, whole_only: bool) -> None:
        """Read the held-back record. When no more will come, even an unclosed object counts."""
        self.latest = state = self.state.copy()
        held = self.lines.skim(self._searcher, len(self.lines.data))
        tentative = self._scan(state, held, whole_only=whole_only)
        self.buffer.revise([*tentative, *state.open.observations()] if state.open else tentative)

    @property
    def is_mid_record(self) -> bool:
        held = self.lines.data[self.lines.start :]
        return bool(held) and not all(one.is_whole for one in statements_of(held.decode(errors="replace")))

    def save(self) -> SavedReader:
        """As if the held-back record were complete, which it is unless `is_mid_record`."""
        lines, open_call = self.lines, self.latest.open
        still_open = {one.serial for one in open_call.observations()} if open_call else set()
        closed = [one for one in self.buffer.observations() if one.serial not in still_open]
        buffer = self.buffer.save(also_final=len(closed) - len(self.buffer.final))
        serial = lines.serial + lines.data.count(b"\n", lines.start)
        return SavedReader(self.latest, buffer, serial, lines.dropped + len(lines.data))

    def untold_lines(self) -> range:
        """The held-back record's lines in their file. Empty if it has told of an event, or has no numbers."""
        lines = self.lines
        origin = lines.origin_of(lines.serial)
        first = origin.numbers[lines.serial - origin.serial]
        if first is None or self.latest.open is not self.state.open:
            return range(0)
        return range(first, first + lines.data.count(b"\n", lines.start))

    def save_before_held(self) -> SavedReader:
        lines = self.lines
        return SavedReader(self.state, self.buffer.save(), lines.serial, lines.dropped + lines.start)

    def restore(self, saved: SavedReader) -> None:
        self.state, self.lines.serial, self.lines.dropped = saved.state, saved.serial, saved.offset
        self.buffer.restore(saved.buffer)
        self.offer(whole_only=True)

    def activity(self) -> tuple[Activity, float | None] | None:
        """What the agent said that it was doing, and when, since this stream's last call."""
        said = self._lookback.last_activity(self.latest.call_end)
        return said and (said[0], self._moment(said[1], self.lines.origins[-1].read_at))

    def last_stamped_at(self) -> float | None:
        return self._moment(self._lookback.stamp_before(len(self.lines.data)), None)

    def _moment(self, stamp: Stamp | None, now: float | None) -> float | None:
        timed = Draft()
        self._set_time(self.latest.copy(), timed, stamp, now)
        return timed.time

    def _skim_whole_records(self) -> Skim:
        lines = self.lines
        end = lines.last_record_start()
        return lines.skim(
            self._searcher, len(lines.data) if len(lines.data) - end > _MAX_RECORD_BYTES else end
        )

    def _scan(self, state: ReaderState, skim: Skim, *, whole_only: bool) -> list[Observation]:
        """The observations that a later one has shown to be complete."""
        lines, done = self.lines, self.lines.start
        complete: list[Observation] = []
        for record in skim.records:
            if state.clock.dateless:
                self._count_midnights(state, done, record.start)
            done = record.stop
            is_rest_of_huge_record = (
                record.start == lines.start
                and record.serial > 0
                and is_continuation(lines.data, record.start)
            )
            if not is_rest_of_huge_record:
                self._read_record(state, record, complete, whole_only=whole_only)
        if state.clock.dateless:
            self._count_midnights(state, done, skim.end)
        return complete

    def _count_midnights(self, state: ReaderState, start: int, end: int) -> None:
        for of_day_s in times_of_day(self.lines.data[start:end]):
            state.clock.pass_time_of_day(of_day_s)

    def _read_record(
        self, state: ReaderState, record: LineSpan, complete: list[Observation], *, whole_only: bool
    ) -> None:
        quote: Statement | None = None
        for statement in statements_of(self.lines.data[record.start : record.stop].decode(errors="replace")):
            if quote is not None and _is_inside(quote, statement):
                continue
            if whole_only and not statement.is_whole:
                return
            own_stamp, text = split_own_stamp(statement.text)
            meaning = interpret_text(text, self._rules, in_journal=self._is_journal)
            if not statement.indent and UNCAUGHT.match(text):
                meaning = self._lookback.of_exception(meaning, text, state.call_end, record)
            quote = statement if meaning.quotes else None
            observation = meaning.observation
            if observation is None or meaning.in_flight:
                continue
            if own_stamp or meaning.stamp:
                state.own_stamps = True
            elif _may_be_mid_message(state, statement) and self._lookback.follows_quote(record, statement):
                continue
            self._locate(
                state,
                observation,
                record,
                statement,
                best_stamp(statement.supervisor_stamp, meaning.stamp or own_stamp),
            )
            if (
                observation.reported_kind is Kind.NETWORK_ERROR
                and state.habits.filled
                and self._lookback.had_answered(state.call_end, record)
            ):
                observation.reported_kind = Kind.PREMATURE_END
            state.habits.learn(meaning)
            if state.habits.apply(meaning, is_journal=self._is_journal):
                after = OpenCall(observation.frozen(), folding.aspects_of(observation, meaning.words))
                self._fold(state, after, meaning.only_adds, record, complete)

    def _locate(
        self,
        state: ReaderState,
        observation: Draft,
        record: LineSpan,
        statement: Statement,
        stamp: Stamp | None,
    ) -> None:
        observation.serial = serial = record.serial + statement.line
        origin = self.lines.origin_of(serial)
        line = origin.numbers[serial - origin.serial]
        observation.evidence = (Evidence(origin.path, excerpt(statement.text), line),)
        if stamp is None and state.unstamped < _LOOKS_FOR_A_STAMP:
            stamp = self._lookback.stamp_before(record.stop if statement.line else record.start)
            observation.time_is_floor = stamp is not None and not statement.line
        state.unstamped = 0 if stamp else state.unstamped + 1
        self._set_time(state, observation, stamp, origin.read_at)

    def _set_time(
        self, state: ReaderState, observation: Draft, stamp: Stamp | None, now: float | None
    ) -> None:
        if stamp is not None:
            observation.set_time(state.clock.read(stamp, self._zone, now))
        elif now is not None:
            observation.time, observation.timing = now, Timing.ARRIVAL

    def _fold(
        self,
        state: ReaderState,
        after: OpenCall,
        is_fragment: bool,
        record: LineSpan,
        complete: list[Observation],
    ) -> None:
        before, observation = state.open, after.observation
        if before is None:
            if is_fragment:
                return
            state.open = after
        elif folding.may_fold(before, after, is_fragment=is_fragment) and self._is_adjacent(
            state, before.observation, observation, record
        ):
            state.open = folding.folded(before, after)
        elif is_fragment:
            return
        elif before.before_reset is not None and folding.is_awaited(before.before_reset, after):
            complete.append(folding.folded(before.before_reset, after).observation)
            state.open = OpenCall(before.observation, before.aspects)
        elif before.observation.reported_kind is not None and folding.awaits_its_call(before, after):
            state.open = OpenCall(observation, after.aspects, before)
        else:
            state.open = after
            complete += before.observations() if before.before_reset else (before.observation,)
        state.open_end = self.lines.dropped + record.stop
        if observation.reported_kind is not CONTEXT_SAMPLE:
            state.call_end = state.open_end

    def _is_adjacent(
        self, state: ReaderState, first: Observation, second: Observation, record: LineSpan
    ) -> bool:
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
    return statement.supervisor_stamp is None or state.own_stamps or not state.call_end
