"""A quick look into a file, to tell what it is and whose."""

import time
from contextlib import closing
from pathlib import Path

from collectors.files import DATABASE_SUFFIXES
from collectors.journal.database import is_sqlite
from collectors.journal.schema import Mapping
from collectors.logs.calendar import Calendar
from collectors.logs.envelopes import DAEMON, Bare, envelope_for
from collectors.logs.source import LogSource
from collectors.logs.tail import Tail
from collectors.merge.skew import fingerprints
from collectors.reading.rules import built_in_rules
from collectors.reading.stamps import Zone
from collectors.sighting import Sighting
from collectors.source import Source

_READS = 3
_NAME_BLOCKS = 16


def calls_in(path: Path, *, is_journal: bool) -> list[Sighting]:
    """The calls at the start of a log or journal."""
    rules, zone = built_in_rules(), Zone()
    source: Source
    if is_journal and (path.suffix in DATABASE_SUFFIXES or is_sqlite(path)):
        from collectors.journal.source import JournalSource

        source = JournalSource(path, Mapping(), rules, zone)
    else:
        source = LogSource(path, "", rules, zone, Calendar(zone, time.time()), is_journal=is_journal)
    with closing(source):
        for _ in range(1 if is_journal else _READS):
            source.read(None, to_end=True)
        return [one for lane in source.lanes for one in lane.sightings() if one.is_call]


def marks_of(calls: list[Sighting]) -> set[object]:
    """What another record of the same calls would share."""
    marks = {mark for call in calls for mark in fingerprints(call)}
    return marks | {round(call.time) for call in calls if call.time is not None and not call.prompt}


def apps_in(path: Path) -> list[str]:
    """The PM2 apps that a file names on its lines; none for an ordinary log."""
    apps: dict[str, None] = {}
    with closing(Tail(path, with_copies=False)) as tail:
        block = tail.read(to_end=True)
        envelope = envelope_for(block.data) if block else Bare()
        for _ in range(0 if isinstance(envelope, Bare) else _NAME_BLOCKS):
            if block is None:
                break
            apps |= dict.fromkeys(app for app, _ in envelope.open(block) if app and app != DAEMON)
            block = tail.read(to_end=True)
    return list(apps)
