"""Everything about one agent: its sources go in, and views and live events come out."""

from collections import deque
from collections.abc import Callable, Sequence
from math import inf
from pathlib import Path

from msgspec import structs

from collectors.events import CALLS, FAILED, Event, Kind
from collectors.files import AgentFiles, size_of
from collectors.health.story import Story, Surroundings
from collectors.health.vigil import Vigil
from collectors.intake import Intake
from collectors.logs.activity import Activity
from collectors.logs.source import LogSource
from collectors.pm2.home import Pm2Home
from collectors.reading.rules import Rules, built_in_rules
from collectors.sighting import Sighting, Timing
from collectors.snapshot import BYTES_PER_TOKEN, AgentView, NotesView, ProcessView, SourceState, SourceView
from collectors.source import Lane
from collectors.spec import AgentSpec

_LONGEST_JOB_S = 3600.0  # after this, "calling" and "compacting" are no longer believed
_SLOW_CALL_S = 600.0


class Monitor:
    """Call `catch_up` until it returns False, then `poll`. Not for use from two threads."""

    def __init__(
        self,
        spec: AgentSpec,
        pm2: Pm2Home | None = None,
        on_settled: Callable[[Sequence[Event]], None] | None = None,
        rules: Rules | None = None,
    ) -> None:
        self.files = AgentFiles(spec, rules or built_in_rules(), pm2)
        self.intake = Intake(Story(spec), on_settled)
        self.own = Lane("own resets")
        self.own_count = 0
        self.orphans: list[Lane] = []  # unsettled sightings from files that are no longer read
        self.has_backlog = False
        self._pm2 = pm2
        self._vigil: Vigil | None = None
        self._own_changed = True
        self._interactive = False
        self._from_files: tuple[float | None, tuple[Activity, float | None] | None] | None = None

    @property
    def spec(self) -> AgentSpec:
        return self.files.spec

    @property
    def is_live(self) -> bool:
        return self._vigil is not None

    def close(self) -> None:
        self.files.close()

    def add_own_resets(self, resets: Sequence[Event]) -> None:
        """`resets` is every reset that turnwatch has made of this agent, oldest first."""
        for reset in resets[self.own_count :]:
            self.own_count += 1
            self._own_changed = True
            self.own.add(
                Sighting(
                    serial=self.own_count,
                    evidence=reset.evidence,
                    time=reset.time,
                    timing=Timing.ZONED,
                    claim=Kind.CONTEXT_RESET,
                    reason=reset.reason,
                    cause=reset.cause,
                    by_turnwatch=True,
                )
            )

    def catch_up(self, *, to_end: bool = False) -> bool:
        """Read some of the past; False when it has all been read. `to_end` takes unfinished lines too."""
        self._advance(None, to_end=to_end)
        return self.has_backlog

    def go_live(self) -> None:
        self.intake.go_live(list(self.files.sources.values()))
        self._vigil = Vigil(self.spec.stall_after)

    def list_at_most(self, events: int) -> None:
        past = self.intake.past
        if events < (past.events.maxlen or inf):
            past.events = deque(past.events, maxlen=events)

    def poll(self, now: float) -> bool:
        """True if anything was new."""
        return self._advance(now, to_end=False)

    def view(self, now: float) -> AgentView:
        spec, story = self.spec, self.intake.story
        if self._from_files is None:
            written = (source.written_at for source in self.files.sources.values())
            self._from_files = max(filter(None, written), default=None), self._activity()
            self._interactive = self._is_interactive()
        last_record_at, activity = self._from_files
        doing, since = activity or (None, None)
        process, notes = self._process(), self._notes()
        if self._vigil is not None:
            running = process is None or process.state == "online"
            if spec.harness and not spec.stall_after and not _may_be_hanging(since, now):
                self._vigil.end_stall(now)  # its sessions end without a word, so silence is no fault
            else:
                self._vigil.watch_progress(tuple(story.events), doing, last_record_at, now, running=running)
            self._vigil.watch_notes(notes, now)
        is_current = since is not None and now - since < _LONGEST_JOB_S
        session = size_of([spec.session]) if spec.session else None
        around = Surroundings(
            window=spec.context_window,
            estimated_tokens=session[0] // BYTES_PER_TOKEN if session else None,
            last_record_at=last_record_at,
            process=process,
            sources=self._source_views(),
            notes=notes,
            live_incidents=tuple(self._vigil.incidents) if self._vigil else (),
            compacting=is_current and doing is Activity.COMPACTING,
            in_call=is_current and doing is Activity.CALLING,
            reading=self.share_read() if self.has_backlog and not self.is_live else None,
            interactive=self._interactive,
        )
        return story.view(spec.name, around, now)

    def folders(self) -> set[Path]:
        return self.files.folders()

    def _advance(self, now: float | None, *, to_end: bool) -> bool:
        sources = list(self.files.sources.values())
        had_backlog = self.has_backlog
        changed, self.has_backlog = self.intake.advance(
            sources, [self.own, *self.orphans], now, to_end=to_end, force=self._own_changed
        )
        self._own_changed = False
        if changed or had_backlog:
            self._from_files = None
        return changed

    def logs(self) -> list[LogSource]:
        return [source for source in self.files.sources.values() if isinstance(source, LogSource)]

    def _is_interactive(self) -> bool:
        if self.files.harness is None:
            return False
        session = self.intake.story.health.current or None
        return self.has_backlog or self.files.harness.is_interactive(self.spec, session)

    def _activity(self) -> tuple[Activity, float | None] | None:
        if told := next(filter(None, (source.activity() for source in self.files.of_harness)), None):
            return told
        readers = ((log, reader) for log in self.logs() for reader in log.readers.values())
        said = [(activity, log) for log, reader in readers if (activity := reader.activity())]
        if not said:
            return None
        latest, log = max(said, key=lambda one: one[0][1] or 0)
        last = self.intake.story.health.last_event
        if last is None or last.time is None or latest[1] is None:
            return latest
        if latest[0] is Activity.COMPACTING and last.kind in FAILED and self._wrote_since(log, last):
            return latest if latest[1] >= last.time - 1 else None
        # Within a second, a failure is taken to be the outcome, logged to the other stream.
        is_answered = latest[0] is not Activity.SLEEPING and last.kind in FAILED | {Kind.COMPACTION}
        return None if latest[1] < last.time - 1 or (is_answered and latest[1] <= last.time) else latest

    def _wrote_since(self, log: LogSource, event: Event) -> bool:
        """Whether a log was written no earlier than the logs that an event was found in."""
        paths = {evidence.path for evidence in event.evidence}
        theirs = (other.tail.written_at or 0 for other in self.logs() if str(other.path) in paths)
        return (log.tail.written_at or 0) >= max(theirs, default=0)

    def _process(self) -> ProcessView | None:
        running = self._pm2.process_of(self.spec.pm2) if self._pm2 and self.spec.pm2 else None
        logged = (log.exits.state.process for log in self.logs() if log.exits is not None)
        return running or next(filter(None, logged), None)

    def _notes(self) -> NotesView | None:
        size = size_of(self.spec.notes)
        return NotesView(size[0] // BYTES_PER_TOKEN, self.spec.notes_budget, size[1]) if size else None

    def _source_views(self) -> tuple[SourceView, ...]:
        views = [view for source in self.files.sources.values() for view in source.views()]
        views += [
            SourceView(
                str(pattern), "log", SourceState.MISSING, "nothing matches it; it is read once a file does"
            )
            for pattern in self.files.unmatched
        ]
        if CALLS.isdisjoint(self.intake.story.health.counts):
            return tuple(views)
        # An error log with no model call in it is no fault while another file has them.
        return tuple(
            structs.replace(view, state=SourceState.OK)
            if view.state is SourceState.NOT_UNDERSTOOD and view.role == "log"
            else view
            for view in views
        )

    def share_read(self) -> float:
        progress = [source.progress() for source in self.files.sources.values()]
        return min(sum(done for done, _ in progress) / max(sum(total for _, total in progress), 1), 1.0)


def _may_be_hanging(calling_since: float | None, now: float) -> bool:
    return calling_since is not None and _SLOW_CALL_S < now - calling_since < _LONGEST_JOB_S
