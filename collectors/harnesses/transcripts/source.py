"""All of one agent's transcripts as one source, with one buffer in the order of time."""

import hashlib
import heapq
import time
from array import array
from bisect import insort
from collections import Counter
from collections.abc import Callable, Sequence
from math import inf
from pathlib import Path

import msgspec
from msgspec import Struct

from collectors.correlate.buffer import DraftBuffer, SavedBuffer
from collectors.correlate.timeline import JOURNAL_BUFFER
from collectors.harnesses.harness import SavedHarness, SessionFile
from collectors.harnesses.transcripts.catalog import Catalog
from collectors.harnesses.transcripts.reader import Page, Reader
from collectors.harnesses.transcripts.transcript import Transcript
from collectors.model.observation import Draft
from collectors.model.phrases import counted, listed
from collectors.model.spec import AgentSpec
from collectors.model.views import Activity, SourceState, SourceView
from collectors.profiles.rules import Rules
from collectors.sources.source import view_of_error

_ROLE = "journal"
_REST_S = 2.0  # the lines of one reply, and a note that corrects it, are written within this time
_WARM_S = 600.0
_MAX_WARM = 64
_MAX_TROUBLES = 5
_READ_BYTES = 1 << 20


class _Saved(Struct):
    transcripts: dict[bytes, bytes]
    seen: bytes
    serial: int
    unknown: dict[str, int]


