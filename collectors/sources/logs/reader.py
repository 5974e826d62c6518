"""Turn one stream's lines into observations.

Most lines say nothing about a model call, so a block is searched as bytes, and only the records that the
search hits are parsed. The last record is always held back, because the next block may continue it; what
it seems to say so far is offered as tentative.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from collectors.correlate.assembly import Assembly
from collectors.correlate.buffer import SavedBuffer
from collectors.model.observation import Draft
from collectors.model.views import StatedActivity
from collectors.parse.activity import length_of_sleep
from collectors.parse.envelopes import Lines
from collectors.parse.prefixes import split_own_stamp, split_supervisor_prefix, stamp_of_line
from collectors.parse.statements import statements_of
from collectors.parse.timestamps import Clock, Stamp, Zone
from collectors.profiles.entries import Voter
from collectors.profiles.profile import Profile
from collectors.profiles.record import header_of
from collectors.profiles.stats import SourceStats
from collectors.sources.logs.lines import LineBuffer
from collectors.sources.logs.lookback import ACTIVITY_BYTES
from collectors.sources.logs.prefilter import Prefilter
from collectors.sources.logs.scanner import Scanned, Scanner, ScanState
from collectors.sources.records import RecordStream

_BUFFER_BYTES = 4000
_LAST_LINES = 6
_MAX_RECORD_BYTES = 1 << 20


class PastLine(NamedTuple):
    time: float | None
    text: str
    later_failures: int
    is_failure: bool


class SavedReader(Struct, rename={"buffer": "lane"}):
    """No text of the log is in it, but for its observations' evidence."""

    state: ScanState
    buffer: SavedBuffer
    serial: int
    offset: int
    said: StatedActivity | None = None


