"""Where the reading of one agent stands, as bytes that hold no conversation.

A checkpoint and the events settled before it tell the whole story: resuming from them gives what reading
on without a break would have given, even if the files have been rotated or flushed since.
"""

import hashlib
from collections.abc import Iterator
from functools import cache

import msgspec
from msgspec import Struct

from collectors.harnesses.harness import SavedHarness
from collectors.journal.source import JournalSource, SavedJournal
from collectors.logs.source import LogSource, SavedLog
from collectors.monitor import Monitor
from collectors.reading.redaction import for_storage
from collectors.reading.rules import Rules, built_in_list
from collectors.sighting import Sighting
from collectors.source import Lane, SavedLane, Source


class Checkpoint(Struct):
    sources: dict[str, SavedLog | SavedJournal | SavedHarness]
    own: SavedLane
    own_count: int
    orphans: dict[str, SavedLane]
    skews: dict[str, float]
    settled_until: float | None
    read_with: str = ""  # a digest of the user's rules and journal mapping; empty if there are none


def save(monitor: Monitor) -> bytes | None:
    """None for the moment in which a source has read a part of a record, and has yet to read on."""
    sources = {}
    for path, source in monitor.files.sources.items():
        if (saved := source.save()) is None:
            return None
        sources[_key(path)] = saved
    orphans = {lane.name: lane.save() for lane in monitor.orphans if lane.final}
    intake = monitor.intake
    live = Checkpoint(
        sources,
        monitor.own.save(),
        monitor.own_count,
        orphans,
        intake.timeline.skews,
        intake.settled_until,
        _read_with(monitor),
    )
    # Through bytes and back for a deep copy: the live sightings keep their full evidence.
    copy = msgspec.msgpack.decode(msgspec.msgpack.encode(live), type=Checkpoint)
    for saved_source in copy.sources.values():
        for sighting in (one for _, sightings in _lanes(saved_source) for one in sightings):
            sighting.evidence = for_storage(sighting.evidence)
    return msgspec.msgpack.encode(copy)


def restore(monitor: Monitor, data: bytes) -> None:
    """Into a monitor that has read nothing yet. Raises `msgspec.DecodeError`, and then changes nothing."""
    checkpoint = msgspec.msgpack.decode(data, type=Checkpoint)
    sources = {_key(path): source for path, source in monitor.files.sources.items()}
    of_harness = {_key(source.path): source for source in monitor.files.of_harness}
    orphans = dict(checkpoint.orphans)
    resumed: list[Source] = []
    for key, saved in checkpoint.sources.items():
        source = sources.get(key)
        if isinstance(source, LogSource) and isinstance(saved, SavedLog):  # noqa: SIM114 - for the types
            source.restore(saved)
        elif isinstance(source, JournalSource) and isinstance(saved, SavedJournal):
            source.restore(saved)
        elif key in of_harness and isinstance(saved, SavedHarness):
            source = of_harness[key]
            source.restore(saved)
        else:
            for lane_state, sightings in _lanes(saved):
                unsettled = [one for one in sightings if one.serial not in lane_state.settled_early]
                orphans[f"{key}:{len(orphans)}"] = SavedLane(unsettled, set())
            continue
        resumed.append(source)
    for name, saved_lane in orphans.items():
        monitor.orphans.append(lane := Lane(name))
        lane.restore(saved_lane)
    monitor.own.restore(checkpoint.own)
    monitor.own_count = checkpoint.own_count
    monitor.intake.timeline.skews = checkpoint.skews
    monitor.intake.resume(resumed, checkpoint.settled_until)


def is_read_alike(monitor: Monitor, data: bytes) -> bool:
    """Whether it was saved under this monitor's rules and mapping. Raises `msgspec.DecodeError`."""
    return msgspec.msgpack.decode(data, type=Checkpoint).read_with == _read_with(monitor)


def _read_with(monitor: Monitor) -> str:
    spec = monitor.spec
    own = (
        _changes_in(monitor.files.rules),
        spec.journal_table,
        spec.journal_query,
        sorted(spec.journal_columns),
    )
    return hashlib.sha256(ascii(own).encode()).hexdigest() if any(own) else ""


@cache
def _changes_in(rules: Rules) -> list[object]:
    """The rules that were added and the ids of those turned off, so that an upgrade is not a change."""
    built_in = built_in_list()
    added = [
        (one.emits, one.pattern, one.unless, one.own_service, one.needs_model, one.vague)
        for one in rules.rules
        if one not in built_in
    ]
    return [*added, *sorted(one.id for one in built_in if one not in rules.rules)]


def _key(path: object) -> str:
    return ascii(str(path))  # a file name need not be valid Unicode


def _lanes(saved: SavedLog | SavedJournal | SavedHarness) -> Iterator[tuple[SavedLane, list[Sighting]]]:
    """Each lane with its sightings, those that its reader holds included."""
    if isinstance(saved, SavedHarness):
        yield from ((lane, lane.final) for lane in saved.lanes)
        return
    if isinstance(saved, SavedJournal):
        for state, lane in saved.tables.values():
            yield lane, lane.final + [recent.sighting for recent in state.recent if recent.sighting]
        return
    for reader in saved.readers.values():
        yield reader.lane, reader.lane.final + ([reader.state.open.sighting] if reader.state.open else [])
    if saved.exits is not None:
        yield saved.exits[1], saved.exits[1].final
