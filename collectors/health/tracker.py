"""Fold one agent's events, in order, into counts, sessions and incidents."""

import copy
from collections.abc import Callable, Sequence

from msgspec import field, structs

from collectors.health import incident_text
from collectors.health.false_reset import cuts_mistaken_for_stuck
from collectors.health.ledger import Ledger
from collectors.health.outage import Failing
from collectors.health.runaway import Runaway
from collectors.health.session import LOOP_LENGTH, NO_RUN, Run, Session
from collectors.model.events import (
    CALLS,
    CONTEXT_RESET,
    CONTEXT_SAMPLE,
    OK,
    PROCESS_EXIT,
    PRODUCTIVE,
    STUCK_THINKING,
    Event,
    IncidentKind,
    Kind,
)
from collectors.model.views import Streaks

TOOL_LOOP_LENGTH = 5
CRASH_WINDOW_S = 600.0
_DIES_WITHIN_S = 10.0
_MAX_SESSIONS = 64
_SIDE_CALLS = "side calls"
_SIDE_PATIENCE = 2  # helpers fail now and then; many in a row may be the agent itself under another name
_ERRORS = CALLS - PRODUCTIVE - STUCK_THINKING
_ENDED_BY_OK = frozenset(
    {IncidentKind.FALSE_RESET, IncidentKind.REASONING_LOOP, IncidentKind.DEATH_LOOP, IncidentKind.RESET_LOOP}
    | {IncidentKind.POISONED_SESSION}
)

# A loop is open for as long as its run is long enough.
_LOOPS: tuple[tuple[IncidentKind, Callable[[Session], Run], int, Callable[[Sequence[Event]], str]], ...] = (
    (
        IncidentKind.REASONING_LOOP,
        lambda session: session.thinking,
        LOOP_LENGTH,
        incident_text.reasoning_loop,
    ),
    (IncidentKind.DEATH_LOOP, lambda session: session.overflows, LOOP_LENGTH, incident_text.death_loop),
    (
        IncidentKind.POISONED_SESSION,
        lambda session: session.rejections,
        LOOP_LENGTH,
        incident_text.poisoned_session,
    ),
    (IncidentKind.RESET_LOOP, lambda session: session.resets, LOOP_LENGTH, incident_text.reset_loop),
    (IncidentKind.TOOL_LOOP, lambda session: session.same_tool, TOOL_LOOP_LENGTH, incident_text.tool_loop),
    (
        IncidentKind.COMPACTION_LOOP,
        lambda session: session.futile_compactions,
        LOOP_LENGTH,
        incident_text.compaction_loop,
    ),
)


