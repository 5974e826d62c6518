"""When an agent last saved its notes itself. A note of ours at their end does not count, and says when it was."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from collectors.harnesses.transcripts.records import bytes_of
from collectors.model.patterns import lazy
from collectors.sources.paths import expand, size_of

OWN_HEADING = "## turnwatch: "
OWN_END = "<!-- end of turnwatch note -->"
_STAMP = lazy(rf"<!-- written (\S+); last saved before that (\S+) -->\n{OWN_END}\s*$".encode())
_TAIL_BYTES = 256
_WRITTEN_WITHIN_S = 5.0


def last_saved(notes: Sequence[Path]) -> float | None:
    paths = (path for pattern in notes for path in expand(pattern))
    return max(filter(None, map(_last_saved, paths)), default=None)


def stamp(path: Path, now: float) -> str:
    """The last line but one of a note that is about to be added to this file."""
    before = _last_saved(path)
    return f"<!-- written {_iso(now)}; last saved before that {_iso(before) if before else 'never'} -->"


def _last_saved(path: Path) -> float | None:
    if (size := size_of([path])) is None:
        return None
    with suppress(ValueError):
        found = _STAMP.search(bytes_of(path, _TAIL_BYTES, from_end=True))
        if found and abs(size[1] - _moment(found[1])) < _WRITTEN_WITHIN_S:
            return None if found[2] == b"never" else _moment(found[2])
    return size[1]


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def _moment(text: bytes) -> float:
    return datetime.fromisoformat(text.decode()).timestamp()
