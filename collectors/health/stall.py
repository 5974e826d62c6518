"""The incidents that lie in what does not happen, and so depend on the present."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median

from msgspec import structs

from collectors.health.errors import said_of
from collectors.health.incident_text import ADVICE
from collectors.health.session import LOOP_LENGTH
from collectors.health.tracker import Health
from collectors.model.events import PRODUCTIVE, Event, Incident, IncidentKind
from collectors.model.phrases import counted, duration
from collectors.model.views import Activity, NotesView, StatedActivity

_HABIT_CALLS = 200
_MIN_HABIT_GAPS = 4
_SHORTEST_STALL_S = 300.0
_TIMES_THE_LONGEST_GAP = 3
_TIMES_THE_USUAL_GAP = 10
_STEADY_SPREAD = 6  # an agent whose longest gap is within this many usual ones works to a clock
_BURST_GAP_S = 2.0
_INTERRUPTION_S = 3600.0
_SAME_WAIT_SPREAD = 1.25
_LONG_JOB_S = 3600.0  # for a compaction
_LATELY_S = 3600.0  # files that have been silent for longer may be a recording


def wakes_end_in_exceptions(health: Health, said: StatedActivity | None) -> bool:
    """Whether several exceptions have come since the last good call, and one of them in the last wake."""
    if health.errors_since_ok < LOOP_LENGTH or health.last_error is None or said is None:
        return False
    return (said.time or 0) - (health.last_error.time or 0) < (said.length_s or 0)


class StallDetector:
    def __init__(self, stall_after_s: float | None) -> None:
        self.incidents: list[Incident] = []
        self._stall_after_s = stall_after_s
        self._open: dict[IncidentKind, int] = {}
        self._alive = False  # it has been seen at work, so that its silence is news
        self._has_looked = False
        self._last_record_at: float | None = None
        self._last_ok: Event | None = None
        self._last_ok_at: float | None = None  # by our own clock, which no time zone can upset

    def watch_progress(
        self,
        events: Sequence[Event],
        doing: Activity | None,
        last_record_at: float | None,
        now: float,
        *,
        running: bool,
        is_there: Callable[[], bool] = lambda: False,
        sleep_s: float | None = None,
        keeps_raising: bool = False,
    ) -> None:
        """`sleep_s` is how long it said that it would sleep."""
        recent = [event for event in events[-_HABIT_CALLS:] if not (event.subagent or event.is_guess)]
        good = [event for event in recent if event.kind in PRODUCTIVE]
        is_first_look, self._has_looked = not self._has_looked, True
        has_written, self._last_record_at = last_record_at != self._last_record_at, last_record_at
        if not good:
            return
        self._note_last_ok(good[-1], now, is_first_look=is_first_look)
        gaps, wakes = _gaps(good)
        timeout_s = self._stall_after_s or _timeout_s(gaps)
        if timeout_s is None or self._last_ok_at is None:
            return
        if is_first_look:  # copying a file changes its time, so only its events can show that it is recent
            silent_s = now - (recent[-1].time or last_record_at or 0)
            self._alive = bool(self._stall_after_s) or silent_s < timeout_s + _LATELY_S or is_there()
        elif not self._alive and has_written and now - (last_record_at or 0) < timeout_s:
            # It was stale until now, or its stamps are in another zone: either way, the wait begins here.
            self._alive, self._last_ok_at = True, now
        failures = 0
        for event in reversed(recent):
            if event is good[-1]:
                break
            failures += event.has_failed
        in_tool = good[-1].awaits_tool and not failures and doing is None
        is_trying = bool(failures) or in_tool or doing in (Activity.CALLING, Activity.COMPACTING)
        waited_s = now - self._last_ok_at
        # A sleep is no excuse once it is long over, or if the wakes between the sleeps end in exceptions.
        excused_s = waited_s if keeps_raising else now - (last_record_at or now)
        is_asleep = doing is Activity.SLEEPING and (sleep_s is None or excused_s < sleep_s + timeout_s)
        is_idle = is_asleep or not (is_trying or self._stall_after_s or _is_steady(gaps) or _is_steady(wakes))
        if doing is Activity.COMPACTING:
            timeout_s = max(timeout_s, _LONG_JOB_S)
        if self._alive and running and not is_idle and waited_s > timeout_s:
            habit = f"; it usually makes one every {duration(median(gaps))}" if gaps else ""
            since = f" {counted(failures, 'call').capitalize()} failed since." if failures else ""
            since += said_of(recent[-1]) if recent[-1].has_failed else ""
            summary = f"No good call for {duration(waited_s)}{habit}.{since}"
            self._raise(
                IncidentKind.STALL, summary, self._last_ok_at + timeout_s if is_first_look else now, good[-1:]
            )

    def end_stall(self, now: float) -> None:
        self._end(IncidentKind.STALL, now)

    def watch_notes(self, notes: NotesView | None, now: float) -> None:
        if notes is not None and notes.budget is not None and notes.tokens > notes.budget:
            summary = f"The notes hold about {notes.tokens:,} tokens, over their budget of {notes.budget:,}."
            self._raise(IncidentKind.NOTES_OVERFLOW, summary, now, ())
        else:
            self._end(IncidentKind.NOTES_OVERFLOW, now)

    def _note_last_ok(self, event: Event, now: float, *, is_first_look: bool) -> None:
        before = self._last_ok
        self._last_ok = event
        if is_first_look:
            self._last_ok_at = min(event.time or now, now)
        elif before is None or (before != event and not set(before.evidence) & set(event.evidence)):
            self._last_ok_at, self._alive = now, True
            self._end(IncidentKind.STALL, now)

    def _raise(self, kind: IncidentKind, summary: str, start: float, events: Sequence[Event]) -> None:
        if kind in self._open:
            at = self._open[kind]
            self.incidents[at] = structs.replace(self.incidents[at], summary=summary)
            return
        number = 1 + sum(incident.kind is kind for incident in self.incidents)
        self._open[kind] = len(self.incidents)
        self.incidents.append(Incident(kind, number, start, summary, ADVICE[kind], events=tuple(events)))

    def _end(self, kind: IncidentKind, now: float) -> None:
        if (at := self._open.pop(kind, None)) is not None:
            self.incidents[at] = structs.replace(self.incidents[at], open=False, end=now)


def _gaps(good: Sequence[Event]) -> tuple[list[float], list[float]]:
    """From each call to the next: all of them, and those that are neither a tool's nor within a burst.

    One that is far longer than any other was an interruption, and says nothing of its habits.
    """
    timed = [
        (event.time, event.awaits_tool or bool(event.tool_digest)) for event in good if event.time is not None
    ]
    gaps = [
        (later - earlier, has_tool) for (earlier, has_tool), (later, _) in pairwise(timed) if later >= earlier
    ]
    longest = sorted(gap for gap, _ in gaps)[-2:]
    if len(gaps) > 2 * _MIN_HABIT_GAPS and longest[1] > max(
        _INTERRUPTION_S, _TIMES_THE_USUAL_GAP * longest[0]
    ):
        gaps = [one for one in gaps if one[0] < longest[1]]
    return [gap for gap, _ in gaps], [gap for gap, has_tool in gaps if not has_tool and gap > _BURST_GAP_S]


def _is_steady(gaps: Sequence[float]) -> bool:
    """Whether it works to a clock. Bursts of quick calls between its wakes do not change that."""
    if len(gaps) < _MIN_HABIT_GAPS:
        return False
    longest = max(gaps)
    wakes = sum(gap * _SAME_WAIT_SPREAD >= longest for gap in gaps)
    return longest <= _STEADY_SPREAD * median(gaps) or wakes >= _MIN_HABIT_GAPS


def _timeout_s(gaps: Sequence[float]) -> float | None:
    if len(gaps) < _MIN_HABIT_GAPS:
        return None
    return max(_SHORTEST_STALL_S, _TIMES_THE_LONGEST_GAP * max(gaps), _TIMES_THE_USUAL_GAP * median(gaps))
