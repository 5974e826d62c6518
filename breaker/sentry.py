"""The machine's edge: feed it events and the shared state, and do what it decides."""

import contextlib
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from breaker import jobs, machine, messages
from breaker.actions import Entry
from breaker.alerts.notice import Notice
from breaker.machine import Decision, Finding, Hold, Lock, Prune, Trip
from breaker.presets.step import is_interactive
from breaker.recovery import recover
from breaker.runner import Site
from breaker.settings import BreakerSettings, Mode
from breaker.state import Effect, State, lock, record_effect
from breaker.store import Busy, Job
from breaker.strikes import Tally, follow, hear
from breaker.views import Refusal
from collectors.deadline import within
from collectors.events import Event
from collectors.snapshot import AgentView

# With the note's patience, this stays under the two seconds by which the clear may be delayed.
_ALERT_PATIENCE_S = 1.5
# Two processes that observe one agent reach the same thought within this time.
_ECHO_S = 5.0
_DECISIONS_AT_ONCE = 8


class Orders(Struct, frozen=True):
    """Replaced whole, so that no thread sees new steps with the old trust."""

    settings: BreakerSettings
    trusted: bool
    read_only: bool

    @property
    def may_act(self) -> bool:
        return self.trusted and not self.read_only

    @property
    def hindrance(self) -> str | None:
        if self.read_only:
            return "This turnwatch is read-only."
        if not self.trusted:
            return "The config was only found: read it, then run `turnwatch trust`."
        return None if self.settings.reset else "No reset steps are configured."


class Sentry:
    """`catch_up` and `observe` are for one thread. Any thread may read `tally` and `trouble`."""

    def __init__(self, site: Site, orders: Orders, alert: Callable[[Notice], None]) -> None:
        self.orders = orders
        self.tally = Tally()
        self.trouble: str | None = None  # why the last attempt to record something failed
        self._site = site
        self._alert = alert
        self._agent = site.spec.name
        self._told_trouble: str | None = None

    def catch_up(self, events: Sequence[Event]) -> None:
        self._hear(events, self._site.clock(), live=False)

    def observe(self, events: Sequence[Event], view: AgentView) -> None:
        orders, now = self.orders, self._site.clock()
        self._hear(events, now, live=True)
        try:
            if self.trouble is not None:
                self._try_again(orders)
            if self._site.store.read().job is not None and orders.may_act:
                with self._site.store.acting():
                    self.recover(orders)
            for _ in range(_DECISIONS_AT_ONCE):
                if not self._take_decision(orders, view, now):
                    break
        except Busy:
            return  # Whatever is due is judged when the other process is done.
        except Refusal as refusal:
            self._report(str(refusal), orders)
        self.tally = machine.passed(self.tally, view, now)

    def recover(self, orders: Orders) -> None:
        """The caller holds the `acting` lock, so a job that is still saved is nobody's."""
        if job := self._site.store.read().job:
            outcome = recover(self._site, orders.settings, job)
            self._send(messages.half_done(self._agent, job, outcome), orders)

    def _try_again(self, orders: Orders) -> None:
        if not orders.read_only:
            self._site.store.update(lambda record: record)
        self.trouble = None

    def _hear(self, events: Sequence[Event], now: float, *, live: bool) -> None:
        with contextlib.suppress(Refusal):
            self.tally = follow(self.tally, self._site.store.read().state.last, now)
        self.tally = hear(self.tally, events, self.orders.settings.threshold, now, live=live)

    def _take_decision(self, orders: Orders, view: AgentView, now: float) -> bool:
        """Return whether there may be more to decide."""
        decision = self._decide(orders, view, now)
        if decision is None or (isinstance(decision, Prune) and not orders.may_act):
            return False
        if isinstance(decision, Hold):
            self._say_once(messages.held(decision, orders.hindrance))
        elif not orders.read_only:
            with self._site.store.acting():
                # Another process may have been first.
                if self._site.store.read().job is not None or self._decide(orders, view, now) != decision:
                    return True
                self._act(decision, orders, view)
        self.tally = machine.noted(self.tally, decision, view)
        # After a job, what we have heard is old news.
        return not isinstance(decision, Trip | Prune)

    def _decide(self, orders: Orders, view: AgentView, now: float) -> Decision | None:
        state = self._site.store.read().state
        if state.last != self.tally.reset:
            self.tally = follow(self.tally, state.last, now)
        return machine.decide(
            state,
            self.tally,
            orders.settings,
            view,
            now,
            hindered=orders.hindrance is not None,
            is_interactive=lambda session: is_interactive(
                self._site.spec, orders.settings.reset, view, session
            ),
        )

    def _act(self, decision: Decision, orders: Orders, view: AgentView) -> None:
        site, now = self._site, self._site.clock()
        match decision:
            case Trip():
                self._trip(decision, orders)
            case Lock(cause):
                state = site.store.change_state(lambda state: lock(state, now))
                notice = messages.locked(self._agent, cause, state, orders.settings, view)
                self._log(notice, ok=False)
                self._send(notice, orders)
            case Finding(reset, call, effect):
                site.store.change_state(lambda state: record_effect(state, effect, call.prompt_tokens))
                if reset.effect is not Effect.UNWATCHED:
                    notice = messages.found(self._agent, decision, orders.settings, view)
                    self._log(notice, ok=decision.helped)
                    if reset.automatic:
                        self._send(notice, orders)
            case Prune(tokens):
                site.store.change_state(lambda state: replace(state, pruned_at=now, pruned_tokens=tokens))
                # The notes may have shrunk since the view was made.
                with contextlib.suppress(Refusal):
                    jobs.prune(site, "the notes are over their budget", lambda result: None)

    def _trip(self, trip: Trip, orders: Orders) -> None:
        site, cause = self._site, trip.cause
        begun: list[Job] = []

        def alert(job: Job) -> None:
            begun.append(job)
            self._send(messages.tripped(self._agent, job, cause), orders)

        intent = machine.intent(self.tally, cause, site.clock(), automatic=True)
        outcome = jobs.reset(site, orders.settings, cause, intent, lambda result: None, alert)
        if not outcome.ok:
            self._send(messages.failed(self._agent, begun[0].id, cause, outcome), orders)

    def _log(self, notice: Notice, *, ok: bool) -> None:
        self._site.log.add(
            Entry(self._site.clock(), notice.body if ok else f"{notice.body} {notice.advice}", ok)
        )

    def _say_once(self, text: str) -> None:
        now = self._site.clock()
        if not any(said.text == text and abs(now - said.time) < _ECHO_S for said in self._site.log.latest()):
            self._site.log.add(Entry(now, text))

    def _report(self, problem: str, orders: Orders) -> None:
        """A breaker that somebody relies on must not fall silent."""
        self.trouble = problem
        if problem == self._told_trouble:
            return
        self._told_trouble = problem
        state = State()
        with contextlib.suppress(Refusal):
            state = self._site.store.read().state
        if state.mode_under(orders.settings) is Mode.ARMED:
            self._send(messages.cannot_act(self._agent, problem, self._site.clock()), orders)

    def _send(self, notice: Notice, orders: Orders) -> None:
        """The way out never depends on an alert."""
        if orders.may_act:
            with contextlib.suppress(Exception):
                within(_ALERT_PATIENCE_S, lambda: self._alert(notice))
