"""Which tables of a database may tell of model calls, and how to go through their rows in order."""

import re
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from collectors.model.patterns import lazy
from collectors.model.spec import AgentSpec
from collectors.parse.fields import unpacked_bytes
from collectors.profiles.names import name_for, slot_of
from collectors.profiles.slots import TIMES, Slot
from collectors.sources.sqlite import all_rows, quoted

_SECRET = lazy(
    r"credential|secret|passw|oauth|(^|_)(auth|keys?|accounts?|logins?|cookies?)($|_)|apikey"
    r"|(^|(access|refresh|api|bot|user)_)tokens?$"
)
_OF_CALLS = lazy(
    r"turn|call|completion|response|request|llm|generation|inference|wake|attempt|usage|reset|compaction"
)
# Their rows are about something else, or are sums over many calls.
_OF_OTHER_THINGS = lazy(
    r"tool|function|todo|note|fact|reminder|cron|inbox|outbox|embedding|vector|migration|http"
    r"|^(sessions?|threads?|users?)$|total|daily|monthly|summar|stats|budget|setting|config"
    r"|_fts|_(data|idx|docsize|segments|segdir)$"
)
_OF_CHATS = lazy(r"conversations?")
_SIZE_SLOTS = frozenset({Slot.PROMPT, Slot.INPUT})
_SLOTS_OF_CALLS = _SIZE_SLOTS | {Slot.FINISH, Slot.SPEAKER}
_SLOTS_OF_OUTCOMES = frozenset({Slot.STATUS, Slot.SUCCESS, Slot.ERROR, Slot.REPLY, Slot.FINISH, Slot.SPEAKER})

Key = tuple[Any, ...]
RawRow = tuple[Any, ...]  # the key, then the cells


class ColumnMap(NamedTuple):
    """What the config says, where inference is not enough."""

    table: str | None = None
    query: str | None = None
    columns: tuple[tuple[str, str], ...] = ()  # each a meaning, and the column that has it


def mapping_of(spec: AgentSpec) -> ColumnMap:
    return ColumnMap(spec.journal_table, spec.journal_query, spec.journal_columns)


class Row(NamedTuple):
    key: Key
    cells: dict[str, Any]

    @property
    def label(self) -> str:
        return label_of(self.key[-1])


def label_of(last_of_key: Any) -> str:
    return str(last_of_key)[:80]


class Table(NamedTuple):
    name: str
    columns: tuple[str, ...]
    order: tuple[str, ...]  # SQL for the key by which rows were added
    about_calls: bool  # going by its name and columns; any other table has to prove it with its rows
    query: str | None = None  # the user's own, in place of a table
    meanings: tuple[str, ...] | None = None  # what the user calls the columns
    link: tuple[str, str] | None = None  # a column, and the table whose rows it names: its own or another
    defaulted: frozenset[str] = frozenset()  # the columns that have a DEFAULT

    @property
    def names(self) -> tuple[str, ...]:
        return self.meanings or self.columns

    def rows_after(self, connection: sqlite3.Connection, key: Key | None, limit: int) -> list[Row]:
        return list(map(self.row_of, self.raw_after(connection, key, limit)))

    def raw_after(self, connection: sqlite3.Connection, key: Key | None, limit: int) -> list[RawRow]:
        return self._select(connection, self.columns, f"{self._after(key)} LIMIT {limit}", key or ())

    def has_rows_after(self, connection: sqlite3.Connection, key: Key, count: int) -> bool:
        return bool(self._select(connection, (), f"{self._after(key)} LIMIT 1 OFFSET {count - 1}", key))

    def last_rows(self, connection: sqlite3.Connection, limit: int) -> list[Row]:
        backwards = ", ".join(f"{part} DESC" for part in self.order)
        found = self._select(connection, self.columns, f"ORDER BY {backwards} LIMIT {limit}", ())
        return list(map(self.row_of, reversed(found)))

    def row_at(self, connection: sqlite3.Connection, key: Key) -> Row | None:
        where = " AND ".join(f"{part} = ?" for part in self.order)
        return next(
            map(self.row_of, self._select(connection, self.columns, f"WHERE {where} LIMIT 1", key)), None
        )

    def row_of(self, raw: RawRow) -> Row:
        split = len(self.order)
        return Row(raw[:split], dict(zip(self.names, map(_text, raw[split:]), strict=True)))

    def _after(self, key: Key | None) -> str:
        where = f"WHERE ({', '.join(self.order)}) > ({', '.join('?' * len(key))})" if key else ""
        return f"{where} ORDER BY {', '.join(self.order)}"

    def _select(
        self, connection: sqlite3.Connection, columns: Sequence[str], clauses: str, values: Sequence[Any]
    ) -> list[RawRow]:
        wanted = ", ".join([*self.order, *map(quoted, columns)])
        source = quoted(self.name) if self.query is None else f"({self.query}\n)"
        return all_rows(connection, f"SELECT {wanted} FROM {source} {clauses}", values)

    def link_of(self, row: Row) -> str | None:
        return self.link_to(row.cells.get(self.link[0])) if self.link else None

    def link_to(self, value: Any) -> str | None:
        return f"{self.link[1]}:{value}" if self.link and value is not None else None


