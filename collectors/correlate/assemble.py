"""Join the neighbouring records of one source that speak of the same call.

A statement is written once for each call, so the same template again means another call. "attempt 1 failed"
twice is two calls; "attempt 3 failed" and then "giving up" is one.
"""

from collections.abc import Sequence

from msgspec import structs

from collectors.correlate.assembly import (
    NEAR_RECORDS,
    SAME_MOMENT_S,
    Assembly,
    OpenCall,
    is_adjacent,
    seconds_apart,
)
from collectors.correlate.classify import classify
from collectors.correlate.likeness import agreement, in_different_turns, may_be_same
from collectors.correlate.not_calls import is_about_the_last_reply, is_no_call
from collectors.correlate.on_wire import with_boundary
from collectors.model.events import FAILED, Kind, Proof
from collectors.model.makeup import result_of
from collectors.model.observation import Observation, is_diagnosis, is_surely_productive, joined
from collectors.model.profile import Joins, Role
from collectors.profiles.profile import SERIES_STEP, Piece

_LONGEST_CALL_S = 900.0
_ERROR_BODY_S = 60.0  # from a bad status to the words that explain it
_OPEN_CALLS = 6
_INPUT = "input"
# What can go wrong after a 200, at any time; and what a gateway may put inside one at once.
_LATE_FAILURES = frozenset(
    {Kind.PREMATURE_END, Kind.TRUNCATED, Kind.REFUSED, Kind.CANCELLED, Kind.PROVIDER_ERROR}
    | {Kind.REASONING_ONLY, Kind.REASONING_EXHAUSTED, Kind.EMPTY_RESPONSE}
)
_LIMITS = (Kind.RATE_LIMITED, Kind.QUOTA_EXHAUSTED)
_NOT_THE_PROMPTS_FAULT = (*_LIMITS, Kind.AUTH_ERROR)
_WRAPPED_FAILURES = frozenset({Kind.CONTEXT_OVERFLOW, Kind.REQUEST_ERROR, Kind.QUOTA_EXHAUSTED})


def assemble(assembly: Assembly, piece: Piece, closed: list[Observation]) -> Assembly:
    """Take in one piece. The observations that nothing more can be added to go into `closed`."""
    new, role = piece.observation, piece.role
    if new.on_wire:
        closed += [*assembly.observations(), *with_boundary(new)]
        return Assembly()
    if new.reported_kind is Kind.CONTEXT_SAMPLE and new.added and not (new.gauge or new.window):
        return _with_items(assembly, new)
    if role is Role.OTHER_SERVICE:
        return structs.replace(assembly, other_failure=(new.status, piece.position) if new.status else None)
    if role is Role.REQUEST:
        is_asking = not piece.needs_request or assembly.is_asking
        assembly = structs.replace(assembly, requested_at=piece.position, is_asking=is_asking, ahead=None)
        return _opened(assembly, piece, closed) if new.reported_kind is Kind.CONTEXT_SAMPLE else assembly
    if piece.joins is Joins.NEXT:
        return structs.replace(assembly, ahead=_summed(assembly.ahead, new) if assembly.ahead else new)
    if assembly.ahead is not None and role in (Role.CALL, Role.ERROR):
        piece = structs.replace(piece, observation=_summed(new, assembly.ahead))
        assembly = structs.replace(assembly, ahead=None)
    if is_no_call(assembly, piece):
        return assembly
    if (with_input := _with_input_above(assembly, piece)) is not None:
        return with_input
    if (at := _call_for(assembly, piece)) is not None:
        calls = (*assembly.calls[:at], _extended(assembly.calls[at], piece), *assembly.calls[at + 1 :])
        return structs.replace(assembly, calls=calls)
    if role is Role.PART or is_about_the_last_reply(assembly, piece):
        return assembly
    if piece.needs_request and not assembly.is_asking:
        if new.last_error is None:
            return assembly
        piece = structs.replace(piece, observation=structs.replace(new, reported_kind=Kind.CONTEXT_SAMPLE))
    return _opened(assembly, piece, closed)


