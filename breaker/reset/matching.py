"""Which files an archive step takes."""

import glob
import os
from pathlib import Path

from breaker.files import shown
from breaker.reset.failures import NotTried

# A database without its log loses commits, and a log beside another database corrupts it.
_SIDE_FILES = ("-wal", "-shm", "-journal")


def side_files(path: Path) -> list[Path]:
    sides = (path.with_name(path.name + ending) for ending in _SIDE_FILES)
    return [side for side in sides if os.path.isfile(side)]  # noqa: PTH113 - a long name must not raise


def matches(pattern: Path, state_dir: Path) -> list[Path]:
    """What exists now, with SQLite's side files, and nothing that lies inside another match."""
    own = real(state_dir)
    found = [path for path in _expand(pattern) if own not in located(path).parents]
    for path in found:
        _check(path, own)
    taken = {*found, *(side for path in found if not path.is_dir() for side in side_files(path))}
    return sorted(path for path in taken if taken.isdisjoint(path.parents))


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def located(path: Path) -> Path:
    """Where the name really is, without following it if it is a link itself."""
    return real(path) if path.name == ".." else real(path.parent) / path.name


def _expand(pattern: Path) -> list[Path]:
    if os.path.lexists(pattern):
        return [pattern]
    # The part that exists is taken literally: a folder may have brackets in its name.
    base = next(parent for parent in pattern.parents if os.path.lexists(parent))
    rest = str(pattern.relative_to(base))
    found = [base / name for name in glob.glob(rest, root_dir=base, recursive=True)]  # noqa: PTH207
    # `**` follows links, which may lead anywhere.
    return [
        path for path in found if "**" not in rest or located(path) == real(base) / path.relative_to(base)
    ]


def _check(path: Path, own: Path) -> None:
    for place, what in ((own, "turnwatch's own data"), (real(Path.home()), "the home folder")):
        if place.is_relative_to(located(path)):
            raise NotTried(f"{shown(path)} holds {what}; name only the session's own files")
    if not (path.is_symlink() or path.is_file() or path.is_dir()):
        raise NotTried(f"{shown(path)} is not a file, a folder or a link; name only the session's own files")
