"""Say how one call ended, claiming no more than its sources showed."""

from functools import lru_cache

from collectors.model.endings import ENDED_WELL, Ending, ending_of
from collectors.model.events import NOT_CALLS, OK, Event, Kind, ResetCause
from collectors.model.observation import STRAY_TOKENS, Facts, is_diagnosis, was_visible
from collectors.model.phrases import counted, grouped

_DECISIVE = {
    Ending.BLOCKED: Kind.REFUSED,
    Ending.OVERFLOW: Kind.CONTEXT_OVERFLOW,
    Ending.CANCELLED: Kind.CANCELLED,
    Ending.FAULT: Kind.PROVIDER_ERROR,
    Ending.NEVER_ARRIVED: Kind.PREMATURE_END,
}


def classify(call: Facts) -> Kind:
    reported_kind = call.reported_kind
    ending = Ending.NEVER_ARRIVED if call.finish_absent else ending_of(call.finish) if call.finish else None
    if reported_kind is None and ending in ENDED_WELL and (call.text or call.tools):
        return OK
    if reported_kind is not None and (reported_kind in NOT_CALLS or call.on_wire):
        return reported_kind
    if reported_kind not in (None, Kind.OK, Kind.UNKNOWN) and not is_diagnosis(reported_kind):
        return _judge_failure(call, reported_kind, ending)
    if reported_kind is Kind.UNKNOWN and call.finish is None and not _had_begun(call):
        return Kind.UNKNOWN  # it failed with words that no rule knows
    # The ending comes first: a cut stream also shows thinking and no action.
    if ending in _DECISIVE:
        return _DECISIVE[ending]
    if ending is Ending.TOOL:
        return Kind.OK
    visible = was_visible(call)
    if visible is None and is_diagnosis(reported_kind):
        visible = False
    if ending is Ending.LIMIT:
        return Kind.REASONING_EXHAUSTED if visible is False else Kind.TRUNCATED
    if ending is Ending.OTHER and visible is not True:
        return Kind.UNKNOWN if visible is None else Kind.PROVIDER_ERROR
    if visible:
        return Kind.OK
    if ending is None:
        return _judge_without_ending(call, visible)
    return Kind.OK if visible is None else _judge_blank(call)


def _judge_failure(call: Facts, reported_kind: Kind, ending: Ending | None) -> Kind:
    if reported_kind is Kind.TRUNCATED and was_visible(call) is False:
        return Kind.REASONING_EXHAUSTED
    if reported_kind is Kind.NETWORK_ERROR and _had_begun(call):
        return Kind.PREMATURE_END
    if call.is_weak and ending in (Ending.BLOCKED, Ending.OVERFLOW, Ending.CANCELLED):
        return _DECISIVE[ending]
    return reported_kind


def _had_begun(call: Facts) -> bool:
    """Whether part of a reply arrived, and its end did not."""
    return call.finish_absent and bool(call.reasoning or call.text or call.thought)


def _judge_blank(call: Facts) -> Kind:
    if call.reasoning or call.thought:
        return Kind.REASONING_ONLY
    if call.reasoning is None and call.thought is None:
        if call.output is not None:
            return Kind.REASONING_ONLY if call.output > STRAY_TOKENS else Kind.EMPTY_RESPONSE
        if call.reported_kind in (Kind.REASONING_ONLY, Kind.REASONING_EXHAUSTED):
            return Kind.REASONING_ONLY
    return Kind.EMPTY_RESPONSE


def _judge_without_ending(call: Facts, visible: bool | None) -> Kind:
    """With no finish reason on record, a blank reply cannot be told from a cut stream."""
    if call.reported_kind is Kind.EMPTY_RESPONSE and call.reasoning:
        return Kind.REASONING_ONLY
    if call.reported_kind is not None and is_diagnosis(call.reported_kind):
        return call.reported_kind
    if visible is False and call.reported_kind is Kind.OK and _judge_blank(call) is Kind.EMPTY_RESPONSE:
        return Kind.EMPTY_RESPONSE
    if visible is None and (call.reported_kind is Kind.OK or call.output):
        return Kind.OK
    return Kind.UNKNOWN


