"""The breaker's judgement. It takes values and the time, and says what to do next.

To run it, live or over the past:

    tally = hear(follow(tally, state.last, now), events, settings.threshold, now, live=True)
    while decision := decide(state, tally, settings, view, now):
        ...  # act, and change `state` with the functions in `breaker.state`
        tally = follow(noted(tally, decision, view), state.last, now)
    tally = passed(tally, view, now)

A streak is judged `GRACE_S` after its last strike came, so time must also pass without events.
"""

from collections.abc import Callable, Iterator
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from breaker.machine import causes
from breaker.machine.causes import Cause
from breaker.machine.state import Effect, Reset, State
from breaker.machine.strikes import LOOPS, Due, Tally, shrank
from breaker.settings import BreakerSettings, Mode
from breaker.views import Phase
from collectors.health.proof import Doubt, doubt_about, same_prompt_as_last
from collectors.model.events import PRODUCTIVE, Event, Incident, IncidentKind, Kind
from collectors.model.views import AgentView

# A harness that resets itself on its own third failure says so just after the failure.
GRACE_S = 1.0
# When the view already shows a recovery, the event itself is on its way to us.
_LONG_GRACE_S = 4.0
_BETWEEN_TURNS_S = 2.0
_TOOL_RUN_S = 600.0
_PRUNE_EVERY_S = 600.0
_REMEMBERED = 64
_SHOWN_CALLS = 5
# The live event that an incident needs to trip the breaker. The others are only ever raised live.
_SIGNS = {
    IncidentKind.TOOL_LOOP: Kind.OK,
    IncidentKind.RUNAWAY: Kind.OK,
    IncidentKind.COMPACTION_LOOP: Kind.COMPACTION,
    IncidentKind.CRASH_LOOP: Kind.PROCESS_EXIT,
    IncidentKind.RESET_LOOP: Kind.CONTEXT_RESET,
    IncidentKind.FALSE_RESET: Kind.CONTEXT_RESET,
}


class Restraint(StrEnum):
    OBSERVING = "the breaker is only observing"
    INTERACTIVE = "a person may be typing into that session"
    HINDERED = "the breaker cannot act"
    PAUSED = "the breaker is paused"
    COOLING = "the cooldown is not over"
    COMPACTING = "the harness is compacting"
    NO_BUDGET = "this hour's budget is spent"
    WAKES_FULL = "the agent wakes above that size"


class Trip(Struct, frozen=True):
    cause: Cause


class Lock(Struct, frozen=True):
    cause: Cause


class Hold(Struct, frozen=True):
    """It would have tripped. Said once for each streak and restraint."""

    cause: Cause
    restraint: Restraint | Doubt

    @property
    def key(self) -> str:
        return f"{self.cause.key} {self.restraint.name}"


class Finding(Struct, frozen=True):
    """What the calls after a reset show."""

    reset: Reset
    call: Event
    effect: Effect

    @property
    def helped(self) -> bool:
        return self.effect is Effect.WORKING and shrank(self.reset, self.call) is not False


class Prune(Struct, frozen=True):
    tokens: int


Decision = Trip | Lock | Hold | Finding | Prune


def decide(
    state: State,
    tally: Tally,
    settings: BreakerSettings,
    view: AgentView,
    now: float,
    *,
    hindered: bool = False,
    is_interactive: Callable[[str | None], bool] | None = None,
) -> Decision | None:
    """`hindered` means that no reset can be made, whatever the mode.

    The view speaks for its current session only, so `is_interactive`, where given, is asked instead.
    """
    if state.phase is Phase.OPEN:
        return None
    if finding := _finding(state, tally):
        return finding
    if state.phase is not Phase.LOCKED:
        for cause, since in _causes(state, tally, settings, view, now):
            restraint: Restraint | Doubt | None = _doubt(cause, tally, settings, view)
            restraint = restraint or _restraint(cause, since, state, settings, view, now, hindered=hindered)
            if _was_interactive(cause, tally) or (
                is_interactive(cause.session) if is_interactive else view.interactive
            ):
                restraint = Restraint.INTERACTIVE
            if restraint is None:
                return Lock(cause) if _out_of_budget(state, settings, now) else Trip(cause)
            if (hold := Hold(cause, restraint)).key not in tally.told:
                return hold
    return _pruning(state, tally, settings, view, now)


