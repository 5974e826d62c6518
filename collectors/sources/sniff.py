"""A quick look into a file, to tell what it is and whose."""

import time
from contextlib import closing
from pathlib import Path

from collectors.correlate.clock_skew import fingerprints
from collectors.model.events import Proof
from collectors.model.observation import Observation
from collectors.parse.envelopes import DAEMON, Bare, envelope_for
from collectors.parse.timestamps import Zone
from collectors.profiles.entries import Voter
from collectors.profiles.rules import built_in_rules
from collectors.sources.document import DocumentSource, is_document
from collectors.sources.journal.schema import ColumnMap
from collectors.sources.journal.source import JournalSource
from collectors.sources.logs.calendar import Calendar
from collectors.sources.logs.source import LogSource
from collectors.sources.paths import DATABASE_SUFFIXES
from collectors.sources.source import Source
from collectors.sources.sqlite import is_sqlite
from collectors.sources.tail import Tail

_READS = 3
_NAME_BLOCKS = 16


def calls_in(path: Path, *, is_journal: bool) -> list[Observation]:
    """The calls at the start of a log or journal."""
    voter, zone = Voter(built_in_rules()), Zone()
    source: Source
    if is_journal and (path.suffix in DATABASE_SUFFIXES or is_sqlite(path)):
        source = JournalSource(path, ColumnMap(), voter, zone)
    elif is_document(path, voter):
        source = DocumentSource(path, voter, zone)
    else:
        source = LogSource(path, "", voter, zone, Calendar(zone, time.time()), is_journal=is_journal)
    with closing(source):
        for _ in range(1 if is_journal else _READS):
            source.read(None, to_end=True)
        shown = (one for buffer in source.buffers if buffer.shows_model for one in buffer.observations())
        return [one for one in shown if one.is_call and one.proof is not Proof.GUESSED]


def marks_of(calls: list[Observation]) -> set[object]:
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
            apps |= dict.fromkeys(
                app for app, _ in envelope.open(block.data, block.first_line) if app and app != DAEMON
            )
            block = tail.read(to_end=True)
    return list(apps)
