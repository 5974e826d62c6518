"""What the files' own times say about observations that are read as they come.

They order two streams within one stamped second, and tell an old file that was moved or copied into place
from one that the agent has just written.
"""

from collections.abc import Sequence
from pathlib import Path
from stat import S_ISREG

from collectors.correlate.buffer import Written
from collectors.sources.source import Source

_JUST_NOW_S = 5.0


class Arrivals:
    def __init__(self, since: float) -> None:
        self._since = since
        self._latest: dict[Source, float | None] = {}
        self._old: set[Source] = set()

    def skip(self, sources: Sequence[Source]) -> None:
        """What these hold was there at the start."""
        for source in sources:
            self._latest[source] = _modified_at(source.path)
            for buffer in source.buffers:
                buffer.mark(None)

    def note(self, source: Source, now: float, *, has_more: bool) -> None:
        """Call after each live read that brought something."""
        before, modified_at = self._latest.get(source), _modified_at(source.path)
        if modified_at is not None and modified_at != before:
            self._latest[source] = modified_at
            is_old = modified_at < min(before or self._since, now - _JUST_NOW_S)
            (self._old.add if is_old else self._old.discard)(source)
        written = None if modified_at is None else Written(modified_at, is_old=source in self._old)
        for buffer in source.buffers:
            buffer.mark(written)
        if not has_more:
            self._old.discard(source)


def _modified_at(path: Path) -> float | None:
    times = []
    for file in (path, path.with_name(f"{path.name}-wal")):
        try:
            status = file.stat()
        except OSError:
            continue
        if S_ISREG(status.st_mode) and status.st_size:
            times.append(status.st_mtime)
    return max(times, default=None)
