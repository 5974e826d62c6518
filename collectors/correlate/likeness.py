"""Whether two observations can be of the same event, going by what they say rather than when."""

from collectors.model.endings import Ending, ending_of
from collectors.model.events import FAILED, NOT_CALLS, STUCK_THINKING, Kind, Proof
from collectors.model.observation import Facts, is_diagnosis, is_surely_productive

_AT_ONCE_S = 0.5
_HINTED_S = 2.0
_GATEWAY_FAILED = (502, 503, 504)
_BLANK = STUCK_THINKING | {Kind.EMPTY_RESPONSE, Kind.PREMATURE_END, Kind.TRUNCATED, Kind.REFUSED}
# What a status code or a catch-all phrase may turn out to mean.
_MAY_MEAN = {
    Kind.REQUEST_ERROR: {Kind.CONTEXT_OVERFLOW, Kind.QUOTA_EXHAUSTED, Kind.AUTH_ERROR, Kind.REFUSED},
    Kind.RATE_LIMITED: {Kind.QUOTA_EXHAUSTED},
    Kind.AUTH_ERROR: {Kind.QUOTA_EXHAUSTED, Kind.REFUSED},
    Kind.PROVIDER_ERROR: {Kind.CONTEXT_OVERFLOW},
    Kind.NETWORK_ERROR: {Kind.PREMATURE_END},
}


def may_be_same(
    first: Facts, first_kind: Kind, second: Facts, second_kind: Kind, *, apart_s: float | None = None
) -> bool:
    if first_kind in NOT_CALLS or second_kind in NOT_CALLS:
        return first_kind is second_kind and first_kind is not Kind.CONTEXT_SAMPLE
    if first.call_id and second.call_id:
        return first.call_id == second.call_id
    if (
        _differ(first.link, second.link)
        or _differ(first.session, second.session)
        or _differ(_failure(first.status), _failure(second.status))
    ):
        return False
    if first_kind is second_kind:
        return True
    if (_only_ended(first) or _only_ended(second)) and apart_s is not None and apart_s < _AT_ONCE_S:
        return True
    if (first.is_hint or second.is_hint) and (apart_s or 0) <= _HINTED_S:
        return True
    return _fits(first, first_kind, second, second_kind) or _fits(second, second_kind, first, first_kind)


def agreement(first: Facts, second: Facts) -> int | None:
    """How strongly the token counts agree, from 0 to 4; None when every one that can be compared differs."""
    score, compared = 0, False
    for ours, theirs, weight in (
        (first.prompt, second.prompt, 2),
        (first.output, second.output, 1),
        (first.reasoning, second.reasoning, 1),
    ):
        if ours and theirs:
            compared = True
            score += weight if ours == theirs else 0
    return None if compared and not score else score


def in_different_turns(first: Facts, second: Facts) -> bool:
    return _differ(first.turn, second.turn)


def _only_ended(call: Facts) -> bool:
    """As in "turn complete", which a program also writes straight after a failure."""
    return call.reported_kind is Kind.OK and call.is_weak


def _differ(ours: object, theirs: object) -> bool:
    return ours is not None and theirs is not None and ours != theirs


def _failure(status: int | None) -> int | None:
    return status if status and status >= 400 else None


def _fits(thin: Facts, thin_kind: Kind, full: Facts, full_kind: Kind) -> bool:
    """Whether `thin` may be a poorer account of what `full` shows."""
    if thin.reported_kind is Kind.UNKNOWN:  # a failure in words that no rule knows
        return full_kind is not Kind.OK
    if thin_kind is Kind.UNKNOWN and not thin.has_facts:
        return True
    if is_diagnosis(thin.reported_kind):
        could_be_blank = full_kind in _BLANK or full_kind is Kind.UNKNOWN or full.reported_kind is None
        return could_be_blank and not is_surely_productive(full)
    if thin.status in _GATEWAY_FAILED and full.status is None and full.proof is Proof.OBSERVED:
        return full_kind in (Kind.PREMATURE_END, Kind.NETWORK_ERROR)  # what the guard saw behind its own 502
    if thin.status == 502 and full.reported_kind is Kind.PREMATURE_END:
        return True  # how a proxy reports a cut stream
    if thin.status_only and thin_kind is Kind.OK and full_kind in _BLANK:
        return True
    if thin.reported_kind not in (None, Kind.OK):
        return thin.is_weak and full_kind in _MAY_MEAN.get(thin_kind, ())
    if not thin.has_ending and thin.output == 0 and full_kind in FAILED:
        return True  # a failed call may still be accounted for
    if not thin.has_ending:
        return full.reported_kind in (None, Kind.OK) or (thin.reported_kind is None and full_kind in _BLANK)
    if full.reported_kind not in (None, Kind.OK) and not is_diagnosis(full.reported_kind):
        # A row for a failed call often has an empty finish reason and nothing else.
        failed = thin.finish is not None and ending_of(thin.finish) is Ending.FAULT
        return failed or (thin.finish_absent and not (thin.prompt or thin.reasoning or thin.text))
    return full.has_ending and _ending(thin) is _ending(full) and not _both_saw_content(thin, full)


def _ending(call: Facts) -> Ending | None:
    ending = ending_of(call.finish) if call.finish else Ending.NEVER_ARRIVED
    return Ending.NORMAL if ending is Ending.TOOL else ending


def _both_saw_content(first: Facts, second: Facts) -> bool:
    return None not in (first.text, first.tools, second.text, second.tools)
