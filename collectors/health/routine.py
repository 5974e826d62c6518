"""Find the good calls that need only be counted, because the next one leaves the same state behind."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf

from collectors.health.filling import EMPTY
from collectors.health.repetition import Turns
from collectors.health.tracker import Health
from collectors.model.events import OK, Event

_NO_TURNS = Turns()


def routine_flags(events: Sequence[Event]) -> bytes:
    """1 for each good call that tells of nothing but a larger prompt than the event before. A 0 ends them."""
    flags = [
        call.kind is OK
        and (before.prompt_tokens or inf) < (call.prompt_tokens or 0)
        and call.session == before.session
        and call.model == before.model
        and call.window == before.window
        and not call.is_guess
        and not (call.subagent or call.is_summary or call.added or call.makeup or call.setup)
        and not (call.reply_digest or call.tool_digest or call.answered_digest)
        for before, call in pairwise(events)
    ]
    return b"\0%s\0" % bytes(flags)


def is_calm(health: Health, last: Event) -> bool:
    """Whether `last` was a good call of the main session, and nothing is under way that another could change."""
    if health.last_ok is not last or last.is_summary or health.depends_on_time:
        return False
    session = health.session
    return (
        session.counts_tokens
        and session.filling is EMPTY
        and session.turns == _NO_TURNS
        and not (session.compacted or session.futile_compactions.count)
        and not (session.same_tool.count or session.paused_overflows.count)
        and not (health.episodes.get(health.current) or health.runaway.tokens_per_hour)
    )


def count_routine(health: Health, calls: int) -> None:
    """In place of `apply`, while all is calm. One more routine call must then be applied."""
    health.applied += calls
    health.counts[OK] = health.counts.get(OK, 0) + calls
    health.session.calls += calls
    health.session.rises += calls
