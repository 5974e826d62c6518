"""Count a workspace's uncommitted files without trusting its repositories.

`git status` runs whatever a repository's config names: a file monitor, filters, hooks. Switching those off
one by one would miss the next. So it runs in an empty git folder of ours, which borrows the real one's
index and objects, and never sees its config.
"""

import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

_MAX_TREES = 12
_NAMED_FILES = 20
_MAX_DEPTH = 3
_MAX_FOLDERS = 2000
_NOT_SEARCHED = frozenset({"node_modules", "__pycache__", "venv", "site-packages"})
# Settings that decide what counts as a change, and name no program.
_HARMLESS = r"^core\.(filemode|autocrlf|eol|ignorecase|symlinks|precomposeunicode|excludesfile)$"
_STATUS = ("status", "--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=all", "--no-renames")


class GitTree(Struct, frozen=True):
    path: Path
    uncommitted: int | None  # None when git could not say
    trouble: str | None = None
    files: tuple[str, ...] = ()  # the first of them, from the top of the tree


def trees_in(workspace: Path, timeout_s: float) -> tuple[GitTree, ...]:
    deadline = time.monotonic() + timeout_s
    return tuple(_look_at(top, folder, deadline) for top, folder in islice(_find(workspace), _MAX_TREES))


def _find(workspace: Path) -> Iterator[tuple[Path, Path]]:
    """Each tree's top, and the part of it that lies in the workspace."""
    if top := next((one for one in (workspace, *workspace.parents) if os.path.lexists(one / ".git")), None):
        yield top, workspace
    for name, folders, files in islice(os.walk(workspace), _MAX_FOLDERS):
        folder = Path(name)
        if folder != workspace and ".git" in (*folders, *files):
            yield folder, folder
        goes_on = len(folder.relative_to(workspace).parts) < _MAX_DEPTH
        folders[:] = sorted(one for one in folders if goes_on and one[0] != "." and one not in _NOT_SEARCHED)


def _look_at(top: Path, folder: Path, deadline: float) -> GitTree:
    import subprocess

    try:
        files = _uncommitted(top, folder, deadline)
        return GitTree(folder, len(files), files=tuple(files[:_NAMED_FILES]))
    except subprocess.TimeoutExpired:
        return GitTree(folder, None, "git took too long")
    except (subprocess.CalledProcessError, ValueError):
        return GitTree(folder, None, "git cannot read it")
    except OSError as error:
        return GitTree(folder, None, "git is not installed" if error.filename == "git" else error.strerror)


def _uncommitted(top: Path, folder: Path, deadline: float) -> list[str]:
    import subprocess
    import tempfile

    def git(*arguments: str, may_fail: bool = False, **variables: str) -> str:
        passed_on = {
            name: os.environ[name] for name in ("PATH", "HOME", "XDG_CONFIG_HOME") if name in os.environ
        }
        done = subprocess.run(
            ("git", "--no-pager", *arguments),
            cwd=folder,
            env={**passed_on, "GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "", **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=max(deadline - time.monotonic(), 0),
            check=not may_fail,
        )
        return os.fsdecode(done.stdout)

    # These three only read files.
    places = [word for name in ("index", "objects", "info/exclude") for word in ("--git-path", name)]
    hashing, index, objects, excludes = git("rev-parse", "--show-object-format", *places).splitlines()
    head = git("rev-parse", "--verify", "--quiet", "HEAD", may_fail=True)  # none before the first commit
    settings = git("config", "--get-regexp", _HARMLESS, may_fail=True).splitlines()
    with tempfile.TemporaryDirectory(prefix="turnwatch-git-") as name:
        ours = Path(name)
        for part in ("refs", "info"):
            (ours / part).mkdir()
        (ours / "info/exclude").symlink_to(folder / excludes)
        (ours / "HEAD").write_text(head or "ref: refs/heads/main\n")
        (ours / "config").write_text(
            f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {hashing}\n"
        )
        changes = git(
            *(word for setting in settings for word in ("-c", setting.replace(" ", "=", 1))),
            *(*_STATUS, "--", "."),
            GIT_DIR=name,
            GIT_WORK_TREE=str(top),
            GIT_INDEX_FILE=str(folder / index),
            GIT_OBJECT_DIRECTORY=str(folder / objects),
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
        )
    # A folder in the list is a tree of its own.
    return [change[3:] for change in changes.split("\0") if change and not change.endswith("/")]
