"""The loop that follows every agent, on one thread, and tells a listener what changed."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from breaker.alerts.notice import Notice
from breaker.alerts.outbox import Outbox
from breaker.circuit import Circuit
from breaker.views import AgentSnapshot, Snapshot
from collectors.model.events import Event
from collectors.model.phrases import clock
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.model.views import Activity
from collectors.monitor import Monitor
from turnwatch.config.follow import ConfigFollower
from turnwatch.config.model import AgentConfig, Config
from turnwatch.errors import UserError
from turnwatch.history.history import History, OnEvents, Unavailable
from turnwatch.history.recorder import Recorder
from turnwatch.live.backfill import FIRST_PAINT_S, Backfill, tail_first_monitor
from turnwatch.live.presence import Presence
from turnwatch.live.rounds import Rounds
from turnwatch.live.wakeups import Wakeups
from turnwatch.live.watched import Watched
from turnwatch.registry import AgentRegistry

_IDLE_S = 1.0
_WAITING_S = 0.1
_REST_S = 0.02
_FILL_S = 0.05
_PUBLISH_EVERY_S = 0.1
_UPKEEP_EVERY_S = 0.9
_DISCOVER_EVERY_S = 3.0
_DISCOVER_WHEN_QUIET_S = 6.0  # while nothing changes in the folders that are followed
_AGENTS_AT_FULL_PACE = 10  # with more, looking for new ones is done less often
_SEARCH_AT_LEAST_EVERY_S = 600.0
_FORGET_EVERY_S = 6 * 3600.0
_ALERT_WAIT_S = 1.5
_MAX_NOTICES = 50
# Events kept in memory for the screen. Replay and the report have them all.
_LISTED_IN_ALL = 30_000
_LISTED_AT_LEAST = 500


class Options(Struct, frozen=True):
    state_dir: Path
    read_only: bool = False
    badge: str = "LIVE"
    is_dashboard: bool = True


class Engine:
    def __init__(
        self, registry: AgentRegistry, options: Options, follower: ConfigFollower | None = None
    ) -> None:
        self.registry, self.options, self.follower = registry, options, follower
        self._presence = Presence(
            options.state_dir,
            may_act=not options.read_only,
            is_dashboard=options.is_dashboard,
            has_paths=bool(registry.paths),
        )
        self._opened_with: dict[str, Config] = {}
        self.watched: dict[str, Watched] = {}
        self.snapshot: Snapshot | None = None
        self._shown: dict[str, AgentSnapshot] = {}  # until the agent is next looked at
        self._notices = dict.fromkeys(registry.config.warnings)
        self._history = None if registry.paths else History(options.state_dir, self.notify)
        self._outbox = Outbox((), options.state_dir)
        self._actors = ThreadPoolExecutor(16, thread_name_prefix="breaker")
        self._wake, self._stop = threading.Event(), threading.Event()
        self._was_woken = False
        self._was_asked = threading.Event()  # to look at every agent
        self._wakeups, self._rounds = Wakeups(self._wake), Rounds()
        self._to_follow: set[Path] | None = None  # folders that the wakeups have yet to be given
        self._began = 0.0
        self._changing = threading.RLock()  # held while agents are added or reconfigured
        self._due: defaultdict[str, float] = defaultdict(float)
        self._searches: dict[str, tuple[float, float]] = {}  # for a journal: when next, and after what pause

    def check_history(self) -> None:
        """Before the screen is taken over: raises `UserError` if it is from a newer version."""
        if self._history is not None:
            self._history.agents()
            self._history.close()

    def open(self) -> None:
        """Find the agents and read their present, which `run` would begin with. It acts on nothing."""
        self._discover_if_due(time.time())

    def run(self, publish: Callable[[Snapshot], None], on_event: Callable[[str, Event], None]) -> None:
        """Until `stop`. A reset that is under way is finished first."""
        self._open_outbox()
        self._began = time.monotonic()
        try:
            while not self._stop.is_set():
                self._wake.clear()
                pause_s = self._step(time.time(), publish, on_event)
                rested_at = time.monotonic() + _REST_S  # a busy writer must not keep us spinning
                if pause_s and self._wake.wait(pause_s):
                    self._was_woken = True
                    self._stop.wait(max(rested_at - time.monotonic(), 0))
        finally:
            self._close()

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()

    def wake(self) -> None:
        self._was_asked.set()
        self._wake.set()

    def notify(self, text: str) -> None:
        self._notices = dict.fromkeys([*self._notices, text][-_MAX_NOTICES:])
        self._wake.set()

    def use_config(self, config: Config) -> None:
        """From any thread. The breakers have their new settings when it returns."""
        with self._changing:
            self.registry.config = config
            self._open_outbox()
            for agent in self.registry.agents():
                if (watched := self.watched.get(agent.spec.name)) is not None:
                    watched.circuit.reconfigure(agent.breaker, trusted=config.trusted)
            self._due["discover"] = self._due["discover when quiet"] = 0.0
        self.wake()

    def _step(
        self, now: float, publish: Callable[[Snapshot], None], on_event: Callable[[str, Event], None]
    ) -> float:
        """Returns how long it may rest."""
        is_upkeep_due = self._is_due("upkeep", now, _UPKEEP_EVERY_S)
        if is_upkeep_due and self.follower is not None:
            self._guarded("Reading the config", partial(self._follow_config, self.follower))
        self._discover_if_due(now)
        if self._to_follow is not None and time.monotonic() - self._began > FIRST_PAINT_S:
            self._wakeups.follow(self._to_follow)  # no sooner, because its library is slow to load
            self._to_follow = None
        looked_at = self._to_look_at(is_upkeep_due=is_upkeep_due)
        for name, watched in looked_at:
            self._shown.pop(name, None)
            self._guarded(f"Reading {name}", partial(self._step_agent, watched, now, on_event))
        is_busy = any(watched.is_busy for watched in self.watched.values())
        is_busy = self._fill(on_event) or is_busy
        if is_upkeep_due:
            self._presence.renew(
                self.watched, self.registry.config, self._outbox.problems(), self._config_problem, now
            )
        snapshot = self._snapshot(now)
        is_stale = self.snapshot is None or _differ(self.snapshot, snapshot)
        if is_stale and self._is_due("publish", now, _PUBLISH_EVERY_S):
            self.snapshot, is_stale = snapshot, False
            publish(snapshot)
        if not is_busy and all(watched.backfill is None for watched in self.watched.values()):
            self._forget_old_history(now)
        is_waiting = (
            is_stale or self._to_follow is not None or any(watched.is_waiting for _, watched in looked_at)
        )
        return 0.0 if is_busy else _WAITING_S if is_waiting else _IDLE_S

    def _discover_if_due(self, now: float) -> None:
        is_quiet = bool(self.watched) and not self._was_woken
        slower = max(len(self.watched) / _AGENTS_AT_FULL_PACE, 1)
        if self._is_due("discover", now, _DISCOVER_EVERY_S * slower) and (
            not is_quiet or self._is_due("discover when quiet", now, _DISCOVER_WHEN_QUIET_S)
        ):
            self._was_woken = False
            self._guarded("Looking for agents", partial(self._discover, now))

    def _to_look_at(self, *, is_upkeep_due: bool) -> list[tuple[str, Watched]]:
        names = self._rounds.concerned_by(self._wakeups.take_changed())
        if is_upkeep_due:
            names |= self._rounds.next_round()
        looks_at_all = self._was_asked.is_set() or not self._wakeups.is_working
        if looks_at_all:
            self._was_asked.clear()
        return [
            (name, one)
            for name, one in self.watched.items()
            if looks_at_all or name in names or not one.is_quiet
        ]

    @property
    def _config_problem(self) -> str | None:
        return self.follower.problem if self.follower else None

    def _follow_config(self, follower: ConfigFollower) -> None:
        with self._changing:
            if (config := follower.changed(self.registry.config)) is None:
                return
            self.use_config(config)
        for text in (
            f"Now using {config.path} as it was at {clock(time.time(), seconds=True)}.",
            *config.warnings,
        ):
            self.notify(text)

    def _step_agent(self, watched: Watched, now: float, on_event: Callable[[str, Event], None]) -> None:
        watched.is_busy = False
        for event in watched.step(now, self._actors):
            on_event(watched.view.name, event)

    def _fill(self, on_event: Callable[[str, Event], None]) -> bool:
        """A slice of time for the past, so that the present never waits long. True if more is to be done."""
        deadline = time.monotonic() + _FILL_S
        is_busy = False
        for name, watched in self.watched.items():
            if watched.backfill is not None and time.monotonic() < deadline:
                watched.backfill.is_busy = False
                self._guarded(f"Reading {name}", partial(self._fill_agent, watched, on_event))
            is_busy = is_busy or (watched.backfill is not None and watched.backfill.is_busy)
        return is_busy

    def _fill_agent(self, watched: Watched, on_event: Callable[[str, Event], None]) -> None:
        for event in watched.fill(time.time(), self._actors):
            on_event(watched.view.name, event)

    def _guarded(self, what: str, work: Callable[[], None]) -> None:
        """One agent's trouble, or a fault of ours, must not end the watch on the others."""
        try:
            work()
        except UserError as error:
            self._notices = self._notices | {error.message: None}
        except Exception as error:
            self._notices = self._notices | {
                f"{what} failed: {one_line(repr(error))}. Please report this.": None
            }

    def _is_due(self, job: str, now: float, every_s: float) -> bool:
        if 0 < self._due[job] - now <= every_s:  # further ahead than that, the clock has been put back
            return False
        self._due[job] = now + every_s
        return True

    def _discover(self, now: float) -> None:
        with self._changing:
            agents = self.registry.agents()
            self._let_go_of_all_but(agents, now)
            for found in agents:
                self._guarded(f"Opening {found.spec.name}", partial(self._take_on, found, now))
        for watched in self.watched.values():
            watched.monitor.list_at_most(max(_LISTED_IN_ALL // len(self.watched), _LISTED_AT_LEAST))
        folders = {name: one.monitor.folders() for name, one in self.watched.items()}
        self._rounds.follow(self.watched, folders)
        self._to_follow = set().union(*folders.values())

    def _take_on(self, found: AgentConfig, now: float) -> None:
        agent = self.registry.with_journal(found, search=self._may_search(found.spec.name, now))
        name, config = agent.spec.name, self.registry.config
        watched = self.watched.get(name)
        if watched is not None and not _is_read_anew(
            watched.agent.spec, agent.spec, self._opened_with[name], config
        ):
            watched.agent, self._opened_with[name] = agent, config
            watched.monitor.reconfigure(agent.spec)
        elif watched is None or not watched.is_acting:
            try:
                if watched is not None:
                    watched.close(now)  # it stays listed meanwhile, for the screen's questions
                self.watched, self._opened_with[name] = self.watched | {name: self._watch(agent, now)}, config
            finally:
                self._shown.pop(name, None)
                self.watched = {other: one for other, one in self.watched.items() if one is not watched}
        else:
            self._due["discover"] = self._due["discover when quiet"] = 0.0

    def _let_go_of_all_but(self, agents: Sequence[AgentConfig], now: float) -> None:
        """An app that has merely left PM2's list stays, with its past. One that is now part of another does not."""
        names, formers = {one.spec.name for one in agents}, {one.spec.former_name for one in agents}
        for name, watched in self.watched.items():
            is_dropped = name in formers or self._opened_with[name] is not self.registry.config
            if name not in names and is_dropped and not watched.is_acting:
                self._let_go(name, now)

    def _let_go(self, name: str, now: float) -> None:
        watched = self.watched[name]
        self.watched = {other: one for other, one in self.watched.items() if one is not watched}
        self._shown.pop(name, None)
        watched.close(now)

    def _may_search(self, name: str, now: float) -> bool:
        """An app that has just started has no journal yet. Look again, less and less often."""
        due, pause_s = self._searches.get(name, (0.0, 1.0))
        if now >= due:
            self._searches[name] = (now + pause_s, min(pause_s * 1.5, _SEARCH_AT_LEAST_EVERY_S))
        return now >= due

    def _watch(self, agent: AgentConfig, now: float) -> Watched:
        circuit = Circuit(
            agent.spec,
            agent.breaker,
            self.options.state_dir,
            alert=partial(self._alert, wait_s=_ALERT_WAIT_S),
            read_only=self.options.read_only,
            trusted=self.registry.config.trusted,
            config_file=self.registry.config.path,
        )
        spec, history, past_resets = agent.spec, self._history, circuit.own_resets()

        def new_monitor(on_settled: OnEvents | None = None) -> Monitor:
            monitor = self.registry.monitor(spec, on_settled)
            if history is None:  # with paths, only they tell of the past
                monitor.skip_own_resets(len(past_resets))
            return monitor

        recorder = None if history is None else Recorder(history, spec.name, new_monitor)
        if (front := tail_first_monitor(new_monitor, history, past_resets)) is not None:
            backfill = Backfill(front, new_monitor, recorder)
            return Watched(agent, front, circuit, recorder, self._alert, now, backfill)
        monitor = new_monitor() if recorder is None else recorder.open()
        return Watched(agent, monitor, circuit, recorder, self._alert, now)

    def _open_outbox(self) -> None:
        config = self.registry.config
        old, targets = self._outbox, config.alerts if config.trusted and not self.options.read_only else ()
        old.stop()
        self._outbox = Outbox(targets, self.options.state_dir)
        self._outbox.start()

    def _alert(self, notice: Notice, wait_s: float = 0.0) -> None:
        self._outbox.send(notice, wait_s)

    def _forget_old_history(self, now: float) -> None:
        if (
            self._history is None
            or not self._history.path.exists()
            or not self._is_due("forget", now, _FORGET_EVERY_S)
        ):
            return
        config = self.registry.config
        # A config that was only found must not be able to wipe the history.
        if config.trusted:
            with suppress(Unavailable):
                self._history.use(lambda store: store.forget_before(now - config.history_days * 86_400))

    def _snapshot(self, now: float) -> Snapshot:
        for name in self.watched.keys() - self._shown.keys():
            one = self.watched[name]
            self._shown[name] = AgentSnapshot(one.view, one.breaker, self._presence.protection(one, now))
        config = self.registry.config
        return Snapshot(
            now=now,
            agents=tuple(self._shown[name] for name in self.watched),
            badge=self.options.badge,
            read_only=self.options.read_only,
            looked_in=self.registry.looked_in(),
            untrusted_config=None if config.trusted else str(config.path),
            notices=(
                *self._notices,
                *self._outbox.problems(),
                *self._presence.problems,
                *filter(None, [self._config_problem]),
            ),
        )

    def _close(self) -> None:
        self._presence.end()
        self._wakeups.stop()
        self._actors.shutdown(cancel_futures=True)
        for name, watched in self.watched.items():
            self._guarded(f"Storing {name}", partial(watched.close, time.time()))
        self._outbox.stop()
        if self._history is not None:
            self._history.close()


def _is_read_anew(old: AgentSpec, new: AgentSpec, old_config: Config, config: Config) -> bool:
    """A monitor takes up new files by itself, but not another harness, other rules or another mapping."""
    if old_config is not config:
        return old != new or (old_config.own_rules, old_config.rules_off) != (
            config.own_rules,
            config.rules_off,
        )
    return any(getattr(old, name) != getattr(new, name) for name in ("harness", "started_by", "breaker_name"))


def _differ(before: Snapshot, after: Snapshot) -> bool:
    """While an agent is at work, the screen counts the seconds."""
    is_counting = any(
        one.view.doing and one.view.doing.activity is not Activity.SLEEPING for one in after.agents
    )
    tick_s = 1 if is_counting else 60
    return before.now // tick_s != after.now // tick_s or replace(before, now=after.now) != after
