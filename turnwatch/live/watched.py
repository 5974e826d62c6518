"""One agent while it is being watched: its monitor, its breaker, its alerts and its history."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from math import inf

from msgspec import structs

from breaker.alerts.gate import AlertGate
from breaker.alerts.notice import Notice
from breaker.circuit import Circuit
from breaker.views import Phase
from collectors.handover.losses import LossWatch, sizes_of
from collectors.handover.words import loss_text
from collectors.model.events import Event
from collectors.model.views import AgentView
from collectors.monitor import Monitor
from turnwatch.config.model import AgentConfig
from turnwatch.history.recorder import Recorder
from turnwatch.live.backfill import Backfill
from turnwatch.live.deduplicator import AlertDeduplicator

_OBSERVE_EVERY_S = 0.9
_SETTLES_S = 5.0  # for a call that is still open, the breaker's answer and the history
_ANY_PAUSE_S = 60.0  # longer than any for which an event is held back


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
        backfill: Backfill | None = None,
    ) -> None:
        """With `filling`, the monitor is a tail-first monitor, and serves until the whole past has been read."""
        self.backfill = backfill
        self.agent, self.monitor, self.circuit, self.recorder = agent, monitor, circuit, recorder
        self.view: AgentView
        self._look(now)
        self.breaker = circuit.view()
        self.is_busy = True  # there is more to read at once
        self._alert, self._gate, self._alerts = alert, AlertGate(), AlertDeduplicator(self._offer)
        self._losses = LossWatch()
        self._unobserved: list[Event] = []
        self._observing: Future[None] | None = None
        self._observed_at = 0.0
        self._changed_at, self._is_settled = now, False

    @property
    def is_waiting(self) -> bool:
        """Something will be due in a moment, with no file changing."""
        return bool(self._unobserved or self.backfill or self.monitor.is_holding_events)

    @property
    def is_quiet(self) -> bool:
        """Nothing is under way, so a look may wait until a file changes or its round comes."""
        is_settled = self._is_settled and self.breaker.phase in (Phase.CLOSED, Phase.LOCKED)
        return is_settled and not self.is_busy

    @property
    def is_acting(self) -> bool:
        return self.breaker.phase is Phase.OPEN or bool(
            self._unobserved or (self._observing and not self._observing.done())
        )

    def step(self, now: float, actors: Executor) -> Sequence[Event]:
        """Read, judge and store. Returns the events that are news."""
        monitor, own_resets = self.monitor, self.circuit.own_resets()
        monitor.add_own_resets(own_resets)
        news: list[Event] = []
        if monitor.is_live:
            changed = monitor.poll(now)
            may_have_news = changed or self.is_waiting
            news = self._pass_on(monitor.new_events(now) if may_have_news else [], now, actors)
        else:
            changed = True
            self._catch_up(now)
        self._changed_at = now if changed or news or self.is_waiting else self._changed_at
        self._is_settled = abs(now - self._changed_at) > _SETTLES_S
        self.breaker = self.circuit.view()
        self._send(self._gate.due(self.breaker, now))
        self.is_busy = monitor.has_backlog
        if self.recorder is not None and self.backfill is None:
            self.is_busy |= self.recorder.tick(monitor, own_resets, now, changed=changed)
            self.recorder.note_actions(self.breaker.actions)
        return news

    def fill(self, now: float, actors: Executor) -> Sequence[Event]:
        """Read some of the past behind the tail-first monitor, and change over to the whole once it has caught up."""
        assert self.backfill is not None
        whole = self.backfill.step(self.circuit.own_resets(), now)
        if whole is None:
            return ()
        news = self._pass_on(self.monitor.new_events(now + _ANY_PAUSE_S), now, actors)
        tail_first, self.monitor, self.backfill = self.monitor, whole, None
        tail_first.close()
        whole.go_live(now)
        self.view = whole.view(now)
        self._alerts.catch_up(self.view, now, is_whole=True)
        return news

    def close(self, now: float) -> None:
        self._send(self._gate.due(self.circuit.view(), inf))
        if self.recorder is not None:
            self.recorder.note_actions(self.circuit.view().actions)
            self.recorder.close(now)
        if self.backfill is not None:
            self.backfill.close()
        self.monitor.close()

    def _offer(self, notice: Notice) -> None:
        self._send(self._gate.offer(notice, self.breaker, self.agent.breaker.trips_on, time.time()))

    def _send(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            self._alert(notice)

    def _catch_up(self, now: float) -> None:
        if not self.monitor.catch_up():
            self.monitor.go_live(now)
        view = self._look(now)
        if self.monitor.is_live:
            self.circuit.catch_up(view.events)
            self._alerts.catch_up(view, now, is_whole=self.backfill is None)

    def _look(self, now: float) -> AgentView:
        """Returns the view to act on. The one that is shown also says how much of the past is in."""
        view = self.monitor.view(now)
        self.view = view if self.backfill is None else structs.replace(view, reading=self.backfill.share)
        return view

    def _pass_on(self, news: list[Event], now: float, actors: Executor) -> list[Event]:
        view = self._look(now)
        self._alerts.observe(news, view, now)
        self._observe(news, view, now, actors)
        return [event for event in news if not event.revises]

    def _observe(self, news: Sequence[Event], view: AgentView, now: float, actors: Executor) -> None:
        self._unobserved += news
        if self._observing is not None:
            if not self._observing.done():
                return
            finished, self._observing = self._observing, None
            finished.result()
        if self._unobserved or not 0 <= now - self._observed_at < _OBSERVE_EVERY_S:
            self._observing = actors.submit(self._judge, self._unobserved, view, now)
            self._unobserved, self._observed_at = [], now

    def _judge(self, news: Sequence[Event], view: AgentView, now: float) -> None:
        self.circuit.observe([event for event in news if not event.by_turnwatch], view)
        for loss in self._losses.observe(sizes_of(self.agent.spec), news, now):
            self.circuit.record(loss_text(loss), ok=False)
