"""Did a call come before our last reset or after it?

A stamp may be missing, cut to whole seconds, wrong by a time zone, or from a clock that has nothing to do
with ours. Stamps are used as far as they can be believed, and the time of arrival for the rest.
"""

import math
from enum import Enum, auto

from breaker.machine.state import Effect, Reset
from collectors.correlate.clock_skew import zone_gap

# Nothing arrives later than this, so no wrong stamp can blind the breaker for longer. It is less than the
# smallest difference between two time zones.
LATE_S = 600.0
# What was written during a reset may still be on its way to us for this long.
SETTLE_S = 1.0
_WIDEST_ZONE_GAP_S = 26 * 3600
_DELIVERY_S = 10.0
_INSTANT_S = 0.001


class Side(Enum):
    BEFORE = auto()
    UNSURE = auto()
    AFTER = auto()


def zone_error(stamp: float, arrived_at: float) -> float | None:
    """Judged from a live call. None when no time zone explains its stamp."""
    ahead_s = stamp - arrived_at
    if abs(ahead_s) < LATE_S:
        return 0.0
    return zone_gap(ahead_s, _DELIVERY_S) if abs(ahead_s) <= _WIDEST_ZONE_GAP_S + _DELIVERY_S else None


def side_of_live(stamp: float | None, reset: Reset, noticed_at: float | None, now: float) -> Side:
    """`noticed_at` is when this process saw that the reset had ended: its backlog comes right after."""
    if noticed_at is not None and abs(now - noticed_at) > LATE_S:
        return Side.AFTER
    if stamp is not None and (side := _side_by_stamp(stamp, reset, now)):
        return side
    return Side.UNSURE if noticed_at is None or abs(now - noticed_at) <= SETTLE_S else Side.AFTER


def side_of_past(stamp: float | None, reset: Reset, now: float) -> Side:
    if stamp is None:
        # Once a good call has followed the reset, any streak at the end of the log is a new one.
        return Side.AFTER if reset.effect is Effect.WORKING else Side.UNSURE
    if side := _side_by_stamp(stamp, reset, now):
        return side
    last_before = reset.began_at if reset.last_stamp is None else reset.last_stamp
    return Side.AFTER if stamp > last_before and reset.ended_at is not None else Side.UNSURE


def _side_by_stamp(stamp: float, reset: Reset, now: float) -> Side | None:
    if reset.last_stamp is not None and stamp < reset.last_stamp:
        return Side.BEFORE
    moment = stamp - (reset.zone_error_s or 0.0)
    if not reset.began_at - LATE_S <= moment <= now + 1:
        return None
    if moment < math.floor(reset.began_at):
        return Side.BEFORE
    if reset.ended_at is None or moment <= reset.ended_at or stamp == reset.last_stamp:
        return Side.UNSURE
    return Side.AFTER


def stamp_for(reset: Reset, now: float) -> float:
    """When to say that the reset happened, so that it sorts between the old calls and the new.

    That is just before this second began, because the next call's stamp may be cut down to it.
    """
    after_last_call = -math.inf if reset.last_stamp is None else reset.last_stamp + _INSTANT_S
    if reset.zone_error_s is None and reset.last_stamp is not None:
        return after_last_call
    return max(after_last_call, math.floor(now) + (reset.zone_error_s or 0.0) - _INSTANT_S)
