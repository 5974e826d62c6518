"""What becomes of the stored past when the user's rules or journal mapping have changed."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing

from collectors.model.events import Event
from collectors.model.text import one_line
from collectors.monitor import Monitor
from collectors.profiles.redaction import for_storage
from turnwatch.history.history import History, OnEvents, Steps
from turnwatch.history.inheriting import inherit

NewMonitor = Callable[[OnEvents | None], Monitor]


def generation_to_replace(history: History, monitor: Monitor, new_monitor: NewMonitor) -> Steps[int | None]:
    """That of the stored past, or 0, if the files are to be read in its place. Raises `Unavailable`."""
    agent = monitor.spec.name
    if (inherited := inherit(history, monitor)) is not None:
        return inherited
    stored = history.stored(agent) if monitor.sources else None
    if stored is None or history.use(lambda _: monitor.reads_like(stored.position.checkpoint)):
        return None
    known = yield from _told(new_monitor, history)
    afresh = yield from _told(new_monitor, None)
    if known <= afresh:
        return stored.position.generation
    history.warn(
        f"The rules or the journal mapping have changed since {one_line(agent)}'s history was stored. They "
        "apply to new lines only, because reading again would lose events. To read afresh, name the files, "
        f"as in `turnwatch report PATH`, or stop turnwatch and move {history.path}* away."
    )
    return None


def _told(new_monitor: NewMonitor, history: History | None) -> Steps[Counter[object]]:
    """Each event by something that other rules leave as it is. Our own resets are kept by the breaker."""
    told: Counter[object] = Counter()

    def count(events: Sequence[Event]) -> None:
        told.update(
            one.time or tuple(place.text for place in for_storage(one.evidence))
            for one in events
            if not one.by_turnwatch
        )

    with closing(new_monitor(count)) as monitor:
        if history is not None:
            yield from history.resuming(monitor, count)
        while monitor.catch_up(to_end=True):
            yield monitor.share_read()
        count(monitor.recent_events())
    return told
