"""The machine's edge: feed it events and the shared state, and do what it decides."""

import contextlib
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from breaker import messages
from breaker.actions import LoggedAction
from breaker.alerts.notice import Notice
from breaker.machine import decide as machine
from breaker.machine.decide import Decision, Finding, Hold, Lock, Prune, Trip
from breaker.machine.state import Effect, State, lock, record_effect
from breaker.machine.strikes import Tally, follow, hear
from breaker.presets.step import is_interactive
from breaker.reset import jobs
from breaker.reset.recovery import recover
from breaker.reset.runner import Site
from breaker.settings import BreakerSettings, Mode
from breaker.store import Busy, Job
from breaker.views import Refusal
from collectors.health.proof import Doubt
from collectors.model.deadline import within
from collectors.model.events import Event
from collectors.model.views import AgentView

# With the note's timeout, this stays under the two seconds by which the clear may be delayed.
_ALERT_TIMEOUT_S = 1.5
# Two processes that observe one agent reach the same thought within this time.
_ECHO_S = 5.0
_DECISIONS_AT_ONCE = 8


class Permissions(Struct, frozen=True):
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


class BreakerController:
    """`catch_up` and `observe` are for one thread. Any thread may read `tally` and `trouble`."""

    def __init__(self, site: Site, permissions: Permissions, alert: Callable[[Notice], None]) -> None:
        self.permissions = permissions
        self.tally = Tally()
        self.trouble: str | None = None  # why the last attempt to record something failed
        self._site = site
        self._alert = alert
        self._agent = site.spec.name
        self._told_trouble: str | None = None

    def catch_up(self, events: Sequence[Event]) -> None:
        self._hear(events, self._site.clock(), live=False)

    def observe(self, events: Sequence[Event], view: AgentView) -> None:
        permissions, now = self.permissions, self._site.clock()
        self._hear(events, now, live=True)
        try:
            if self.trouble is not None:
                self._try_again(permissions)
            if self._site.store.read().job is not None and permissions.may_act:
                with self._site.store.acting():
                    self.recover(permissions)
            for _ in range(_DECISIONS_AT_ONCE):
                if not self._take_decision(permissions, view, now):
                    break
        except Busy:
            return  # Whatever is due is judged when the other process is done.
        except Refusal as refusal:
            self.report(str(refusal), permissions)
        self.tally = machine.passed(self.tally, view, now)

    def recover(self, permissions: Permissions) -> None:
        """The caller holds the `acting` lock, so a job that is still saved is nobody's."""
        if job := self._site.store.read().job:
            outcome = recover(self._site, permissions.settings, job)
            self._send(messages.half_done(self._agent, job, outcome), permissions)

    def _try_again(self, permissions: Permissions) -> None:
        if not permissions.read_only:
            self._site.store.update(lambda record: record)
        self.trouble = None

    def _hear(self, events: Sequence[Event], now: float, *, live: bool) -> None:
        with contextlib.suppress(Refusal):
            self.tally = follow(self.tally, self._site.store.read().state.last, now)
        self.tally = hear(self.tally, events, self.permissions.settings.threshold, now, live=live)

    def _take_decision(self, permissions: Permissions, view: AgentView, now: float) -> bool:
        """Return whether there may be more to decide."""
        decision = self._decide(permissions, view, now)
        if decision is None or (isinstance(decision, Prune) and not permissions.may_act):
            return False
        if isinstance(decision, Hold):
            self._say_once(messages.held(decision, permissions.hindrance))
            is_told = any(one.open and one.kind is decision.cause.kind for one in view.incidents)
            if isinstance(decision.restraint, Doubt) and not (is_told or view.verdict.is_suspicion):
                self._send(messages.suspected(self._agent, decision, decision.restraint), permissions)
        elif not permissions.read_only:
            with self._site.store.acting():
                # Another process may have been first.
                if (
                    self._site.store.read().job is not None
                    or self._decide(permissions, view, now) != decision
                ):
                    return True
                self._act(decision, permissions, view)
        self.tally = machine.noted(self.tally, decision, view)
        # After a job, what we have heard is old news.
        return not isinstance(decision, Trip | Prune)

    def _decide(self, permissions: Permissions, view: AgentView, now: float) -> Decision | None:
        state = self._site.store.read().state
        if state.last != self.tally.reset:
            self.tally = follow(self.tally, state.last, now)
        return machine.decide(
            state,
            self.tally,
            permissions.settings,
            view,
            now,
            hindered=permissions.hindrance is not None,
            is_interactive=lambda session: is_interactive(
                self._site.spec, permissions.settings.reset, view, session
            ),
        )

    def _act(self, decision: Decision, permissions: Permissions, view: AgentView) -> None:
        site, now = self._site, self._site.clock()
        match decision:
            case Trip():
                self._trip(decision, permissions)
            case Lock(cause):
                state = site.store.change_state(lambda state: lock(state, now))
                notice = messages.locked(self._agent, cause, state, permissions.settings, view)
                self._log(notice, ok=False)
                self._send(notice, permissions)
            case Finding(reset, call, effect):
                site.store.change_state(lambda state: record_effect(state, effect, call.prompt_tokens))
                if reset.effect is not Effect.UNWATCHED:
                    notice = messages.found(self._agent, decision, permissions.settings, view)
                    self._log(notice, ok=decision.helped)
                    if reset.automatic:
                        self._send(notice, permissions)
            case Prune(tokens):
                site.store.change_state(lambda state: replace(state, pruned_at=now, pruned_tokens=tokens))
                # The notes may have shrunk since the view was made.
                with contextlib.suppress(Refusal):
                    jobs.prune(site, "the notes are over their budget", lambda result: None)

    def _trip(self, trip: Trip, permissions: Permissions) -> None:
        site, cause = self._site, trip.cause
        begun: list[Job] = []

        def alert(job: Job) -> None:
            begun.append(job)
            self._send(messages.tripped(self._agent, job, cause, permissions.settings), permissions)

        if cause.counted:
            with contextlib.suppress(Refusal):
                site.log.add(LoggedAction(site.clock(), messages.proven(cause)))
        intent = machine.intent(self.tally, cause, site.clock(), automatic=True)
        outcome = jobs.reset(site, permissions.settings, cause, intent, lambda result: None, alert)
        if not outcome.ok:
            self._send(messages.failed(self._agent, begun[0].id, cause, outcome), permissions)

    def _log(self, notice: Notice, *, ok: bool) -> None:
        self._site.log.add(
            LoggedAction(self._site.clock(), notice.body if ok else f"{notice.body} {notice.advice}", ok)
        )

    def _say_once(self, text: str) -> None:
        now = self._site.clock()
        if not any(said.text == text and abs(now - said.time) < _ECHO_S for said in self._site.log.latest()):
            self._site.log.add(LoggedAction(now, text))

    def report(self, problem: str, permissions: Permissions) -> None:
        """A breaker that somebody relies on must not fall silent."""
        self.trouble = problem
        if problem == self._told_trouble:
            return
        self._told_trouble = problem
        state = State()
        with contextlib.suppress(Refusal):
            state = self._site.store.read().state
        if state.mode_under(permissions.settings) is Mode.ARMED:
            self._send(messages.cannot_act(self._agent, problem, self._site.clock()), permissions)

    def _send(self, notice: Notice, permissions: Permissions) -> None:
        """The way out never depends on an alert."""
        if permissions.may_act:
            with contextlib.suppress(Exception):
                within(_ALERT_TIMEOUT_S, lambda: self._alert(notice))
