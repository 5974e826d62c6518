"""Follow one table. Its newest rows are read again at every change, as harnesses update them in place."""

import sqlite3
import zlib
from typing import NamedTuple

from msgspec import Struct, structs

from collectors.correlate.assemble import as_row, assemble
from collectors.correlate.assembly import Assembly
from collectors.correlate.buffer import ObservationBuffer, SavedBuffer
from collectors.model.events import Evidence, Kind
from collectors.model.observation import Draft, Observation, Timing
from collectors.model.profile import Joins, Role
from collectors.model.text import excerpt
from collectors.parse.timestamps import Clock, Stamp, Zone
from collectors.profiles.entries import Voter
from collectors.profiles.profile import Instance, Piece, Profile
from collectors.profiles.record import Record
from collectors.profiles.redaction import summary_of
from collectors.profiles.stats import SourceStats
from collectors.profiles.votes import Vote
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
    joins: Joins = Joins.NONE


class _RowOrder(NamedTuple):
    """Where a row stands among the others."""

    is_old: bool
    is_newest: bool


class TableState(Struct, rename={"stats": "habits"}):
    clock: Clock
    stats: SourceStats
    after: Key | None = None  # the last row that is final
    after_checksum: int = 0
    serial: int = 0
    recent: list[Recent] = []
    latest_time: float | None = None
    skip_until: float | None = None  # after starting over, rows up to this time have been read before
    skip_checksums: frozenset[int] = frozenset()  # of those at that very time, which a new row may share
    had_finish: bool = False  # whether any row that is final has a finish reason
    events: int = 0
    assembly: Assembly = Assembly()  # of the rows that are final


