"""The transcripts under one folder, kept up to date with a few looks a second however many there are."""

import heapq
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from collectors.harnesses.harness import SessionFile
from collectors.harnesses.transcripts.records import bytes_of, moment_of
from collectors.model.patterns import lazy

Describe = Callable[[Path, bytes], SessionFile | None]

_DEPTH = 6
_HEAD_BYTES = (16 << 10, 1 << 20)  # the second is for a transcript that begins with a very long prompt
_REFRESH_S = 0.9
_NEWEST = 24
_SWEPT = 100
_MAX_FOLDERS = 50_000
_SAME_TICK_S = 2.0  # file times are coarse: a folder can change again and keep its time
_NOT_ENTERED = frozenset({"node_modules", "tool-results", "tool-outputs", "memory"})
_FIRST_STAMP = lazy(rb'"(?:timestamp|startTime)": ?"([^"]{10,40})"')


class Catalog:
    """Shared by all the agents of a state folder, on any thread. `root` may be a single transcript."""

    def __init__(self, root: Path, is_transcript: Callable[[str], bool], describe: Describe) -> None:
        self.root = root
        self.error: OSError | None = None
        self._is_transcript, self._describe = is_transcript, describe
        self._files: dict[Path, SessionFile] = {}
        self._times: dict[Path, float] = {}  # of folders, and of files as they were last looked at
        self._depths: dict[Path, int] = {}  # of folders
        self._sweep: deque[Path] = deque()
        self._busy: list[Path] = []
        self._by_project: dict[Path | None, tuple[SessionFile, ...]] = {}
        self._is_changed = False
        self._refreshed_at: float | None = None
        self._lock = threading.Lock()

    def projects(self, now: float, *, thorough: bool = False) -> dict[Path | None, tuple[SessionFile, ...]]:
        """Each project's transcripts, oldest first. It is the same object for as long as nothing changes."""
        with self._lock:
            if thorough or self._refreshed_at is None or not 0 <= now - self._refreshed_at < _REFRESH_S:
                self._refreshed_at = now
                for path in dict.fromkeys([self.root, *(self._times if thorough else self._due())]):
                    self._look(path, now)
                if self._is_changed:
                    self._index()
            return self._by_project

    def _due(self) -> list[Path]:
        """The top folders and whatever changed last are looked at every time, and the rest in turn."""
        self._sweep = self._sweep or deque(self._times)
        return self._busy + [self._sweep.popleft() for _ in range(min(_SWEPT, len(self._sweep)))]

    def _look(self, path: Path, now: float) -> None:
        try:
            written_at = path.stat().st_mtime
            is_folder = path.is_dir() if path is self.root else path in self._depths
            if path is self.root:
                self.error = None
            if written_at == self._times.get(path) and not 0 <= now - written_at < _SAME_TICK_S:
                return
            self._is_changed = self._is_changed or written_at != self._times.get(path)
            self._times[path] = written_at
            if is_folder:
                self._list(path, now)
            else:
                self._note(path, written_at)
        except OSError as error:
            self.error = error if path is self.root else self.error
            if self._times.pop(path, None) is not None:
                self._is_changed = True
            self._files.pop(path, None)
            self._depths.pop(path, None)

    def _list(self, folder: Path, now: float) -> None:
        depth = self._depths.setdefault(folder, 0)
        with os.scandir(folder) as listing:
            entries = list(listing)
        for entry in entries:
            if (
                entry.name[0] == "."
                or entry.name in _NOT_ENTERED
                or (path := folder / entry.name) in self._times
            ):
                continue
            if self._is_transcript(entry.name):
                self._look(path, now)
            elif depth < _DEPTH and len(self._depths) < _MAX_FOLDERS:
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=depth == 0):
                        self._depths[path] = depth + 1
                        self._look(path, now)

    def _note(self, path: Path, written_at: float) -> None:
        if (known := self._files.get(path)) is not None:
            again = identify(path, self._describe) if known.by_script is False else None
            by_script = known.by_script if again is None else again.by_script
            self._files[path] = structs.replace(known, written_at=written_at, by_script=by_script)
            self._is_changed = self._is_changed or by_script != known.by_script
        elif (found := identify(path, self._describe)) is not None:
            self._files[path], self._is_changed = structs.replace(found, written_at=written_at), True

    def _index(self) -> None:
        grouped: dict[Path | None, list[SessionFile]] = {}
        for file in sorted(
            self._files.values(), key=lambda file: (file.started_at, file.written_at, file.id)
        ):
            grouped.setdefault(file.project, []).append(file)
        self._by_project = {project: tuple(files) for project, files in grouped.items()}
        self._busy = [folder for folder, depth in self._depths.items() if depth == 1]
        for paths in (self._depths, self._times.keys() - self._depths.keys()):
            self._busy += heapq.nlargest(_NEWEST, paths, key=self._times.__getitem__)
        self._is_changed = False


def identify(path: Path, describe: Describe) -> SessionFile | None:
    """None if it is not this harness's, or does not say so yet."""
    for size in _HEAD_BYTES:
        head = bytes_of(path, size)
        if (found := describe(path, head)) is not None and "\0" not in str(found.project):
            stamp = _FIRST_STAMP.search(head)
            started_at = moment_of(stamp[1].decode(errors="replace")) if stamp else None
            return structs.replace(found, started_at=started_at or 0.0)
        if len(head) < size:
            break
    return None
