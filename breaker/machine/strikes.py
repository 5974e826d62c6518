"""What one process has heard since the last reset. Pure: every function returns a new tally."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from breaker.machine.state import Reset
from breaker.machine.timing import LATE_S, Side, side_of_live, side_of_past, zone_error
from collectors.model.events import CALLS, PRODUCTIVE, STUCK_THINKING, Event, IncidentKind, Kind

LOOPS = {Kind.CONTEXT_OVERFLOW: IncidentKind.DEATH_LOOP} | dict.fromkeys(
    STUCK_THINKING, IncidentKind.REASONING_LOOP
)
_SESSIONS_KEPT = 64


class Due(Struct, frozen=True):
    """A live failure has brought a streak to the threshold."""

    kind: IncidentKind
    since: float
    tokens: int | None


class Streak(Struct, frozen=True):
    number: int  # tells this streak from the session's earlier ones
    overflow: int = 0
    reasoning: int = 0
    cleared_stamp: float | None = None  # of the good call or the harness's reset that it follows
    due: Due | None = None
    held: Due | None = None  # the last one that was due and did not trip
    reprieved: bool = False  # a compaction has called off a trip

    def count(self, kind: IncidentKind) -> int:
        return self.overflow if kind is IncidentKind.DEATH_LOOP else self.reasoning


class Tally(Struct, frozen=True):
    streaks: dict[str | None, Streak] = {}  # by session, the most recently heard last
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
        tally = replace(_fresh_context(tally), streaks={}, answer=None, signs={}, reset_noticed_at=None)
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


def hear(tally: Tally, events: Iterable[Event], threshold: int, now: float, *, live: bool) -> Tally:
    """Past events count as strikes, but only a live one makes a streak due."""
    for event in events:
        if event.kind is not Kind.CONTEXT_SAMPLE and not event.is_guess:
            tally = replace(tally, heard=tally.heard + 1, heard_at=now if live else tally.heard_at)
            if not event.subagent:
                tally = _hear(tally, event, threshold, now, live=live)
    return tally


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
        return _with_streak(tally, event.session, Streak(tally.heard, cleared_stamp=event.time))
    if event.kind is Kind.CONTEXT_RESET:
        return _after_harness_reset(tally, event)
    streak = tally.streaks.get(event.session) or Streak(tally.heard)
    if event.kind is Kind.COMPACTION:
        # Only once: pi compacts after every overflow, even when what it keeps is what does not fit.
        if streak.due is not None and not streak.reprieved:
            streak = replace(streak, due=None, reprieved=True)
        return _with_streak(replace(tally, latest_call=None), event.session, streak)
    if event.kind in LOOPS and side is Side.AFTER and not _is_late(event, streak):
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
    if event.kind in LOOPS:
        return side is Side.AFTER and tally.answer is None
    if event.kind not in PRODUCTIVE or (tally.answer is not None and tally.answer.kind in PRODUCTIVE):
        return False
    # A good call in the second of the restart is the fresh one, unless it is as large as the old.
    return side is Side.AFTER or (live and shrank(reset, event) is not False)


def shrank(reset: Reset, call: Event) -> bool | None:
    if reset.tokens_before is None or call.prompt_tokens is None:
        return None
    return call.prompt_tokens < reset.tokens_before


def _is_late(event: Event, streak: Streak) -> bool:
    """From before what cleared the streak. A larger gap means two clocks, not a late arrival."""
    if event.time is None or streak.cleared_stamp is None:
        return False
    return 0 < streak.cleared_stamp - event.time < LATE_S


def _struck(streak: Streak, event: Event, threshold: int, arrived_at: float | None) -> Streak:
    kind = LOOPS[event.kind]
    if kind is IncidentKind.DEATH_LOOP:
        streak = replace(streak, overflow=streak.overflow + 1)
    else:
        streak = replace(streak, reasoning=streak.reasoning + 1)
    if arrived_at is None or streak.due is not None or streak.count(kind) < threshold:
        return streak
    return replace(streak, due=Due(kind, arrived_at, event.prompt_tokens))


def _after_harness_reset(tally: Tally, event: Event) -> Tally:
    """Where the reset or a streak names no session, they may be the same one."""
    tally = _fresh_context(tally)
    affected = [name for name in tally.streaks if None in (name, event.session) and name != event.session]
    for session in [*affected, event.session]:
        tally = _with_streak(tally, session, Streak(tally.heard, cleared_stamp=event.time))
    return tally


def _fresh_context(tally: Tally) -> Tally:
    return replace(tally, latest_call=None, context_number=tally.context_number + 1)


def _with_streak(tally: Tally, session: str | None, streak: Streak) -> Tally:
    others = [item for item in tally.streaks.items() if item[0] != session]
    return replace(tally, streaks=dict([*others[-_SESSIONS_KEPT:], (session, streak)]))