class TableReader:
    def __init__(
        self, buffer_name: str, path: str, table: Table, voter: Voter, zone: Zone, clock: Clock
    ) -> None:
        self.buffer = ObservationBuffer(buffer_name)
        self.table = table
        self.state = TableState(clock, SourceStats())
        self.profile = Profile(self.state.stats, is_journal=True)
        self._path, self._voter, self._zone = path, voter, zone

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

    def restore(self, state: TableState, buffer: SavedBuffer) -> None:
        self.state, self.profile.stats = state, state.stats
        state.stats.shows_model = state.stats.shows_model or state.events > 0
        self.buffer.restore(buffer)
        self.offer()

    def digest(self, fetched: Fetched, now: float | None) -> None:
        state = self.state
        if fetched.started_over:
            self.start_over()
        batch = list(map(self.table.row_of, fetched.rows))
        known = {recent.key: recent for recent in state.recent}
        old = len(batch) if fetched.are_old else max(len(batch) - _RECENT_ROWS, 0)
        # Only a row that has been read before, or will be again, needs one.
        checksums = [
            _checksum(row) if at >= old - 1 or row.key in known else 0 for at, row in enumerate(batch)
        ]
        instances = self._instances(fetched, batch, checksums, known)
        rows: list[Recent] = []
        had_finish = state.had_finish
        for at, (row, checksum) in enumerate(zip(batch, checksums, strict=True)):
            if (instance := instances.get(row.key)) is not None:
                instance.before_any_finish = not had_finish
                order = _RowOrder(at < old, at == len(batch) - 1 and not fetched.are_old)
                rows.append(self._recent(row, checksum, instance, known, now, order))
            else:
                rows.append(known.pop(row.key))
            had_finish = had_finish or rows[-1].has_finish
        self._make_final(list(known.values()))  # deleted, but they did happen
        state.recent = rows[old:]
        if old:
            self._make_final(rows[:old])
            state.after, state.after_checksum = rows[old - 1].key, rows[old - 1].checksum
        self.offer()

    def offer(self) -> None:
        closed: list[Observation] = []
        latest = _assembled(self.state.assembly, self.state.recent, closed)
        self.buffer.revise([*closed, *latest.observations()])
        self.buffer.shows_model = self.state.stats.shows_model

    def vote_on(self, row: Row) -> Vote:
        return self._voter.vote(Record("", row.cells, self.table.name, self.table.about_calls))

    def _instances(
        self, fetched: Fetched, batch: list[Row], checksums: list[int], known: dict[Key, Recent]
    ) -> dict[Key, Instance]:
        """Of the rows that are new or have changed; of all of them if the profile has."""
        changed = {
            row.key: Instance(self.vote_on(row), self.state.serial + at + 1)
            for at, (row, checksum) in enumerate(zip(batch, checksums, strict=True))
            if row.key not in known or known[row.key].checksum != checksum or known[row.key].is_waiting
        }
        seen_again = [Instance(self.vote_on(row), -1) for row in fetched.newest]
        seen_again += [instance for key, instance in changed.items() if key in known]
        has_changed = self.profile.learn(seen_again, are_new=False)
        has_changed |= self.profile.learn(instance for key, instance in changed.items() if key not in known)
        if not has_changed:
            return changed
        return {row.key: changed.get(row.key) or Instance(self.vote_on(row), -1) for row in batch}

    def _make_final(self, rows: list[Recent]) -> None:
        closed: list[Observation] = []
        self.state.had_finish = self.state.had_finish or any(recent.has_finish for recent in rows)
        self.state.assembly = _assembled(self.state.assembly, rows, closed)
        self.buffer.extend(closed)

    def _recent(
        self,
        row: Row,
        checksum: int,
        instance: Instance,
        known: dict[Key, Recent],
        now: float | None,
        order: _RowOrder,
    ) -> Recent:
        state, before, facts = self.state, known.get(row.key), instance.vote.facts
        read_at = before.read_at if before is not None and before.observation is not None else now
        is_waiting = order.is_newest and shows_nothing(facts) and is_unfilled(self.table, row)
        piece = None if is_waiting else self._piece(row, instance, read_at, is_old=order.is_old)
        observation = piece.observation if piece else None
        if before is not None and not _is_another(before.observation, observation):
            serial = known.pop(row.key).serial
        else:
            serial = state.serial = state.serial + 1
        if observation is not None:
            observation = structs.replace(observation, serial=serial)
        joins = piece.joins if piece else Joins.NONE
        return Recent(
            row.key, serial, checksum, observation, read_at, facts.finish is not None, is_waiting, joins
        )

    def _piece(self, row: Row, instance: Instance, now: float | None, *, is_old: bool) -> Piece | None:
        vote = instance.vote
        if vote.role is Role.QUOTATION:
            return self.profile.extract(instance) if vote.is_told else None
        if vote.in_flight and not is_old:
            return None
        if vote.in_flight:
            vote.role, vote.in_flight = Role.ERROR, False
            vote.facts = Draft(turn=vote.facts.turn, reported_kind=Kind.UNKNOWN, reason=NEVER_ENDED)
        facts = vote.facts
        facts.link = self.table.link_of(row)
        shown = vote.excerpt or excerpt(summary_of(row.cells))
        facts.evidence = (Evidence(self._path, shown, table=self.table.name, row=row.label),)
        piece = as_row(self.profile.extract(instance))
        if piece is None or piece.role in (Role.REQUEST, Role.OTHER_SERVICE) or piece.needs_request:
            return None
        timed = piece.observation.draft()
        self._set_time(timed, vote.stamp, row, now)
        if timed.time is not None and self._was_read(row, timed.time):
            return None
        self.state.events += timed.reported_kind is not Kind.CONTEXT_SAMPLE
        return structs.replace(piece, observation=timed.frozen())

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


def _assembled(assembly: Assembly, rows: list[Recent], closed: list[Observation]) -> Assembly:
    for row in rows:
        if row.observation is not None:
            piece = Piece(row.observation, Role.CALL, position=row.serial, joins=row.joins)
            assembly = assemble(assembly, piece, closed)
    return assembly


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
