"""Wake the engine when a file changes. Only a hint: the engine also looks for itself."""

import threading
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


class Wakeups:
    def __init__(self, wake: threading.Event) -> None:
        self._wake = wake
        self._folders: frozenset[tuple[Path, int]] = frozenset()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._changed: deque[str] = deque()

    @property
    def is_working(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def take_changed(self) -> set[Path]:
        """Since the last call. A change to a database's WAL or journal counts as one to the database."""
        paths = {self._changed.popleft() for _ in range(len(self._changed))}
        return {Path(path.removesuffix("-wal").removesuffix("-journal")) for path in paths}

    def follow(self, folders: Collection[Path]) -> None:
        """Folders, because a watch on a file follows it when it is renamed."""
        existing = set()
        for folder in folders:
            with suppress(OSError):  # a folder that is made again has a new inode, and needs a new watch
                existing.add((folder, folder.stat().st_ino))
        if existing != self._folders:
            self.stop()
            self._folders, self._stop = frozenset(existing), threading.Event()
            if existing:
                arguments = ([folder for folder, _ in existing], self._stop)
                self._thread = threading.Thread(
                    target=self._watch, args=arguments, name="wakeups", daemon=True
                )
                self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread is not None:
            self._thread.join(2)  # the interpreter aborts if it exits while the watcher is in its own code

    def _watch(self, folders: list[Path], stop: threading.Event) -> None:
        import watchfiles

        # Our own looks at a WAL database touch its -shm file.
        changes = watchfiles.watch(
            *folders,
            watch_filter=lambda _, path: not path.endswith("-shm"),
            debounce=30,
            step=45,  # its thread wakes this often, which is much of what an idle turnwatch costs
            stop_event=stop,
            recursive=False,
            ignore_permission_denied=True,
            raise_interrupt=False,
        )
        with suppress(OSError, RuntimeError):  # no inotify, or its quota is spent
            for batch in changes:
                self._changed.extend(path for _, path in batch)
                self._wake.set()