_FAILURES = {
    Kind.RATE_LIMITED: "the provider asked it to slow down",
    Kind.QUOTA_EXHAUSTED: "the account's quota or credit is spent",
    Kind.AUTH_ERROR: "the provider refused the key or login",
    Kind.PROVIDER_ERROR: "the provider failed",
    Kind.NETWORK_ERROR: "the provider could not be reached",
    Kind.REQUEST_ERROR: "the provider rejected the request as invalid",
    Kind.REFUSED: "stopped by the provider's policy",
    Kind.CANCELLED: "stopped by the user",
    Kind.UNKNOWN: "the sources do not show how it went",
    Kind.COMPACTION: "the harness summarised the context",
    Kind.PROCESS_EXIT: "the process ended unasked",
    Kind.CONTEXT_SAMPLE: "",
}
_SHOWN_BY_NEXT_REQUEST = {
    Kind.CONTEXT_RESET: "the next request began with a fresh history",
    Kind.COMPACTION: "the next request held a much shorter history",
}
_RESET_CAUSES = {
    ResetCause.STUCK: "by the harness, which took the model to be stuck",
    ResetCause.FULL: "by the harness, because the context was full",
    ResetCause.REQUESTED: "by the harness, on request or on schedule",
    None: "by the harness",
}


def explain(call: Facts, kind: Kind) -> str:
    """The reason in plain words. It holds numbers from the sources, but none of their text."""
    if call.reason is not None:
        return call.reason
    if kind is OK:
        return _explain_ok(call)
    if call.on_wire and kind in _SHOWN_BY_NEXT_REQUEST and call.cause is None:
        return _SHOWN_BY_NEXT_REQUEST[kind]
    if kind is Kind.UNKNOWN and call.reported_kind is kind:
        return "it failed, in words that no rule knows"
    if kind in _FAILURES:
        return _FAILURES[kind] + (f" (HTTP {call.status})" if call.status and call.status >= 400 else "")
    if kind is Kind.CONTEXT_RESET:
        return _RESET_CAUSES[call.cause]
    if kind is Kind.CONTEXT_OVERFLOW:
        size = f"a prompt of {call.prompt:,} tokens" if call.prompt else "the prompt"
        if call.output_allowance:
            size += f" with {call.output_allowance:,} more kept for the reply"
        return f"{size} does not fit " + (f"in {call.window:,}" if call.window else "the window")
    return _explain_shortfall(call, kind)


def _explain_ok(call: Facts) -> str:
    prompt, output = call.prompt, call.output
    if prompt:
        sizes = f"{prompt:,} in, {grouped(output)} out" if output else f"{prompt:,} in"
    else:
        sizes = f"{output:,} out" if output else ""
    if call.tools:
        return f"{sizes}, {_tool_calls(call.tools)}" if sizes else _tool_calls(call.tools)
    if call.status_only:
        return f"the provider answered with HTTP {call.status}"
    return sizes or ("the harness says that it succeeded" if call.reported_kind else "it answered")


@lru_cache(maxsize=64)
def _tool_calls(count: int) -> str:
    return counted(count, "tool call")


def _explain_shortfall(call: Facts, kind: Kind) -> str:
    thinking = f"{call.reasoning:,} reasoning tokens" if call.reasoning else None
    if kind is Kind.PREMATURE_END:
        how = "no finish reason" if call.has_ending else "the stream broke off before its end"
        return f"{thinking}, {how}" if thinking else how
    what = {
        Kind.REASONING_ONLY: f"{thinking or 'reasoning'}, then no text and no tool call",
        Kind.REASONING_EXHAUSTED: f"hit the output limit with only {thinking or 'reasoning'}",
        Kind.EMPTY_RESPONSE: "finished with nothing",
        Kind.TRUNCATED: "the answer hit the output limit",
    }[kind]
    return what if call.has_ending else f"{what}, the harness says"


def _only_lacks_text(call: Facts) -> bool:
    return call.reported_kind in (None, OK) and not (call.reasoning or call.thought) and call.tools is None


def to_event(call: Facts, kind: Kind, time: float | None) -> Event:
    awaits_tool = bool(call.tools) and call.tool_digest is None and call.has_ending
    # In the order of the fields, because naming twenty arguments doubles the time that this takes.
    return Event(
        kind,
        explain(call, kind),
        time,
        call.turn,
        call.evidence,
        call.session,
        call.subagent,
        call.is_summary,
        call.prompt or call.gauge,
        call.output,
        call.reasoning,
        call.window,
        call.model,
        call.finish,
        call.tool_digest,
        call.by_turnwatch,
        call.cause,
        awaits_tool,
        call.status,
        call.last_error,
        call.proof,
        call.is_separate,
        call.output_allowance,
        call.size_is_inferred,
        call.reported_kind is kind and kind is Kind.UNKNOWN and not call.on_wire,
        None if call.reply_sum is None else f"{call.reply_sum:x}",
        call.tokens_after,
        call.tool_names,
        call.duration_s if call.duration_s is None or call.is_call else None,
        call.cached,
        call.setup,
        call.answered_digest,
        call.makeup,
        call.added,
        call.cost_usd,
        # The first test spares good calls the slow look-up of an enum's member.
        kind is not OK and kind is Kind.REASONING_ONLY and _only_lacks_text(call),
    )
