"""Say beside a journal that a call is in flight, and since when."""

import os
from contextlib import suppress
from pathlib import Path

from collectors.sources.runs import under_way_mark
from wire.record import Attempt


class UnderWay:
    """The mark is an empty file, so it needs no room on the disk and is never seen half written."""

    def __init__(self, journal: Path | None) -> None:
        self._journal = journal
        self._started_at: dict[int, float] = {}
        self._mark: Path | None = None

    def add(self, attempt: Attempt) -> None:
        self._started_at[id(attempt)] = attempt.started_at
        self._show()

    def remove(self, attempt: Attempt) -> None:
        self._started_at.pop(id(attempt), None)
        self._show()

    def close(self) -> None:
        self._started_at.clear()
        self._show()

    def _show(self) -> None:
        since = min(self._started_at.values(), default=None)
        mark = under_way_mark(self._journal, os.getpid(), since) if self._journal and since else None
        if mark == self._mark:
            return
        with suppress(OSError):
            if mark is not None:
                mark.touch(0o600)
        with suppress(OSError):
            if self._mark is not None:
                self._mark.unlink()
        self._mark = mark
