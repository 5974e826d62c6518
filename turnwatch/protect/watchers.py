"""Each running turnwatch that may act keeps a file fresh in the state folder. Others read there what it can do."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, json

from breaker.files import lines_in, make_private

_FOLDER = "watchers"
_SILENT_S = 10.0
_FORGOTTEN_S = 3600.0


class Cover(Struct, frozen=True):
    """What one watcher does for one agent."""

    is_armed: bool
    faults: tuple[str, ...] = ()  # why it could not act, or not tell anybody


class Watcher(Struct, frozen=True):
    pid: int
    is_dashboard: bool
    config: str | None
    digest: str  # of the config that it uses
    agents: dict[str, Cover]
    has_alerts: bool = False
    remark: str | None = None


def live_watchers(state: Path, now: float) -> list[Watcher]:
    """A process that is frozen, or whose id has gone to another, shows in the age of its file."""
    found = []
    for path in (state / _FOLDER).glob("*.json"):
        with suppress(OSError, OverflowError):
            age_s = abs(now - path.stat().st_mtime)
            if age_s > _FORGOTTEN_S:
                path.unlink()
            for watcher in lines_in(path, Watcher) if age_s < _SILENT_S else ():
                os.kill(watcher.pid, 0)
                found.append(watcher)
    return found


class Announcement:
    """This process's own file. Trouble with the disk only makes it look absent."""

    def __init__(self, state: Path) -> None:
        self._path = state / _FOLDER / f"{os.getpid()}.json"
        self._written: Watcher | None = None

    def renew(self, watcher: Watcher) -> None:
        with suppress(OSError):
            if watcher == self._written and self._path.exists():
                os.utime(self._path)
                return
            make_private(self._path.parent)
            draft = self._path.with_suffix(".new")
            draft.touch(0o600)
            draft.write_bytes(json.encode(watcher))
            draft.replace(self._path)
            self._written = watcher

    def withdraw(self) -> None:
        with suppress(OSError):
            self._path.unlink()
