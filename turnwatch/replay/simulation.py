"""What an armed breaker would have done. It is the breaker's own machine, with no steps behind it.

A recording cannot show what would have followed a reset that was never made. So each streak is answered
once, a reset is taken to have helped, and a lock is noted but not kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from msgspec import structs

from breaker import messages
from breaker.machine import decide as machine
from breaker.machine.decide import GRACE_S, Hold, Lock, Trip
from breaker.machine.state import Effect, State, begin_reset, end_reset, record_effect
from breaker.machine.strikes import LOOPS, Tally, hear
from breaker.settings import BreakerSettings, Mode
from breaker.views import Action, BreakerView, Phase
from collectors.model.events import PRODUCTIVE, Event, Kind
from collectors.model.views import AgentView

# Long enough for a streak's grace, and for the quiet that a planned reset waits for.
_WAIT_S = 2.5 * GRACE_S
_ACTIONS_SHOWN = 50
_SELF_HELP = (Kind.CONTEXT_RESET, Kind.COMPACTION)


@dataclass(frozen=True, slots=True)
class SimulatedState:
    """The breaker between two changes."""

    phase: Phase = Phase.CLOSED
    overflow: int = 0
    reasoning: int = 0
    trips: tuple[float, ...] = ()
    actions: int = 0


class BreakerSimulation:
    def __init__(self, settings: BreakerSettings) -> None:
        self.simulated = SimulatedState()
        self._settings = structs.replace(settings, mode=Mode.ARMED, auto_prune=False)
        self._only_loops = settings.reset_at is None and settings.trips_on <= set(LOOPS.values())
        self._tally, self._state = Tally(), State()
        self._actions: list[Action] = []
        self._answered: dict[int, Phase] = {}  # by the streak's number
        self._causes: set[str] = set()

    def hear(
        self,
        event: Event,
        at: float,
        following: tuple[Event, float] | None,
        view_at: Callable[[float], AgentView],
    ) -> bool:
        """Whether it would have acted on this event, before the one `following` came."""
        is_first_good_call = event.kind in PRODUCTIVE and event.session not in self._tally.streaks
        if self._only_loops and not (event.kind in LOOPS or self._has_strikes or is_first_good_call):
            return False
        self._tally = hear(self._tally, [event], self._settings.threshold, at, live=True)
        now = at + _WAIT_S
        if following is not None and (event.time is not None or following[0].kind in _SELF_HELP):
            now = min(now, following[1]) if event.time is not None else at
        acted = self._is_worth_judging() and self._judge(event, view_at(now), now)
        streaks = self._tally.streaks.values()
        phases = (self._answered[one.number] for one in streaks if one.number in self._answered)
        self.simulated = SimulatedState(
            next(phases, Phase.CLOSED),
            max((streak.overflow for streak in streaks), default=0),
            max((streak.reasoning for streak in streaks), default=0),
            self._state.trips,
            len(self._actions),
        )
        return acted

    def view(self, simulated: SimulatedState, now: float) -> BreakerView:
        return BreakerView(
            phase=simulated.phase,
            threshold=self._settings.threshold,
            overflow_strikes=simulated.overflow,
            reasoning_strikes=simulated.reasoning,
            resets_this_hour=len(State(trips=simulated.trips).trips_this_hour(now)),
            max_resets_per_hour=self._settings.max_resets_per_hour,
            actions=tuple(self._actions[max(simulated.actions - _ACTIONS_SHOWN, 0) : simulated.actions]),
        )

    @property
    def _has_strikes(self) -> bool:
        return any(streak.counts for streak in self._tally.streaks.values())

    def _is_worth_judging(self) -> bool:
        """A view costs far more than an event does, and a loop may run for days."""
        streaks = self._tally.streaks.values()
        return not self._only_loops or any(one.due and one.number not in self._answered for one in streaks)

    def _judge(self, event: Event, view: AgentView, now: float) -> bool:
        waiting = {
            session: structs.replace(streak, due=None) if streak.number in self._answered else streak
            for session, streak in self._tally.streaks.items()
        }
        tally = structs.replace(self._tally, streaks=waiting)
        if event.time is None:  # without times there is no cooldown or budget to go by
            self._state = State()
        decision = machine.decide(self._state, tally, self._settings, view, now)
        acted = False
        if isinstance(decision, Hold):
            tally = machine.noted(tally, decision, view)
            if decision.cause.key not in self._causes:
                self._note(event, messages.held(decision, None))
        elif isinstance(decision, Trip | Lock):
            tally = machine.noted(tally, Trip(decision.cause), view)
            if acted := decision.cause.key not in self._causes:
                self._answer(decision, event, now)
        self._tally = machine.passed(tally, view, now)
        return acted

    def _answer(self, decision: Trip | Lock, event: Event, now: float) -> None:
        cause = decision.cause
        self._causes.add(cause.key)
        if cause.kind in LOOPS.values():
            streak = self._tally.streaks[cause.session]
            self._answered[streak.number] = Phase.OPEN if isinstance(decision, Trip) else Phase.LOCKED
        if isinstance(decision, Lock):
            self._note(event, f"Would have locked: {cause.words}, and this hour's budget is spent.")
            return
        self._note(event, f"Would have reset: {cause.words}. {messages.counted_calls(cause)}".strip())
        state = begin_reset(
            self._state, machine.intent(self._tally, cause, event.time or now, automatic=True)
        )
        self._state = record_effect(end_reset(state, now, cleared=True), Effect.WORKING, None)

    def _note(self, event: Event, text: str) -> None:
        self._actions.append(Action(-inf if event.time is None else event.time, text))