class LogReader:
    def __init__(
        self,
        name: str,
        voter: Voter,
        zone: Zone,
        clock: Clock,
        *,
        is_journal: bool = False,
        crashes: bool = False,
    ) -> None:
        self.lines = LineBuffer()
        self.state = ScanState(clock, SourceStats())
        self.latest = self.state  # with the held-back record read too
        self.stream = RecordStream(name, Profile(self.state.stats, is_journal=is_journal))
        self.buffer = self.stream.buffer
        self._rules = voter.rules
        self._prefilter = Prefilter(voter, every_line=is_journal)
        self._scanner = Scanner(self.lines, voter, zone, is_journal=is_journal, crashes=crashes)
        self.repeats = self._scanner.repeats
        self._flushes: bool | None = None  # as the last good calls that we saw arrive have shown
        # From a checkpoint, with that checkpoint's place in the stream.
        self._said_before: tuple[StatedActivity | None, int] = None, 0

    def feed(self, path: str, new: Lines, now: float | None) -> None:
        lines, stats = self.lines, self.state.stats
        if self.repeats.is_suspect:  # the record that was held back is not of this file
            self.repeats.is_suspect = False
            self._take(len(lines.data))
            self.repeats.is_suspect = True
        signs = dict(stats.sign_at)
        lines.append(path, new, now)
        stats.shows_model = stats.shows_model or self._rules.provider_names.search(new.data) is not None
        end = lines.last_record_start()
        self._take(len(lines.data) if len(lines.data) - end > _MAX_RECORD_BYTES else end)
        if now is not None and signs != stats.sign_at:
            self._flushes = len(new.data) < _BUFFER_BYTES

    def _take(self, end: int) -> None:
        skim = self.lines.skim(self._prefilter, end)
        complete = self._scanner.scan(self.state, skim, whole_only=False)
        self.lines.consume(skim)
        self._hand_over(complete, whole_only=True)

    def offer(self, *, whole_only: bool) -> None:
        """Read the held-back record. When no more will come, even an unclosed object counts."""
        self._hand_over(Scanned([], []), whole_only=whole_only)

    @property
    def is_mid_record(self) -> bool:
        held = self.lines.data[self.lines.start :]
        return bool(held) and not all(one.is_whole for one in statements_of(held.decode(errors="replace")))

    def save(self) -> SavedReader:
        """As if the held-back record were complete, which it is unless `is_mid_record`."""
        lines = self.lines
        serial = lines.serial + lines.data.count(b"\n", lines.start)
        state = self._with(self.latest, self.stream.latest)
        return SavedReader(
            state, self.stream.save(), serial, lines.dropped + len(lines.data), self.activity()
        )

    def untold_lines(self) -> range:
        """The held-back record's lines in their file. Empty if it has told of an event, or has no numbers."""
        lines = self.lines
        origin = lines.origin_of(lines.serial)
        first = origin.numbers[lines.serial - origin.serial]
        if first is None or self.stream.latest.calls is not self.stream.assembly.calls:
            return range(0)
        return range(first, first + lines.data.count(b"\n", lines.start))

    def save_before_held(self) -> SavedReader:
        lines, state = self.lines, self._with(self.state, self.stream.assembly)
        return SavedReader(state, self.buffer.save(), lines.serial, lines.dropped + lines.start)

    def restore(self, saved: SavedReader) -> None:
        self.state, self.lines.serial, self.lines.dropped = upgraded(saved.state), saved.serial, saved.offset
        self.stream.restore(saved.buffer, self.state.stats, self.state.assembly, self.state.learned_until)
        self._said_before = saved.said, saved.offset
        self.offer(whole_only=True)

    def activity(self) -> StatedActivity | None:
        """Since this stream's last call."""
        if (found := self._scanner.lookback.last_activity(self.latest.call_end)) is None:
            said, place = self._said_before
            is_near = self.lines.dropped + len(self.lines.data) - place < ACTIVITY_BYTES
            return said if is_near and self.latest.call_end <= place else None
        activity, line = found
        time = self._moment(stamp_of_line(line), self.lines.origins[-1].read_at)
        return StatedActivity(activity, time, length_of_sleep(line))

    def lines_among(self, failures: Sequence[str]) -> Iterator[PastLine]:
        """`Lookback.lines_among`, with times for its stamps."""
        for stamp, text, later, is_failure in self._scanner.lookback.lines_among(failures):
            yield PastLine(self._moment(stamp, None), text, later, is_failure)

    @property
    def is_flushed(self) -> bool:
        """Whether its lines come a few at a time, and not in blocks the size of a buffer."""
        if self._flushes is not None:
            return self._flushes
        end = len(self.lines.data)
        lines = [split_supervisor_prefix(line) for line in self.lines.lines_before(end, end - _BUFFER_BYTES)]
        # Python's logging flushes each line.
        by_a_logger = bool(self.state.stats.sign_at) and all(
            header_of(split_own_stamp(body)[1]).end for _, body in lines[:3]
        )
        return by_a_logger or len({stamp for stamp, _ in lines[:_LAST_LINES]}) > _LAST_LINES // 2

    def last_stamped_at(self) -> float | None:
        return self._moment(self._scanner.lookback.stamp_before(len(self.lines.data)), None)

    def _hand_over(self, complete: Scanned, *, whole_only: bool) -> None:
        self.latest = self.state.copy()
        skim = self.lines.skim(self._prefilter, len(self.lines.data))
        held = self._scanner.scan(self.latest, skim, whole_only=whole_only)
        self.stream.add(complete.instances, held.instances, complete.before_drops + held.before_drops)

    def _with(self, state: ScanState, assembly: Assembly) -> ScanState:
        return structs.replace(state, assembly=assembly, learned_until=self.stream.learned_until)

    def _moment(self, stamp: Stamp | None, now: float | None) -> float | None:
        timed = Draft()
        self._scanner.set_time(self.latest.copy(), timed, stamp, now)
        return timed.time


def upgraded(state: ScanState) -> ScanState:
    """Format 1 held one call open, with perhaps a complaint before it, and took any event to show a model."""
    if (call := state.open) is None:
        return state
    state.stats.shows_model = state.stats.shows_model or bool(state.call_end)
    calls = filter(None, (call.before_reset, structs.replace(call, before_reset=None)))
    return structs.replace(state, open=None, assembly=Assembly(tuple(calls)), record_end=state.call_end)