def assemble_series(
    assembly: Assembly,
    pieces: Sequence[Piece],
    calls: Sequence[Observation],
    position: int,
    closed: list[Observation],
) -> Assembly | None:
    """Take in calls of the last one's template, up to this position. None if one might be a part of another.

    `pieces` has one of each sort among them.
    """
    sorts = {(_aspects_of(piece), piece.joins) for piece in pieces}
    (aspects, joins), before = sorts.pop(), assembly.calls
    ids = [one.call_id for one in (*assembly.observations(), *calls) if one.call_id is not None]
    if sorts or joins not in (Joins.PREVIOUS, Joins.NONE) or assembly.ahead or len(set(ids)) < len(ids):
        return None
    if not before or not aspects <= before[-1].aspects or any(call.awaits for call in before):
        return None
    last = [
        OpenCall(call, aspects, None, position - SERIES_STEP * back)
        for back, call in enumerate(reversed(calls[-_OPEN_CALLS:]))
    ]
    closed += [*assembly.observations(), *calls][:-_OPEN_CALLS]
    return structs.replace(assembly, calls=(*before, *reversed(last))[-_OPEN_CALLS:], is_asking=False)


def _with_items(assembly: Assembly, told: Observation) -> Assembly:
    """A journal of messages has a tool's result, or a prompt, in a record of its own after the call."""
    if not assembly.calls:
        return assembly
    *others, last = assembly.calls
    call, names = last.observation.draft(), {*(last.observation.tool_names or ())}
    for item in told.added or ():
        call.add(result_of(min(names), item.bytes) if item.is_result and len(names) == 1 else item)
    return structs.replace(assembly, calls=(*others, structs.replace(last, observation=call.frozen())))


def as_row(piece: Piece | None) -> Piece | None:
    """A row of a table or an item of a list is a whole call, unless a profile says that it has others."""
    if piece is None or piece.joins is not Joins.PREVIOUS:
        return piece
    return None if piece.role is Role.PART else structs.replace(piece, joins=Joins.NONE)


def _opened(assembly: Assembly, piece: Piece, closed: list[Observation]) -> Assembly:
    new = piece.observation
    call = OpenCall(
        new,
        _aspects_of(piece),
        None,
        piece.position,
        piece.traceback,
        piece.joins is Joins.RUN,
        new.status_only,
    )
    closed += [one.observation for one in assembly.calls[: 1 - _OPEN_CALLS]]
    is_asking = assembly.is_asking and not _is_counted_call(new)
    return structs.replace(assembly, calls=(*assembly.calls[1 - _OPEN_CALLS :], call), is_asking=is_asking)


def _aspects_of(piece: Piece) -> frozenset[str]:
    new = piece.observation
    aspects = [_INPUT] if piece.gives_only_prompt_size and piece.role is Role.SIZE else []
    if new.has_ending:
        aspects.append("ending")
    if new.text is not None and piece.role is not Role.REPLY and new.reported_kind is None:
        aspects.append("text")
    if new.output is not None and new.prompt:
        aspects.append("usage")
    if new.reported_kind is not Kind.CONTEXT_SAMPLE and (
        new.reported_kind is not None or piece.role is Role.CALL
    ):
        # One event type may bring the ending and then the usage, so with facts it is those that count.
        aspects.append(f"{'~' if aspects and new.reported_kind is None else ''}{piece.template}")
    return frozenset(aspects)


def _clash(call: OpenCall, piece: Piece) -> frozenset[str]:
    return frozenset(one for one in call.aspects & _aspects_of(piece) if one[0] != "~")


def _is_counted_call(observation: Observation) -> bool:
    return observation.is_call and observation.proof is not Proof.GUESSED


def _with_input_above(assembly: Assembly, piece: Piece) -> Assembly | None:
    """Make one call of `Input tokens: 900` and the `Output tokens: 12` or the finish reason under it."""
    new, above = piece.observation, assembly.calls[-1] if assembly.calls else None
    if above is None or _INPUT not in above.aspects or above.observation.is_call or new.prompt:
        return None
    has_figures = new.reported_kind is None and (new.has_ending or new.output is not None or new.reasoning)
    # Where calls have a line of their own, such a block is a summary.
    is_summary = not new.has_ending and any(
        call.aspects & {"usage", _INPUT} == {"usage"} for call in assembly.calls
    )
    if not has_figures or is_summary or piece.position - above.position > NEAR_RECORDS:
        return None
    sized = structs.replace(above.observation, prompt=above.observation.gauge, gauge=None, reported_kind=None)
    call = _extended(structs.replace(above, observation=sized, aspects=above.aspects | {"usage"}), piece)
    return structs.replace(assembly, calls=(*assembly.calls[:-1], call), is_asking=False)


