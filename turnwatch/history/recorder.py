"""Keep one agent's history up to date. Of all the processes that watch the agent, one does so at a time."""

from collections.abc import Sequence
from contextlib import suppress

from breaker.files import agent_folder, make_private
from breaker.views import Action
from collectors.model.events import Event
from collectors.monitor import Monitor
from turnwatch.history.history import History, Steps, Unavailable, completed
from turnwatch.history.rereading import NewMonitor, generation_to_replace

_COMMIT_EVERY_S = 1.0
_COMMIT_EVENTS = 5000
_RETRY_S = 10.0
_LOCK_EVERY_S = 0.1  # what is flushed from a log before we take over is lost to the history
# While the disk is full. Beyond this we let go; the files are then read again from the stored position.
_MAX_UNSTORED_EVENTS = 100_000


class Recorder:
    """The one that holds the lock at the start stores what its own monitor reads.

    One that gets the lock later cannot: its monitor has moved on from the stored position. It reads the
    files a second time, from there, with a monitor that serves only the history.
    """

    def __init__(self, history: History, agent: str, new_monitor: NewMonitor) -> None:
        from filelock import FileLock

        self._history, self._agent, self._new_monitor = history, agent, new_monitor
        self._folder = agent_folder(history.path.parent, agent)
        self._lock = FileLock(self._folder / "history.lock", mode=0o600, thread_local=False)
        self._scribe: Monitor | None = None
        self._taking_over: Steps[Monitor | None] | None = None
        self._is_shared = False  # the scribe is also the live monitor
        self._unstored: list[Event] = []
        self._generation = self._era = 0
        self._is_dirty = False
        self._is_replacing = False  # the scribe reads from the start, and its events oust the stored ones
        self._is_locked_out = False
        self._next_try = 0.0
        self._stored_actions: Sequence[Action] = ()

    def open(self) -> Monitor:
        """The monitor for live use, with the stored past in it."""
        return completed(self.opening())

    def opening(self) -> Steps[Monitor]:
        if self._take_lock() and (scribe := (yield from self._begin())) is not None:
            self._is_shared = True
            return scribe
        monitor = self._new_monitor(None)
        try:
            if (yield from generation_to_replace(self._history, monitor, self._new_monitor)) is None:
                yield from self._history.resuming(monitor)
        except Unavailable:
            monitor.close()
            return self._new_monitor(None)
        return monitor

    def tick(self, live: Monitor, own_resets: Sequence[Event], now: float, *, changed: bool) -> bool:
        """True if there is more to do at once."""
        if self._scribe is not None and self._era != self._history.era:
            self._let_go()
        if self._scribe is None and self._taking_over is None and live.is_live and now >= self._next_try:
            self._taking_over = self._begin() if self._take_lock() else None
            self._next_try = now + (_LOCK_EVERY_S if self._is_locked_out else _RETRY_S)
        if self._taking_over is not None:
            self._next_try = now + _RETRY_S
            if next(self._taking_over, None) is not None:
                return True
            self._taking_over = None
            if self._scribe is not None:
                self._next_try = now
        scribe = self._scribe
        if scribe is None:
            return False
        if not self._is_shared:
            changed = _follow(scribe, live, own_resets, now)
        self._is_dirty = self._is_dirty or changed
        is_failing = self._next_try > now + _COMMIT_EVERY_S
        if now >= self._next_try or (len(self._unstored) > _COMMIT_EVENTS and not is_failing):
            self._commit(now)
        return not self._is_shared and scribe.has_backlog

    def note_actions(self, actions: Sequence[Action]) -> None:
        if self._scribe is not None and actions != self._stored_actions:
            self._stored_actions = actions
            with suppress(Unavailable):
                self._history.use(lambda store: store.add_actions(self._agent, actions))

    def close(self, now: float) -> None:
        self._commit(now)
        self._let_go()

    def _take_lock(self) -> bool:
        self._is_locked_out = False
        try:
            make_private(self._folder)
            self._lock.acquire(blocking=False)
        except TimeoutError:
            self._is_locked_out = True
            return False
        except OSError:
            with suppress(Unavailable):
                self._history.use(lambda store: None)  # the same cause stops it too, and it says so
            return False
        return True

    def _begin(self) -> Steps[Monitor | None]:
        unstored: list[Event] = []
        self._unstored = unstored
        monitor = self._new_monitor(
            lambda events: unstored.extend(events) if unstored is self._unstored else None
        )
        try:
            replaced = yield from generation_to_replace(self._history, monitor, self._new_monitor)
            self._generation = (yield from self._history.resuming(monitor)) if replaced is None else replaced
        except Unavailable:
            monitor.close()
            self._let_go()
            return None
        self._scribe, self._era, self._is_replacing = monitor, self._history.era, replaced is not None
        return monitor

    def _commit(self, now: float) -> None:
        is_reading = self._scribe is not None and not self._scribe.is_live
        if self._is_replacing and is_reading and len(self._unstored) < _MAX_UNSTORED_EVENTS:
            return  # memory allowing, the stored past stays until all that takes its place has been read
        saved = self._scribe.save() if self._scribe is not None and self._is_dirty else None
        if saved is None:
            return
        from turnwatch.history.store import Position, Superseded

        position = Position(self._generation + 1, saved)
        try:
            self._history.use(
                lambda store: store.commit(
                    self._agent, self._unstored, position, now, replace=self._is_replacing
                )
            )
        except Superseded:
            self._let_go()
        except Unavailable:
            self._next_try = now + _RETRY_S
            if len(self._unstored) > _MAX_UNSTORED_EVENTS:
                self._let_go()
        else:
            self._unstored.clear()
            self._is_replacing = False
            self._generation, self._is_dirty, self._next_try = (
                position.generation,
                False,
                now + _COMMIT_EVERY_S,
            )

    def _let_go(self) -> None:
        if self._scribe is not None and not self._is_shared:
            self._scribe.close()
        self._scribe, self._is_shared, self._unstored = None, False, []
        self._lock.release(force=True)


def _follow(scribe: Monitor, live: Monitor, own_resets: Sequence[Event], now: float) -> bool:
    if scribe.sources.keys() != live.sources.keys():
        scribe.reconfigure(live.spec)
    scribe.add_own_resets(own_resets)
    if scribe.is_live:
        changed = scribe.poll(now)
        scribe.new_events(now)  # nobody listens, but it would pile up
        return changed
    if not scribe.catch_up():
        scribe.go_live(now)
    return True
