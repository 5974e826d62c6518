"""Follow one table. Its newest rows are read again at every change, as harnesses update them in place."""

import sqlite3
import zlib
from typing import NamedTuple

from msgspec import Struct, structs

from collectors.correlate.buffer import ObservationBuffer
from collectors.model.events import Evidence, Kind
from collectors.model.observation import Draft, Observation, Timing
from collectors.model.text import excerpt
from collectors.parse.fields import Fields
from collectors.parse.timestamps import Clock, Stamp, Zone
from collectors.profiles.habits import Habits
from collectors.profiles.interpret import Extraction, interpret_fields
from collectors.profiles.redaction import summary_of
from collectors.profiles.rules import Rules
from collectors.sources.journal.outcome import NEVER_ENDED, is_unfilled, shows_nothing
from collectors.sources.journal.schema import Key, RawRow, Row, Table

BATCH_ROWS = 500
_RECENT_ROWS = 50


class Fetched(NamedTuple):
    rows: list[RawRow]
    are_old: bool  # so many follow that none of these will be read again
    newest: list[Row]  # on the first look, to learn which columns are ever filled
    started_over: bool


class Recent(Struct, rename={"observation": "sighting"}):
    """A row that may still change."""

    key: Key
    serial: int
    checksum: int
    observation: Observation | None
    read_at: float | None
    has_finish: bool = False
    is_waiting: bool = False  # the newest row, with no outcome yet: a later row makes it a cut


class _RowOrder(NamedTuple):
    """Where a row stands among the others."""

    is_old: bool
    is_newest: bool
    before_any_finish: bool


class TableState(Struct):
    clock: Clock
    habits: Habits
    after: Key | None = None  # the last row that is final
    after_checksum: int = 0
    serial: int = 0
    recent: list[Recent] = []
    latest_time: float | None = None
    skip_until: float | None = None  # after starting over, rows up to this time have been read before
    skip_checksums: frozenset[int] = frozenset()  # of those at that very time, which a new row may share
    had_finish: bool = False  # whether any row that is final has a finish reason
    events: int = 0


