"""What one process has heard since the last reset. Every function returns a new tally."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from breaker.machine.state import Reset
from breaker.machine.timing import LATE_S, Side, side_of_live, side_of_past, zone_error
from collectors.correlate.clock_skew import agrees_with_now
from collectors.health.errors import points_at_history
from collectors.health.session import Run, rejections_after
from collectors.model.events import CALLS, PRODUCTIVE, STUCK_THINKING, Event, IncidentKind, Kind, Proof

LOOPS = {
    Kind.CONTEXT_OVERFLOW: IncidentKind.DEATH_LOOP,
    Kind.REQUEST_ERROR: IncidentKind.POISONED_SESSION,
} | dict.fromkeys(STUCK_THINKING, IncidentKind.REASONING_LOOP)
_STRIKES_KEPT = 12  # more than a threshold, so that a cycle of fallbacks shows as one
_OLD_S = 27 * 3600.0  # no time zone puts a stamp so far back
_AT_ONCE_S = 30.0
_DELIVERY_S = 10.0
_LAG_S = 120.0  # a larger gap means two clocks, or one that has been set back
_SESSIONS_KEPT = 64


class Due(Struct, frozen=True):
    """A live failure has brought a streak to the threshold."""

    kind: IncidentKind
    since: float
    tokens: int | None


class Streak(Struct, frozen=True):
    number: int  # tells this streak from the session's earlier ones
    counts: dict[IncidentKind, int] = {}
    strikes: dict[IncidentKind, tuple[Event, ...]] = {}  # the latest of each
    has_worked: bool = False  # the session has had a good call
    cleared_by: Event | None = None  # the good call or the harness's reset that it follows
    due: Due | None = None
    held: Due | None = None  # the last one that was due and did not trip
    reprieved: bool = False  # a compaction has called off a trip

    def count(self, kind: IncidentKind) -> int:
        return self.counts.get(kind, 0)

    @property
    def overflow(self) -> int:
        return self.count(IncidentKind.DEATH_LOOP)

    @property
    def reasoning(self) -> int:
        return self.count(IncidentKind.REASONING_LOOP)


class Tally(Struct, frozen=True):
    streaks: dict[str | None, Streak] = {}  # by session, the most recently heard last
    before_last: tuple[Event, dict[str | None, Streak]] | None = None  # in case the last call is revised
    started: bool = False
    heard: int = 0
    heard_at: float | None = None  # when the last live event came, a subagent's too
    last_stamp: float | None = None
    zone_error_s: float | None = 0.0
    reset: Reset | None = None
    reset_noticed_at: float | None = None  # when we saw that it had ended
    answer: Event | None = None  # the first good call since that reset; until then, the first strike
    latest_call: Event | None = None  # live, and since anybody's last reset
    signs: dict[Kind, float] = {}  # live kinds that are not judged yet, and since when
    context_number: int = 0  # changes at anybody's reset
    told: tuple[str, ...] = ()  # what we have already said that we would have done
    spent: tuple[str, ...] = ()  # incidents that have had their reset


def follow(tally: Tally, reset: Reset | None, now: float) -> Tally:
    """Take in what the shared state says about our last reset, whichever process made it."""
    starting, tally = not tally.started, replace(tally, started=True)
    if reset is None:
        return replace(tally, reset=None)
    if tally.reset is None or tally.reset.id != reset.id:
        tally = replace(
            _fresh_context(tally), streaks={}, before_last=None, answer=None, signs={}, reset_noticed_at=None
        )
        # A reset from the command line knows less about the log's clock than we do.
        last_stamp, zone_error_s = tally.last_stamp, tally.zone_error_s
    else:
        last_stamp, zone_error_s = tally.reset.last_stamp, tally.reset.zone_error_s
    if reset.last_stamp is None:
        reset = replace(reset, last_stamp=last_stamp, zone_error_s=zone_error_s)
    if reset.ended_at is not None and tally.reset_noticed_at is None:
        # A process that has only just started has no backlog from the time of the reset.
        tally = replace(tally, reset_noticed_at=reset.ended_at if starting else now)
    return replace(tally, reset=reset)


def hear(tally: Tally, events: Sequence[Event], threshold: int, now: float, *, live: bool) -> Tally:
    """Past events count as strikes, but only a live one makes a streak due."""
    for event in _without_pasted(tally, events, now) if live else events:
        if event.kind is not Kind.CONTEXT_SAMPLE and not event.is_guess:
            tally = replace(tally, heard=tally.heard + 1, heard_at=now if live else tally.heard_at)
            if not event.subagent and not (event.is_summary and event.kind in PRODUCTIVE):
                tally = _hear(_before(tally, event), event, threshold, now, live=live)
    return tally


def _without_pasted(tally: Tally, events: Sequence[Event], now: float) -> Sequence[Event]:
    """Old failures that come all at once were pasted into a log. After a clock is set back, they come one by one."""
    good = max(
        filter(None, (one.cleared_by.time for one in tally.streaks.values() if one.cleared_by)), default=0
    )
    cleared = {
        seen.path for one in tally.streaks.values() if one.cleared_by for seen in one.cleared_by.evidence
    }
    old = [
        event
        for event in events
        if event.kind in LOOPS and event.time is not None and event.time < max(good, now - _OLD_S)
        if not agrees_with_now(event.time, now, _DELIVERY_S)
    ]
    times = [event.time or 0 for event in old]
    is_elsewhere = (
        len(old) > 1 and good > times[0] and cleared.isdisjoint(seen.path for seen in old[0].evidence)
    )
    is_pasted = is_elsewhere or (old and max(times) - min(times) >= _AT_ONCE_S)
    return [event for event in events if event not in old] if is_pasted else events


def _before(tally: Tally, event: Event) -> Tally:
    """Take back what was made of a call that turns out to have gone otherwise."""
    if (
        event.revises
        and tally.before_last
        and not set(tally.before_last[0].evidence).isdisjoint(event.evidence)
    ):
        tally = replace(tally, streaks=tally.before_last[1])
    return replace(tally, before_last=(event, tally.streaks)) if event.kind in CALLS else tally


def _hear(tally: Tally, event: Event, threshold: int, now: float, *, live: bool) -> Tally:
    side = _side(tally, event, now, live=live)
    if event.kind in CALLS and event.time is not None and side is not Side.BEFORE:
        is_new = live and side is Side.AFTER
        zone_error_s = zone_error(event.time, now) if is_new else tally.zone_error_s
        tally = replace(tally, last_stamp=event.time, zone_error_s=zone_error_s)
    if live and side is Side.AFTER:
        latest_call = event if event.kind in CALLS else tally.latest_call
        tally = replace(tally, latest_call=latest_call, signs={event.kind: now} | tally.signs)
    if _answers(tally, event, side, live=live):
        tally = replace(tally, answer=event)
    # Whatever speaks against a trip is believed, whenever it happened.
    if event.kind in PRODUCTIVE:
        return _with_streak(tally, event.session, Streak(tally.heard, has_worked=True, cleared_by=event))
    if event.kind is Kind.CONTEXT_RESET:
        return _after_harness_reset(tally, event)
    tally = _carried_over(tally, event)
    streak = tally.streaks.get(event.session) or Streak(tally.heard)
    if event.kind is Kind.COMPACTION:
        # Only once: pi compacts after every overflow, even when what it keeps is what does not fit.
        if streak.due is not None and not streak.reprieved:
            streak = replace(streak, due=None, reprieved=True)
        return _with_streak(replace(tally, latest_call=None), event.session, streak)
    if event.kind in LOOPS and side is Side.AFTER and not _is_late(event, streak, now if live else None):
        return _with_streak(tally, event.session, _struck(streak, event, threshold, now if live else None))
    return tally


def _side(tally: Tally, event: Event, now: float, *, live: bool) -> Side:
    if tally.reset is None:
        return Side.AFTER
    if live:
        return side_of_live(event.time, tally.reset, tally.reset_noticed_at, now)
    return side_of_past(event.time, tally.reset, now)


def _answers(tally: Tally, event: Event, side: Side, *, live: bool) -> bool:
    reset = tally.reset
    if reset is None or event.session in reset.bystanders or side is Side.BEFORE:
        return False
    if event.kind in LOOPS and (event.kind is not Kind.REQUEST_ERROR or points_at_history(event)):
        return side is Side.AFTER and tally.answer is None
    if event.kind not in PRODUCTIVE or (tally.answer is not None and tally.answer.kind in PRODUCTIVE):
        return False
    # A good call in the second of the restart is the fresh one, unless it is as large as the old.
    return side is Side.AFTER or (live and shrank(reset, event) is not False)


def shrank(reset: Reset, call: Event) -> bool | None:
    if reset.tokens_before is None or call.prompt_tokens is None:
        return None
    return call.prompt_tokens < reset.tokens_before


def _carried_over(tally: Tally, event: Event) -> Tally:
    """A process that crashes and starts again may log a new id for the same history."""
    if (
        not tally.streaks
        or event.session in tally.streaks
        or event.is_separate
        or event.proof is not Proof.LOGGED
    ):
        return tally
    *others, (_, last) = tally.streaks.items()
    if not last.counts or event.session is None:
        return tally
    return replace(tally, streaks=dict([*others, (event.session, last)]))


def _is_late(event: Event, streak: Streak, arrived_at: float | None) -> bool:
    """From just before what cleared the streak, in a file that was read a moment later."""
    cleared = streak.cleared_by
    if cleared is None or event.time is None or cleared.time is None or event.time >= cleared.time:
        return False
    places = {one.path: one.line for one in cleared.evidence if one.line}
    is_below = any(one.line and one.line > (places.get(one.path) or one.line) for one in event.evidence)
    return not is_below and cleared.time - event.time < (LATE_S if arrived_at is None else _LAG_S)


def _struck(streak: Streak, event: Event, threshold: int, arrived_at: float | None) -> Streak:
    kind = LOOPS[event.kind]
    strikes, count = streak.strikes.get(kind, ()), streak.count(kind) + 1
    if kind is IncidentKind.POISONED_SESSION:
        count = rejections_after(Run(count - 1, strikes), event, has_worked=streak.has_worked).count
    kept = (*strikes, event)[-min(count, max(threshold, _STRIKES_KEPT)) :] if count else ()
    streak = replace(streak, counts=streak.counts | {kind: count}, strikes=streak.strikes | {kind: kept})
    if arrived_at is None or streak.due is not None or streak.count(kind) < threshold:
        return streak
    return replace(streak, due=Due(kind, arrived_at, event.prompt_tokens))


def _after_harness_reset(tally: Tally, event: Event) -> Tally:
    """Where the reset or a streak names no session, they may be the same one."""
    tally = _fresh_context(tally)
    affected = [name for name in tally.streaks if None in (name, event.session) and name != event.session]
    for session in [*affected, event.session]:
        tally = _with_streak(tally, session, Streak(tally.heard, cleared_by=event))
    return tally


def _fresh_context(tally: Tally) -> Tally:
    return replace(tally, latest_call=None, context_number=tally.context_number + 1)


def _with_streak(tally: Tally, session: str | None, streak: Streak) -> Tally:
    others = [item for item in tally.streaks.items() if item[0] != session]
    return replace(tally, streaks=dict([*others[-_SESSIONS_KEPT:], (session, streak)]))
