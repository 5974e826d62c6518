"""Faults that no line states and that a pattern suggests. They are shown and alerted, and never trip the breaker."""

from collectors.health.outage import Failing
from collectors.health.session import Run, Session
from collectors.model.events import Kind
from collectors.model.phrases import clock, counted, percent, sentence
from collectors.model.views import ContextView, Status, Verdict

_FULL_SHARE = 0.9  # of the last prompt that was accepted: the next one is larger
_ERRORS_IN_A_ROW = 3
_OVERLOADED = (503, 529)
_REMEMBERED_EVENTS = 20


def suspected_overflow(session: Session, context: ContextView) -> Verdict | None:
    """Some servers answer a prompt that is too long with a bare 500."""
    last = session.failures.last[-_ERRORS_IN_A_ROW:]
    if len(last) < _ERRORS_IN_A_ROW or context.share is None or context.share < _FULL_SHARE:
        return None
    if not all(call.kind is Kind.PROVIDER_ERROR and call.status not in _OVERLOADED for call in last):
        return None
    errors = sentence(counted(len(last), "server error"))
    detail = f"{errors} in a row with the context {percent(context.share)} full; the prompt may not fit."
    return Verdict(
        Status.CRITICAL,
        "Suspected overflow.",
        detail,
        "If a small prompt works, reset it.",
        is_suspicion=True,
    )


def suspected_loop(guesses: Run) -> Verdict | None:
    if guesses.count < _ERRORS_IN_A_ROW:
        return None
    detail = (
        f"{sentence(counted(guesses.count, 'line'))} alike speak of an overflow, but may only be quoting one."
    )
    advice = (
        "Read them. If they are errors, reset it, and give their template the role `error` in the config."
    )
    return Verdict(Status.WARNING, "Suspected death loop.", detail, advice, is_suspicion=True)


def suspected_shared_history(failing: Failing) -> Verdict | None:
    """Chats that are kept apart seldom overflow all at once."""
    if failing.overflows <= _ERRORS_IN_A_ROW:
        return None
    detail = f"{sentence(counted(failing.overflows, 'prompt'))} in a row did not fit, but in different conversations."
    advice = "If they share one history, reset it: the breaker will not."
    return Verdict(Status.WARNING, "Suspected death loop.", detail, advice, is_suspicion=True)


def possible_truncation(session: Session, now: float) -> Verdict | None:
    halved = session.halved
    if halved is None or session.last_seen - halved.seen > _REMEMBERED_EVENTS:
        return None
    when = "" if halved.time is None else f" at {clock(halved.time, now)}"
    detail = f"The prompt fell from {halved.before:,} to {halved.after:,} tokens with no compaction or reset."
    advice = "If the harness did not trim it, check the server's context length."
    return Verdict(Status.WARNING, f"Possible silent truncation{when}.", detail, advice)