class TableReader:
    def __init__(
        self, buffer_name: str, path: str, table: Table, rules: Rules, zone: Zone, clock: Clock
    ) -> None:
        self.buffer = ObservationBuffer(buffer_name)
        self.table = table
        self.state = TableState(clock, Habits())
        self._path, self._rules, self._zone = path, rules, zone

    def fetch(self, connection: sqlite3.Connection, *, file_replaced: bool) -> Fetched:
        """Only queries, because it may be run again."""
        table, after = self.table, self.state.after
        started_over = after is not None and self._was_emptied(connection, after, file_replaced=file_replaced)
        started_over = started_over or (file_replaced and self._has_other_rows(connection))
        rows = table.raw_after(connection, None if started_over else after, BATCH_ROWS)
        is_full = len(rows) == BATCH_ROWS
        are_old = is_full and table.has_rows_after(connection, table.row_of(rows[-1]).key, _RECENT_ROWS)
        newest = table.last_rows(connection, _RECENT_ROWS) if is_full and after is None else []
        return Fetched(rows, are_old, newest, started_over)

    def _was_emptied(self, connection: sqlite3.Connection, after: Key, *, file_replaced: bool) -> bool:
        anchor = self.table.row_at(connection, after)
        if anchor is not None:
            return file_replaced and _checksum(anchor) != self.state.after_checksum
        # Old rows may have been pruned. The keys have started again only if none lies beyond.
        return not self.table.rows_after(connection, after, 1)

    def _has_other_rows(self, connection: sqlite3.Connection) -> bool:
        """A copy of the same journal still has some of the recent rows as they were."""
        for recent in self.state.recent:
            row = self.table.row_at(connection, recent.key)
            if row is not None and _checksum(row) == recent.checksum:
                return False
        return bool(self.state.recent)

    def start_over(self) -> None:
        state = self.state
        self._make_final(state.recent)
        earlier = state.skip_checksums if state.skip_until == state.latest_time else frozenset()
        state.skip_checksums = earlier.union(recent.checksum for recent in state.recent)
        state.recent, state.after, state.skip_until = [], None, state.latest_time
        self.offer()

    def digest(self, fetched: Fetched, now: float | None) -> None:
        state = self.state
        if fetched.started_over:
            self.start_over()
        habits_before = state.habits.filled, state.habits.finishing
        for row in fetched.newest:
            state.habits.learn(self.meaning_of(row))
        self._digest_one_by_one(fetched, habits_before, now)
        self.offer()

    def _digest_one_by_one(self, fetched: Fetched, habits_before: object, now: float | None) -> None:
        state, batch = self.state, list(map(self.table.row_of, fetched.rows))
        known = {recent.key: recent for recent in state.recent}
        old = len(batch) if fetched.are_old else max(len(batch) - _RECENT_ROWS, 0)
        # Only a row that has been read before, or will be again, needs one.
        checksums = [
            _checksum(row) if at >= old - 1 or row.key in known else 0 for at, row in enumerate(batch)
        ]
        meanings = {
            row.key: self.meaning_of(row)
            for row, checksum in zip(batch, checksums, strict=True)
            if row.key not in known or known[row.key].checksum != checksum or known[row.key].is_waiting
        }
        for meaning in meanings.values():
            state.habits.learn(meaning)
        if habits_before != (state.habits.filled, state.habits.finishing):
            meanings = {row.key: meanings.get(row.key) or self.meaning_of(row) for row in batch}
        rows: list[Recent] = []
        had_finish = state.had_finish
        for at, (row, checksum) in enumerate(zip(batch, checksums, strict=True)):
            if row.key in meanings:
                place = _RowOrder(at < old, at == len(batch) - 1 and not fetched.are_old, not had_finish)
                rows.append(self._recent(row, checksum, meanings[row.key], known, now, place))
            else:
                rows.append(known.pop(row.key))
            had_finish = had_finish or rows[-1].has_finish
        self._make_final(list(known.values()))  # deleted, but they did happen
        state.recent = rows[old:]
        if old:
            self._make_final(rows[:old])
            state.after, state.after_checksum = rows[old - 1].key, rows[old - 1].checksum

    def offer(self) -> None:
        self.buffer.revise(
            [recent.observation for recent in self.state.recent if recent.observation is not None]
        )

    def meaning_of(self, row: Row) -> Extraction:
        return self._interpret(row.cells)

    def _interpret(self, cells: Fields) -> Extraction:
        return interpret_fields(cells, self._rules, in_journal=self.table.about_calls, table=self.table.name)

    def _make_final(self, rows: list[Recent]) -> None:
        for recent in rows:
            self.state.had_finish = self.state.had_finish or recent.has_finish
            if recent.observation is not None:
                self.buffer.add(recent.observation)

    def _recent(
        self,
        row: Row,
        checksum: int,
        meaning: Extraction,
        known: dict[Key, Recent],
        now: float | None,
        place: _RowOrder,
    ) -> Recent:
        state, before = self.state, known.get(row.key)
        read_at = before.read_at if before is not None and before.observation is not None else now
        has_finish = meaning.observation is not None and meaning.observation.finish is not None
        is_waiting = place.is_newest and shows_nothing(meaning) and is_unfilled(self.table, row)
        observation = None if is_waiting else self._observation(row, meaning, read_at, place)
        if before is not None and not _is_another(before.observation, observation):
            serial = known.pop(row.key).serial
        else:
            serial = state.serial = state.serial + 1
        if observation is not None:
            observation = structs.replace(observation, serial=serial)
        return Recent(row.key, serial, checksum, observation, read_at, has_finish, is_waiting)

    def _observation(
        self, row: Row, meaning: Extraction, now: float | None, place: _RowOrder
    ) -> Observation | None:
        state, observation = self.state, meaning.observation
        if observation is None or (meaning.in_flight and not place.is_old):
            return None
        if meaning.in_flight:
            observation = Draft(turn=observation.turn, reported_kind=Kind.UNKNOWN, reason=NEVER_ENDED)
        elif (
            not state.habits.apply(meaning, is_journal=True, before_any_finish=place.before_any_finish)
            or meaning.only_adds
        ):
            return None
        self._set_time(observation, meaning.stamp, row, now)
        if observation.time is not None and self._was_read(row, observation.time):
            return None
        state.events += observation.reported_kind is not Kind.CONTEXT_SAMPLE
        evidence = Evidence(self._path, excerpt(summary_of(row.cells)), table=self.table.name, row=row.label)
        return structs.replace(observation.frozen(), evidence=(evidence,), link=self.table.link_of(row))

    def _set_time(self, observation: Draft, stamp: Stamp | None, row: Row, now: float | None) -> None:
        state = self.state
        if stamp is None:
            if now is not None:
                observation.time, observation.timing = now, Timing.ARRIVAL
        else:
            observation.set_time(state.clock.read_in_row(stamp, row.cells.values(), self._zone))
        if observation.time is not None and observation.time > (state.latest_time or 0):
            state.latest_time = observation.time

    def _was_read(self, row: Row, time: float) -> bool:
        until = self.state.skip_until
        if until is None or time > until:
            return False
        return time < until or _checksum(row) in self.state.skip_checksums


def _is_another(before: Observation | None, after: Observation | None) -> bool:
    """A table that is emptied gives its row numbers out again."""
    if before is None:
        return False
    return after is None or (
        before.time != after.time and (before.turn, before.prompt) != (after.turn, after.prompt)
    )


def _checksum(row: Row) -> int:
    sketch = [
        (len(cell), cell[:200], cell[-200:]) if isinstance(cell, str) else cell for cell in row.cells.values()
    ]
    return zlib.crc32(ascii([part for part in sketch if part is not None]).encode())