class TranscriptSource:
    """`spec` picks the agent's own transcripts from the catalogs."""

    def __init__(
        self,
        catalogs: Sequence[Catalog],
        spec: AgentSpec,
        new_reader: Callable[[str, bool], Reader],
        rules: Rules,
    ) -> None:
        self.path = catalogs[0].root
        self.buffer = DraftBuffer(f"{JOURNAL_BUFFER}{self.path}")
        self.transcripts: dict[Path, Transcript] = {}
        self._catalogs, self._spec, self._new_reader, self._rules = catalogs, spec, new_reader, rules
        self._indexes: list[object] = []
        self._files: dict[Path, SessionFile] = {}  # as the catalogs last gave them
        self._ranks: dict[Path, int] = {}
        self._warm: list[Path] = []  # looked at on every read, newest first; the catalogs watch the rest
        self._unread: list[tuple[float, int, Path]] = []  # a heap, by how far in time each has been read
        self._queued: set[Path] = set()
        self._unrested: set[Path] = set()
        self._troubled: set[Path] = set()
        self._held: list[tuple[float, int, int, Draft]] = []  # a heap: another file may have earlier ones
        self._seen: set[int] = set()
        self._serial = 0
        self._unknown: Counter[str] = Counter()
        self._encoded: dict[bytes, bytes] = {}
        self._unsaved: set[Path] = set()
        self._bytes_done = self._bytes_due = 0

    @property
    def buffers(self) -> Sequence[DraftBuffer]:
        return [self.buffer]

    @property
    def written_at(self) -> float | None:
        return max(filter(None, (self.transcripts[path].reader.time for path in self._warm)), default=None)

    def read(self, now: float | None, *, to_end: bool) -> bool:
        moment = time.time() if now is None else now
        is_changed = False
        if not self._unread:
            is_changed = self._take_in_catalogs(moment)
            for path in self._warm:
                self._queue_if_grown(path)
        limit = self._bytes_done + _READ_BYTES
        while self._unread and self._bytes_done < limit:
            is_changed |= self._read_earliest(to_end=to_end)
        for path in [path for path in self._unrested if path not in self._queued]:
            is_changed |= self._rest(path, moment, to_end=to_end)
        return self._release() or is_changed

    def put(self, observations: Sequence[Draft], rank: int = 0) -> None:
        for observation in observations:
            observation.serial = self._serial = self._serial + 1
            heapq.heappush(self._held, (observation.time or 0, rank, observation.serial, observation))

    def save(self) -> SavedHarness:
        for path in self._unsaved:
            self._encoded[bytes(path)] = self.transcripts[path].save()
        self._unsaved.clear()
        state = _Saved(self._encoded, array("q", self._seen).tobytes(), self._serial, dict(self._unknown))
        held = SavedBuffer([entry[-1].frozen() for entry in sorted(self._held)], set())
        return SavedHarness(msgspec.msgpack.encode(state), [self.buffer.save(), held])

    def restore(self, saved: SavedHarness) -> None:
        state = msgspec.msgpack.decode(saved.state, type=_Saved)
        self._encoded, self._serial, self._unknown = state.transcripts, state.serial, Counter(state.unknown)
        self._seen = set(array("q", state.seen))
        self.buffer.restore(saved.buffers[0])
        self._held = [(one.time or 0, 0, one.serial, one.draft()) for one in saved.buffers[1].final]
        heapq.heapify(self._held)
        self._take_in_catalogs(time.time())
        self._encoded = {key: self._encoded[key] for key in map(bytes, self._files) if key in self._encoded}
        # A reader goes on changing its last call, so it must hold the very one that the buffer does.
        unsettled = {one.serial: one for one in (*self.buffer.final, *(held[-1] for held in self._held))}
        for reader in (transcript.reader for transcript in self.transcripts.values()):
            if reader.call is not None:
                reader.call = unsettled.get(reader.call.serial, reader.call)

    def progress(self) -> tuple[int, int]:
        return self._bytes_done, max(self._bytes_due, self._bytes_done)

    def views(self) -> list[SourceView]:
        errors = [view_of_error(one.root, _ROLE, one.error) for one in self._catalogs if one.error]
        troubles = [_trouble_of(self.transcripts[path]) for path in sorted(self._troubled)[:_MAX_TROUBLES]]
        return (errors or [self._view()]) + troubles

    def folders(self) -> set[Path]:
        return {path.parent for path in self._warm}

    def logs(self) -> list[Path]:
        return [path for path in self._warm if not self.transcripts[path].reader.subagent][:1]

    def activity(self) -> tuple[Activity, float | None] | None:
        readers = [self.transcripts[path].reader for path in self.logs()]
        asked = ((Activity.AWAITING, reader.asked_at) for reader in readers if reader.asked_at)
        return next(((reader.doing, reader.time) for reader in readers if reader.doing), next(asked, None))

    def close(self) -> None:
        """No file stays open between reads."""

    def _view(self) -> SourceView:
        if not self._files:
            return SourceView(
                str(self.path), _ROLE, SourceState.EMPTY, "it has no transcript of this project"
            )
        detail = counted(len(self._files), "transcript")
        if self._unknown:
            names = listed([name or "untyped" for name, _ in self._unknown.most_common(3)])
            detail += f"; skipped {counted(self._unknown.total(), 'record')} of unknown type ({names})"
        return SourceView(str(self.path), _ROLE, SourceState.OK, detail)

    def _take_in_catalogs(self, now: float) -> bool:
        """True if a transcript has come or gone."""
        indexes = [catalog.projects(now) for catalog in self._catalogs]
        if self._indexes and all(new is old for new, old in zip(indexes, self._indexes, strict=True)):
            return False
        before, self._indexes = self._files, list(indexes)
        of_project = (file for index in indexes for file in files_of(index, self._spec.project))
        self._files = {file.path: file for file in of_project if file.is_of(self._spec)}
        for path, file in self._files.items():
            if path not in self.transcripts:
                self._add(file)
            if file != before.get(path):
                self._queue_if_grown(path)
        self._troubled &= self._files.keys()
        newest = heapq.nlargest(_MAX_WARM, self._files.values(), key=lambda file: file.written_at)
        main = next((file for file in newest if not file.subagent), None)
        self._warm = [file.path for file in newest if file is main or now - file.written_at < _WARM_S]
        return before.keys() != self._files.keys()

    def _add(self, file: SessionFile) -> None:
        reader = self._new_reader(file.id, file.subagent)
        transcript = self.transcripts[file.path] = Transcript(file.path, reader)
        self._ranks[file.path] = len(self._ranks)
        if (encoded := self._encoded.get(bytes(file.path))) is not None:
            transcript.restore(encoded)
            self._note_state(transcript)

    def _queue_if_grown(self, path: Path) -> None:
        transcript = self.transcripts[path]
        try:
            status = path.stat()
        except OSError:
            return
        if path not in self._queued and (status.st_size, status.st_mtime_ns) != transcript.position.drained:
            self._bytes_due += max(status.st_size - transcript.position.place.offset, 0)
            self._queued.add(path)
            reached = transcript.reader.time or self._files[path].started_at
            heapq.heappush(self._unread, (reached, self._ranks[path], path))

    def _read_earliest(self, *, to_end: bool) -> bool:
        reached, rank, path = heapq.heappop(self._unread)
        transcript, page = self.transcripts[path], Page(str(path), self._rules)
        offset = transcript.position.place.offset
        try:
            has_read = transcript.read(page, to_end=to_end)
            transcript.error = None
        except OSError as error:
            has_read, transcript.error = False, None if isinstance(error, FileNotFoundError) else error
        self._bytes_done += abs(transcript.position.place.offset - offset)
        if has_read and transcript.position.drained is None:
            heapq.heappush(self._unread, (transcript.reader.time or reached, rank, path))
        else:
            self._queued.discard(path)
        self._unknown += page.unknown
        self._unsaved.add(path)
        self._note_state(transcript)
        self.put(page.found, rank)
        return has_read

    def _note_state(self, transcript: Transcript) -> None:
        if not transcript.position.is_resting:
            self._unrested.add(transcript.path)
        if transcript.error or transcript.position.damaged:
            self._troubled.add(transcript.path)
        else:
            self._troubled.discard(transcript.path)

    def _rest(self, path: Path, now: float, *, to_end: bool) -> bool:
        transcript, page = self.transcripts[path], Page(str(path), self._rules)
        position = transcript.position
        size, written_ns = position.drained or (position.place.offset, 0)
        is_mid_line = position.place.offset < size
        if not to_end and (is_mid_line or abs(now - written_ns / 1e9) < _REST_S):
            if is_mid_line:
                self._unrested.discard(path)  # the rest of the line brings it back
            return False
        transcript.reader.rest(page)
        position.is_resting = True
        self._unrested.discard(path)
        self._unsaved.add(path)
        self.put(page.found, self._ranks[path])
        return bool(page.found)

    def _release(self) -> bool:
        """Pass on what no unread line can come before. A fork's copies come after the originals."""
        horizon = self._unread[0][0] if self._unread else inf
        held, final, count = self._held, self.buffer.final, len(self._held)
        while held and held[0][0] < horizon:
            observation = heapq.heappop(held)[-1]
            if is_repeat(observation, self._seen):
                continue
            if final and _order(observation) < _order(final[-1]):
                insort(final, observation, key=_order)
            else:
                final.append(observation)
        return len(held) < count


def files_of(
    index: dict[Path | None, tuple[SessionFile, ...]], project: Path | None
) -> Sequence[SessionFile]:
    return index.get(project, ()) if project else [file for files in index.values() for file in files]


def is_repeat(observation: Draft, seen: set[int]) -> bool:
    """Resumed and forked sessions copy earlier records. It is added to `seen`."""
    if observation.call_id is None:
        return False
    key = int.from_bytes(hashlib.blake2b(observation.call_id.encode(), digest_size=8).digest(), signed=True)
    count = len(seen)
    seen.add(key)
    return len(seen) == count


def _order(observation: Draft) -> float:
    return observation.time or 0


def _trouble_of(transcript: Transcript) -> SourceView:
    if transcript.error is not None:
        return view_of_error(transcript.path, _ROLE, transcript.error)
    lines, first = counted(transcript.position.damaged, "line"), transcript.position.first_damaged
    detail = f"{lines} could not be read, from line {first:,}; the others were"
    return SourceView(str(transcript.path), _ROLE, SourceState.DAMAGED, detail)
