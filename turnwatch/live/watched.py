"""One agent while it is being watched: its monitor, its breaker, its alerts and its history."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future

from breaker.alerts.notice import Notice
from breaker.alerts.triggers import Triggers
from breaker.circuit import Circuit
from collectors.events import Event
from collectors.handover.losses import LossWatch, sizes_of
from collectors.handover.words import loss_text
from collectors.monitor import Monitor
from collectors.snapshot import AgentView
from turnwatch.config.model import AgentConfig
from turnwatch.history.recorder import Recorder

_OBSERVE_EVERY_S = 0.9


class Watched:
    """Used from the engine's thread. The breaker runs on another, so that a reset never holds up reading."""

    def __init__(
        self,
        agent: AgentConfig,
        monitor: Monitor,
        circuit: Circuit,
        recorder: Recorder | None,
        alert: Callable[[Notice], None],
        now: float,
    ) -> None:
        self.agent, self.monitor, self.circuit, self.recorder = agent, monitor, circuit, recorder
        self.view = monitor.view(now)
        self.breaker = circuit.view()
        self.is_busy = True  # there is more to read at once
        self._alert = alert
        self._triggers = Triggers()
        self._losses = LossWatch()
        self._unobserved: list[Event] = []
        self._observing: Future[None] | None = None
        self._observed_at = 0.0

    @property
    def is_waiting(self) -> bool:
        """Something will be due in a moment, with no file changing."""
        announcer = self.monitor.intake.announcer
        return bool(self._unobserved or (announcer and announcer.is_waiting))

    def step(self, now: float, actors: Executor) -> Sequence[Event]:
        """Read, judge and store. Returns the events that are news."""
        monitor, own_resets = self.monitor, self.circuit.own_resets()
        monitor.add_own_resets(own_resets)
        news: list[Event] = []
        if monitor.is_live:
            changed = monitor.poll(now)
            news = monitor.intake.news(now)
            self.view = monitor.view(now)
            self._tell(self._triggers.observe(news, self.view, now))
            self._observe(news, now, actors)
        else:
            changed = True
            self._catch_up(now)
        self.breaker = self.circuit.view()
        self.is_busy = monitor.has_backlog
        if self.recorder is not None:
            self.is_busy |= self.recorder.tick(monitor, own_resets, now, changed=changed)
            self.recorder.note_actions(self.breaker.actions)
        return news

    def close(self, now: float) -> None:
        if self.recorder is not None:
            self.recorder.note_actions(self.circuit.view().actions)
            self.recorder.close(now)
        self.monitor.close()

    def _catch_up(self, now: float) -> None:
        if not self.monitor.catch_up():
            self.monitor.go_live()
        self.view = self.monitor.view(now)
        if self.monitor.is_live:
            self.circuit.catch_up(self.view.events)
            self._tell(self._triggers.catch_up(self.view, now))

    def _observe(self, news: Sequence[Event], now: float, actors: Executor) -> None:
        self._unobserved += news
        if self._observing is not None:
            if not self._observing.done():
                return
            finished, self._observing = self._observing, None
            finished.result()
        if self._unobserved or not 0 <= now - self._observed_at < _OBSERVE_EVERY_S:
            self._observing = actors.submit(self._judge, self._unobserved, self.view, now)
            self._unobserved, self._observed_at = [], now

    def _judge(self, news: Sequence[Event], view: AgentView, now: float) -> None:
        self.circuit.observe([event for event in news if not event.by_turnwatch], view)
        for loss in self._losses.observe(sizes_of(self.agent.spec), news, now):
            self.circuit.record(loss_text(loss), ok=False)

    def _tell(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            self._alert(notice)