def _call_for(assembly: Assembly, piece: Piece) -> int | None:
    """Which of the open calls it belongs to."""
    calls, new = assembly.calls, piece.observation
    newest_first = range(len(calls) - 1, -1, -1)
    for at in newest_first if new.call_id is not None else ():
        if calls[at].observation.call_id == new.call_id:
            return at
    # A guess or a stated size does not part the records of a call.
    last = next((at for at in newest_first if _is_in_the_way(calls[at].observation, new)), None)
    if last is None or (piece.joins is Joins.NONE and not _is_echo(calls[last], piece)):
        return None
    is_last = calls[last].position > assembly.requested_at
    if _is_echo(calls[last], piece) or (is_last and _continues(calls[last], piece)):
        return last
    for at in newest_first:
        if calls[at].awaits and _answers(calls[at], piece, is_last=is_last and at == last):
            return at
    return last - 1 if last and _was_overtaken(calls[last - 1], calls[last], piece) else None


def _is_in_the_way(earlier: Observation, new: Observation) -> bool:
    if earlier.proof is Proof.GUESSED:
        return new.proof is Proof.GUESSED or earlier.reported_kind is new.reported_kind
    return earlier.reported_kind is not Kind.CONTEXT_SAMPLE


def _is_echo(call: OpenCall, piece: Piece) -> bool:
    """A logger with two handlers writes each line twice, with the same time to the millisecond."""
    first, second = call.observation, piece.observation
    is_same_moment = second.is_stamped and not second.resolution_s and first.time == second.time
    return (
        is_same_moment
        and bool(second.evidence)
        and any(one.text == second.evidence[0].text for one in first.evidence)
    )


def _continues(call: OpenCall, piece: Piece) -> bool:
    first, second = call.observation, piece.observation
    if piece.joins is Joins.RUN:
        return call.in_run and piece.position - call.position <= 1
    if piece.traceback is not None and piece.traceback == call.traceback:
        return first.is_call and (second.is_call or second.reported_kind is Kind.CONTEXT_SAMPLE)
    if first.status == 429 and second.reported_kind in _LIMITS and _is_rest_of_message(first, second):
        return True  # Google lists each quota that was exceeded, over dozens of lines
    if in_different_turns(first, second) or not is_adjacent(call, piece):
        return False
    if second.reported_kind is Kind.CONTEXT_SAMPLE:
        return first.is_call and not (piece.gives_only_prompt_size and (first.prompt or first.gauge))
    if piece.role is Role.PART:
        return _takes_part(call, piece)
    if first.status_only:
        return False
    if clash := _clash(call, piece):
        # A library and the program may each log the same usage.
        is_retold = clash <= {"usage", "ending", "text"} and f"~{piece.template}" not in call.aspects
        return (
            is_retold
            and first.prompt is not None
            and (first.prompt, first.output) == (second.prompt, second.output)
        )
    return _agree(first, second) or _is_rest_of_message(first, second) or _is_paraphrase(first, second)


def _is_rest_of_message(first: Observation, second: Observation) -> bool:
    """An error's message may run over several lines, of which the logger stamps only the first."""
    have_failed = first.reported_kind in FAILED and second.reported_kind in FAILED
    return have_failed and first.is_stamped and second.time_is_floor and first.time == second.time


def _is_paraphrase(error: Observation, remark: Observation) -> bool:
    """A harness may blame the context for a rate limit or an unpaid bill. The provider's own error stands."""
    is_bare = remark.reported_kind is Kind.CONTEXT_OVERFLOW and not (remark.status or remark.prompt)
    is_certain = (
        error.reported_kind in _NOT_THE_PROMPTS_FAULT and error.status is not None and not error.is_weak
    )
    return is_bare and is_certain and (seconds_apart(error, remark) or 0) <= 1


def _takes_part(call: OpenCall, piece: Piece) -> bool:
    first, kind = call.observation, piece.observation.reported_kind
    if not first.is_call or kind is None:
        return first.is_call
    if kind is Kind.OK:
        return first.reported_kind in (None, Kind.OK) and not _clash(call, piece)
    return first.reported_kind in (None, Kind.OK) and not is_surely_productive(first)


