"""Make records of the lines that the prefilter picked: each with its time, its place and a vote."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from collectors.correlate.assembly import NEAR_RECORDS, Assembly, OpenCall
from collectors.model.events import FAILED, Evidence, Kind, Proof
from collectors.model.observation import Draft, Facts, Timing
from collectors.model.profile import Role
from collectors.model.text import excerpt, mask_secrets, one_line
from collectors.parse.prefixes import best_stamp, is_continuation, split_own_stamp
from collectors.parse.statements import TRACEBACK, Statement, statements_of
from collectors.parse.timestamps import Clock, Stamp, Zone, stamp_of_value
from collectors.profiles.entries import Voter
from collectors.profiles.layout_learner import LayoutLearner
from collectors.profiles.layouts import Example
from collectors.profiles.profile import Instance, Series
from collectors.profiles.record import Record, Setting, header_of, record_of_line
from collectors.profiles.stats import SourceStats
from collectors.profiles.votes import NO_SIGN, Vote
from collectors.sources.logs.calendar import times_of_day
from collectors.sources.logs.lines import LineBuffer, LineSpan, Skim
from collectors.sources.logs.lookback import Lookback, Quoted
from collectors.sources.logs.lookup import LookedUp, Lookup
from collectors.sources.logs.repeats import Progress, Repeats
from collectors.sources.logs.series import DROP_SHARE, series_after
from collectors.sources.logs.tracebacks import EXCEPTION, Traceback, ended_node, owner_of, traceback_of

_LOOKS_FOR_A_STAMP = 3
_MESSAGE_LINES = 3  # of an exception whose message goes on below it
_DROP_FROM_TOKENS = 4_000
_LINES_BEFORE_A_DROP = 12
_IN_WORDS = frozenset({Role.ERROR, Role.RESET, Role.COMPACTION, Role.REPLY})


class ScanState(Struct, rename={"stats": "habits"}):
    """All that one record leaves behind for the next. Places in the stream are in bytes."""

    clock: Clock
    stats: SourceStats
    open: OpenCall | None = None  # only in checkpoints of format 1
    assembly: Assembly = Assembly()
    learned_until: int = -1
    position: int = 0
    record_end: int = 0  # the place after the last record
    call_end: int = 0  # and after the last call, reset or the like
    unstamped: int = 0  # how many records in a row had no stamp on or above them
    own_stamps: bool = False  # the program stamps its lines itself
    traceback: Traceback | None = None
    last_prompt: int | None = None  # since any reset or compaction that was announced
    prompt_ends: tuple[int, int] = (0, 0)  # the places after the last two calls that had one
    has_just_failed: bool = False
    progress: Progress = Progress()

    @property
    def is_in_traceback(self) -> bool:
        """Whether the next lines may be its exception."""
        return self.traceback is not None and self.traceback.end >= 0

    def copy(self) -> "ScanState":
        twin = copy.copy(self)
        twin.clock = copy.copy(self.clock)
        return twin


class Scanned(NamedTuple):
    instances: list[Instance]
    before_drops: list[Instance]  # lines that seemed to say nothing, until the prompt shrank after them


class Scanner:
    def __init__(
        self, lines: LineBuffer, voter: Voter, zone: Zone, *, is_journal: bool, crashes: bool
    ) -> None:
        """`crashes` is False where a supervisor's own log tells of them."""
        self.lookback = Lookback(lines, voter.rules)
        self.repeats = Repeats()
        self._learner = LayoutLearner(voter)
        self._lines, self._voter, self._zone = lines, voter, zone
        self._is_journal, self._crashes = is_journal, crashes

    def scan(self, state: ScanState, skim: Skim, *, whole_only: bool) -> Scanned:
        lines, done, found = self._lines, self._lines.start, Scanned([], [])
        spans, lookup, at = skim.records, Lookup(lines, skim.records, self._zone), 0
        lookup.try_layouts(self._learner.layouts)
        while at < len(spans):
            span, looked_up, count = spans[at], lookup.results[at], len(found.instances)
            self._count_midnights(state, done, span.start)
            done, at = span.stop, at + 1
            if span.start == lines.start and span.serial > 0 and is_continuation(lines.data, span.start):
                continue  # the rest of a huge record
            if looked_up is not None and looked_up.layout.vote.says_nothing and not state.is_in_traceback:
                continue
            layouts = self._learner.layouts
            self._read_span(state, span, lookup.texts[at - 1], looked_up, found, whole_only=whole_only)
            if self._learner.layouts is not layouts:
                lookup.try_layouts((one for one in self._learner.layouts if one not in layouts), at)
            elif looked_up is not None and len(found.instances) > count:
                at = self._follow_series(state, found.instances[-1], lookup, spans, at - 1)
        self._count_midnights(state, done, skim.end)
        return found

    def set_time(self, state: ScanState, facts: Draft, stamp: Stamp | None, now: float | None) -> None:
        if stamp is not None:
            facts.set_time(state.clock.read(stamp, self._zone, now))
        elif now is not None:
            facts.time, facts.timing = now, Timing.ARRIVAL

    def _count_midnights(self, state: ScanState, start: int, end: int) -> None:
        for of_day_s in times_of_day(self._lines.data[start:end]) if state.clock.dateless else ():
            state.clock.pass_time_of_day(of_day_s)

    def _read_span(
        self,
        state: ScanState,
        span: LineSpan,
        text: str,
        looked_up: LookedUp | None,
        found: Scanned,
        *,
        whole_only: bool,
    ) -> None:
        quote: Statement | None = None
        statements = list(statements_of(text))
        is_simple = len(statements) == 1 and _is_plain(statements[0]) and TRACEBACK not in text
        for statement in statements:
            if quote is not None and _is_inside(quote, statement):
                continue
            if whole_only and not statement.is_whole:
                return
            quotes = self._read_statement(
                state, span, statement, text, found, looked_up=looked_up, is_simple=is_simple
            )
            quote = statement if quotes else None
        if TRACEBACK in text:
            above, end = self.lookback.texts_before(span.start), self._lines.dropped + span.stop
            state.traceback = traceback_of(text, span.serial, end, above, state.traceback, self._voter.rules)

    def _read_statement(
        self,
        state: ScanState,
        span: LineSpan,
        statement: Statement,
        whole: str,
        found: Scanned,
        *,
        looked_up: LookedUp | None,
        is_simple: bool,
    ) -> bool:
        """True if it ends in someone else's words. `is_simple` says that it is all of its record."""
        own_stamp, text = split_own_stamp(statement.text)
        record = record_of_line(text, in_journal=self._is_journal, is_stamped=own_stamp is not None)
        is_exception = not statement.indent and EXCEPTION.match(text) is not None
        is_apart = own_stamp or statement.indent or (header_of(text).end and not is_exception)
        chain = None if is_apart else self._chain_at(state, span, text)
        vote: Vote | None
        if chain is not None or is_exception:
            of_model = chain.of_model if chain else owner_of(whole, self._voter.rules)
            record = structs.replace(record, setting=Setting(is_exception=True, of_model=of_model))
            vote = self._voter.vote(record)
        elif looked_up is not None:
            vote = looked_up.vote()
        else:
            vote = self._voter.vote(record)
            vote.facts.is_stamped = own_stamp is not None
            if is_simple:
                words = vote.words if record.fields is not None and vote.words else record.message
                stamp = best_stamp(statement.supervisor_stamp, own_stamp or vote.stamp)
                self._learner.learn(
                    Example(whole, statement.text, words, vote, stamp, record.fields is not None)
                )
        if chain is None and (vote := self._in_place(state, span, statement, record, vote)) is None:
            return False
        if is_exception and not vote.quotes:
            vote.facts.last_error = one_line(mask_secrets(text[:600].partition("\n")[0]), 160)
        if vote.says_nothing:
            return vote.quotes
        state.own_stamps = state.own_stamps or bool(own_stamp or vote.stamp)
        self._locate(state, vote, span, statement, own_stamp or vote.stamp)
        read_at = self._lines.origin_of(vote.facts.serial).read_at
        state.progress = self.repeats.after(state.progress, vote.facts, read_at)
        if state.progress.is_repeating:
            return vote.quotes
        vote.facts.is_stamped = own_stamp is not None
        instance = Instance(vote, self._next_position(state, span))
        if chain is not None:
            instance.traceback, instance.heading, vote.facts.time_is_floor = (
                chain.serial,
                chain.heading,
                False,
            )
        self._follow_sizes(state, instance, span, found)
        found.instances.append(instance)
        if is_exception and self._crashes and self._is_crash(chain, span):
            found.instances.append(Instance(_crash_at(vote.facts), self._next_position(state, span)))
        return vote.quotes

    def _in_place(
        self, state: ScanState, span: LineSpan, statement: Statement, record: Record, vote: Vote
    ) -> Vote | None:
        """The vote, given the lines above. None for a line that only goes on with a quotation."""
        is_stamped = record.is_stamped or vote.stamp is not None
        if vote.role in NO_SIGN or statement.indent or state.unstamped >= _LOOKS_FOR_A_STAMP:
            return vote
        if vote.role not in _IN_WORDS and (
            is_stamped or (statement.supervisor_stamp and not state.own_stamps)
        ):
            return vote
        quoted = self.lookback.quoted(span, statement, is_stamped=is_stamped, own_stamps=state.own_stamps)
        if quoted is Quoted.MAYBE:
            return self._voter.vote(
                structs.replace(record, setting=structs.replace(record.setting, in_quote=True))
            )
        return None if quoted is Quoted.YES else vote

    def _chain_at(self, state: ScanState, span: LineSpan, text: str) -> Traceback | None:
        """The Python traceback whose exception this line is, or is a part of."""
        chain = state.traceback
        if chain is None or (since := chain.end - self._lines.dropped) < 0:
            return None
        most = _MESSAGE_LINES if chain.has_raised else 0
        if self._lines.records_between(since, span.start, most) > most:
            state.traceback = structs.replace(chain, end=-1)
            return None
        if not chain.has_raised:
            end = self._lines.dropped + span.stop if text.endswith(":") else -1
            state.traceback = structs.replace(chain, end=end, has_raised=True)
        return chain

    def _is_crash(self, chain: Traceback | None, span: LineSpan) -> bool:
        if chain is None:
            return ended_node(self.lookback.texts_before(span.start))
        return chain.is_from_the_top and not (chain.was_caught or chain.has_raised)

    def _next_position(self, state: ScanState, span: LineSpan) -> int:
        since = state.record_end - self._lines.dropped
        between = NEAR_RECORDS if since < 0 else self._lines.records_between(since, span.start, NEAR_RECORDS)
        state.position += 1 + min(between, NEAR_RECORDS)
        state.record_end = self._lines.dropped + span.stop
        return state.position

    def _locate(
        self, state: ScanState, vote: Vote, span: LineSpan, statement: Statement, own_stamp: Stamp | None
    ) -> None:
        facts, shown = vote.facts, vote.excerpt
        facts.serial = serial = span.serial + statement.line
        origin = self._lines.origin_of(serial)
        facts.evidence = facts.evidence or (
            Evidence(origin.path, shown or excerpt(statement.text), origin.numbers[serial - origin.serial]),
        )
        stamp = best_stamp(statement.supervisor_stamp, own_stamp)
        if stamp is None and state.unstamped < _LOOKS_FOR_A_STAMP:
            stamp = self.lookback.stamp_before(span.stop if statement.line else span.start)
            facts.time_is_floor = stamp is not None and not statement.line
        state.unstamped = 0 if stamp else state.unstamped + 1
        self.set_time(state, facts, stamp, origin.read_at)

    def _follow_sizes(self, state: ScanState, instance: Instance, span: LineSpan, found: Scanned) -> None:
        vote, end = instance.vote, self._lines.dropped + span.stop
        call = vote.facts
        if call.proof is Proof.GUESSED or vote.role not in (Role.CALL, Role.PART, *_IN_WORDS):
            return
        state.call_end = end
        has_failed = _has_failed_or_is_blank(call)
        if vote.role in (Role.RESET, Role.COMPACTION):
            state.last_prompt = None
        elif call.prompt and call.reported_kind not in FAILED and not (call.subagent or call.on_wire):
            before = state.last_prompt or 0
            if before >= _DROP_FROM_TOKENS and call.prompt < before * DROP_SHARE:
                found.before_drops.extend(self._lines_before_drop(state, span))
            state.last_prompt, state.prompt_ends = call.prompt, (state.prompt_ends[1], end)
        if has_failed or call.prompt:
            state.has_just_failed = has_failed

    def _follow_series(
        self, state: ScanState, leader: Instance, lookup: Lookup, spans: Sequence[LineSpan], at: int
    ) -> int:
        """Give it the calls that follow it, and pass over them. Returns the place of the next record to read."""
        latest = state.progress.latest_time
        is_past = self._lines.origins[-1].read_at is None
        if latest is None or not is_past or state.is_in_traceback or state.clock.dateless or leader.traceback:
            return at + 1
        places, next_at = series_after(lookup.results, at, latest)
        rows = [row for place in places if (row := lookup.results[place])]
        if not rows or (stamp := stamp_of_value(rows[-1].stamp)) is None:
            return at + 1
        leader.series = series = Series([row.layout.vote for row in rows], [row.facts for row in rows])
        ends = [self._lines.dropped + spans[place].stop for place in (at, *places)[-2:]]
        state.clock.read(stamp, self._zone)
        state.progress = self.repeats.note_in_order(series.calls)
        state.position, state.record_end, state.call_end = leader.last_position, ends[1], ends[1]
        state.last_prompt, state.prompt_ends = series.calls[-1].prompt, (ends[0], ends[1])
        state.has_just_failed = _has_failed_or_is_blank(series.calls[-1])
        return next_at

    def _lines_before_drop(self, state: ScanState, span: LineSpan) -> Iterator[Instance]:
        """Those since the last call, but for the templates that came before that one too, or more than once."""
        earlier, last = (max(place - self._lines.dropped, 0) for place in state.prompt_ends)
        usual = {vote.template for _, _, vote in self._votes_between(earlier, last, 0)}
        since = list(self._votes_between(last, span.start, span.serial))
        usual |= {
            template for template, count in Counter(vote.template for *_, vote in since).items() if count > 1
        }
        for its_span, statement, vote in since:
            is_unplaced = vote.role is Role.NOISE or (
                vote.role is Role.RESET and vote.facts.proof is Proof.GUESSED
            )
            if is_unplaced and vote.entry is None and vote.template not in usual:
                own_stamp = vote.stamp or split_own_stamp(statement.text)[0]
                self._locate(state.copy(), vote, its_span, statement, own_stamp)
                yield Instance(vote, after_failure=state.has_just_failed)

    def _votes_between(
        self, start: int, end: int, end_serial: int
    ) -> Iterator[tuple[LineSpan, Statement, Vote]]:
        for span in self._lines.lines_between(start, end, end_serial)[-_LINES_BEFORE_A_DROP:]:
            line = self._lines.data[span.start : span.stop].decode(errors="replace")
            for statement in statements_of(line):
                yield span, statement, self._voter.vote(record_of_line(split_own_stamp(statement.text)[1]))


def _is_plain(statement: Statement) -> bool:
    return statement.is_whole and not (statement.line or statement.indent)


def _has_failed_or_is_blank(call: Facts) -> bool:
    return call.reported_kind in FAILED or call.finish_absent or (call.text == 0 and not call.tools)


def _crash_at(exception: Draft) -> Vote:
    """Its serial is the exception's, below zero: the one line may tell of a failed call as well."""
    facts = Draft(
        -exception.serial, exception.evidence, exception.time, exception.timing, exception.resolution_s
    )
    facts.reported_kind, facts.reason = Kind.PROCESS_EXIT, "it died of an uncaught error"
    return Vote(Role.ERROR, facts, template="an uncaught error that ends the process")


def _is_inside(quote: Statement, statement: Statement) -> bool:
    """Indented lines go on with a quote, but for a remark in brackets under one that is whole on its line."""
    is_remark = statement.line == quote.line + 1 and statement.text[0] + statement.text[-1] in ("()", "[]")
    return statement.indent > quote.indent and not (is_remark and not quote.text.endswith(":"))
