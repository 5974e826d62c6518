"""What a running engine says of itself: to other turnwatch processes, and to an outside service."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from breaker.alerts import heartbeat
from breaker.reset.failures import NotTried
from breaker.reset.matching import matches
from breaker.reset.readiness import faults_in
from breaker.settings import ArchiveStep, Mode
from breaker.views import Phase, Protection
from collectors.model.views import SourceState
from turnwatch.config.model import AgentConfig, Config
from turnwatch.live.watched import Watched
from turnwatch.protect.standing import protection_of
from turnwatch.protect.watchers import Announcement, Cover, Watcher, live_watchers

_CHECK_EVERY_S = 10.0


class _Errand:
    """Slow work that is done again and again on a thread of its own, and at once when its subject changes."""

    def __init__(self, every_s: float) -> None:
        self.found: Sequence[str] | None = None
        self._every_s, self._began = every_s, 0.0
        self._subject: object = None
        self._thread: threading.Thread | None = None

    def tend(self, subject: object, work: Callable[[], Sequence[str]], now: float) -> None:
        is_due = subject != self._subject or abs(now - self._began) >= self._every_s
        if is_due and not (self._thread and self._thread.is_alive()):
            self._subject, self._began = subject, now
            self._thread = threading.Thread(target=lambda: setattr(self, "found", work()), daemon=True)
            self._thread.start()


class Presence:
    def __init__(self, state: Path, *, may_act: bool, is_dashboard: bool, has_paths: bool) -> None:
        self._state, self._may_act, self._is_dashboard, self._has_paths = (
            state,
            may_act,
            is_dashboard,
            has_paths,
        )
        self._announcement = Announcement(state)
        self._checks: dict[str, _Errand] = {}
        self._heartbeat = _Errand(heartbeat.EVERY_S)
        self._watchers: list[Watcher] = []
        self._digest = ""

    @property
    def problems(self) -> Sequence[str]:
        return self._heartbeat.found or ()

    def renew(
        self,
        watched: Mapping[str, Watched],
        config: Config,
        alert_faults: Sequence[str],
        remark: str | None,
        now: float,
    ) -> None:
        """About once a second, from the engine's own loop, so that it stops when that does."""
        self._digest = config.digest
        self._watchers = [one for one in live_watchers(self._state, now) if one.pid != os.getpid()]
        if not self._may_act:
            return
        if config.unusable_alerts:
            alert_faults = [*alert_faults, "An alert's URL is not set where the watcher runs."]
        covers = {name: self._cover(one, alert_faults, now) for name, one in watched.items()}
        covers = {name: one for name, one in covers.items() if one.is_armed or not self._has_paths}
        path = str(config.path) if config.path else None
        own = Watcher(
            os.getpid(), self._is_dashboard, path, config.digest, covers, bool(config.alerts), remark
        )
        self._watchers.append(own)
        if covers:
            self._announcement.renew(own)
        else:
            self._announcement.withdraw()
        if (url := config.heartbeat) and config.trusted and not self._is_dashboard:
            self._heartbeat.tend(url, lambda: [*filter(None, [heartbeat.beat(url)])], now)

    def protection(self, watched: Watched, now: float) -> Protection:
        return protection_of(watched.view.name, watched.breaker, self._digest, self._watchers, now)

    def end(self) -> None:
        self._announcement.withdraw()

    def _cover(self, watched: Watched, alert_faults: Sequence[str], now: float) -> Cover:
        view, breaker = watched.view, watched.breaker
        if breaker.mode is not Mode.ARMED:
            return Cover(False)
        check = self._checks.setdefault(view.name, _Errand(_CHECK_EVERY_S))
        # Straight after a reset, the session's file is rightly missing.
        has_session = (
            breaker.phase is Phase.CLOSED and view.last_ok is not None and not view.context.was_reset
        )
        subject = (watched.agent, view.process and view.process.live, has_session)
        check.tend(
            subject, partial(_faults_of_steps, watched.agent, self._state, has_session=has_session), now
        )
        own = [source for source in view.sources if source.role != "pm2.log"]
        faults = [
            breaker.hindrance if breaker.phase is not Phase.LOCKED else None,
            "The watcher is still starting." if check.found is None or not watched.monitor.is_live else None,
            *(check.found or ()),
            "None of its files can be read."
            if all(one.state in (SourceState.MISSING, SourceState.UNREADABLE) for one in own)
            else None,
            "A person may be typing into its session, so it is not reset."
            if view.interactive and view.sessions
            else None,
            *alert_faults,
        ]
        return Cover(True, tuple(filter(None, faults)))


def _faults_of_steps(agent: AgentConfig, state: Path, *, has_session: bool) -> list[str]:
    archived = [step.path for step in agent.breaker.reset if isinstance(step, ArchiveStep)]
    try:
        faults = [f"A reset would fail. {fault}" for fault in faults_in(agent.spec, agent.breaker.reset)]
        if has_session and archived and not any(matches(path, state) for path in archived):
            faults.append(f"A reset would archive nothing: there is no {archived[0]}.")
    except (NotTried, OSError) as problem:
        return [f"A reset would fail: {problem}."]
    return faults
