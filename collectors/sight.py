"""Whether an agent's files would have shown a good call between its failures."""

from collections.abc import Sequence

from collectors.model.events import Event
from collectors.model.views import ProcessView, Sight
from collectors.sources.logs.source import LogSource
from collectors.sources.writers import buffers_its_output, with_children, writers_of

_BEFORE_S, _AFTER_S = 2.0, 0.9  # what is written this close to a failure is a part of its wake


def sight_of(
    logs: Sequence[LogSource], failures: Sequence[Event], last_ok: Event | None, process: ProcessView | None
) -> Sight:
    """`failures` are those since the last good call."""
    own = [log for log in logs if log.role == "log"]
    failing = {one.path for failure in failures for one in failure.evidence}
    shown_in = {one.path for one in last_ok.evidence} if last_ok else set()
    # A good call that goes to the failures' own file, or to a journal, cannot lag behind them.
    is_prompt = bool(shown_in & failing or shown_in - {str(log.path) for log in own})
    others = [] if is_prompt else [log for log in own if str(log.path) not in failing]
    counts = [
        count for log in own if last_ok is None and (count := _failures_since_work(log, failures)) is not None
    ]
    return Sight(
        last_ok is not None, any(is_held_back(log, process) for log in others), min(counts, default=None)
    )


def is_held_back(log: LogSource, process: ProcessView | None) -> bool:
    """Whether a Python process that buffers its output writes to it, and nothing shows that it flushes."""
    if any(reader.is_flushed for reader in log.readers.values()):
        return False
    pids = with_children(process.pid) if process and process.live and process.pid else writers_of(log.path)
    return any(map(buffers_its_output, pids))


def _failures_since_work(log: LogSource, failures: Sequence[Event]) -> int | None:
    times = [failure.time for failure in failures if failure.time is not None]
    texts = [failure.evidence[0].text for failure in failures if failure.evidence]
    has_them = any(one.path == str(log.path) for failure in failures for one in failure.evidence)
    for reader in log.readers.values():
        for time, later_failures, is_cure in reader.work(texts):
            if has_them and (time is None or is_cure):
                return later_failures
            moment = time or log.tail.written_at or 0
            if is_cure or not any(-_BEFORE_S <= moment - other <= _AFTER_S for other in times):
                return sum(other > moment for other in times) if times else None
    return None
