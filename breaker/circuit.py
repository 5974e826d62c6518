"""One agent's breaker and manual reset, as the engine sees them."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from breaker import messages
from breaker.actions import LOSS, ActionLog, LoggedAction
from breaker.alerts.notice import Notice
from breaker.controller import BreakerController, Permissions
from breaker.files import lines_in, shown
from breaker.machine import causes
from breaker.machine import decide as machine
from breaker.machine.state import Effect, obey
from breaker.reset import jobs, plans
from breaker.reset.archive import Archive, next_to_undo
from breaker.reset.runner import OnStep, Site
from breaker.settings import BreakerSettings, Mode
from breaker.store import EMPTY, Damaged, SharedState, Store
from breaker.upkeep import Upkeep
from breaker.views import Action, BreakerView, Command, Outcome, Phase, Plan, Refusal
from collectors.model.events import CALLS, Event
from collectors.model.spec import AgentSpec
from collectors.model.views import AgentView

_WAIT_FOR_OTHERS_S = 1.0
_SAME_LOSS_S = 120.0
_LONGEST_PAUSE_S = 366 * 86400


class Circuit:
    """The state folder is not created until there is something to record."""

    def __init__(
        self,
        spec: AgentSpec,
        settings: BreakerSettings,
        state_dir: Path,
        *,
        alert: Callable[[Notice], None],
        read_only: bool = False,
        trusted: bool = True,
        config_file: Path | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._store = Store(state_dir, spec.breaker_name or spec.name)
        self._log_path = self._store.folder / "actions.jsonl"
        self._log = ActionLog(self._log_path, read_only=read_only)
        self._site = Site(spec, self._store, self._log, clock, config_file)
        self._controller = BreakerController(self._site, Permissions(settings, trusted, read_only), alert)
        self._undoable: tuple[SharedState | None, bool] = (None, False)
        self._upkeep = Upkeep(self._site)
        self._reconfiguring = threading.Lock()
        self._mode_command = EMPTY.state.mode_command
        with contextlib.suppress(Refusal):
            self._mode_command = self._store.read().state.mode_command

    def catch_up(self, events: Sequence[Event]) -> None:
        """What was in the files at the start. These count as strikes, but never trip it."""
        self._controller.catch_up(events)

    def observe(self, events: Sequence[Event], view: AgentView) -> None:
        """Call from one thread about once a second, with each live event once. Blocks while it resets."""
        self._follow_commands()
        permissions = self._controller.permissions
        if permissions.may_act and (problem := self._upkeep.tend(permissions.settings)):
            self._controller.report(problem, permissions)
        self._controller.observe(events, view)

    def reconfigure(self, settings: BreakerSettings, *, trusted: bool) -> None:
        with self._reconfiguring:
            read_only = self._controller.permissions.read_only
            self._controller.permissions = Permissions(settings, trusted, read_only)

    def own_resets(self) -> Sequence[Event]:
        return self._log.resets()

    def view(self) -> BreakerView:
        self._follow_commands()
        permissions, tally, now = self._controller.permissions, self._controller.tally, self._site.clock()
        settings, hindrance = permissions.settings, permissions.hindrance or self._controller.trouble
        try:
            record = self._store.read()
            phase = record.state.phase
        except Refusal as refusal:
            record, phase, hindrance = EMPTY, Phase.LOCKED, str(refusal)
        state = record.state
        if hindrance is None and state.mode_under(settings) is Mode.ARMED:
            hindrance = self._upkeep.write_problem()
        is_current = (state.last and state.last.id) == (tally.reset and tally.reset.id)
        streaks = tally.streaks.values() if is_current else ()
        return BreakerView(
            phase=phase,
            mode=state.mode_under(settings),
            threshold=settings.threshold,
            overflow_strikes=max((streak.overflow for streak in streaks), default=0),
            reasoning_strikes=max((streak.reasoning for streak in streaks), default=0),
            resets_this_hour=len(state.trips_this_hour(now)),
            max_resets_per_hour=settings.max_resets_per_hour,
            paused_until=state.pause_end(now),
            cooldown_until=state.cooldown_end(settings, now),
            has_steps=bool(settings.reset),
            can_undo=self._can_undo(record),
            hindrance=hindrance,
            actions=self._log.latest(),
            did_not_help=state.last is not None and state.last.effect is Effect.FAILING,
            tripped_at=state.last.began_at
            if state.last and state.last.automatic and not state.last.misfired
            else None,
        )

    def plan_reset(self, *, configured_only: bool = False) -> Plan:
        """With no steps in the config, a known harness's preset is planned, unless `configured_only`."""
        site, settings = self._site, self._controller.permissions.settings
        if not configured_only:
            settings = plans.steps_by_hand(site.spec, settings)
        return plans.plan_reset(site.spec, settings, self._store.state_dir, site.clock())

    def record(self, text: str, ok: bool) -> None:
        """Put a loss in the log of actions, once however many processes saw it. Never raises."""
        now = self._site.clock()
        name = text.partition(": ")[0]  # two processes may have measured different sizes

        def add_once(record: SharedState) -> SharedState:
            recent = (action for action in self._log.latest() if abs(now - action.time) < _SAME_LOSS_S)
            if all(action.text.partition(": ")[0] != name for action in recent):
                self._log.add(LoggedAction(now, text, ok, LOSS))
            return record

        if not self._controller.permissions.read_only:
            with contextlib.suppress(Refusal):
                self._store.update(add_once)  # for its lock
        add_once(EMPTY)  # where there is no lock to be had

    def logged(self) -> list[LoggedAction]:
        """The whole log of actions, oldest first."""
        return lines_in(self._log_path, LoggedAction)

    def losses(self) -> list[Action]:
        return [Action(one.time, one.text, one.ok) for one in self.logged() if one.job == LOSS]

    def archive_of(self, job: str) -> Path | None:
        """None if that job moved nothing, or it has been brought back."""
        archive = Archive.load(self._store.archives / job)
        return archive.folder if archive and archive.holds_anything() else None

    def reset(self, view: AgentView | None, on_step: OnStep) -> Outcome:
        with self._by_hand() as settings:
            cause = causes.manual(view)
            intent = machine.intent(self._controller.tally, cause, self._site.clock(), automatic=False)
            if intent.last_stamp is None and view is not None:
                stamps = [event.time for event in view.proven if event.kind in CALLS and not event.subagent]
                intent = replace(intent, last_stamp=stamps[-1] if stamps else None)
            return jobs.reset(self._site, settings, cause, intent, on_step)

    def plan_undo(self) -> Plan:
        site = self._site
        if job := self._store.read().job:
            return plans.plan_undo_of_half_done(job)
        return plans.plan_undo(
            site.spec, self._controller.permissions.settings, self._store.archives, site.clock()
        )

    def undo(self, on_step: OnStep) -> Outcome:
        """After a kill, it is the half-done job that is undone, and never an earlier one in its place."""
        half_done = self._store.read().job
        with self._by_hand() as settings:
            archive = next_to_undo(self._store.archives)
            if half_done and (archive is None or archive.folder.name != (half_done.undoes or half_done.id)):
                last = self._log.latest()[-1]
                return Outcome(last.ok, f"{last.text} Nothing of it is left to restore.", last.results)
            return jobs.undo(self._site, settings, on_step)

    def plan_prune(self) -> Plan:
        return plans.plan_prune(self._site.spec, self._store.archives)

    def prune(self, on_step: OnStep) -> Outcome:
        with self._by_hand():
            return jobs.prune(self._site, "a person asked for it", on_step)

    def command(self, command: Command, pause_s: float = 0.0) -> str:
        permissions, now = self._orders_for_action(), self._site.clock()
        if command is Command.ARM and permissions.hindrance:
            raise Refusal(f"The breaker cannot be armed. {permissions.hindrance}")
        if command is Command.PAUSE and not (math.isfinite(pause_s) and 0 < pause_s <= _LONGEST_PAUSE_S):
            raise Refusal("A pause lasts between a second and a year, like 30m. For longer, disarm it.")
        try:
            before = self._store.read().state
        except Damaged:
            if command is not Command.RELEASE:
                raise
            said = f"The damaged state is kept as {shown(self._store.set_aside())}; the breaker starts again."
        else:
            after = self._store.change_state(
                lambda state: obey(state, command, permissions.settings, now, pause_s)
            )
            said = messages.obeyed(command, before, after, now)
        self._log.add(LoggedAction(now, said))
        return said

    def _follow_commands(self) -> None:
        """An `arm` or `disarm` that came after we read the config has seen a config at least as new."""
        with self._reconfiguring, contextlib.suppress(Refusal):
            state, permissions = self._store.read().state, self._controller.permissions
            if state.mode_command != self._mode_command and state.mode_over is not None:
                self._mode_command = state.mode_command
                settings = replace(permissions.settings, mode=state.mode_over)
                self._controller.permissions = replace(permissions, settings=settings)

    def _orders_for_action(self) -> Permissions:
        permissions = self._controller.permissions
        if permissions.read_only:
            raise Refusal("This turnwatch is read-only. Start it without --read-only to act.")
        return permissions

    @contextlib.contextmanager
    def _by_hand(self) -> Iterator[BreakerSettings]:
        permissions = self._orders_for_action()
        with self._store.acting(_WAIT_FOR_OTHERS_S):
            self._controller.recover(permissions)
            yield plans.steps_by_hand(self._site.spec, permissions.settings)

    def _can_undo(self, record: SharedState) -> bool:
        """The archive changes only with the record, so it is not searched every second."""
        if self._undoable[0] != record:
            try:
                self._undoable = (record, next_to_undo(self._store.archives) is not None)
            except Refusal:
                self._undoable = (record, True)  # Trying it says what is wrong.
        return self._undoable[1]
