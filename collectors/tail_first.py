"""Let a monitor pass over all but the end of its files, so that the present is known at once.

It is the same monitor with the same readers: only where they start differs.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from collectors.agent_files import AgentFiles
from collectors.correlate.classify import classify
from collectors.correlator import Correlator
from collectors.model.events import PRODUCTIVE, Event
from collectors.model.observation import Observation
from collectors.sources.journal.source import JournalSource
from collectors.sources.logs.source import LogSource
from collectors.sources.sniff import calls_in
from collectors.sources.sqlite import look

FAR_BYTES = 4 << 20  # less than this is read sooner than it could be read twice
_LAST_ROWS = 200
_ENOUGH_CALLS = 8


def is_far_behind(files: AgentFiles) -> bool:
    """Before anything is read. A known harness's files are never skipped."""
    for log in files.logs():
        log.tail.look()
    for journal in files.journals():
        if journal.progress()[1] > FAR_BYTES:
            journal.read(None, to_end=False)  # to find its tables, and how far into them we are
    progress = [log.progress() for log in files.logs()] + [one.progress() for one in files.journals()]
    return sum(total - done for done, total in progress) > FAR_BYTES


def skip_to_end(
    files: AgentFiles, correlator: Correlator, log_bytes: int, own_resets: Sequence[Event]
) -> bool:
    """After `is_far_behind`. False if the last `log_bytes` of a log are too little to judge by."""
    # A log that has grown slowly needs less of its end to cover the same time.
    most = max((log.tail.bytes_left() for log in files.logs()), default=0) or 1
    sizes = {log: max(log_bytes * log.tail.bytes_left() // most, log_bytes // 8) for log in files.logs()}
    skipped: list[LogSource | JournalSource] = [
        *(log for log, size in sizes.items() if log.tail.skip_to_last(size)),
        *filter(_skip_rows, files.journals()),
    ]
    starts = []
    for source in skipped:
        while source.read(None, to_end=False):
            pass
        calls = [one for buffer in source.buffers for one in buffer.observations() if one.is_call]
        if len(calls) >= _ENOUGH_CALLS:
            starts += [call.time for call in calls if call.time is not None][:1]
        elif _has_good_call(calls_in(source.path, is_journal=source.path in files.spec.journals)):
            return False
    # A quiet error log reaches further back. Without the good calls in between, its failures would be loops.
    start = max(starts) - 1 if starts else None
    earlier = [one for one in own_resets if start is None or (one.time or 0) <= start]
    correlator.own_count = max(correlator.own_count, len(earlier))
    correlator.resume((), start)
    while correlator.advance(list(files.sources.values()), None)[1]:
        pass
    # What is written from now on is news, whatever its stamp.
    correlator.resume(list(files.sources.values()), correlator.settled_until)
    return True


def _has_good_call(calls: Sequence[Observation]) -> bool:
    return any(classify(call) in PRODUCTIVE for call in calls)


def _skip_rows(journal: JournalSource) -> bool:
    done, total = journal.progress()
    if done == total:
        return False
    skipped = False
    for reader in journal.readers.values():
        with suppress(OSError, sqlite3.Error):
            rows = look(journal.path, partial(reader.table.last_rows, limit=_LAST_ROWS))
            is_unread = len(rows) == _LAST_ROWS and all(
                one.key != rows[-1].key for one in reader.state.recent
            )
            if is_unread:
                reader.state.after, reader.state.recent = rows[0].key, []
                reader.buffer.final.clear()
                reader.offer()
                skipped = True
    return skipped