def noted(tally: Tally, decision: Decision, view: AgentView) -> Tally:
    """Call when a decision has been acted on."""
    match decision:
        case Hold():
            return replace(tally, told=(*tally.told, decision.key)[-_REMEMBERED:])
        case Trip():
            open_now = [_key(incident) for incident in view.incidents if incident.open]
            return replace(tally, spent=(*tally.spent, *open_now)[-_REMEMBERED:])
        case Finding():
            return replace(tally, answer=None)
    return tally


def passed(tally: Tally, view: AgentView, now: float) -> Tally:
    """Call when nothing is left to decide. A streak that was held back waits for its next live failure."""
    streaks = {
        session: replace(streak, due=None, held=streak.due)
        if _is_ripe(streak.due, session, view, now)
        else streak
        for session, streak in tally.streaks.items()
    }
    signs = {kind: since for kind, since in tally.signs.items() if abs(now - since) < GRACE_S}
    return replace(tally, streaks=streaks, signs=signs)


def intent(tally: Tally, cause: Cause, now: float, *, automatic: bool) -> Reset:
    """What to remember of a reset, to judge later calls by. The caller gives it an id."""
    # The last good prompt says little of one that overflowed: a single result may have come between.
    is_unsized = cause.kind is IncidentKind.DEATH_LOOP and not any(one.prompt_tokens for one in cause.counted)
    return Reset(
        id="",
        began_at=now,
        automatic=automatic,
        session=cause.session,
        bystanders=tuple(name for name in tally.streaks if name not in (cause.session, None)),
        tokens_before=None if is_unsized else cause.tokens,
        last_stamp=tally.last_stamp,
        zone_error_s=tally.zone_error_s,
    )


def _finding(state: State, tally: Tally) -> Finding | None:
    reset, call = state.last, tally.answer
    if reset is None or call is None or reset.effect is Effect.WORKING:
        return None
    if call.kind in PRODUCTIVE:
        return Finding(reset, call, Effect.WORKING)
    return Finding(reset, call, Effect.FAILING) if reset.effect is Effect.AWAITED else None


def _causes(
    state: State, tally: Tally, settings: BreakerSettings, view: AgentView, now: float
) -> Iterator[tuple[Cause, float]]:
    """Everything that calls for a reset now, and since when."""
    for session, streak in tally.streaks.items():
        due, since = streak.due, streak.due.since if streak.due else now
        if not _is_ripe(due, session, view, now):
            due, since = streak.held if _was_given_up(view) else None, now
        if due and due.kind in settings.trips_on and (count := streak.count(due.kind)) >= settings.threshold:
            cause = causes.of_loop(due.kind, f"{due.kind} {streak.number}", count, session, due.tokens, view)
            strikes = streak.strikes[due.kind]
            counted = alike if len(alike := same_prompt_as_last(strikes)) >= settings.threshold else strikes
            yield replace(cause, counted=tuple(counted[-settings.threshold :])), since
    if view.reading is not None:
        return
    # An incident spans resets, so it says nothing new until the last reset has had a good call.
    if state.last is None or state.last.effect is Effect.WORKING:
        for incident in view.incidents:
            if incident.kind in settings.trips_on and _is_live(incident, tally, view, now):
                cause = causes.of_loop(incident.kind, _key(incident), 0, incident.session, None, view)
                yield replace(cause, counted=incident.events[-_SHOWN_CALLS:]), now
    call, share = tally.latest_call, view.context.share
    is_full = settings.reset_at is not None and share is not None and share >= settings.reset_at
    is_full = is_full and not (view.context.is_window_assumed or (call and call.size_is_inferred))
    if is_full and share and call and call.kind in PRODUCTIVE and _between_turns(tally, view, now):
        yield causes.planned(f"planned {tally.context_number}", share, call.session, view), now


def _doubt(cause: Cause, tally: Tally, settings: BreakerSettings, view: AgentView) -> Doubt | None:
    if cause.kind is None or cause.kind not in LOOPS.values():
        return None
    strikes = tally.streaks[cause.session].strikes[cause.kind]
    return doubt_about(strikes, settings.threshold, view.events, view.sight, clears_all=view.harness is None)


def _was_interactive(cause: Cause, tally: Tally) -> bool:
    """A cause that needs no new failure must not trip the moment that the person closes the terminal."""
    return cause.kind not in LOOPS.values() and Hold(cause, Restraint.INTERACTIVE).key in tally.told


