"""One agent's events so far, and the view that they add up to. Live, replay and report all end here."""

import copy
from collections import deque
from collections.abc import Sequence
from functools import partial
from math import inf

from msgspec import Struct, structs

from collectors.health.context import context_view, session_views
from collectors.health.idle import as_history, ended_if_idle, is_idle_session
from collectors.health.proof import Doubt, doubt_about
from collectors.health.reset_history import ResetHistory
from collectors.health.routine import count_routine, is_calm, routine_flags
from collectors.health.runaway import Runaway
from collectors.health.session import LOOP_LENGTH
from collectors.health.tracker import Health
from collectors.health.verdict import RECENT_S, verdict_of
from collectors.model.events import CONTEXT_RESET, CONTEXT_SAMPLE, Event, Incident, Kind
from collectors.model.spec import AgentSpec
from collectors.model.views import (
    AgentView,
    ContextPoint,
    ContextView,
    Doing,
    NotesView,
    ProcessView,
    Sight,
    SourceView,
    Status,
    Verdict,
)

LISTED_EVENTS = 3000
CHART_POINTS = 600
_NOT_ON_CHART = frozenset({Kind.CONTEXT_OVERFLOW, Kind.COMPACTION})


class RuntimeInfo(Struct, frozen=True):
    """What is known about an agent besides its events."""

    window: int | None = None
    estimated_tokens: int | None = None
    last_record_at: float | None = None
    process: ProcessView | None = None
    sources: tuple[SourceView, ...] = ()
    notes: NotesView | None = None
    live_incidents: tuple[Incident, ...] = ()
    compacting: bool = False
    in_call: bool = False
    doing: Doing | None = None
    reading: float | None = None
    interactive: bool = False
    sight: Sight | None = None


class HarnessTraits(Struct, frozen=True):
    """What judging needs to know of a known harness. Its sessions are judged apart."""

    title: str
    hidden: frozenset[Kind]
    is_always_on: bool = False


