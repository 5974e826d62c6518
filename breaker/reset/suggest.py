"""Reset steps to offer somebody who has none yet. We look at names and sizes, never inside a file."""

import os
import re
import stat
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from breaker.files import shown
from breaker.presets.step import preset_named
from breaker.reset.matching import real
from breaker.reset.steps import describe
from breaker.settings import ArchiveStep, Pm2Step, PresetStep
from breaker.views import Suggestion
from collectors.model.phrases import ago, counted
from collectors.model.spec import AgentSpec

_SESSION_WORD = re.compile(
    r"(?i)session|conversation|context|history|messages|transcript|chat|thread|checkpoint"
)
_SECRET_WORD = re.compile(r"(?i)secret|cred|token|auth|key|passw|cookie|login|\.env|config|settings")
_DATA_ENDINGS = {
    ".json",
    ".jsonl",
    ".ndjson",
    ".db",
    ".sqlite",
    ".sqlite3",
    ".pkl",
    ".pickle",
    ".id",
    ".txt",
    "",
}
_NOT_SEARCHED = {
    *(".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", ".pm2", ".ssh", ".cache"),
    *("logs", "log", "dist", "build", "docs", "test", "tests", "fixtures"),
}
_DEPTH = 3
_ENTRIES_PER_FOLDER = 500
_ENTRIES = 5000
_OFFERED = 6
_FRESH_S = 86400


def suggest_steps(spec: AgentSpec) -> list[Suggestion]:
    """In the order in which they would run."""
    clearing = [_preset(spec.harness)] if spec.harness else _session_files(spec)
    if spec.pm2 is None or (spec.harness and preset_named(spec.harness).needs_running):
        return clearing
    stop, start = Pm2Step("stop", spec.pm2), Pm2Step("start", spec.pm2)
    return [Suggestion(stop, describe(stop), True), *clearing, Suggestion(start, describe(start), True)]


def _preset(harness: str) -> Suggestion:
    """A harness's own files are never offered: moving them does not clear a session."""
    step = PresetStep(harness)
    return Suggestion(step, describe(step), True)


def _session_files(spec: AgentSpec) -> list[Suggestion]:
    now = time.time()
    lasting = [real(path) for path in (spec.journal, *spec.notes, *spec.logs) if path]
    # Where a harness keeps its session in its journal, that is still not ours to suggest.
    named = [spec.session] if spec.session and not _holds_any(spec.session, lasting) else []
    found = [
        path
        for path in islice(_walk(spec.workspace, _DEPTH) if spec.workspace else (), _ENTRIES)
        if _is_session(path) and not _holds_any(path, lasting + [real(path) for path in named])
    ]
    found = [path for path in found if not any(parent in found + named for parent in path.parents)]
    found.sort(key=lambda path: -_measure(path)[1])
    likely = named or [path for path in found[:1] if now - _measure(path)[1] < _FRESH_S]
    return [
        Suggestion(ArchiveStep(path), _label(path, spec, now), path in likely)
        for path in (named + found)[:_OFFERED]
    ]


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    """Breadth first, so that a large tree cannot hide what lies at the top."""
    level = [folder]
    for _ in range(depth):
        below = []
        for path in (child for parent in level for child in _children(parent)):
            if path.name not in _NOT_SEARCHED:
                yield path
                below.append(path)
        level = below


def _children(folder: Path) -> list[Path]:
    """None for a file, and no links."""
    try:
        with os.scandir(folder) as entries:
            return sorted(
                Path(entry) for entry in islice(entries, _ENTRIES_PER_FOLDER) if not entry.is_symlink()
            )
    except OSError:
        return []


def _is_session(path: Path) -> bool:
    if not _SESSION_WORD.search(path.name) or _SECRET_WORD.search(path.name):
        return False
    if _is_data(path):
        return True
    # A folder of the same name may hold source code, or a repository.
    inside = [child for child in _children(path) if not child.name.endswith(("-wal", "-shm", ".lock"))]
    return bool(inside) and all(_is_data(child) and not _SECRET_WORD.search(child.name) for child in inside)


def _is_data(path: Path) -> bool:
    """Not a program, and not a shell's history."""
    if path.name.startswith(".") and path.name.endswith("_history"):
        return False
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return path.suffix.lower() in _DATA_ENDINGS and stat.S_ISREG(mode) and not mode & stat.S_IXUSR


def _holds_any(path: Path, others: list[Path]) -> bool:
    place = real(path)
    return any(other.is_relative_to(place) or place.match(str(other)) for other in others)


def _measure(path: Path) -> tuple[int, float]:
    """Its size and when it was last written; (0, 0) when it is not there."""
    try:
        found = [file.stat() for file in (_children(path) if path.is_dir() else [path])]
    except OSError:
        return 0, 0.0
    return sum(file.st_size for file in found), max((file.st_mtime for file in found), default=0.0)


def _label(path: Path, spec: AgentSpec, now: float) -> str:
    inside = spec.workspace and path.is_relative_to(spec.workspace)
    name = shown(path.relative_to(spec.workspace) if spec.workspace and inside else path)
    size, written_at = _measure(path)
    if not written_at:
        return f"Archive {name} (not there now)"
    amount = (
        f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size // 1000} KB" if size >= 1000 else f"{size} bytes"
    )
    if path.is_dir():
        name, amount = f"{name}/", f"{counted(len(_children(path)), 'file')}, {amount}"
    return f"Archive {name} ({amount}, written {ago(written_at, now)})"
