"""The files under a folder that could be logs or journals."""

import os
from collections.abc import Iterator
from pathlib import Path

from collectors.model.patterns import lazy
from collectors.sources.own_files import is_own_archive, is_own_file
from collectors.sources.paths import DATABASE_SUFFIXES, DOCUMENT_SUFFIXES, JSON_LINES_SUFFIXES
from collectors.sources.rotation import original_of

_MAX_ENTRIES = 20_000
_LOG_SUFFIXES = (".log", ".out", ".err")
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh")
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt")
_LOG_LIKE_TEXT = lazy(r"(?i)log|out|err|journal|pm2|docker")
_NOT_OURS = frozenset({"node_modules", "__pycache__", "venv", "site-packages", "modules", "dist", "build"})
# Hidden folders of version control, caches and keys, and those that known harnesses keep in a project.
_HIDDEN_AND_NOT_OURS = lazy(
    r"\.(?:git|hg|svn|venv|env|tox|npm|yarn|pnpm.*|nvm|next|cargo|rustup|pyenv|ssh|gnupg|aws|kube|docker|mozilla"
    r"|idea|vscode.*|Trash.*|hypothesis|.*cache|claude|codex|gemini)"
)
_OF_A_CONVERSATION = lazy(
    rb'(?i)"(?:role|parts|choices|usage|\w*(?:response|reply|answer|tokens|finish_?reason))"\s*:'
)
_SNIFFED_BYTES = 64 << 10
_NOT_OURS_IN_A_PROJECT = frozenset({"test", "tests", "fixtures", "examples", "archive", "backup", "backups"})
_SECRET = lazy(r"(?i)credential|secret|cookie|passw|keychain|^(key\d?|auth|logins?)\.")


def source_files(folder: Path) -> Iterator[Path]:
    """A program's own code, and the lists of what it depends on."""
    files = files_under(folder, 3, in_project=True)
    return (path for path in files if path.suffix in _SOURCE_SUFFIXES or path.name in _MANIFESTS)


def is_journal_name(path: Path) -> bool:
    return path.suffix.lower() in DATABASE_SUFFIXES + JSON_LINES_SUFFIXES


def may_be_history(path: Path) -> bool:
    """Whether it is a JSON file whose start has the fields of a conversation."""
    if path.suffix.lower() not in DOCUMENT_SUFFIXES or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return _OF_A_CONVERSATION.search(file.read(_SNIFFED_BYTES)) is not None
    except OSError:
        return False


def is_log_name(path: Path) -> bool:
    path = Path(original_of(path).name.removesuffix(".gz"))
    suffix = path.suffix.lower()
    return suffix in _LOG_SUFFIXES or (suffix in (".txt", ".json") and bool(_LOG_LIKE_TEXT.search(path.stem)))


def files_under(folder: Path, depth: int, *, in_project: bool = False) -> Iterator[Path]:
    """Nearest first. Links to folders are not followed."""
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
                and _may_enter(path, in_project=in_project)
            ):
                below.append(path)
        level = below


def _may_enter(folder: Path, *, in_project: bool) -> bool:
    """The hidden folders of a home hold every program's private data, so there only PM2's is entered."""
    if folder.name == ".pm2":
        return not in_project
    is_hidden = folder.name[0] == "."
    return not is_hidden or not (_HIDDEN_AND_NOT_OURS.fullmatch(folder.name) or folder.parent == Path.home())


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
