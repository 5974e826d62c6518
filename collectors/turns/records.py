"""A journal's rows or lines, one after another, read in short batches."""

import re
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import chain, groupby, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from collectors.model.events import Evidence
from collectors.model.patterns import lazy
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.model.turn import NoJournal
from collectors.parse.fields import Fields, decode_json
from collectors.profiles.content import content_of
from collectors.profiles.entries import Voter
from collectors.profiles.names import slot_of
from collectors.profiles.rules import built_in_rules
from collectors.profiles.slots import Slot
from collectors.sources.document import is_document, items_in, load
from collectors.sources.journal.outcome import is_unfilled
from collectors.sources.journal.schema import ColumnMap, Row, Table, mapping_of, table_names, tables_for
from collectors.sources.paths import DATABASE_SUFFIXES
from collectors.sources.sqlite import is_sqlite, look
from collectors.sources.tail import Tail

_BATCH_ROWS = 100
_SAMPLE_ROWS = 30
_GROUPS_AHEAD = 50
# The whole name has to match, so that this never opens a table of credentials.
_OF_TOOLS = lazy(r"(tool|function)_?(call|use|result|output|run|invocation)?s?", re.IGNORECASE)


class JournalEntry(NamedTuple):
    fields: Fields
    place: Evidence  # without its text
    tools: tuple[Fields, ...] = ()  # its rows in a table of tool calls
    is_unfilled: bool = False  # the newest row, with nothing in its columns for the outcome


def records_of(spec: AgentSpec) -> Iterator[JournalEntry]:
    """Raises NoJournal."""
    if not (paths := spec.journals or spec.histories[-1:]):
        raise NoJournal(
            f"{one_line(spec.name)} has no journal, and logs do not hold whole turns. "
            'Name one as a PATH, or with journal = "journal.db" in the config.'
        )
    for path in paths:
        yield from _records_in(path, spec)


def _records_in(path: Path, spec: AgentSpec) -> Iterator[JournalEntry]:
    try:
        is_database = is_sqlite(path) or path.suffix in DATABASE_SUFFIXES
        voter = Voter(built_in_rules(), spec.profile)
        if is_database:
            yield from _rows(path, mapping_of(spec))
        elif is_document(path, voter):
            for number, item in enumerate(items_in(load(path), voter), 1):
                yield JournalEntry(item, Evidence(str(path), "", table="items", row=str(number)))
        else:
            yield from _lines(path)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else one_line(str(error))
        raise NoJournal(
            f"The journal {path} cannot be read: {cause}. Check the path; `turnwatch doctor` says more."
        ) from None


def _lines(path: Path) -> Iterator[JournalEntry]:
    with closing(Tail(path)) as tail:
        while block := tail.read(to_end=True):
            for number, line in enumerate(block.data.split(b"\n"), block.first_line):
                fields = decode_json(line.decode(errors="replace")) if line.strip() else None
                if isinstance(fields, dict):
                    yield JournalEntry(fields, Evidence(str(block.path), "", number))
        if tail.error is not None and not tail.has_only_copies:
            raise tail.error


def _rows(path: Path, mapping: ColumnMap) -> Iterator[JournalEntry]:
    table, of_tools = look(path, partial(_choose_tables, mapping=mapping))
    if table is None:
        if named := mapping.table:
            raise NoJournal(f"The journal {path} has no table {one_line(named)}. Correct journal_table.")
        return
    beside = [_ToolRows(path, one, link) for one in of_tools if (link := _link(table, one))]
    for row, following in pairwise(chain(_walk(path, table), [None])):
        assert row is not None
        tools = tuple(cells for one in beside for cells in one.belonging_to(row))
        place = Evidence(str(path), "", table=table.name, row=row.label)
        yield JournalEntry(row.cells, place, tools, following is None and is_unfilled(table, row))


def _walk(path: Path, table: Table) -> Iterator[Row]:
    rows = look(path, partial(table.rows_after, key=None, limit=_BATCH_ROWS))
    while rows:
        yield from rows
        rows = look(path, partial(table.rows_after, key=rows[-1].key, limit=_BATCH_ROWS))


def _choose_tables(connection: sqlite3.Connection, mapping: ColumnMap) -> tuple[Table | None, list[Table]]:
    """The table that holds the conversation, or else the calls, and the tables of tool calls."""

    def worth(table: Table) -> tuple[bool, bool, int]:
        rows = table.last_rows(connection, _SAMPLE_ROWS)
        speaks = any(content_of(row.cells).model_spoke for row in rows)
        return speaks and table.about_calls, speaks or (table.about_calls and bool(rows)), len(table.columns)

    def tables(wanted: ColumnMap) -> list[Table]:
        """Naming a table brings those of resets along."""
        name = None if wanted.query else wanted.table
        return [one for one in tables_for(connection, wanted) if not name or one.name.lower() == name.lower()]

    names = filter(_OF_TOOLS.fullmatch, table_names(connection))
    of_tools = [one for name in names for one in tables(ColumnMap(name))]
    return max(tables(mapping), key=worth, default=None), of_tools


def _link(table: Table, of_tools: Table) -> tuple[str, str] | None:
    """The column of each that ties a tool call to its row."""
    pointer = f"{table.name.lower().removesuffix('s').rpartition('_')[2]}_id"
    columns = table.meanings or table.columns
    if pointer in of_tools.columns and "id" in columns:
        return "id", pointer
    ours, theirs = (
        [name for name in names if slot_of(name) is Slot.TURN] for names in (columns, of_tools.columns)
    )
    return (ours[0], theirs[0]) if ours and theirs else None


class _ToolRows:
    """Walks a table of tool calls in step with the main one, so that it needs no index."""

    def __init__(self, path: Path, table: Table, link: tuple[str, str]) -> None:
        self._column, theirs = link
        runs = groupby((row.cells for row in _walk(path, table)), lambda cells: cells[theirs])
        self._groups = ((key, list(cells)) for key, cells in runs)
        self._ahead: deque[tuple[Any, list[Fields]]] = deque()

    def belonging_to(self, row: Row) -> list[Fields]:
        key, ahead = row.cells[self._column], self._ahead
        while True:
            ahead.extend(islice(self._groups, _GROUPS_AHEAD - len(ahead)))
            is_behind = (type(key) is type(other) is int and other < key for other, _ in ahead)
            if len(ahead) < _GROUPS_AHEAD or not all(is_behind):
                break
            ahead.clear()  # they belong to rows that have been pruned
        if all(other != key for other, _ in ahead):
            return []
        while ahead[0][0] != key:
            ahead.popleft()
        return ahead.popleft()[1]
