"""What the events alone say of turns. Logs have failures that never reached the journal."""

from collections import deque
from collections.abc import Sequence
from contextlib import closing

from collectors.model.events import FAILED, PRODUCTIVE, Event, Kind
from collectors.model.spec import AgentSpec
from collectors.model.turn import MAX_ATTEMPTS, Attempt, Turn
from collectors.monitor import Monitor
from collectors.profiles.rules import Rules
from collectors.sources.pm2.home import Pm2Home
from collectors.sources.pm2.names import default_home

_FAILURES = FAILED - {Kind.CANCELLED}
_Run = deque[Event]  # the events of one turn


class LoggedTurns:
    """Follows an agent's events for its last good turn, and for the latest one with `number`."""

    def __init__(self, number: int | None = None) -> None:
        self._number = number
        self._run: _Run = deque()
        self._numbered: _Run = deque()  # the latest with a number: events without one may come between
        self._wanted: _Run | None = None
        self._wanted_count = 0
        self._good: deque[_Run] = deque(maxlen=2)
        self._before_failure: _Run | None = None
        self.failure: Event | None = None  # the latest

    def extend(self, events: Sequence[Event]) -> None:
        for event in events:
            if event.kind is not Kind.CONTEXT_SAMPLE and not (
                event.subagent or event.is_summary or event.is_guess
            ):
                self._take(event)

    def _take(self, event: Event) -> None:
        if event.turn is None:
            self._run = deque(maxlen=MAX_ATTEMPTS)
        elif self._numbered and event.turn == self._numbered[-1].turn:
            self._run = self._numbered
        else:
            self._run = self._numbered = deque(maxlen=MAX_ATTEMPTS)
            if event.turn == self._number:
                self._wanted = self._run
                self._wanted_count += 1
        self._run.append(event)
        if event.kind in PRODUCTIVE and not (self._good and self._good[-1] is self._run):
            self._good.append(self._run)
        elif event.kind in _FAILURES:
            before = (run for run in reversed(self._good) if event.turn is None or run[0].turn != event.turn)
            self.failure, self._before_failure = event, next(before, None)

    def numbered(self) -> Turn | None:
        return _turn(self._wanted, self._wanted_count - 1) if self._wanted else None

    def last_good(self) -> Turn | None:
        run = self._before_failure if self.failure else next(reversed(self._good), None)
        return _turn(run, 0) if run else None


def _turn(run: _Run, namesakes: int) -> Turn:
    """Its number is 0 where the logs give none."""
    attempts = tuple(Attempt(event) for event in run)
    return Turn(run[0].turn or 0, attempts, session=run[0].session, from_logs=True, namesakes=namesakes)


def read_logged(spec: AgentSpec, rules: Rules | None = None) -> LoggedTurns:
    logged = LoggedTurns()
    pm2 = Pm2Home(spec.pm2_home or default_home()) if spec.pm2 else None
    with closing(Monitor(spec, pm2, logged.extend, rules)) as monitor:
        while monitor.catch_up(to_end=True):
            pass
        logged.extend(monitor.recent_events())
    return logged
