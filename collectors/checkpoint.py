"""Where the reading of one agent stands, as bytes that hold no conversation.

A checkpoint and the events settled before it tell the whole state: resuming from them gives what reading
on without a break would have given, even if the files have been rotated or flushed since.
"""

import hashlib
from collections.abc import Iterator
from functools import cache

import msgspec
from msgspec import Struct, structs

from collectors.agent_files import AgentFiles
from collectors.correlate.buffer import ObservationBuffer, SavedBuffer
from collectors.correlator import Correlator
from collectors.harnesses.harness import SavedHarness
from collectors.model.observation import Observation
from collectors.profiles.redaction import for_storage
from collectors.profiles.rules import Rules, built_in_list
from collectors.sources.document import DocumentSource, SavedDocument
from collectors.sources.journal.source import JournalSource, SavedJournal
from collectors.sources.logs.reader import upgraded
from collectors.sources.logs.source import LogSource, SavedLog
from collectors.sources.source import Source

Saved = SavedLog | SavedJournal | SavedDocument | SavedHarness


class Checkpoint(Struct):
    sources: dict[str, Saved]
    own: SavedBuffer
    own_count: int
    orphans: dict[str, SavedBuffer]
    skews: dict[str, float]
    settled_until: float | None
    read_with: str = ""  # a digest of the user's rules, profile and journal mapping; empty if there are none


def save(files: AgentFiles, correlator: Correlator) -> bytes | None:
    """None for the moment in which a source has read a part of a record, and has yet to read on."""
    sources = {}
    for path, source in files.sources.items():
        if (saved := source.save()) is None:
            return None
        sources[_key(path)] = saved
    live = Checkpoint(
        sources,
        correlator.own.save(),
        correlator.own_count,
        {buffer.name: buffer.save() for buffer in correlator.orphans if buffer.final},
        correlator.timeline.skews,
        correlator.settled_until,
        _read_with(files),
    )
    return msgspec.msgpack.encode(_without_conversation(live))


def _without_conversation(value: object) -> object:
    """A copy in which all evidence is as it may be stored. The live observations keep theirs in full."""
    if isinstance(value, Observation):
        return structs.replace(value, evidence=for_storage(value.evidence))
    if isinstance(value, Struct):
        return type(value)(*map(_without_conversation, structs.astuple(value)))
    if isinstance(value, dict):
        return {key: _without_conversation(item) for key, item in value.items()}
    return list(map(_without_conversation, value)) if isinstance(value, list | tuple) else value


def restore(files: AgentFiles, correlator: Correlator, data: bytes) -> None:
    """Before anything is read. Raises `msgspec.DecodeError`, and then changes nothing."""
    checkpoint = msgspec.msgpack.decode(data, type=Checkpoint)
    sources = {_key(path): source for path, source in files.sources.items()}
    of_harness = {_key(source.path): source for source in files.of_harness}
    orphans = dict(checkpoint.orphans)
    resumed: list[Source] = []
    for key, saved in checkpoint.sources.items():
        source = sources.get(key)
        if isinstance(source, LogSource) and isinstance(saved, SavedLog):  # noqa: SIM114 - for the types
            source.restore(saved)
        elif isinstance(source, DocumentSource) and isinstance(saved, SavedDocument):  # noqa: SIM114
            source.restore(saved)
        elif isinstance(source, JournalSource) and isinstance(saved, SavedJournal):
            source.restore(saved)
        elif key in of_harness and isinstance(saved, SavedHarness):
            source = of_harness[key]
            source.restore(saved)
        else:
            for buffer_state, observations in _buffers(saved):
                unsettled = [one for one in observations if one.serial not in buffer_state.settled_early]
                orphans[f"{key}:{len(orphans)}"] = SavedBuffer(unsettled, set())
            continue
        resumed.append(source)
    for name, saved_buffer in orphans.items():
        correlator.orphans.append(buffer := ObservationBuffer(name))
        buffer.shows_model = any(one.is_call and not one.needs_model for one in saved_buffer.final)
        buffer.restore(saved_buffer)
    correlator.own.restore(checkpoint.own)
    correlator.own_count = checkpoint.own_count
    correlator.timeline.skews = checkpoint.skews
    correlator.resume(resumed, checkpoint.settled_until)


def is_read_alike(files: AgentFiles, data: bytes) -> bool:
    """Whether it was saved under this agent's rules and mapping. Raises `msgspec.DecodeError`."""
    return msgspec.msgpack.decode(data, type=Checkpoint).read_with == _read_with(files)


def has_harness(data: bytes) -> bool:
    sources = msgspec.msgpack.decode(data, type=Checkpoint).sources
    return any(isinstance(saved, SavedHarness) for saved in sources.values())


def _read_with(files: AgentFiles) -> str:
    spec = files.spec
    own = (
        _changes_in(files.rules),
        spec.journal_table,
        spec.journal_query,
        sorted(spec.journal_columns),
        *([msgspec.to_builtins(spec.profile)] if spec.profile else []),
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
    return [*added, *sorted(rules.off)]


def _key(path: object) -> str:
    return ascii(str(path))  # a file name need not be valid Unicode


def _buffers(
    saved: Saved,
) -> Iterator[tuple[SavedBuffer, list[Observation]]]:
    """Each buffer with its observations, those that its reader holds included."""
    if isinstance(saved, SavedHarness):
        yield from ((buffer, buffer.final) for buffer in saved.buffers)
        return
    if isinstance(saved, SavedDocument):
        yield saved.buffer, saved.buffer.final + saved.assembly.observations()
        return
    if isinstance(saved, SavedJournal):
        for state, buffer in saved.tables.values():
            recent = [row.observation for row in state.recent if row.observation]
            yield buffer, buffer.final + state.assembly.observations() + recent
        return
    for reader in saved.readers.values():
        yield reader.buffer, reader.buffer.final + upgraded(reader.state).assembly.observations()
    if saved.exits is not None:
        yield saved.exits[1], saved.exits[1].final