def _agree(first: Observation, second: Observation) -> bool:
    if (
        agreement(first, second) is None
        and not first.reported_kind is second.reported_kind is Kind.CONTEXT_OVERFLOW
    ):
        return False
    if None not in (first.attempt, second.attempt) and first.attempt != second.attempt:
        return False
    if (
        second.has_facts
        and second.reported_kind is None
        and is_diagnosis(first.reported_kind)
        and not first.has_facts
    ):
        return classify(second) is not Kind.OK  # a complaint comes after its call; this is the retry
    first_kind, second_kind = classify(first), classify(second)
    if Kind.PREMATURE_END in (first_kind, second_kind) and (first.status or second.status or 0) >= 400:
        return False
    if first_kind in FAILED and second_kind in FAILED and first.status and first.status == second.status:
        return True
    return may_be_same(first, first_kind, second, second_kind, apart_s=seconds_apart(first, second))


def _answers(call: OpenCall, piece: Piece, *, is_last: bool) -> bool:
    """Whether it tells how a call went of which only the HTTP status is known."""
    first, second = call.observation, piece.observation
    kind, waited_s = second.reported_kind, seconds_apart(first, second) or 0.0
    if (
        not _is_counted_call(second)
        or _clash(call, piece)
        or waited_s > _LONGEST_CALL_S
        or piece.joins is Joins.RUN
    ):
        return False
    has_failed = kind in FAILED or kind is Kind.UNKNOWN
    if (first.status or 0) >= 400:
        is_its_own = second.status == first.status or (
            is_last
            and second.status is None
            and may_be_same(first, classify(first), second, classify(second))
        )
        return has_failed and is_its_own and waited_s <= _ERROR_BODY_S
    if not has_failed:
        return True
    if not is_last or piece.needs_request or (second.status or 0) >= 400:
        return False
    if kind is Kind.NETWORK_ERROR:
        return piece.expects_ending
    return kind in _LATE_FAILURES or (kind in _WRAPPED_FAILURES and is_adjacent(call, piece))


def _was_overtaken(complaint: OpenCall, reset: OpenCall, piece: Piece) -> bool:
    """In a log of both streams, a warning and the reset that it led to can come before the reply's own line."""
    first, second = complaint.observation, piece.observation
    is_bare = is_diagnosis(first.reported_kind) and not first.has_facts
    apart_s = seconds_apart(first, second)
    is_same_moment = apart_s is not None and apart_s < SAME_MOMENT_S
    is_reset = reset.observation.reported_kind is Kind.CONTEXT_RESET
    return is_bare and is_reset and is_same_moment and second.has_ending and _continues(complaint, piece)


def _extended(call: OpenCall, piece: Piece) -> OpenCall:
    first, second = call.observation, piece.observation
    if second.reported_kind is Kind.CONTEXT_SAMPLE:  # it explains the gauge, not the call
        both = structs.replace(
            first,
            gauge=first.gauge or second.gauge,
            window=first.window or second.window,
            model=first.model or second.model,
            last_error=second.last_error or first.last_error,
        )
        return structs.replace(call, observation=both)
    if call.awaits and second.reported_kind is Kind.NETWORK_ERROR and (first.status or 0) < 400:
        second = structs.replace(second, reported_kind=Kind.PREMATURE_END)  # the stream had begun
    if first.reported_kind in _LIMITS and second.reported_kind is Kind.QUOTA_EXHAUSTED:
        first = structs.replace(first, reported_kind=Kind.QUOTA_EXHAUSTED)  # the limit that lifts last
    is_one_reply = piece.joins is Joins.RUN or (first.call_id is not None and first.call_id == second.call_id)
    if first.proof is Proof.GUESSED and second.proof is not Proof.GUESSED:
        first, second = structs.replace(second, serial=first.serial), first
    both = _summed(first, second) if is_one_reply else joined(first, second)
    only_came = first.status_only and second.reported_kind is Kind.OK and not second.has_facts
    return structs.replace(
        call,
        observation=structs.replace(
            both, last_error=second.last_error or first.last_error, status_only=both.status_only or only_came
        ),
        aspects=call.aspects | _aspects_of(piece),
        position=piece.position,
        traceback=piece.traceback,
        awaits=call.awaits
        and second.reported_kind in (None, Kind.OK)
        and not second.has_ending
        and not second.prompt,
    )


def _summed(first: Observation, second: Observation) -> Observation:
    """Two blocks of one reply."""
    both = joined(first, second)
    text = None if both.text is None else max(first.text or 0, second.text or 0)
    tools = None if both.tools is None else (first.tools or 0) + (second.tools or 0)
    kind = Kind.OK if (text or tools) and is_diagnosis(both.reported_kind) else both.reported_kind
    return structs.replace(
        both, text=text, tools=tools, thought=first.thought or second.thought, reported_kind=kind
    )
