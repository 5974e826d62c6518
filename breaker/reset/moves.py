"""Move a file, a link or a folder so that a kill at any moment loses nothing.

Across file systems a move is a copy and a removal. The source first steps aside under a hidden name, and
the copy gets its real name only when it is whole and on disk. So neither real name ever holds half of it.
"""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from breaker.files import nearest_existing, sync


def move(source: Path, target: Path) -> None:
    """Links are moved, never followed."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, "something else has taken its place")
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _hidden(source, target, "copied").unlink(missing_ok=True)
        source.rename(_hidden(source, target, "leaving"))
        finish_move(source, target)


def finish_move(source: Path, target: Path) -> None:
    """Complete a move across file systems, if one was begun. When that fails, the source is put back."""
    leaving, arriving = _hidden(source, target, "leaving"), _hidden(target, source, "arriving")
    done = _hidden(source, target, "copied")
    if not os.path.lexists(leaving):
        if os.path.lexists(done):
            done.unlink()
        return
    try:
        if os.path.lexists(arriving) or not os.path.lexists(done):
            done.unlink(missing_ok=True)
            _remove(arriving)
            _copy(leaving, arriving)
            # Only this mark tells our finished copy from a file that somebody else put at the target.
            done.touch(mode=0o600)
            if os.path.lexists(target):
                raise FileExistsError(errno.EEXIST, "something else has taken its place")
            arriving.rename(target)
    except OSError:
        done.unlink(missing_ok=True)
        _remove(arriving)
        if not os.path.lexists(source):
            leaving.rename(source)
        raise
    sync(target.parent)
    _remove(leaving)
    if not os.path.lexists(leaving):
        done.unlink()


def need_room(moves: Iterable[tuple[Path, Path]]) -> None:
    """Raise unless the copies fit as things are: room that we free may at once be taken by a log."""
    needed: Counter[int] = Counter()
    for source, target in moves:
        folder = nearest_existing(target.parent)
        if (device := folder.stat().st_dev) != source.lstat().st_dev:
            needed[device] += _size(source)
            if needed[device] > shutil.disk_usage(folder).free:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(target))


def _size(path: Path) -> int:
    found = path.lstat()
    return sum(map(_size, path.iterdir())) if stat.S_ISDIR(found.st_mode) else found.st_size


def _hidden(path: Path, other: Path, role: str) -> Path:
    digest = hashlib.sha256(os.fsencode(path) + b"\0" + os.fsencode(other)).hexdigest()[:12]
    return path.with_name(f".turnwatch-{digest}.{role}")


def _copy(source: Path, target: Path) -> None:
    found = source.lstat()
    if stat.S_ISDIR(found.st_mode):
        target.mkdir(mode=0o700)
        for child in source.iterdir():
            _copy(child, target / child.name)
        sync(target)
    elif stat.S_ISREG(found.st_mode):
        shutil.copyfile(source, target)
        sync(target)
    elif stat.S_ISLNK(found.st_mode):
        target.symlink_to(source.readlink())
    elif stat.S_ISFIFO(found.st_mode):
        os.mkfifo(target)
    else:
        return  # A socket holds no data, and cannot be copied.
    copy_owner_and_mode(source, target)


def copy_owner_and_mode(source: Path, target: Path) -> None:
    """As far as we may, and as far as the file system has them."""
    found = source.lstat()
    with contextlib.suppress(OSError):
        os.chown(target, found.st_uid, found.st_gid, follow_symlinks=False)
    with contextlib.suppress(OSError):
        shutil.copystat(source, target, follow_symlinks=False)


def _remove(path: Path) -> None:
    """Only ever called on one of our hidden names, when the same bytes are whole elsewhere."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
