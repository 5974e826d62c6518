"""What an agent's files show between its failures, and whether they would have shown a good call there."""

from collections.abc import Iterator, Sequence
from math import inf

from collectors.model.events import Event
from collectors.model.views import ProcessView, Sight
from collectors.parse.activity import is_cure, is_fallback, is_recovery, is_trim, is_work
from collectors.profiles.record import header_of
from collectors.sources.logs.reader import PastLine
from collectors.sources.logs.source import LogSource
from collectors.sources.writers import buffers_its_output, with_children, writers_of

_BEFORE_S, _AFTER_S = 2.0, 0.9  # what is written this close to a failure is a part of its wake
_LONG_QUIET_S = 600.0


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
    read = [(log, _lines_among(log, failures)) for log in own]
    counts = [_failures_since_work(log, lines, failures) for log, lines in read if last_ok is None]
    said = [line for log, lines in read for line in _lines_since_first(log, lines, failures)]
    return Sight(
        shows_success=last_ok is not None,
        may_be_buffered=any(is_held_back(log, process) for log in others),
        failures_since_work=min((count for count in counts if count is not None), default=None),
        failures_since_recovery=min((later for text, later in said if is_recovery(text)), default=None),
        failures_since_trim=max((later for text, later in said if is_trim(text)), default=None),
        is_falling_back=any(is_fallback(text) for text, _ in said),
        old_failures=_count_old(own, failures, last_ok),
    )


def is_held_back(log: LogSource, process: ProcessView | None) -> bool:
    """Whether a Python process that buffers its output writes to it, and nothing shows that it flushes."""
    if any(reader.is_flushed for reader in log.readers.values()):
        return False
    pids = with_children(process.pid) if process and process.live and process.pid else writers_of(log.path)
    return any(map(buffers_its_output, pids))


def _failures_since_work(log: LogSource, lines: Sequence[PastLine], failures: Sequence[Event]) -> int | None:
    times = [failure.time for failure in failures if failure.time is not None]
    has_them = _is_in(log, failures)
    for time, text, later_failures, is_failure in lines:
        if not (cures := is_cure(text)) and (is_failure or not is_work(text)):
            continue
        if has_them and (time is None or cures):
            return later_failures
        moment = time or log.tail.written_at or 0
        if cures or not any(-_BEFORE_S <= moment - other <= _AFTER_S for other in times):
            return sum(other > moment for other in times) if times else None
    return None


def _lines_since_first(
    log: LogSource, lines: Sequence[PastLine], failures: Sequence[Event]
) -> Iterator[tuple[str, int]]:
    """Each with how many of the failures came after it."""
    has_them = _is_in(log, failures)
    for time, text, later, _ in lines:
        count = max(later, sum((one.time or -inf) > (time or inf) for one in failures))
        if (has_them or time) and count < len(failures):
            yield text[header_of(text).end :], count


def _lines_among(log: LogSource, failures: Sequence[Event]) -> list[PastLine]:
    texts = [failure.evidence[0].text for failure in failures if failure.evidence]
    return [line for reader in log.readers.values() for line in reader.lines_among(texts)]


def _is_in(log: LogSource, events: Sequence[Event]) -> bool:
    return any(one.path == str(log.path) for event in events for one in event.evidence)


def _count_old(logs: Sequence[LogSource], failures: Sequence[Event], last_ok: Event | None) -> int:
    """With no stamps, an error log's last lines are put after every good call, however long ago they were."""
    times = [log.written_before_start or 0 for log in logs if last_ok and _is_in(log, [last_ok])]
    quiet = [log for log in logs if (log.written_before_start or inf) < max(times, default=0) - _LONG_QUIET_S]
    return sum(one.time is None and any(_is_in(log, [one]) for log in quiet) for one in failures)
