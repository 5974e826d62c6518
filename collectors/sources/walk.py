"""The files under a folder that could be logs or journals."""

import os
from collections.abc import Iterator
from pathlib import Path

from collectors.model.patterns import lazy
from collectors.sources.own_files import is_own_archive, is_own_file
from collectors.sources.paths import DATABASE_SUFFIXES, JSON_LINES_SUFFIXES
from collectors.sources.rotation import original_of

_MAX_ENTRIES = 20_000
_LOG_SUFFIXES = (".log", ".out", ".err")
_LOG_LIKE_TEXT = lazy(r"(?i)log|out|err|journal|pm2|docker")
_NOT_OURS = frozenset({"node_modules", "__pycache__", "venv", "site-packages", "modules", "dist", "build"})
_NOT_OURS_IN_A_PROJECT = frozenset({"test", "tests", "fixtures", "examples", "archive", "backup", "backups"})
_SECRET = lazy(r"(?i)credential|secret|cookie|passw|keychain|^(key\d?|auth|logins?)\.")


def is_journal_name(path: Path) -> bool:
    return path.suffix.lower() in DATABASE_SUFFIXES + JSON_LINES_SUFFIXES


def is_log_name(path: Path) -> bool:
    path = Path(original_of(path).name.removesuffix(".gz"))
    suffix = path.suffix.lower()
    return suffix in _LOG_SUFFIXES or (suffix in (".txt", ".json") and bool(_LOG_LIKE_TEXT.search(path.stem)))


def files_under(folder: Path, depth: int, *, in_project: bool = False) -> Iterator[Path]:
    """Nearest first. Links to folders are not followed, and of the hidden folders only PM2's is entered."""
    level, seen = [folder], 0
    skipped = _NOT_OURS | _NOT_OURS_IN_A_PROJECT if in_project else _NOT_OURS
    for _ in range(depth):
        below = []
        for entry in (entry for parent in level for entry in _entries(parent)):
            if (seen := seen + 1) > _MAX_ENTRIES:
                return
            path = Path(entry.path)
            if not entry.is_dir(follow_symlinks=False):
                if not _SECRET.search(entry.name) and not is_own_file(path):
                    yield path
            elif (
                entry.name not in skipped
                and not is_own_archive(path)
                and (entry.name[0] != "." or (entry.name == ".pm2" and not in_project))
            ):
                below.append(path)
        level = below


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
