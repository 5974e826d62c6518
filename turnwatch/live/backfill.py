"""Show the present first, and fill in the past behind it.

A tail-first monitor, which has read only the end of the files or of the history, does all the live work. A
second monitor reads everything, but never gets ahead of the first. They change places when both stand at the
same byte of every log and nothing else has changed, so each event is news to exactly one of them.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from collectors.health.state import LISTED_EVENTS
from collectors.model.events import Event
from collectors.monitor import Monitor
from turnwatch.history.history import History, Unavailable
from turnwatch.history.recorder import Recorder

LONG_HISTORY_EVENTS = 10_000
_TAIL_BYTES = (64 << 10, 2 << 20)  # the second for logs that say much about each call
FIRST_PAINT_S = 0.4  # the screen has the processor to itself for this long
_TIMEOUT_S = 5.0  # for a moment in which no event is being held back


def tail_first_monitor(
    new_monitor: Callable[[], Monitor], history: History | None, own_resets: Sequence[Event]
) -> Monitor | None:
    """None when everything can be read in a moment, or when the end alone would mislead."""
    for size in _TAIL_BYTES:
        with ExitStack() as unused:
            monitor = unused.enter_context(closing(new_monitor()))
            is_long = history is not None and history.is_longer_than(monitor.spec.name, LONG_HISTORY_EVENTS)
            try:
                if history is not None:
                    history.resume(monitor, last=LISTED_EVENTS)
            except Unavailable:
                return None
            is_far = monitor.is_far_behind()
            if not (is_far or is_long):
                return None
            if not is_far or monitor.skip_to_end(size, own_resets):
                unused.pop_all()
                return monitor
    return None


class Backfill:
    def __init__(
        self, tail_first: Monitor, new_monitor: Callable[[], Monitor], recorder: Recorder | None
    ) -> None:
        self.share = 0.0
        self.is_busy = False  # there is more to do at once
        self._tail_first, self._recorder = tail_first, recorder
        self._began: float | None = None
        self._opening = recorder.opening() if recorder is not None else None
        self._new_monitor = new_monitor
        self._whole: Monitor | None = None
        self._level_since: float | None = None

    def step(self, own_resets: Sequence[Event], now: float) -> Monitor | None:
        """A bounded amount of work. Returns the whole monitor when it is to take over."""
        self._began = self._began or now
        if not self._tail_first.is_live or 0 <= now - self._began < FIRST_PAINT_S:
            return None
        if self._tail_first.count_skipped_lines() or self._open():
            self.is_busy = True
            return None
        assert self._whole is not None
        whole = self._whole
        if whole.sources.keys() != self._tail_first.sources.keys():
            whole.reconfigure(self._tail_first.spec)
        whole.read_until(self._tail_first)
        whole.add_own_resets(own_resets)
        has_more = whole.catch_up()
        self.share = max(self.share, round(whole.share_read(), 2))
        if self._recorder is not None:
            self._recorder.tick(whole, own_resets, now, changed=True)
        self.is_busy = has_more
        if has_more or not self._is_level(whole, own_resets, now):
            return None
        whole.read_until(None)
        return whole

    def close(self) -> None:
        if self._whole is not None:
            self._whole.close()

    def _open(self) -> bool:
        """True while the stored past is being taken in."""
        if self._whole is not None:
            return False
        if self._opening is None:
            self._whole = self._new_monitor()
            return False
        try:
            self.share = round(next(self._opening), 2)
        except StopIteration as opened:
            self._whole, self.share = opened.value, 0.0
        return self._whole is None

    def _is_level(self, whole: Monitor, own_resets: Sequence[Event], now: float) -> bool:
        tail_first = self._tail_first
        self._level_since = self._level_since or now
        if tail_first.is_holding_events and 0 <= now - self._level_since < _TIMEOUT_S:
            return False
        # A database cannot be read up to a mark, so the tail-first monitor looks again, with its logs held still.
        tail_first.read_until(tail_first)
        tail_first.add_own_resets(own_resets)
        has_changed = tail_first.poll(now)
        tail_first.read_until(None)
        return not has_changed and whole.is_level_with(tail_first)
