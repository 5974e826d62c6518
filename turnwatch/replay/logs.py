"""Each log as it stood around a moment, found through the evidence of the events nearest to it."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from collectors.model.events import Event, Evidence
from collectors.model.text import mask_secrets, printable, shorten
from collectors.sources.logfile import LogFile
from collectors.sources.rotation import copies_of, original_of
from tui.backend import LogTail

_BEFORE, _AFTER = 500, 200
_FILES = 6  # a harness may keep a file for each of thousands of sessions
_LINE_CHARS = 2000
_WORDS_COMPARED = 12
_GONE = "The file no longer holds this moment. This is what was kept of it."


def logs_around(events: Sequence[Event], count: int, *, quoted: bool = True) -> list[LogTail]:
    """`count` events have happened. The file that was written last comes first.

    `quoted` is False where evidence describes its line, and so cannot be checked against it.
    """
    passed = _first_in_each_file(events[:count][::-1])
    coming = {log: one for log, one in _first_in_each_file(events[count:]).items() if log not in passed}
    nearest = list((passed | coming).items())[:_FILES]
    return [_around(evidence, log, reached=log in passed, quoted=quoted) for log, evidence in nearest]


def _first_in_each_file(events: Sequence[Event]) -> dict[Path, Evidence]:
    by_path: dict[str, Evidence] = {}
    for event in events:
        for evidence in () if event.by_turnwatch else event.evidence:
            if evidence.line is not None:
                by_path.setdefault(evidence.path, evidence)
    by_log: dict[Path, Evidence] = {}
    for path, evidence in by_path.items():
        by_log.setdefault(original_of(Path(path)), evidence)
    return by_log


def _around(evidence: Evidence, log: Path, *, reached: bool, quoted: bool) -> LogTail:
    number = evidence.line or 1
    first = max(number - _BEFORE, 1)
    at = number - first
    # It may have been rotated since it was read.
    for path in dict.fromkeys([Path(evidence.path), *reversed(copies_of(log))]):
        with suppress(OSError):
            lines = _lines(path, first, number + _AFTER)
            if at < len(lines) and (not quoted or _begins(evidence, lines[at])):
                return LogTail(str(path), tuple(lines), reached=at + reached)
    kept = tuple(evidence.text.split("\n"))
    return LogTail(evidence.path, kept, _GONE, reached=len(kept) * reached)


def _lines(path: Path, first: int, last: int) -> list[str]:
    """Both are included, and counted from 1."""
    found: list[bytes] = []
    number = 1
    with closing(LogFile(path)) as file:
        while number <= last and (block := file.read(to_end=True)):
            count = block.count(b"\n")
            if number + count > first:
                found += block.split(b"\n")[:count][max(first - number, 0) : last - number + 1]
            number += count
    texts = (line[: 4 * _LINE_CHARS].decode(errors="replace") for line in found)
    return [shorten(mask_secrets(printable(text)), _LINE_CHARS) for text in texts]


def _begins(evidence: Evidence, line: str) -> bool:
    """Evidence has lost the line's prefix and envelope, so its words are compared."""
    words = re.findall(r"\w+", evidence.text.partition("\n")[0])[:_WORDS_COMPARED]
    return all(word in line for word in words)
