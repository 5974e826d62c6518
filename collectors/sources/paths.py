"""Globs, sizes, and what the name of a file says of it."""

import glob
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".db3")


DOCUMENT_SUFFIXES = (".json", ".traj")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")


def expand(pattern: Path) -> list[Path]:
    """A path is taken literally first, because a folder's name may hold a `[`."""
    if not glob.has_magic(str(pattern)) or pattern.exists():
        return [pattern]
    base = next(parent for parent in pattern.parents if not glob.has_magic(str(parent)) or parent.exists())
    names = glob.glob(str(pattern.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
    return [base / name for name in sorted(names) if not (base / name).is_dir()]


def size_of(patterns: Sequence[Path]) -> tuple[int, float] | None:
    """The bytes in these files and folders, and when the newest was written; None if there are none."""
    found = []
    for path in (path for pattern in patterns for path in expand(pattern)):
        with suppress(OSError):
            files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
            found += [file.stat() for file in files]
    return (sum(one.st_size for one in found), max(one.st_mtime for one in found)) if found else None
