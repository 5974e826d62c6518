"""How far a table has been read, in a form that survives deleted rows and a replaced file."""

import sqlite3
from typing import Any

from msgspec import Struct

BATCH_ROWS = 200
_LATEST_S = 3e10


class Cursor(Struct, frozen=True):
    """Row ids are used again after a delete, so the last row's time tells whether it is still that row."""

    rowid: int = 0
    stamp: float = 0
    latest: float = 0

    def start(self, connection: sqlite3.Connection, table: str, time_column: str) -> int:
        """The row id after which to read on."""
        if self.rowid == 0:
            return 0
        last = connection.execute(
            f"SELECT {time_column} FROM {table} WHERE rowid = ?", [self.rowid]
        ).fetchall()
        if last and number(last[0][0]) == self.stamp:
            return self.rowid
        first_new = f"SELECT min(rowid) - 1 FROM {table} WHERE {time_column} > ?"
        query = f"SELECT coalesce(({first_new}), max(rowid), 0) FROM {table}"
        return int(connection.execute(query, [self.latest]).fetchall()[0][0])

    def after(self, rows: list[dict[str, Any]], time_column: str) -> "Cursor":
        """Each row has its row id under `place`."""
        stamps = [number(row[time_column]) for row in rows]
        return Cursor(rows[-1]["place"], stamps[-1], max(self.latest, *stamps)) if rows else self


def number(cell: object) -> float:
    """SQLite lets any column hold anything."""
    return cell if isinstance(cell, int | float) else 0


def moment(cell: object, per_second: int = 1) -> float:
    """0 for what cannot be a time."""
    seconds = number(cell) / per_second
    return seconds if 0 < seconds < _LATEST_S else 0