def _is_ripe(due: Due | None, session: str | None, view: AgentView, now: float) -> bool:
    if due is None:
        return False
    return abs(now - due.since) >= (_LONG_GRACE_S if _shows_recovery(view, session) else GRACE_S)


def _shows_recovery(view: AgentView, session: str | None) -> bool:
    for event in reversed(view.proven):
        if event.session == session and not event.subagent:
            if event.kind in LOOPS:
                return False
            if event.kind in PRODUCTIVE or event.kind in (Kind.CONTEXT_RESET, Kind.COMPACTION):
                return True
    return False


def _key(incident: Incident) -> str:
    return f"{incident.kind} {incident.number}"


def _is_live(incident: Incident, tally: Tally, view: AgentView, now: float) -> bool:
    if not incident.open or incident.kind in LOOPS.values() or _key(incident) in tally.spent:
        return False
    if incident.events and all(event.subagent for event in incident.events):
        return False
    if incident.kind in _SIGNS:
        return abs(now - tally.signs.get(_SIGNS[incident.kind], now)) >= GRACE_S
    if incident.kind is IncidentKind.NOTES_OVERFLOW:
        return _between_turns(tally, view, now)
    return not _was_stopped(view)


def _between_turns(tally: Tally, view: AgentView, now: float) -> bool:
    if view.in_call or view.compacting or _was_stopped(view):
        return False
    quiet_s = _TOOL_RUN_S if _asked_for_tool(tally.latest_call) else _BETWEEN_TURNS_S
    return tally.heard_at is None or abs(now - tally.heard_at) >= quiet_s


def _asked_for_tool(call: Event | None) -> bool:
    """Then the turn goes on when the tool is done."""
    if call is None:
        return False
    if call.finish_reason is None:
        return call.tool_digest is not None
    return any(word in call.finish_reason.lower() for word in ("tool", "function"))


def _was_stopped(view: AgentView) -> bool:
    """By a person, whose choice the reset's `start` would overrule."""
    return view.process is not None and view.process.live and view.process.state in ("stopped", "stopping")


def _was_given_up(view: AgentView) -> bool:
    """By PM2, so the next failure that a held streak waits for will never come."""
    return view.process is not None and view.process.live and view.process.state == "errored"


def _restraint(
    cause: Cause,
    since: float,
    state: State,
    settings: BreakerSettings,
    view: AgentView,
    now: float,
    *,
    hindered: bool,
) -> Restraint | None:
    is_planned = cause.kind is None
    wakes_at = state.woke_tokens / cause.window if state.woke_tokens and cause.window else 0.0
    applies = {
        Restraint.COMPACTING: view.compacting,
        Restraint.COOLING: any(state.cooldown_end(settings, moment) is not None for moment in (since, now)),
        Restraint.OBSERVING: state.mode_under(settings) is Mode.OBSERVE,
        Restraint.HINDERED: hindered,
        Restraint.PAUSED: state.pause_end(now) is not None,
        # A working agent is no reason to lock and wake a person.
        Restraint.NO_BUDGET: is_planned and _out_of_budget(state, settings, now),
        Restraint.WAKES_FULL: is_planned and wakes_at >= (settings.reset_at or 1.0),
    }
    return next((restraint for restraint, does in applies.items() if does), None)


def _out_of_budget(state: State, settings: BreakerSettings, now: float) -> bool:
    """An agent that wakes rarely would never spend an hour's budget, so useless resets count for ever."""
    return max(len(state.trips_this_hour(now)), state.futile) >= settings.max_resets_per_hour


def _pruning(
    state: State, tally: Tally, settings: BreakerSettings, view: AgentView, now: float
) -> Prune | None:
    notes = view.notes
    if not settings.auto_prune or notes is None or notes.budget is None or notes.tokens <= notes.budget:
        return None
    if state.mode_under(settings) is Mode.OBSERVE or state.pause_end(now) is not None:
        return None
    # Notes of the very size that we last pruned were either put back by an undo, or cannot shrink.
    tried_lately = state.pruned_at is not None and abs(now - state.pruned_at) < _PRUNE_EVERY_S
    just_saved = notes.saved_at is not None and abs(now - notes.saved_at) < _BETWEEN_TURNS_S
    if tried_lately or just_saved or notes.tokens == state.pruned_tokens or view.reading is not None:
        return None
    return Prune(notes.tokens) if _between_turns(tally, view, now) else None
