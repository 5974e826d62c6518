"""Where an agent keeps its session, going by what its files hold and when they were written."""

import os
import stat
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import islice
from pathlib import Path

from msgspec import Struct

from breaker.reset.matching import real
from collectors.harnesses.registry import harness_of
from collectors.harnesses.transcripts.records import bytes_of
from collectors.model.patterns import lazy
from collectors.model.spec import AgentSpec
from collectors.model.views import AgentView
from collectors.sources.paths import size_of

_SESSION_WORD = lazy(r"(?i)session|conversation|context|history|messages|transcript|chat|thread|checkpoint")
_JOURNAL_WORD = lazy(r"(?i)journal|audit|usage|(?<![a-z])(?:turns?|calls|events|logs?)(?![a-z])")
_SECRET_WORD = lazy(
    r"(?i:secret|cred|passw|cookie|login|\.env|config|settings)|(?i:token|auth|key)s?(?![a-z])"
)
_MESSAGE = lazy(rb'"(?:role|type)"\s*:\s*"(?:user|assistant|model|human|ai)"|\[\s*"assistant"\s*,\s*"')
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
    *("logs", "log", "dist", "build", "docs", "test", "tests", "fixtures", ".claude", ".codex", ".pi"),
}
_DEPTH = 3
_ENTRIES_PER_FOLDER = 500
_ENTRIES = 5000
_ID_FILE_BYTES = 16 << 10
_SHORTEST_ID = 12
_SNIFFED_BYTES = 256 << 10
_WRITTEN_WITHIN_S = 600.0
_FRESH_S = 86400.0
_MOST_BYTES_PER_TOKEN = 25


class Likelihood(IntEnum):
    STALE = 0
    NAMED = 1
    GROWS = 2
    HOLDS_ID = 3
    CONFIGURED = 4


class Candidate(Struct, frozen=True):
    path: Path
    likelihood: Likelihood

    @property
    def why(self) -> str:
        return {
            Likelihood.STALE: "it looks like a session, but was not written with the last good call",
            Likelihood.NAMED: "its name suggests it and it was written lately, but nothing proves it",
            Likelihood.GROWS: "it holds the conversation, and was written with the last good call",
            Likelihood.HOLDS_ID: "it holds the live session's id",
            Likelihood.CONFIGURED: "it was named as the session",
        }[self.likelihood]


def session_files(spec: AgentSpec, view: AgentView | None, now: float) -> list[Candidate]:
    """The likeliest first. The journal, the notes and the logs are never among them."""
    lasting = [real(path) for path in (*spec.journals, *spec.notes, *spec.logs) if path]
    named = [spec.session] if spec.session and not _holds_any(spec.session, lasting) else []
    found = [Candidate(path, Likelihood.CONFIGURED) for path in named]
    ids, folder = _session_ids(spec, view), spec.workspace
    depth = 1 if folder and Path.home().is_relative_to(folder) else _DEPTH
    for path in islice(_walk(folder, depth) if folder else (), _ENTRIES):
        if _holds_any(path, lasting) or any(path.is_relative_to(one) for one in named):
            continue
        if _holds_only_the_live_id(path, ids):
            found.append(Candidate(path, Likelihood.HOLDS_ID))
        elif not spec.harness and (likelihood := _as_history(path, view, now)) is not None:
            found.append(Candidate(path, likelihood))
    # A folder of sessions stands for the files in it that show no more than it does.
    found = [
        one
        for one in found
        if not any(other.path in one.path.parents and other.likelihood >= one.likelihood for other in found)
    ]
    return sorted(found, key=lambda one: (-one.likelihood, -measure(one.path)[1]))


def measure(path: Path) -> tuple[int, float]:
    """Its size and when it was last written; (0, 0) when it is not there."""
    return size_of([path]) or (0, 0.0)


def _session_ids(spec: AgentSpec, view: AgentView | None) -> list[bytes]:
    """The live one first."""
    harness = harness_of(spec)
    sessions = harness.sessions(spec) if harness else view.sessions if view else ()
    return [one.id.encode() for one in sessions if len(one.id) >= _SHORTEST_ID]


def _holds_only_the_live_id(path: Path, ids: Sequence[bytes]) -> bool:
    """A file that names it again and again, or beside older ones, is a record of the past."""
    if (
        not ids
        or not _is_data(path, any_ending=path.name.startswith("."))
        or measure(path)[0] > _ID_FILE_BYTES
    ):
        return False
    content = bytes_of(path, _ID_FILE_BYTES)
    return content.count(ids[0]) == 1 and not any(older in content for older in ids[1:])


def _as_history(path: Path, view: AgentView | None, now: float) -> Likelihood | None:
    holds_messages = _is_data(path) and _MESSAGE.search(bytes_of(path, _SNIFFED_BYTES)) is not None
    if not holds_messages and not _is_named_like_one(path):
        return None
    size, written_at = measure(path)
    good_at = view.last_ok.time if view and view.last_ok else None
    if written_at < (min(good_at, now) - _WRITTEN_WITHIN_S if good_at else now - _FRESH_S):
        return Likelihood.STALE
    tokens = view and (view.context.rejected_tokens or view.context.tokens)
    is_too_large = bool(tokens) and size > _SNIFFED_BYTES + _MOST_BYTES_PER_TOKEN * (tokens or 0)
    return Likelihood.GROWS if holds_messages and not is_too_large else Likelihood.NAMED


def _is_named_like_one(path: Path) -> bool:
    if not _SESSION_WORD.search(path.name):
        return False
    # A folder of the same name may hold source code, or a repository.
    inside = [child for child in _children(path) if not child.name.endswith(("-wal", "-shm", ".lock"))]
    return all(_is_data(one) and not _SECRET_WORD.search(one.name) for one in inside or [path])


def _is_data(path: Path, *, any_ending: bool = False) -> bool:
    """Not a program, and not a shell's history."""
    if path.name.startswith(".") and path.name.endswith("_history"):
        return False
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    has_ending = any_ending or path.suffix.lower() in _DATA_ENDINGS
    return has_ending and stat.S_ISREG(mode) and not mode & stat.S_IXUSR


def _holds_any(path: Path, others: list[Path]) -> bool:
    place = real(path)
    return any(other.is_relative_to(place) or place.match(str(other)) for other in others)


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    """Breadth first, so that a large tree cannot hide what lies at the top."""
    level = [folder]
    for _ in range(depth):
        level = [child for parent in level for child in _children(parent) if not _is_passed_over(child.name)]
        yield from level


def _is_passed_over(name: str) -> bool:
    """A folder is passed over with all that is in it, such as `journal/2026-03-10.jsonl`."""
    return name in _NOT_SEARCHED or bool(_SECRET_WORD.search(name) or is_named_like_a_journal(name))


def is_named_like_a_journal(name: str) -> bool:
    return _JOURNAL_WORD.search(name) is not None


def _children(folder: Path) -> list[Path]:
    """None for a file, and no links."""
    try:
        with os.scandir(folder) as entries:
            return sorted(
                Path(entry) for entry in islice(entries, _ENTRIES_PER_FOLDER) if not entry.is_symlink()
            )
    except OSError:
        return []
