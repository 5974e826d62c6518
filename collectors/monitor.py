"""Everything about one agent: its sources go in, and views and live events come out."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from math import inf
from pathlib import Path

from msgspec import structs

from collectors import checkpoint, tail_first
from collectors.agent_files import AgentFiles
from collectors.correlator import Correlator
from collectors.handover.notes import last_saved
from collectors.harnesses.registry import new_state
from collectors.health.reset_history import Handover
from collectors.health.stall import StallDetector, wakes_end_in_exceptions
from collectors.health.state import RuntimeInfo
from collectors.model.events import CALLS, FAILED, Event, Kind, Proof
from collectors.model.spec import AgentSpec
from collectors.model.views import (
    BYTES_PER_TOKEN,
    RECORDS_ROLE,
    Activity,
    AgentView,
    Doing,
    NotesView,
    ProcessView,
    Sight,
    SourceState,
    SourceView,
    StatedActivity,
)
from collectors.profiles.entries import Voter
from collectors.profiles.rules import Rules, built_in_rules
from collectors.sight import is_held_back, sight_of
from collectors.sources.logs.source import LogSource
from collectors.sources.paths import size_of
from collectors.sources.pm2.home import Pm2Home
from collectors.sources.runs import is_running, run_in, trouble_with
from collectors.sources.source import Source
from collectors.sources.tail import Tail
from collectors.sources.writers import writers_of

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
        self._files = AgentFiles(spec, rules or built_in_rules(), pm2)
        self._correlator = Correlator(new_state(spec), on_settled)
        self._has_backlog = False
        self._pm2 = pm2
        self._stall_detector: StallDetector | None = None
        self._interactive = False
        self._seen: Sight | None = None
        self._from_files: tuple[float | None, StatedActivity | None] | None = None

    @property
    def spec(self) -> AgentSpec:
        return self._files.spec

    @property
    def voter(self) -> Voter:
        return self._files.voter

    @property
    def is_live(self) -> bool:
        return self._stall_detector is not None

    @property
    def has_backlog(self) -> bool:
        return self._has_backlog

    @property
    def sources(self) -> Mapping[Path, Source]:
        return self._files.sources

    @property
    def is_holding_events(self) -> bool:
        """Whether `new_events` will have more in a moment, with no file changing."""
        return self._correlator.debouncer is not None and self._correlator.debouncer.is_waiting

    def reconfigure(self, spec: AgentSpec) -> None:
        """Also takes up the files that have appeared since."""
        self._files.spec = spec
        self._files.refresh()

    def save(self) -> bytes | None:
        """None for the moment in which a source has read a part of a record, and has yet to read on."""
        return checkpoint.save(self._files, self._correlator)

    def restore(self, saved: bytes) -> None:
        """Before anything is read. Raises `msgspec.DecodeError`, and then changes nothing."""
        checkpoint.restore(self._files, self._correlator, saved)

    def reads_like(self, saved: bytes) -> bool:
        """Whether it was saved under the same rules, profile and mapping. Raises `msgspec.DecodeError`."""
        return checkpoint.is_read_alike(self._files, saved)

    def add_past(self, events: Sequence[Event]) -> None:
        """Events from the history, before `restore`."""
        self._correlator.past.extend(events)

    def is_new_host(self, saved: bytes) -> bool:
        """Whether it was saved before this program's sessions were read. Raises `msgspec.DecodeError`."""
        return self.spec.is_host and not checkpoint.has_harness(saved)

    def inherit(self, events: Sequence[Event], until: float | None) -> None:
        """Before anything is read, and in place of `restore`: these stand for the files up to that time."""
        self._correlator.inherit(events, until)

    def add_own_resets(self, resets: Sequence[Event]) -> None:
        """`resets` is every reset that turnwatch has made of this agent, oldest first."""
        self._correlator.add_own_resets(resets)

    def skip_own_resets(self, count: int) -> None:
        self._correlator.own_count = count

    def is_far_behind(self) -> bool:
        return tail_first.is_far_behind(self._files)

    def skip_to_end(self, log_bytes: int, own_resets: Sequence[Event]) -> bool:
        """After `is_far_behind`. False if the last `log_bytes` of a log are too little to judge by."""
        return tail_first.skip_to_end(self._files, self._correlator, log_bytes, own_resets)

    def count_skipped_lines(self) -> bool:
        """Count some of those that `skip_to_end` passed over. False once there is no more to count."""
        return any(log.tail.count_skipped_lines() for log in self._files.logs())

    def read_until(self, other: "Monitor | None") -> None:
        """Read no log further than `other` has by now. None lifts the limit."""
        for log in self._files.logs():
            ahead = other and other._tail_of(log.path)
            log.tail.stop_at = ahead.place if ahead else None

    def is_level_with(self, other: "Monitor") -> bool:
        pairs = ((log.tail, other._tail_of(log.path)) for log in self._files.logs())
        return all(theirs is None or ours.is_level_with(theirs) for ours, theirs in pairs)

    def close(self) -> None:
        self._files.close()

    def catch_up(self, *, to_end: bool = False) -> bool:
        """Read some of the past; False when it has all been read. `to_end` takes unfinished lines too."""
        self._advance(None, to_end=to_end)
        return self._has_backlog

    def go_live(self, now: float) -> None:
        self._correlator.go_live(list(self._files.sources.values()))
        self._stall_detector = StallDetector(self.spec.stall_after)
        self._watch_for_stalls(now)

    def list_at_most(self, events: int) -> None:
        past = self._correlator.past
        if events < (past.events.maxlen or inf):
            past.events = deque(past.events, maxlen=events)

    def poll(self, now: float) -> bool:
        """True if anything was new."""
        changed = self._advance(now, to_end=False)
        self._watch_for_stalls(now)
        return changed

    def new_events(self, now: float) -> list[Event]:
        """Each live event once."""
        return self._correlator.new_events(now)

    def recent_events(self) -> list[Event]:
        """Those that `on_settled` has not been given, because a late record may still change them."""
        return self._correlator.recent

    def handovers(self) -> list[Handover]:
        return self._correlator.state.resets.handovers()

    def view(self, now: float) -> AgentView:
        spec, state = self.spec, self._correlator.state
        last_record_at, said = self._latest()
        doing, since = (said.activity, said.time) if said else (None, None)
        is_current = since is not None and now - since < _LONGEST_JOB_S
        session = size_of([spec.session]) if spec.session else None
        runtime = RuntimeInfo(
            window=spec.context_window,
            estimated_tokens=session[0] // BYTES_PER_TOKEN if session else None,
            last_record_at=last_record_at,
            process=self._process(),
            sources=self._source_views(now),
            notes=self._notes(),
            live_incidents=tuple(self._stall_detector.incidents) if self._stall_detector else (),
            compacting=is_current and doing is Activity.COMPACTING,
            in_call=is_current and doing is Activity.CALLING,
            doing=self._doing(doing, since, now),
            reading=self.share_read() if self._has_backlog and not self.is_live else None,
            interactive=self._interactive,
            sight=self._sight(),
        )
        return state.view(spec.name, runtime, now)

    def logs_held_back(self) -> list[Path]:
        """Those whose lines may be waiting in the agent's buffer."""
        logs = (log for log in self._files.logs() if log.role == "log" and "err" not in log.path.name)
        return [log.path for log in logs if is_held_back(log, self._process())]

    def folders(self) -> set[Path]:
        return self._files.folders()

    def raw_logs(self) -> list[Path]:
        return self._files.raw_logs()

    def _sight(self) -> Sight | None:
        """Looked into only while it fails, and again only when the files change."""
        health = self._correlator.state.health
        failures = health.session.failures
        if self._files.harness is not None or not failures.count or self._has_backlog:
            return None
        if self._seen is None:
            self._seen = sight_of(self._files.logs(), failures.last, health.last_ok, self._process())
        return self._seen

    def _doing(self, activity: Activity | None, since: float | None, now: float) -> Doing | None:
        last, process = self._correlator.state.health.last_event, self._process()
        if activity is None and last is not None and last.awaits_tool and last.proof is Proof.OBSERVED:
            activity, since = Activity.IN_TOOL, last.time
        is_over = process is not None and (
            process.state != "online" or (process.started_at or 0) > (since or 0) + 1
        )
        if (
            activity is None
            or since is None
            or is_over
            or (now - since > _LONGEST_JOB_S and activity is not Activity.SLEEPING)
        ):
            return None
        return Doing(activity, since)

    def _tail_of(self, path: Path) -> Tail | None:
        return next((log.tail for log in self._files.logs() if log.path == path), None)

    def _latest(self) -> tuple[float | None, StatedActivity | None]:
        """When the agent last wrote, and what it is doing."""
        if self._from_files is None:
            written = (source.written_at for source in self._files.sources.values())
            self._from_files = max(filter(None, written), default=None), self._activity()
            self._interactive = self._is_interactive()
        return self._from_files

    def _watch_for_stalls(self, now: float) -> None:
        if (detector := self._stall_detector) is None:
            return
        last_record_at, said = self._latest()
        if said and said.activity is Activity.AWAITING:  # a run that was ended there leaves the same trace
            said = None
        is_bare_harness = self.spec.harness and not self.spec.is_host
        if (
            is_bare_harness
            and not self.spec.stall_after
            and not _may_be_hanging(said.time if said else None, now)
        ):
            detector.end_stall(now)  # its sessions end without a word, so silence is no fault
        elif any(view.state is SourceState.UNREADABLE for view in self._with_run_trouble([], now)):
            detector.end_stall(now)
        else:
            process, events = self._process(), tuple(self._correlator.state.events)
            running = process is None or process.state == "online"
            detector.watch_progress(
                events,
                said.activity if said else None,
                last_record_at,
                now,
                running=running,
                is_there=self._is_there,
                sleep_s=said.length_s if said else None,
                keeps_raising=wakes_end_in_exceptions(self._correlator.state.health, said),
            )
        detector.watch_notes(self._notes(), now)

    def _is_there(self) -> bool:
        """Whether a process is known to be running, so that its silence is not just the end of a recording."""
        if (process := self._process()) is not None and process.live:
            return True
        run = run_in(self.spec.records.parent) if self.spec.records else None
        if run is not None and not run.has_ended and is_running(run.pid):
            return True
        return bool(writers_of(*(log.path for log in self._files.logs() if log.role != "pm2.log")))

    def _advance(self, now: float | None, *, to_end: bool) -> bool:
        sources = list(self._files.sources.values())
        had_backlog = self._has_backlog
        self._correlator.note_call_under_way(self._files.calling_since())
        changed, self._has_backlog = self._correlator.advance(sources, now, to_end=to_end)
        if changed or had_backlog:
            self._from_files = self._seen = None
        return changed

    def _is_interactive(self) -> bool:
        if self._files.harness is None:
            return False
        session = self._correlator.state.health.current or None
        return self._has_backlog or self._files.harness.is_interactive(self.spec, session)

    def _activity(self) -> StatedActivity | None:
        if (since := self._correlator.timeline.calling_since) is not None:
            return StatedActivity(Activity.CALLING, since)
        if told := next(filter(None, (source.activity() for source in self._files.of_harness)), None):
            return StatedActivity(*told)
        readers = ((log, reader) for log in self._files.logs() for reader in log.readers.values())
        said = [(activity, log) for log, reader in readers if (activity := reader.activity())]
        if not said:
            return None
        latest, log = max(said, key=lambda one: one[0].time or 0)
        last = self._correlator.state.health.last_event
        if last is None or last.time is None or latest.time is None:
            return latest
        if latest.activity is Activity.COMPACTING and last.kind in FAILED and self._wrote_since(log, last):
            return latest if latest.time >= last.time - 1 else None
        # Within a second, a failure is taken to be the outcome, logged to the other stream.
        is_answered = latest.activity is not Activity.SLEEPING and last.kind in FAILED | {Kind.COMPACTION}
        return None if latest.time < last.time - 1 or (is_answered and latest.time <= last.time) else latest

    def _wrote_since(self, log: LogSource, event: Event) -> bool:
        """Whether a log was written no earlier than the logs that an event was found in."""
        paths = {evidence.path for evidence in event.evidence}
        theirs = (other.tail.written_at or 0 for other in self._files.logs() if str(other.path) in paths)
        return (log.tail.written_at or 0) >= max(theirs, default=0)

    def _process(self) -> ProcessView | None:
        running = self._pm2.process_of(self.spec.pm2) if self._pm2 and self.spec.pm2 else None
        logged = (log.exits.state.process for log in self._files.logs() if log.exits is not None)
        return running or next(filter(None, logged), None)

    def _notes(self) -> NotesView | None:
        if (size := size_of(self.spec.notes)) is None:
            return None
        return NotesView(size[0] // BYTES_PER_TOKEN, self.spec.notes_budget, last_saved(self.spec.notes))

    def _source_views(self, now: float) -> tuple[SourceView, ...]:
        followed = (one for one in self._files.sources.values() if one.path not in self._files.past_days)
        views = [view for source in followed for view in source.views()]
        views = self._with_run_trouble(views, now)
        views += [
            SourceView(
                str(pattern), "log", SourceState.MISSING, "nothing matches it; it is read once a file does"
            )
            for pattern in self._files.unmatched
        ]
        if CALLS.isdisjoint(self._correlator.state.health.counts) and not self.spec.is_host:
            return tuple(views)
        # An error log with no model call in it is no fault while another file has them.
        return tuple(
            structs.replace(view, state=SourceState.OK)
            if view.state is SourceState.NOT_UNDERSTOOD and view.role == "log"
            else view
            for view in views
        )

    def _with_run_trouble(self, views: list[SourceView], now: float) -> list[SourceView]:
        records = self.spec.records
        if records is None:
            return views
        others = [view for view in views if view.path != str(records)]
        if (run := run_in(records.parent)) and (trouble := trouble_with(run, now)):
            return [SourceView(str(records), RECORDS_ROLE, *trouble), *others]
        own = [structs.replace(view, role=RECORDS_ROLE) for view in views if view.path == str(records)]
        return own + others

    def share_read(self) -> float:
        progress = [source.progress() for source in self._files.sources.values()]
        return min(sum(done for done, _ in progress) / max(sum(total for _, total in progress), 1), 1.0)


def _may_be_hanging(calling_since: float | None, now: float) -> bool:
    return calling_since is not None and _SLOW_CALL_S < now - calling_since < _LONGEST_JOB_S
