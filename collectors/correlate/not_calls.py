"""Records that look like a call by themselves, until the calls above them show otherwise."""

from collectors.correlate.assembly import (
    NEAR_RECORDS,
    SAME_MOMENT_S,
    Assembly,
    is_adjacent,
)
from collectors.correlate.classify import classify
from collectors.model.events import Kind, Proof
from collectors.model.profile import Role
from collectors.profiles.profile import Piece


def is_no_call(assembly: Assembly, piece: Piece) -> bool:
    return (
        _is_anothers(assembly, piece)
        or _is_said_after_any_turn(assembly, piece)
        or _sums_last_calls(assembly, piece)
    )


def _is_anothers(assembly: Assembly, piece: Piece) -> bool:
    """Whether it is the error of a request that the log has just shown to be no model call."""
    status, position = assembly.other_failure or (None, 0)
    is_near = piece.position - position <= NEAR_RECORDS or piece.traceback is not None
    return (
        piece.role is Role.ERROR
        and status is not None
        and piece.observation.status == status
        and is_near
        and (not assembly.calls or assembly.calls[-1].position < position)
    )


def _is_said_after_any_turn(assembly: Assembly, piece: Piece) -> bool:
    """A program may print its last usage, or a stock reply, even when the call has just failed."""
    if not (
        piece.may_follow_failure and assembly.calls and piece.observation.reported_kind in (None, Kind.OK)
    ):
        return False
    failure, new = assembly.calls[-1], piece.observation
    if failure.observation.time is None or new.time is None:
        is_at_once = piece.position - failure.position <= 1
    else:  # a retry takes longer
        is_at_once = new.time - failure.observation.time <= max(new.resolution_s, SAME_MOMENT_S)
    is_lasting = failure.observation.reported_kind in (Kind.CONTEXT_OVERFLOW, Kind.REQUEST_ERROR)
    return is_at_once and is_lasting and failure.position > assembly.requested_at


def _sums_last_calls(assembly: Assembly, piece: Piece) -> bool:
    """Then it is a turn's summary, if another statement wrote it."""
    new = piece.observation
    if not (new.prompt and new.output):
        return False
    prompt = output = count = 0
    for call in reversed(assembly.calls):
        if prompt >= new.prompt or not call.aspects.isdisjoint((f"~{piece.template}", f"{piece.template}")):
            break
        if (earlier := call.observation).prompt and earlier.output is not None:
            prompt, output, count = prompt + earlier.prompt, output + earlier.output, count + 1
    return count > 1 and (prompt, output) == (new.prompt, new.output)


def is_about_the_last_reply(assembly: Assembly, piece: Piece) -> bool:
    """A failure with no known cause, straight after a good call, is the program's own: a parser's, say."""
    if (
        piece.observation.reported_kind is not Kind.UNKNOWN
        or piece.role is not Role.ERROR
        or not assembly.calls
    ):
        return False
    last = assembly.calls[-1]
    is_since = last.position > assembly.requested_at and piece.observation.proof is not Proof.OBSERVED
    return (
        is_since
        and classify(last.observation) is Kind.OK
        and is_adjacent(last, piece)
        and not piece.observation.status
    )
