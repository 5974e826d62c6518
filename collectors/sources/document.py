"""A journal that is one JSON document, written afresh each time: a history of messages, or a trajectory."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Struct

from collectors.correlate.assembly import Assembly
from collectors.correlate.buffer import ObservationBuffer, SavedBuffer
from collectors.correlate.timeline import JOURNAL_BUFFER
from collectors.model.events import Evidence
from collectors.model.observation import Timing
from collectors.model.patterns import lazy
from collectors.model.phrases import counted
from collectors.model.profile import Role
from collectors.model.text import excerpt
from collectors.model.views import SourceState, SourceView
from collectors.parse.fields import Fields, decode_json
from collectors.parse.timestamps import Clock, Zone
from collectors.profiles.entries import Voter
from collectors.profiles.profile import Instance, Profile
from collectors.profiles.record import Record
from collectors.profiles.redaction import summary_of
from collectors.profiles.stats import SourceStats
from collectors.profiles.votes import Vote
from collectors.sources.logfile import LogFile
from collectors.sources.paths import DOCUMENT_SUFFIXES
from collectors.sources.records import RecordStream
from collectors.sources.source import view_of_error

MAX_BYTES = 64 << 20
_MAX_DEPTH = 4
_SAMPLE_ITEMS = 24
_NAME_OF_ONE = lazy(r".*\d.*")  # a key such as a user's id, as against "messages"
_OF_CALLS = (Role.CALL, Role.ERROR)


class SavedDocument(Struct, tag=True):
    buffer: SavedBuffer
    stats: SourceStats
    assembly: Assembly
    serial: int
    marks: dict[int, int]
    latest_time: float | None


def load(path: Path) -> Any:
    """None if it is not JSON, or too large. Raises OSError."""
    file = LogFile(path)
    try:
        if file.stat().st_size > MAX_BYTES:
            return None
        return decode_json(b"".join(iter(lambda: file.read(to_end=True), b"")).decode(errors="replace"))
    finally:
        file.close()


def items_in(value: Any, voter: Voter, depth: int = 0) -> list[Fields]:
    """The list that holds the calls, wherever it is; the lists of several chats or runs are put together."""
    if depth > _MAX_DEPTH or not isinstance(value, list | dict):
        return []
    if isinstance(value, dict) and not (value and all(map(_NAME_OF_ONE.fullmatch, value))):
        lists = (items_in(inner, voter, depth + 1) for inner in value.values())
        return max(lists, key=lambda items: _calls_among(items, voter), default=[])
    members = list(value.values()) if isinstance(value, dict) else value
    objects = [member for member in members if isinstance(member, dict)]
    if _calls_among(objects, voter):
        return objects
    return [item for member in members for item in items_in(member, voter, depth + 1)]


def _calls_among(items: Sequence[Fields], voter: Voter) -> int:
    """About how many."""
    sample = (
        items
        if len(items) <= _SAMPLE_ITEMS
        else [*items[: _SAMPLE_ITEMS // 2], *items[-_SAMPLE_ITEMS // 2 :]]
    )
    found = sum(vote.role in _OF_CALLS and vote.names_model for vote in _votes(sample, voter))
    return found and -(-found * len(items) // len(sample))


def _votes(items: Sequence[Fields], voter: Voter) -> Iterator[Vote]:
    return (voter.vote(Record(fields=item, in_journal=True)) for item in items)


class DocumentSource:
    def __init__(self, path: Path, voter: Voter, zone: Zone) -> None:
        self.path = path
        self.stream = RecordStream(f"{JOURNAL_BUFFER}{path}", Profile(is_journal=True), rows=True)
        self.written_at: float | None = None
        self._voter, self._zone = voter, zone
        self._seen: tuple[int, int, int] | None = None
        self._serial = 0
        self._marks: Counter[int] = Counter()  # of the items that it held when it was last read
        self._view = SourceView(str(path), "journal", SourceState.EMPTY, "nothing has been written to it")

    @property
    def buffers(self) -> Sequence[ObservationBuffer]:
        return [self.stream.buffer]

    def read(self, now: float | None, *, to_end: bool) -> bool:
        try:
            status = self.path.stat()
            if (
                self._seen == (seen := (status.st_ino, status.st_size, status.st_mtime_ns))
                or not status.st_size
            ):
                return False
            document, self._seen = load(self.path), seen
        except OSError as error:
            self._view, self._seen = view_of_error(self.path, "journal", error), None
            return False
        if document is None:
            why = f"it is over {MAX_BYTES >> 20} MB" if status.st_size > MAX_BYTES else "it is not valid JSON"
            self._set_view(SourceState.DAMAGED, f"{why}; it is read again when it changes")
            return False
        items = items_in(document, self._voter)
        new = list(self._new_instances(items, Clock(near=status.st_mtime), now))
        self.stream.add(new)
        if self.stream.profile.stats.shows_model:
            self._set_view(SourceState.OK, f"one JSON document with {counted(len(items), 'item')}")
        else:
            self._set_view(SourceState.NOT_UNDERSTOOD, "no list in it shows a model call")
        return bool(new)

    def save(self) -> SavedDocument:
        stream = self.stream
        return SavedDocument(
            stream.save(),
            stream.profile.stats,
            stream.latest,
            self._serial,
            dict(self._marks),
            self.written_at,
        )

    def restore(self, saved: SavedDocument) -> None:
        self.stream.restore(saved.buffer, saved.stats, saved.assembly, saved.serial)
        self._serial, self._marks, self.written_at = saved.serial, Counter(saved.marks), saved.latest_time
        self.stream.add(())

    def progress(self) -> tuple[int, int]:
        size = self._seen[1] if self._seen else 0
        return size, size

    def views(self) -> list[SourceView]:
        return [self._view]

    def close(self) -> None:
        """The file is never open between reads."""

    def _set_view(self, state: SourceState, detail: str) -> None:
        self._view = SourceView(str(self.path), "journal", state, detail)

    def _new_instances(self, items: Sequence[Fields], clock: Clock, now: float | None) -> Iterator[Instance]:
        """An item is known by what it shows of its call, so trimming or tidying the history repeats nothing."""
        known, self._marks, read_until = self._marks, Counter(), self.written_at
        for number, (item, vote) in enumerate(zip(items, _votes(items, self._voter), strict=True), 1):
            facts = vote.facts
            shown = (
                vote.role,
                vote.stamp,
                facts.call_id,
                facts.prompt,
                facts.output,
                facts.text,
                facts.tools,
            )
            mark = zlib.crc32(ascii(shown).encode())
            self._marks[mark] += 1
            if vote.stamp is not None:
                facts.set_time(clock.read(vote.stamp, self._zone))
            is_old = self._marks[mark] <= known[mark] or (facts.time or 1e99) < (read_until or 0)
            if is_old or vote.in_flight:
                continue
            self.written_at = max(filter(None, (self.written_at, facts.time)), default=None)
            if facts.time is None and now is not None:
                facts.time, facts.timing = now, Timing.ARRIVAL
            facts.serial = self._serial = self._serial + 1
            facts.link = f"{self.path}#{facts.serial}"  # two documents never tell of one call
            facts.evidence = (Evidence(str(self.path), excerpt(summary_of(item)), table="", row=str(number)),)
            yield Instance(vote, self._serial)


def is_document(path: Path, voter: Voter) -> bool:
    """Whether it is one JSON value with a list of calls in it, and not a record on each line."""
    try:
        file = LogFile(path)
        try:
            lines = list(islice(filter(bytes.strip, file.read(to_end=True).splitlines()), 2))
        finally:
            file.close()
        if path.suffix in DOCUMENT_SUFFIXES and b"[" in map(bytes.strip, lines):
            return True  # even if it is not valid: as a log, only its first item would be read
        if (
            not lines
            or lines[0].lstrip()[:1] not in (b"{", b"[")
            or (lines[1:] and decode_json(lines[0]) is not None)
        ):
            return False
        if lines[0].strip()[:2] not in (b"[", b"[{", b"[[", b"[]") and lines[0].lstrip()[:1] == b"[":
            return False
        document = load(path)
    except OSError:
        return False
    if isinstance(document, dict) and _is_one_call(document, voter):
        return False
    return path.suffix in DOCUMENT_SUFFIXES or bool(items_in(document, voter))


def _is_one_call(document: Fields, voter: Voter) -> bool:
    (vote,) = _votes([document], voter)
    return (
        vote.role is Role.CALL
        and _calls_among(items_in(document, voter), voter) <= 1
        and (vote.facts.has_ending or vote.facts.model is not None or not items_in(document, voter))
    )
