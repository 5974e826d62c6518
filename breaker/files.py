"""Our own files: private, whole or not at all, and never a reason to hang."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from collectors.model.text import one_line

T = TypeVar("T")


def agent_folder(state_dir: Path, name: str) -> Path:
    """The digest keeps apart names that differ only in case or in what a file name cannot hold."""
    slug = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:40] or "agent"
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    return state_dir / "agents" / f"{slug}-{digest}"


def make_private(folder: Path) -> None:
    """`mkdir(parents=True)` would leave the parents open to everyone."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def nearest_existing(path: Path) -> Path:
    return next(one for one in (path, *path.parents) if os.path.lexists(one))


def open_regular(path: Path, *, append: bool = False) -> BinaryIO:
    """Open a plain file. A FIFO or a device raises where `open` would block."""
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT if append else os.O_RDONLY
    descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY, 0o600)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError("not a regular file")
    return os.fdopen(descriptor, "a+b" if append else "rb")


def read_regular(path: Path, limit: int = -1) -> bytes:
    with open_regular(path) as file:
        return file.read(limit)


def lines_in(path: Path, kind: type[T]) -> list[T]:
    """The records of one of our JSON-lines files, but for any that a kill has torn."""
    import msgspec

    found = []
    with suppress(OSError), open_regular(path) as file:
        for line in file:
            with suppress(ValueError, msgspec.DecodeError):
                found.append(msgspec.json.decode(line, type=kind))
    return found


def append_lines(path: Path, lines: bytes) -> None:
    """Add whole lines in one write, also after a last line that was never finished."""
    with open_regular(path, append=True) as file:
        size = os.fstat(file.fileno()).st_size
        unfinished = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" * unfinished + lines)
        file.flush()
        os.fsync(file.fileno())


def write_synced(path: Path, data: bytes) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def replace_private(path: Path, data: bytes) -> None:
    """The caller holds a lock, so one name will do for the draft."""
    make_private(path.parent)
    draft = path.with_name(path.name + ".new")
    draft.unlink(missing_ok=True)
    write_synced(draft, data)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def shown(path: Path) -> str:
    return one_line(str(path), 1000)


def cause_of(error: OSError) -> str:
    return one_line((error.strerror or str(error) or type(error).__name__).lower())
