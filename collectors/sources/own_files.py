"""What turnwatch itself keeps. It repeats an agent's calls, and may lie in the agent's folder.

It is known by its shape and not its place, because TURNWATCH_HOME can differ from one run to the next.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from collectors.model.patterns import lazy
from collectors.sources.journal.schema import table_names
from collectors.sources.sqlite import look

_ARCHIVE = lazy(r"\d{4,}-\d{8}-\d{6}-(?:reset|prune|undo)")
_OWN = lazy(r"agents/[\w-]+-[0-9a-f]{8}/actions\.jsonl|runs/[\w-]+-[0-9a-f]{8}/(?:calls\.jsonl.*|run\.json)")
_HISTORY_TABLES = {"events", "positions", "actions"}


def is_own_archive(folder: Path) -> bool:
    return folder.parent.name == "archive" and _ARCHIVE.fullmatch(folder.name) is not None


def is_own_file(path: Path) -> bool:
    if path.name == "history.db":
        return _tables_in(path) >= _HISTORY_TABLES
    return _OWN.fullmatch("/".join(path.parts[-3:])) is not None


def _tables_in(path: Path) -> set[str]:
    try:
        if not (path.is_file() and Path(f"{path.resolve()}-wal").exists()):
            return set(look(path, table_names))
        # This process may be its writer, whose locks `look` would drop by reading the header.
        with closing(
            sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=0.5)
        ) as database:
            return set(table_names(database))
    except (OSError, UnicodeDecodeError, sqlite3.Error):
        return set()
