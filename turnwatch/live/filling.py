"""Show the present first, and fill in the past behind it.

A glimpse, which has read only the end of the files or of the history, does all the live work. A second monitor
reads everything, but never gets ahead of the glimpse. They change places when both stand at the same byte of
every log and nothing else has changed, so each event is news to exactly one of them.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from collectors.events import Event
from collectors.glimpse import is_far_behind, skip_to_end
from collectors.health.story import LISTED_EVENTS
from collectors.logs.tail import Tail
from collectors.monitor import Monitor
from turnwatch.history.history import History, Unavailable
from turnwatch.history.recorder import Recorder

LONG_HISTORY_EVENTS = 10_000
_GLIMPSE_BYTES = (128 << 10, 2 << 20)  # the second for logs that say much about each call
_FIRST_PAINT_S = 0.4  # the screen has the processor to itself for this long
_PATIENCE_S = 5.0  # for a moment in which no event is being held back


def glimpse_of(
    new_monitor: Callable[[], Monitor], history: History | None, own_resets: Sequence[Event]
) -> Monitor | None:
    """None when everything can be read in a moment, or when the end alone would mislead."""
    for size in _GLIMPSE_BYTES:
        with ExitStack() as unused:
            monitor = unused.enter_context(closing(new_monitor()))
            is_long = history is not None and history.is_longer_than(monitor.spec.name, LONG_HISTORY_EVENTS)
            try:
                if history is not None:
                    history.resume(monitor, last=LISTED_EVENTS)
            except Unavailable:
                return None
            is_far = is_far_behind(monitor)
            if not (is_far or is_long):
                return None
            if not is_far or skip_to_end(monitor, size, own_resets):
                unused.pop_all()
                return monitor
    return None


class Filling:
    def __init__(
        self, glimpse: Monitor, new_monitor: Callable[[], Monitor], recorder: Recorder | None, now: float
    ) -> None:
        self.share = 0.0
        self.is_busy = False  # there is more to do at once
        self._glimpse, self._recorder, self._began = glimpse, recorder, now
        self._opening = recorder.opening() if recorder is not None else None
        self._new_monitor = new_monitor
        self._whole: Monitor | None = None
        self._level_since: float | None = None

    def step(self, own_resets: Sequence[Event], now: float) -> Monitor | None:
        """A bounded amount of work. Returns the whole monitor when it is to take over."""
        if not self._glimpse.is_live or 0 <= now - self._began < _FIRST_PAINT_S:
            return None
        if any(log.tail.count_skipped_lines() for log in self._glimpse.logs()) or self._open():
            self.is_busy = True
            return None
        assert self._whole is not None
        whole = self._whole
        if whole.files.sources.keys() != self._glimpse.files.sources.keys():
            whole.files.spec = self._glimpse.spec
            whole.files.refresh()
        for behind, ahead in self._pairs(whole):
            behind.stop_at = ahead.place
        whole.add_own_resets(own_resets)
        has_more = whole.catch_up()
        self.share = max(self.share, round(whole.share_read(), 2))
        if self._recorder is not None:
            self._recorder.tick(whole, own_resets, now, changed=True)
        self.is_busy = has_more
        if has_more or not self._is_level(whole, own_resets, now):
            return None
        for behind, _ in self._pairs(whole):
            behind.stop_at = None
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

    def _pairs(self, whole: Monitor) -> list[tuple[Tail, Tail]]:
        ahead = {log.path: log.tail for log in self._glimpse.logs()}
        return [(log.tail, ahead[log.path]) for log in whole.logs() if log.path in ahead]

    def _is_level(self, whole: Monitor, own_resets: Sequence[Event], now: float) -> bool:
        glimpse, pairs = self._glimpse, self._pairs(whole)
        announcer = glimpse.intake.announcer
        self._level_since = self._level_since or now
        if announcer is not None and announcer.is_waiting and 0 <= now - self._level_since < _PATIENCE_S:
            return False
        # A database cannot be read up to a mark, so the glimpse looks again, with its logs held still.
        for _, ahead in pairs:
            ahead.stop_at = ahead.place
        glimpse.add_own_resets(own_resets)
        has_changed = glimpse.poll(now)
        for _, ahead in pairs:
            ahead.stop_at = None
        return not has_changed and all(behind.is_level_with(ahead) for behind, ahead in pairs)
