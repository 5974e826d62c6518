"""Append records to a JSONL file or a SQLite table, in a thread, so that no stream waits for a disk."""

import os
import queue
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import get_args, get_type_hints

import msgspec

from collectors.model.call_record import CallRecord
from collectors.sources.paths import DATABASE_SUFFIXES

_TABLE = "attempts"
_BACKLOG = 10_000
_CLOSE_WITHIN_S = 3.0


class Journal:
    """The file is opened for each write, so it can be rotated, deleted or mended while the guard runs."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path, self._warn = path, warn
        self._append = _append_rows if path.suffix.lower() in DATABASE_SUFFIXES else _append_lines
        self._waiting: queue.Queue[CallRecord | None] = queue.Queue(_BACKLOG)
        self._is_failing = False
        self._writer = threading.Thread(target=self._run, name="journal", daemon=True)
        self._writer.start()

    def add(self, record: CallRecord | None) -> None:
        with suppress(queue.Full):  # the disk hangs, and the streams matter more
            self._waiting.put_nowait(record)

    def close(self) -> None:
        self.add(None)
        self._writer.join(_CLOSE_WITHIN_S)

    def _run(self) -> None:
        self._write([])  # so that the dashboard can be pointed at it before the first call
        batch: list[CallRecord | None] = []
        while None not in batch:
            batch = [self._waiting.get()]
            batch += [self._waiting.get() for _ in range(self._waiting.qsize())]
            if records := [record for record in batch if record is not None]:
                self._write(records)

    def _write(self, records: list[CallRecord]) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._append(self._path, records)
        except (OSError, sqlite3.Error) as error:
            if not self._is_failing:
                cause = getattr(error, "strerror", None) or error
                self._warn(f"Cannot write {self._path}: {cause}. The guard goes on, unrecorded until it can.")
            self._is_failing = True
        else:
            if self._is_failing:
                self._warn(f"Writing {self._path} again.")
            self._is_failing = False


def _append_lines(path: Path, records: list[CallRecord]) -> None:
    lines = msgspec.json.Encoder().encode_lines(records)
    with path.open("a+b") as file:
        size = file.tell()
        is_mid_line = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"  # a full disk leaves that
        file.write(b"\n" * is_mid_line + lines)


def _append_rows(path: Path, records: list[CallRecord]) -> None:
    from sqlite_utils import Database

    types = {name: (*get_args(hint), hint)[0] for name, hint in get_type_hints(CallRecord).items()}
    columns = {name: one if one in (int, float, bool) else str for name, one in types.items()}
    with closing(sqlite3.connect(path)) as connection:
        database = Database(connection, execute_plugins=False)
        with database.atomic():
            table = database.table(_TABLE).create(columns, if_not_exists=True)
            for name in [name for name in columns if name not in table.columns_dict]:  # an older table
                table.add_column(name, columns[name])
            table.insert_all(map(msgspec.to_builtins, records))
