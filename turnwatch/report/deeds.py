"""What turnwatch and the user did, a line for each deed."""

from collections import Counter
from collections.abc import Iterator, Sequence

from breaker.actions import LOSS, LoggedAction
from breaker.alerts.sent import Sent
from breaker.reset.archive import number_of
from collectors.model.phrases import clock, counted, listed, sentence

_NAMED_ALERTS = 4


def deeds(actions: Sequence[LoggedAction], now: float) -> list[str]:
    return [f"{clock(time, now)} {text}" for time, text in _deeds(actions)]


def alerts_sent(alerts: Sequence[Sent], now: float) -> list[str]:
    if not alerts:
        return []
    to_each = Counter(one.target for one in alerts)
    names = [
        f"“{one.title}” at {clock(one.time, now)}"
        for one in alerts
        if one.target == to_each.most_common(1)[0][0]
    ]
    latest = f", the last {_NAMED_ALERTS}" if len(names) > _NAMED_ALERTS else ""
    targets = listed(list(to_each))
    return [f"Sent {counted(len(names), 'alert')} to {targets}{latest}: {', '.join(names[-_NAMED_ALERTS:])}."]


def _deeds(actions: Sequence[LoggedAction]) -> Iterator[tuple[float, str]]:
    jobs: dict[str, list[LoggedAction]] = {}
    for action in actions:
        if action.job is not None and action.cleared is None:
            jobs.setdefault(action.job, []).append(action)
    for action in actions:
        if action.job is None and not action.text.startswith("Tripped: "):
            yield action.time, action.text.partition(" Counted: ")[0]
        elif action.job not in (None, LOSS) and action is jobs.get(action.job, [None])[0]:
            yield action.time, _of_job(action.job, jobs[action.job])


def _of_job(job: str, entries: Sequence[LoggedAction]) -> str:
    """Its first entry gives the reason, and its last the outcome."""
    purpose, reason = job.rpartition("-")[2], entries[0].text.partition(": ")[2]
    title = f"Reset number {number_of(job)}" if purpose == "reset" else sentence(purpose)
    return f"{title}: {reason}" + ("" if entries[-1].ok else f" {entries[-1].text}")
