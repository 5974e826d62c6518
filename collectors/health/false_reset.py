"""Tell a reset for a stuck model from one for cut streams."""

from collectors.health.session import LOOP_LENGTH, Session
from collectors.model.events import Event, Kind, ResetCause
from collectors.model.views import WARN_SHARE

_AT_ONCE_S = 120.0


def cuts_mistaken_for_stuck(session: Session, reset: Event) -> tuple[Event, ...]:
    """The cut streams for which the harness reset, if that is what it did."""
    if reset.by_turnwatch:
        return ()
    if session.thinking.count >= LOOP_LENGTH or session.overflows.count:
        return ()
    before = session.failures.last[-LOOP_LENGTH:]
    cuts = tuple(call for call in before if call.kind is Kind.PREMATURE_END)
    if reset.cause in (ResetCause.FULL, ResetCause.REQUESTED):
        # The words of a reason are easily misread, so three cuts just before it outweigh them.
        is_full = session.tokens and session.window and session.tokens >= WARN_SHARE * session.window
        return cuts if len(cuts) == LOOP_LENGTH and _follows_at_once(reset, cuts[-1]) and not is_full else ()
    # A reset that gives no reason may follow one cut by chance.
    enough = 1 if reset.cause is ResetCause.STUCK else 2
    return cuts if len(cuts) >= enough and len(cuts) * 2 > len(before) else ()


def _follows_at_once(later: Event, earlier: Event) -> bool:
    return later.time is None or earlier.time is None or later.time - earlier.time <= _AT_ONCE_S
