"""One agent's recording, indexed so that any moment of it can be shown at once.

Each event has a *place*: its time, nudged so that no two are equal and none runs backwards. Events from
before the first time, or in a recording with none, are laid out a second apart, and show no time.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import inf

from msgspec import structs

from breaker.views import AgentSnapshot, Feature
from collectors.harnesses.registry import new_state
from collectors.health.state import AgentState, RuntimeInfo
from collectors.model.events import CALLS, FAILED, Event, Kind
from collectors.model.makeup import PROMPT
from collectors.model.views import Activity, AgentView, Doing, SourceState, Status, Verdict
from collectors.profiles.rules import Rules
from turnwatch.config.model import AgentConfig
from turnwatch.replay.simulation import BreakerSimulation, SimulatedState

COPY_EVERY = 1000
_STRETCHES = 1000
_FAILING_SHARE = 0.1
_NUDGE_S = 1e-5
# Where a recording with no times at all is laid out to end.
_UNTIMED_END = 1e9
_TOO_EARLY = Verdict(
    Status.UNKNOWN,
    "Nothing recorded yet.",
    "Its recording begins after this moment.",
    "Press → for its first call.",
)


class Track:
    """`latest` is the view at the recording's end. Any thread may read a track; one may call `at`."""

    def __init__(
        self,
        agent: AgentConfig,
        events: Sequence[Event],
        latest: AgentView,
        progress: Callable[[float], None] = lambda share: None,
        rules: Rules | None = None,
    ) -> None:
        self.rules = rules
        self.spec, self.name, self.events = agent.spec, agent.spec.name, events
        self.first_time = next((event.time for event in events if event.time is not None), None)
        self.places = _places(events, self.first_time)
        self.start, self.end = (self.places[0], self.places[-1]) if events else (_UNTIMED_END, _UNTIMED_END)
        self.calls: list[float] = []  # the place of each listed event
        self.landmarks: list[float] = []  # of each incident, reset and trip of the breaker
        self._latest = latest
        self._simulation = BreakerSimulation(agent.breaker)
        self._simulated: list[tuple[int, SimulatedState]] = [(0, SimulatedState())]
        self._copies: list[AgentState] = []
        self._state, self._told = new_state(agent.spec), 0
        self._shown: tuple[object, AgentSnapshot] | None = None
        self.features = self._index(progress)

    def share_of(self, place: float) -> float:
        if self.end <= self.start:
            return float(place >= self.end)
        return min(max((place - self.start) / (self.end - self.start), 0.0), 1.0)

    def place_of(self, share: float) -> float:
        return self.end if share >= 1 else self.start + share * (self.end - self.start)

    def time_at(self, place: float) -> float | None:
        return (
            place
            if self.first_time is not None and (place >= self.first_time or self._is_all_timed)
            else None
        )

    def count_at(self, place: float) -> int:
        return bisect_right(self.places, place)

    def landmarks_in(self, first: float, last: float) -> list[float]:
        """Both ends included."""
        return self.landmarks[bisect_left(self.landmarks, first) : bisect_right(self.landmarks, last)]

    def landmark_in(self, first: float, last: float) -> float | None:
        """The latest one."""
        return max(self.landmarks_in(first, last), default=None)

    def at(self, place: float) -> AgentSnapshot:
        count = self.count_at(place)
        doing = self._doing(count, place)
        key = (count, place // 60, doing)
        if self._shown is None or self._shown[0] != key:
            if not count - count % COPY_EVERY <= self._told <= count:
                self._state, self._told = self._copies[count // COPY_EVERY].copy(), count - count % COPY_EVERY
            self._state.extend(self.events[self._told : count])
            self._told = count
            simulated = self._simulated[bisect_right(self._simulated, count, key=lambda one: one[0]) - 1][1]
            self._shown = (
                key,
                AgentSnapshot(_while(doing, self._view(place)), self._simulation.view(simulated, place)),
            )
        return self._shown[1]

    def _doing(self, count: int, now: float) -> Doing | None:
        """The next call says how long it took, and so when it began."""
        if (following := self._listed_from(count)) is None or following[0].time is None:
            return None
        began = following[0].time - (following[0].duration_s or 0)
        if following[0].duration_s and began <= now:
            return Doing(Activity.CALLING, began)
        last = next(
            (one for one in reversed(self.events[max(count - 20, 0) : count]) if one.kind in CALLS), None
        )
        is_in_tool = (
            last is not None
            and last.tools
            and following[0].duration_s
            and following[0].session == last.session
            and not any(item.what == PROMPT for item in following[0].added or ())  # the turn had ended
        )
        return Doing(Activity.IN_TOOL, last.time) if last and last.time and is_in_tool else None

    @property
    def _is_all_timed(self) -> bool:
        return self.start == self.first_time

    def _view(self, now: float) -> AgentView:
        latest = self._latest
        # That a file has gone since says nothing of the agent's health back then.
        sound = tuple(source for source in latest.sources if source.state is SourceState.OK)
        runtime = RuntimeInfo(
            window=self.spec.context_window,
            last_record_at=self.events[self._told - 1].time if self._told else None,
            interactive=latest.interactive,
            sources=sound if self.events else latest.sources,
        )
        view = self._state.view(self.name, runtime, now)
        verdict = _TOO_EARLY if self.events and not self._told else view.verdict
        return structs.replace(view, verdict=verdict, sources=latest.sources)

    def _index(self, progress: Callable[[float], None]) -> tuple[Feature, ...]:
        """One pass, which leaves a copy of the state every so often, and every change of the breaker."""
        stretches: defaultdict[int, Counter[Feature]] = defaultdict(Counter)
        for index, place in enumerate(self.places):
            if index % COPY_EVERY == 0:
                self._copies.append(self._state.copy())
                progress(index / len(self.events))
            feature = self._take(index)
            if feature >= Feature.RESET:
                self.landmarks.append(place)
            if feature is not Feature.IDLE:
                self.calls.append(place)
                stretches[min(int(self.share_of(place) * _STRETCHES), _STRETCHES - 1)][feature] += 1
        self._copies.append(self._state.copy())
        return tuple(_chief(stretches[at]) if at in stretches else Feature.IDLE for at in range(_STRETCHES))

    def _take(self, index: int) -> Feature:
        event, incidents = self.events[index], len(self._state.health.incidents)
        self._state.extend([event])
        self._told = count = index + 1
        if event.kind is Kind.CONTEXT_SAMPLE or event.is_guess:
            return Feature.IDLE
        tripped = self._simulation.hear(event, self.places[index], self._listed_from(count), self._view)
        if (simulated := self._simulation.simulated) is not self._simulated[-1][1]:
            self._simulated.append((count, simulated))
        if len(self._state.health.incidents) > incidents:
            return Feature.INCIDENT
        if tripped:
            return Feature.TRIP
        if event.kind is Kind.CONTEXT_RESET:
            return Feature.RESET
        return Feature.FAILURE if event.kind in FAILED or event.kind is Kind.PROCESS_EXIT else Feature.CALLS

    def _listed_from(self, start: int) -> tuple[Event, float] | None:
        for index in range(start, len(self.events)):
            if self.events[index].kind is not Kind.CONTEXT_SAMPLE:
                return self.events[index], self.places[index]
        return None


def _chief(features: Counter[Feature]) -> Feature:
    """Over months every stretch has some failure, and marking them all would say nothing."""
    highest = max(features)
    is_rare = highest is Feature.FAILURE and features[highest] < features.total() * _FAILING_SHARE
    return Feature.CALLS if is_rare else highest


def _places(events: Sequence[Event], first_time: float | None) -> list[float]:
    untimed = next((index for index, event in enumerate(events) if event.time is not None), len(events))
    anchor = _UNTIMED_END if first_time is None else first_time
    places = [anchor - untimed + index for index in range(untimed)]
    place = -inf
    for event in events[untimed:]:
        place = max(place + _NUDGE_S, -inf if event.time is None else event.time)
        places.append(place)
    return places


def _while(doing: Doing | None, view: AgentView) -> AgentView:
    """A call is stored with its tools' results, which are still to come while those run."""
    since = doing.since if doing and doing.activity is Activity.IN_TOOL else -1.0
    known = tuple(one for one in view.context.largest if not (one.is_result and one.time == since))
    return structs.replace(view, doing=doing, context=structs.replace(view.context, largest=known))
