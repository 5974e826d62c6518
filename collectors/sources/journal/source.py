"""One SQLite journal as a source: a buffer for each table that tells of calls, resets or compactions."""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from collectors.correlate.buffer import ObservationBuffer, SavedBuffer
from collectors.correlate.timeline import JOURNAL_BUFFER
from collectors.model.phrases import listed
from collectors.model.profile import Role
from collectors.model.text import one_line
from collectors.model.views import SourceState, SourceView
from collectors.parse.timestamps import Clock, Zone
from collectors.profiles.entries import Voter
from collectors.sources.journal.rows import BATCH_ROWS, Fetched, TableReader, TableState
from collectors.sources.journal.schema import ColumnMap, Table, schema_of, table_names, tables_for
from collectors.sources.source import view_of_error
from collectors.sources.sqlite import Signature, look, may_change_unseen, signature, size_on_disk

_SAMPLE_ROWS = 30
_NEARLY_ALL = 0.999
_GONE = -1  # in place of the inode, which the next file may well be given again


class SavedJournal(Struct, tag=True):
    inode: int | None
    tables: dict[str, tuple[TableState, SavedBuffer]]


class JournalSource:
    def __init__(self, path: Path, mapping: ColumnMap, voter: Voter, zone: Zone) -> None:
        self.path = path
        self.readers: dict[str, TableReader] = {}
        self.inode: int | None = None
        self._named = mapping.table
        self._mapping, self._voter, self._zone = mapping, voter, zone
        self._seen: Signature | None = None
        self._problem: SourceView | None = None
        self._tables: list[str] = []
        self._schema: tuple[object, list[Table]] = (None, [])
        self._has_rows = False
        self._share_read = 0.0
        self._unfinished: dict[str, float] = {}  # the tables with more rows, and the share read of each

    @property
    def buffers(self) -> Sequence[ObservationBuffer]:
        return [reader.buffer for reader in self.readers.values()]

    @property
    def written_at(self) -> float | None:
        return max(filter(None, (reader.state.latest_time for reader in self.readers.values())), default=None)

    def read(self, now: float | None, *, to_end: bool) -> bool:
        current = signature(self.path)
        if current == self._seen:
            return False
        inode = current[0][0] if current[0] else None
        replaced = self.inode is not None and inode != self.inode
        if replaced and inode is None:
            self.inode = _GONE
        try:
            fetched = look(self.path, lambda connection: self._fetch(connection, replaced=replaced))
        except (OSError, sqlite3.Error) as error:
            return self._fail(error, current)
        self._problem, self.inode = None, inode
        before = [buffer.observations() for buffer in self.buffers]
        for name, reader in self.readers.items():
            if replaced and name not in self._tables:  # a new file gets its tables a moment later
                reader.start_over()
        shares = dict(self._unfinished)
        for reader, rows, share in fetched:
            shares[reader.table.name] = share
            self.readers[reader.table.name] = reader
            self._has_rows = self._has_rows or bool(rows.rows)
            reader.digest(rows, now)
        self._note_shares(shares)
        has_more = bool(self._unfinished)
        self._seen = None if has_more or (not to_end and may_change_unseen(self.path)) else current
        return has_more or before != [buffer.observations() for buffer in self.buffers]

    def save(self) -> SavedJournal:
        return SavedJournal(
            self.inode, {name: (one.state, one.buffer.save()) for name, one in self.readers.items()}
        )

    def restore(self, saved: SavedJournal) -> None:
        self.inode = saved.inode
        for name, (state, buffer) in saved.tables.items():
            reader = self.readers[name] = self._new_reader(Table(name, (), (), about_calls=False))
            reader.restore(state, buffer)

    def progress(self) -> tuple[int, int]:
        size = size_on_disk(self.path)
        return int(size * self._share_read), size

    def views(self) -> list[SourceView]:
        if self._problem is not None:
            return [self._problem]
        used = [one_line(name, 40) for name, reader in self.readers.items() if reader.state.events]
        others = listed([one_line(name, 40) for name in self._tables[:8]]) or "none"
        if self._named and self._named.lower() not in map(str.lower, self._tables):
            detail = f"it has no table {self._named}; correct journal_table (its tables: {others})"
            return [self._view(SourceState.NOT_UNDERSTOOD, detail)]
        known = {column.lower() for reader in self.readers.values() for column in reader.table.columns}
        if self._tables and (
            absent := [name for _, name in self._mapping.columns if name.lower() not in known]
        ):
            return [
                self._view(
                    SourceState.NOT_UNDERSTOOD, f"it has no column {absent[0]}; correct journal_columns"
                )
            ]
        if used:
            return [self._view(SourceState.OK, f"{'table' if len(used) == 1 else 'tables'} {listed(used)}")]
        if not self._tables or (self.readers and not self._has_rows):
            return [self._view(SourceState.EMPTY, "it has no rows yet")]
        detail = f"no row shows a model call; name the table with journal_table (its tables: {others})"
        return [self._view(SourceState.NOT_UNDERSTOOD, detail)]

    def close(self) -> None:
        """The file is never open between looks."""

    def _new_reader(self, table: Table) -> TableReader:
        name = f"{JOURNAL_BUFFER}{self.path}:{table.name}"
        return TableReader(name, str(self.path), table, self._voter, self._zone, Clock(near=time.time()))

    def _fetch(
        self, connection: sqlite3.Connection, *, replaced: bool
    ) -> list[tuple[TableReader, Fetched, float]]:
        """With each table's rows comes the share of it that will have been read."""
        if (schema := schema_of(connection)) != self._schema[0]:
            self._schema, self._tables = (
                (schema, tables_for(connection, self._mapping)),
                table_names(connection),
            )
        tables = self._schema[1]
        unfinished = [] if replaced else [table.name for table in tables if table.name in self._unfinished]
        ahead = set(unfinished) - {self._furthest_behind(unfinished)}
        self._unfinished = {name: self._unfinished[name] for name in unfinished}
        fetched = []
        for table in tables:
            reader = self.readers.get(table.name) or self._new_reader(table)
            reader.table = table  # columns may have been added
            if table.name in ahead:
                continue
            if table.about_calls or table.name in self.readers or _shows_calls(connection, reader):
                rows = reader.fetch(connection, file_replaced=replaced)
                fetched.append((reader, rows, _share_read(connection, table, rows)))
        return fetched

    def _furthest_behind(self, names: Sequence[str]) -> str | None:
        """Tables are read in step, or the merge could not pair their rows. What is ahead piles up."""
        return min(names, key=lambda name: len(self.readers[name].buffer.final), default=None)

    def _note_shares(self, shares: dict[str, float]) -> None:
        self._unfinished = {name: share for name, share in shares.items() if share < 1}
        self._share_read = min(self._unfinished.values(), default=1.0)
        for name, reader in self.readers.items():
            reader.buffer.has_more = name in self._unfinished

    def _fail(self, error: OSError | sqlite3.Error, current: Signature) -> bool:
        if isinstance(error, OSError):
            self._problem = view_of_error(self.path, "journal", error)
        elif getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY_ROLLBACK:
            detail = "its writer ended in the middle of a commit; it is read once the agent opens it again"
            self._problem = self._view(SourceState.UNREADABLE, detail)
        elif "locked" not in str(error):
            self._seen = current
            is_damage = type(error) is sqlite3.DatabaseError or self._mapping.query is None
            fix = "`sqlite3 FILE .recover` can save a damaged one" if is_damage else "correct journal_query"
            detail = f"{one_line(str(error))}; {fix}"
            self._problem = self._view(SourceState.UNREADABLE, detail)
        elif not self.readers:
            self._problem = self._view(
                SourceState.UNREADABLE, "its writer has it locked; it is read once free"
            )
        return False

    def _view(self, state: SourceState, detail: str) -> SourceView:
        return SourceView(str(self.path), "journal", state, detail)


def _share_read(connection: sqlite3.Connection, table: Table, fetched: Fetched) -> float:
    if len(fetched.rows) < BATCH_ROWS:
        return 1.0
    reached, last = fetched.rows[-1][0], table.last_rows(connection, 1)[0].key[0]
    is_counted = isinstance(reached, int) and isinstance(last, int) and last > 0
    return max(min(reached / last, _NEARLY_ALL), 0.0) if is_counted else 0.0


def _shows_calls(connection: sqlite3.Connection, reader: TableReader) -> bool:
    sample = reader.table.last_rows(connection, _SAMPLE_ROWS) + reader.table.rows_after(
        connection, None, _SAMPLE_ROWS
    )
    return any(
        vote.role not in (Role.SIZE, Role.REQUEST)
        and (
            vote.facts.has_ending
            or vote.facts.prompt
            or vote.facts.reported_kind
            or (vote.entry and vote.role is Role.CALL)
        )
        for vote in map(reader.vote_on, sample)
    )