class AgentState:
    def __init__(self, spec: AgentSpec | None = None, harness: HarnessTraits | None = None) -> None:
        self._harness = harness
        self.is_host = spec is not None and spec.is_host
        self._project = str(spec.project) if spec and spec.project else None
        self.health = Health(
            sessions_are_real=harness is not None,
            harness=spec.harness if spec else None,
            runaway=Runaway(spec.tokens_per_hour if spec else None),
        )
        self.resets = ResetHistory(spec.context_window if spec else None, self.health)
        self.events: deque[Event] = deque(maxlen=LISTED_EVENTS)
        self.chart: deque[ContextPoint] = deque(maxlen=CHART_POINTS)

    def extend(self, events: Sequence[Event]) -> None:
        self.events.extend([event for event in events if event.kind is not CONTEXT_SAMPLE])
        charted: list[Event] = []
        at, routine = 0, routine_flags(events)
        while at < len(events):
            is_run = routine[at] and routine[at + 1]
            if is_run and not self.resets.is_waking and is_calm(self.health, events[at - 1]):
                last = routine.index(0, at) - 1
                count_routine(self.health, last - at)
                charted += events[at:last]
                at = last
            if self._apply(events[at]):
                charted.append(events[at])
            at += 1
        self.chart.extend(
            ContextPoint(event.time, None if event.kind is CONTEXT_RESET else event.prompt_tokens)
            for event in charted[-CHART_POINTS:]
        )

    def _apply(self, event: Event) -> bool:
        """True if it is a point on the chart."""
        health, kind, tokens = self.health, event.kind, event.prompt_tokens
        if event.is_guess:
            health.suspect(event)
            return False
        if kind is CONTEXT_RESET or self.resets.is_waking:
            self.resets.apply(event)
        else:
            health.apply(event)
        if event.subagent or kind in _NOT_ON_CHART:
            return False
        return kind is CONTEXT_RESET or (tokens is not None and tokens == health.session.tokens)

    def copy(self) -> "AgentState":
        twin = copy.copy(self)
        twin.resets, twin.events, twin.chart = self.resets.copy(), self.events.copy(), self.chart.copy()
        twin.health = twin.resets.health
        return twin

    def view(self, name: str, runtime: RuntimeInfo, now: float) -> AgentView:
        health = self.health
        if health.depends_on_time:
            health = health.copy()
            health.advance(now)
        chart = tuple(self.chart)
        context = context_view(health.session, chart, runtime.window, runtime.estimated_tokens)
        if context.full_in_s is not None and now - (chart[-1].time or now) > context.full_in_s + RECENT_S:
            context = structs.replace(context, full_in_s=None)  # it has not kept up that pace
        incidents = tuple(health.incidents)
        if self._may_go_idle(runtime):
            incidents = tuple(ended_if_idle(one, health, now) for one in incidents)
        sight = runtime.sight or Sight(health.last_ok is not None or self._harness is not None)
        if health.is_on_wire:
            sight = Sight()
        if health.open_count:
            incidents = tuple(self._with_doubt(one, health, sight) for one in incidents)
        if runtime.live_incidents:
            incidents = tuple(sorted(incidents + runtime.live_incidents, key=lambda one: one.start or -inf))
        return AgentView(
            name=name,
            verdict=self._verdict(health, incidents, context, runtime, now),
            context=context,
            chart=chart,
            events=tuple(self.events),
            events_before=sum(health.counts.values()) + health.guesses - len(self.events),
            counts=dict(health.counts),
            incidents=incidents,
            streaks=health.streaks(),
            last_ok=health.last_ok,
            last_record_at=runtime.last_record_at,
            process=runtime.process,
            sources=runtime.sources,
            notes=runtime.notes,
            compacting=runtime.compacting,
            in_call=runtime.in_call,
            doing=runtime.doing,
            reading=runtime.reading,
            harness=self._harness.title if self._harness else None,
            project=self._project,
            sessions=session_views(health.sessions, runtime.window),
            hidden=self._harness.hidden if self._harness else frozenset(),
            interactive=runtime.interactive,
            sight=sight,
        )

    def _with_doubt(self, incident: Incident, health: Health, sight: Sight) -> Incident:
        session = health.sessions.get(incident.session or "") if incident.open else None
        if session is None or (strikes := session.strikes_of(incident.kind)).count < LOOP_LENGTH:
            return incident
        doubt = doubt_about(strikes.last, LOOP_LENGTH, self.events, sight, clears_all=self._harness is None)
        if doubt in (None, Doubt.ALLOWANCE) or (doubt is Doubt.SIDE_CALLS and self._harness is not None):
            return incident
        summary = f"{incident.summary} But {doubt.why}."
        advice = f"Look before you reset it: the breaker will not. {doubt.remedy}"
        return structs.replace(incident, summary=summary, advice=advice, doubt=doubt.why)

    def _verdict(
        self,
        health: Health,
        incidents: Sequence[Incident],
        context: ContextView,
        runtime: RuntimeInfo,
        now: float,
    ) -> Verdict:
        process, sources = runtime.process, runtime.sources
        judge = partial(verdict_of, last_record_at=runtime.last_record_at, now=now)
        verdict = judge(health, incidents, context, process, sources)
        is_idle = self._may_go_idle(runtime) and is_idle_session(health, health.current, now)
        if not is_idle or any(one.open for one in incidents):
            return verdict
        at_its_end = [one for one in health.incidents if one.session == health.current]
        then = judge(health, at_its_end, context, process, sources)
        if then.status is Status.HEALTHY:
            return verdict
        return as_history(
            then, health, now, is_always_on=self._harness is not None and self._harness.is_always_on
        )

    def _may_go_idle(self, runtime: RuntimeInfo) -> bool:
        """Under PM2 the process is known to go on, and so does its loop."""
        return self._harness is not None and runtime.process is None