def _text(cell: Any) -> Any:
    return unpacked_bytes(cell) if isinstance(cell, bytes) else cell


def schema_of(connection: sqlite3.Connection) -> object:
    return connection.execute("SELECT sql FROM sqlite_master").fetchall()


def table_names(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"
    return [name for (name,) in connection.execute(query).fetchall() if not name.startswith("sqlite_")]


def tables_for(connection: sqlite3.Connection, mapping: ColumnMap) -> list[Table]:
    """Raises `sqlite3.Error` for a query that does not run."""
    if mapping.query is None:
        tables = candidate_tables(connection, mapping.table)
    else:
        cursor = connection.execute(f"SELECT * FROM ({mapping.query}\n) LIMIT 0")
        columns = tuple(column[0] for column in cursor.description)
        tables = [Table("query", columns, (quoted(columns[0]),), about_calls=True, query=mapping.query)]
    return [_with_meanings(table, mapping) for table in tables]


def _with_meanings(table: Table, mapping: ColumnMap) -> Table:
    """A mapped column takes its meaning as its name, and one that was guessed to mean the same gives way."""
    meaning_of = {column.lower(): meaning for meaning, column in mapping.columns}
    mapped = {column: meaning_of[column.lower()] for column in table.columns if column.lower() in meaning_of}
    if not mapped:
        return table
    taken = set(map(slot_of, map(name_for, mapped.values())))
    columns = tuple(column for column in table.columns if column in mapped or slot_of(column) not in taken)
    meanings = tuple(name_for(mapped[column]) if column in mapped else column for column in columns)
    return table._replace(columns=columns, meanings=meanings, about_calls=True)


def candidate_tables(connection: sqlite3.Connection, named: str | None) -> list[Table]:
    """With a table named, only that one and the tables of resets and compactions."""
    tables, keys = {}, {}
    for name in table_names(connection):
        lowered = name.lower()
        is_named = named is not None and lowered == named.lower()
        if not is_named and (
            _SECRET.search(lowered) or (named and not re.search("reset|compaction", lowered))
        ):
            continue
        columns = connection.execute("SELECT name, pk FROM pragma_table_info(?)", (name,)).fetchall()
        slots = {slot_of(column) for column, _ in columns}
        if not is_named and _OF_OTHER_THINGS.search(lowered) and Slot.FINISH not in slots:
            continue
        has_exchanges = Slot.FINISH in slots or (Slot.REPLY in slots and slots & _SIZE_SLOTS)
        if not is_named and _OF_CHATS.fullmatch(lowered) and not has_exchanges:
            continue
        says_so = bool(_OF_CALLS.search(lowered) or slots & _SLOTS_OF_CALLS)
        readable = tuple(
            column for column, _ in columns if not _SECRET.search(column.lower()) or slot_of(column)
        )
        order, defaulted = _order(connection, name, columns), _defaulted(connection, name)
        tables[name] = Table(name, readable, order, is_named or says_so, defaulted=defaulted)
        if slots & _SLOTS_OF_OUTCOMES:
            keys[name] = next((column for column, place in columns if place == 1), "id")
    for child in [table for table in tables.values() if _SIZE_SLOTS & set(map(slot_of, table.columns))]:
        if found := _parent_of(connection, child, keys):
            column, parent = found
            tables[child.name] = child._replace(link=(column, parent))
            tables[parent] = tables[parent]._replace(link=(keys[parent], parent), about_calls=True)
    return list(tables.values())


def _parent_of(connection: sqlite3.Connection, child: Table, keys: dict[str, str]) -> tuple[str, str] | None:
    """Where usage has a table of its own: the column that names a row elsewhere, and that row's table."""
    query = 'SELECT "from", "table" FROM pragma_foreign_key_list(?)'
    declared = connection.execute(query, (child.name,)).fetchall()
    by_name = [
        (column, parent)
        for column in child.columns
        for parent, key in keys.items()
        if (column == key and key.lower() != "id") or _names_row_of(column, parent)
    ]
    return next((pair for pair in declared + by_name if pair[1] in keys and pair[1] != child.name), None)


def _names_row_of(column: str, table: str) -> bool:
    noun = table.lower().rpartition("_")[2].removesuffix("s")
    return re.fullmatch(rf"(\w+_)?{re.escape(noun)}(_?id)?", column.lower()) is not None


def _defaulted(connection: sqlite3.Connection, table: str) -> frozenset[str]:
    query = "SELECT name FROM pragma_table_info(?) WHERE dflt_value IS NOT NULL"
    return frozenset(name for (name,) in connection.execute(query, (table,)).fetchall())


def _order(connection: sqlite3.Connection, table: str, columns: list[tuple[str, int]]) -> tuple[str, ...]:
    try:
        connection.execute(f"SELECT _rowid_ FROM {quoted(table)} LIMIT 0").fetchall()
    except sqlite3.OperationalError:  # WITHOUT ROWID, whose text keys need not rise
        times = [name for slot in TIMES for name, _ in columns if slot_of(name) is slot]
        keys = [name for name, place in sorted(columns, key=lambda column: column[1]) if place]
        return (*(f"coalesce({quoted(name)}, 0)" for name in times[:1]), *map(quoted, keys))
    return ("_rowid_",)
