"""Have about half of many unread transcripts read by a scout, each from its start to its end."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct, msgpack

from collectors.harnesses.transcripts.reader import Page
from collectors.harnesses.transcripts.transcript import Transcript
from collectors.reading.rules import Rules
from collectors.scout import scout_for
from collectors.sighting import Sighting

_MAX_BYTES = 256 << 20  # of one transcript, because all its sightings come at once


class _Report(Struct):
    saved: bytes
    found: list[Sighting]
    call: int | Sighting | None  # the reader's last: its place among those found, if it is one of them
    unknown: dict[str, int]


class TranscriptScout:
    def __init__(self, unread: Sequence[Transcript], rules: Rules) -> None:
        """`unread` is in the order in which they will be asked for."""
        theirs: list[Transcript] = []
        our_bytes = their_bytes = 0
        for transcript in unread:
            size = _size_of(transcript.path)
            if their_bytes < our_bytes and size <= _MAX_BYTES:
                theirs.append(transcript)
                their_bytes += size
            else:
                our_bytes += size
        self._due = [transcript.path for transcript in reversed(theirs)]
        self._scout = scout_for(partial(_reports, theirs, rules), their_bytes)
        self.is_out = self._scout is not None

    def has_read(self, transcript: Transcript, page: Page) -> bool:
        """If so, the transcript and the page are now as if we had read it."""
        if self._scout is None or self._due[-1:] != [transcript.path]:
            return False
        self._due.pop()
        if (data := self._scout.next_report()) is None:
            return False
        report = msgpack.decode(data, type=_Report)
        transcript.restore(report.saved)
        transcript.reader.call = report.found[report.call] if isinstance(report.call, int) else report.call
        page.found += report.found
        page.unknown.update(report.unknown)
        return True

    def close(self) -> None:
        if self._scout is not None:
            self._scout.close()


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _reports(transcripts: Sequence[Transcript], rules: Rules) -> Iterator[bytes]:
    for transcript in transcripts:
        page = Page(str(transcript.path), rules)
        while transcript.read(page, to_end=True) and transcript.position.drained is None:
            pass
        call = transcript.reader.call
        place = next((at for at, one in enumerate(page.found) if one is call), call)
        yield msgpack.encode(_Report(transcript.save(), page.found, place, dict(page.unknown)))