class Health(Ledger):
    sessions_are_real: bool = False  # a new id is a new conversation, and not merely a new process
    harness: str | None = None
    counts: dict[Kind, int] = field(default_factory=dict)
    sessions: dict[str, Session] = field(default_factory=dict)
    episodes: dict[str, dict[IncidentKind, int]] = field(default_factory=dict)
    applied: int = 0
    current: str = ""  # the main session that was active last
    exits: tuple[Event, ...] = ()  # those of the last ten minutes
    crash_loop: int | None = None
    runaway: Runaway = Runaway()
    failing: Failing = Failing()
    last_error: Event | None = None
    errors_since_ok: int = 0  # exceptions, whatever they were about
    last_ok: Event | None = None
    last_event: Event | None = None
    guesses: int = 0
    guessed_overflows: Run = NO_RUN  # in alike words, each at a moment of its own, since the last good call

    def copy(self) -> "Health":
        return structs.replace(
            self,
            counts=dict(self.counts),
            incidents=list(self.incidents),
            sessions={name: copy.copy(session) for name, session in self.sessions.items()},
            episodes={name: dict(episodes) for name, episodes in self.episodes.items()},
            numbers=dict(self.numbers),
        )

    @property
    def session(self) -> Session:
        return self.sessions.get(self.current) or Session()

    @property
    def has_calls(self) -> bool:
        return not CALLS.isdisjoint(self.counts)

    @property
    def shows_only_failures(self) -> bool:
        """A known harness would have recorded a good call, and so would a source of calls that returned."""
        would_show = self.sessions_are_real or self.is_on_wire
        return self.has_calls and not would_show and CALLS & self.counts.keys() <= _ERRORS

    @property
    def is_on_wire(self) -> bool:
        """Whether the guard or the recorder saw the latest failure."""
        return any(failure.setup is not None for failure in self.session.failures.last[-1:])

    @property
    def depends_on_time(self) -> bool:
        return bool(self.exits) or self.runaway.incident is not None

    def streaks(self) -> Streaks:
        session = self.session
        return Streaks(
            overflow=session.overflows.count,
            reasoning=session.thinking.count,
            cut=session.cuts.count,
            resets=session.resets.count,
            exits=len(self.exits),
        )

    def apply(self, event: Event) -> None:
        kind = event.kind
        self.applied += 1
        if self.depends_on_time and event.time is not None:
            self.advance(event.time)
        if kind is not CONTEXT_SAMPLE:
            self.counts[kind] = self.counts.get(kind, 0) + 1
            self.last_event = event
        if event.last_error is not None:
            self.last_error, self.errors_since_ok = event, self.errors_since_ok + 1
        if kind is PROCESS_EXIT:
            self._exit(event)
            return
        name = self._session_of(event)
        if name != self.current or name not in self.sessions:
            self._enter_session(name, event)
        session = self.sessions[name]
        session.last_seen = self.applied
        if kind is CONTEXT_RESET and (cuts := cuts_mistaken_for_stuck(session, event)):
            self._open(name, IncidentKind.FALSE_RESET, (*cuts, event), incident_text.false_reset(cuts))
        session.apply(event)
        if kind in PRODUCTIVE and not session.subagent:
            self.last_ok, self.guessed_overflows = event, NO_RUN
            if (side := self.sessions.get(f"{name}/{_SIDE_CALLS}")) is not None:
                side.overflows = side.thinking = side.rejections = NO_RUN
            if self.failing.run.count:
                self.failing = self.failing.ended(event.time, self)
            self.last_error, self.errors_since_ok = event if event.last_error else None, 0
            if self.open_count:
                self._leave_behind(name, event)
        if (
            kind is not OK
            or self.episodes.get(name)
            or session.same_tool.count >= TOOL_LOOP_LENGTH
            or session.futile_compactions.count
            or session.turns.tools.count
        ):
            self._follow_loops(name, session, event)
        if kind is not OK and event.has_failed and not session.subagent and kind is not Kind.CANCELLED:
            self._follow_outage(name, event)
        may_run_away = (
            session.turns.is_runaway or self.runaway.tokens_per_hour or self.runaway.incident is not None
        )
        if may_run_away and kind in PRODUCTIVE:
            self.runaway = self.runaway.after(event, self.session.turns, self)

    def suspect(self, guess: Event) -> None:
        """A guess is never counted, and neither opens nor ends an incident."""
        self.guesses += 1
        run = self.guessed_overflows
        if guess.kind is not Kind.CONTEXT_OVERFLOW or (run.count and guess.time == run.last[-1].time):
            return
        is_alike = run.count and _letters(run.last[-1]) == _letters(guess)
        self.guessed_overflows = (run if is_alike else NO_RUN).plus(guess)

    def advance(self, now: float) -> None:
        """Let time pass with no event."""
        if self.crash_loop is not None and now - (last := self.exits[-1].time or 0) >= CRASH_WINDOW_S:
            self.end(self.crash_loop, last + CRASH_WINDOW_S)
            self.crash_loop = None
        self.exits = tuple(one for one in self.exits if now - (one.time or 0) < CRASH_WINDOW_S)
        if self.runaway.incident is not None:
            self.runaway = self.runaway.at(now, self)

    def _session_of(self, event: Event) -> str:
        name = event.session or self.current
        has_its_own = self.sessions_are_real and event.session
        return f"{name}/{_SIDE_CALLS}" if event.subagent and not has_its_own else name

    def _follow_outage(self, name: str, failure: Event) -> None:
        explaining = (self.incidents[index] for index in self.episodes.get(name, {}).values())
        if any(one.open and failure.kind in {call.kind for call in one.events} for one in explaining):
            self.failing = self.failing.ended(failure.time, self)
        else:
            self.failing = self.failing.after(failure, self, shows_success=not self.shows_only_failures)

    def _enter_session(self, name: str, event: Event) -> None:
        if name not in self.sessions:
            self.sessions[name] = self._new_session(name, event)
            self.sessions[name].first_seen, self.sessions[name].harness = self.applied, self.harness
            if len(self.sessions) > _MAX_SESSIONS:
                self._forget(next(other for other in self.sessions if other != self.current), event)
        else:
            self.sessions[name] = self.sessions.pop(name)
        if not self.sessions[name].subagent:
            self.current = name

    def _new_session(self, name: str, event: Event) -> Session:
        before = self.sessions.get(self.current)
        if before is None or event.subagent:
            return Session(subagent=event.subagent)
        is_real = self.sessions_are_real or event.is_separate
        works_unlike_it = event.kind in PRODUCTIVE and bool(before.failures.count)
        is_separate = not before.was_reset if is_real else before.has_produced or works_unlike_it
        if is_separate and self.current:
            return Session(window=before.window, model=before.model)
        # The fresh context after a reset often has a new id, and is the same state.
        self.episodes[name] = self.episodes.pop(self.current, {})
        if not (self.sessions_are_real and self.current):
            return self.sessions.pop(self.current)
        self.sessions[self.current] = Session(
            first_seen=before.first_seen,
            last_seen=before.last_seen,
            calls=before.calls,
            last_event=before.last_event,
        )
        return structs.replace(before, calls=0)

    def _forget(self, name: str, event: Event) -> None:
        del self.sessions[name]
        for index in self.episodes.pop(name, {}).values():
            self.end(index, event.time)

    def _leave_behind(self, name: str, event: Event) -> None:
        """A failing session has been given up once a later one works, and a subagent once its parent does."""
        for other, episodes in self.episodes.items():
            if other == name or not episodes:
                continue
            if self.sessions[other].last_seen < self.sessions[name].first_seen or other.startswith(
                f"{name}/"
            ):
                for index in episodes.values():
                    self.end(index, event.time)

    def _follow_loops(self, name: str, session: Session, event: Event) -> None:
        episodes = self.episodes.get(name)
        paused = (IncidentKind.DEATH_LOOP,) if session.paused_overflows.count else ()
        if episodes and event.kind in PRODUCTIVE:
            for kind in _ENDED_BY_OK & episodes.keys():
                self.end(episodes.pop(kind) if kind not in paused else episodes[kind], event.time)
        patience = _SIDE_PATIENCE if name.endswith(_SIDE_CALLS) else 1
        for kind, run_of, length, tell in _LOOPS:
            run = run_of(session)
            if run.count >= length * patience:
                self._open(name, kind, run.last[-length:], tell(run.last[-length:]))
                if kind is IncidentKind.DEATH_LOOP and run.count > length:
                    self.revise(
                        self.episodes[name][kind], summary=incident_text.death_loop(run.last, run.count)
                    )
            elif kind is IncidentKind.TOOL_LOOP and session.turns.is_tool_loop:
                self._open(name, kind, (event,), incident_text.same_tool_each_turn(session.turns.tools.count))
            elif episodes and kind in episodes and kind not in paused:
                self.end(episodes.pop(kind), event.time)

    def _open(self, name: str, kind: IncidentKind, events: tuple[Event, ...], summary: str) -> None:
        episodes = self.episodes.setdefault(name, {})
        if kind not in episodes:
            episodes[kind] = self.add(kind, events, summary, name or None)
        else:
            self.reopen(episodes[kind])  # the session may not have been given up after all

    def _exit(self, event: Event) -> None:
        if event.time is None:
            return
        error = self.last_error
        if error is not None:
            event = structs.replace(event, evidence=event.evidence + error.evidence[-1:])
        self.exits = (*self.exits[-98:], event)
        if len(self.exits) < LOOP_LENGTH:
            return
        if self.crash_loop is None:
            self.crash_loop = self.add(IncidentKind.CRASH_LOOP, self.exits, "")
        failure = self.session.failures.last[-1] if self.session.failures.count else None
        is_its_cause = failure is not None and (event.time or 0) - (failure.time or 0) < _DIES_WITHIN_S
        why = error.last_error if error else f"{failure.reason}." if failure and is_its_cause else None
        summary = incident_text.crash_loop(self.exits, why)
        self.revise(self.crash_loop, summary=summary)


def _letters(event: Event) -> str:
    return "".join(filter(str.isalpha, event.evidence[0].text)) if event.evidence else ""
