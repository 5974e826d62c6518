"""Which files are earlier copies of a log, and in what order."""

import os
import re
from pathlib import Path

from collectors.model.patterns import lazy

# pm2-logrotate drops the path's last four characters, whatever they are, and adds `__<date>.log`.
_PM2_COPY = re.compile(r"(?P<stem>.+?)__(?P<date>\d[\d_.:T-]+)\.log(?:\.gz)?")
_DATED_COPY = lazy(r"(?P<name>.+\.\w+?)[-._](?P<date>20\d\d[\d_.T-]{4,}?)(?:\.gz)?")
_NUMBERED_COPY = lazy(r"(?P<name>.+\.\w+?)\.(?:(?P<number>\d{1,3})|old)(?:\.gz)?")


def original_of(path: Path) -> Path:
    """The live log that `path` is a copy of; `path` itself if it is no copy."""
    if copy := _PM2_COPY.fullmatch(path.name):
        for ending in (".log", ".out", ".err", ".txt"):
            if (live := path.with_name(copy["stem"] + ending)).exists():
                return live
        return path.with_name(copy["stem"] + ".log")
    if copy := _DATED_COPY.fullmatch(path.name) or _NUMBERED_COPY.fullmatch(path.name):
        return path.with_name(copy["name"])
    return path


def has_fixed_name(copy: Path) -> bool:
    """A numbered copy is renamed at each rotation; a dated one is not."""
    return _NUMBERED_COPY.fullmatch(copy.name) is None


def copies_of(live: Path) -> list[Path]:
    """Oldest first. While a copy is being compressed it exists twice, and the plain one is the whole one."""
    try:
        names = {entry.name for entry in os.scandir(live.parent) if entry.name.startswith(live.name[:-4])}
    except OSError:
        return []
    found: list[tuple[int, str, Path]] = []
    for name in names - {name + ".gz" for name in names}:
        if ((copy := _PM2_COPY.fullmatch(name)) and copy["stem"] == live.name[:-4]) or (
            (copy := _DATED_COPY.fullmatch(name)) and copy["name"] == live.name
        ):
            found.append((0, copy["date"], live.with_name(name)))
        elif (copy := _NUMBERED_COPY.fullmatch(name)) and copy["name"] == live.name:
            found.append((-int(copy["number"] or 1), "", live.with_name(name)))
    return [path for _, _, path in sorted(found) if path.is_file()]
