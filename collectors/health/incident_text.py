"""What each incident says: a summary of what happened, and the next step."""

from collections.abc import Sequence
from math import inf

from collectors.health.errors import said_of
from collectors.health.repetition import TURNS
from collectors.model.events import Event, IncidentKind, Kind
from collectors.model.phrases import counted, duration, listed, sentence

_MOST_FOR_THE_REPLY = 0.9
ADVICE = {
    IncidentKind.FALSE_RESET: "Retry on a missing finish reason; do not reset.",
    IncidentKind.REASONING_LOOP: "Reset the context: a retry sends the same prompt.",
    IncidentKind.DEATH_LOOP: "Reset it locally: a retry, a summary or a fork sends the same prompt.",
    IncidentKind.RESET_LOOP: "Something that survives the reset is too big, such as its notes. Prune that.",
    IncidentKind.CRASH_LOOP: "Read the error log and fix the cause; a reset helps only if the session is it.",
    IncidentKind.TOOL_LOOP: "Look at what it is trying to do, or reset it.",
    IncidentKind.COMPACTION_LOOP: "Reset the context: summarising no longer makes it smaller.",
    IncidentKind.POISONED_SESSION: "Reset it: a retry sends the same history.",
    IncidentKind.OUTAGE: "Read the error, and check the provider; a reset will not help.",
    IncidentKind.RUNAWAY: "Look at what it is doing, and stop it if that is not wanted.",
    IncidentKind.STALL: "Look at the log and the process.",
    IncidentKind.NOTES_OVERFLOW: "Prune the notes: they are loaded again after every reset.",
}
_DURING_AN_OUTAGE = {
    Kind.QUOTA_EXHAUSTED: "Add credit, or wait for the limit to lift; a reset will not help.",
    Kind.AUTH_ERROR: "Renew the key or log in again; a reset will not help.",
    Kind.RATE_LIMITED: "Slow it down, or wait for the limit to lift; a reset will not help.",
    Kind.PROVIDER_ERROR: "Wait for the provider, or change to another; a reset will not help.",
    Kind.NETWORK_ERROR: "Check the network and the provider's address; a reset will not help.",
    Kind.PREMATURE_END: "Check the provider and any proxy, and whether the prompt is at the model's limit.",
    Kind.REQUEST_ERROR: "Check the model's name and the request's settings against the error.",
    Kind.REFUSED: "Look at what it sends: the provider's policy stops every call.",
    Kind.CONTEXT_OVERFLOW: "Look at what every prompt has in common: none of them fits.",
}


def advice_on(kind: IncidentKind, events: Sequence[Event]) -> str:
    if kind is IncidentKind.OUTAGE:
        return _DURING_AN_OUTAGE.get(events[-1].kind, ADVICE[kind])
    is_overflow = kind is IncidentKind.DEATH_LOOP
    return (advice_on_allowance(events[-1]) if is_overflow else None) or ADVICE[kind]


def advice_on_allowance(overflow: Event) -> str | None:
    """None unless the prompt would fit, but for the room that is kept for the reply."""
    prompt, allowance, window = overflow.prompt_tokens, overflow.output_allowance, overflow.window
    if not (prompt and allowance and window) or prompt >= window:
        return None
    advice = f"Lower the output allowance (max_tokens) from {allowance:,} to {window - prompt:,} or less"
    return f"{advice}; a reset will not help." if reset_cannot_help(overflow) else f"{advice}, or reset it."


def reset_cannot_help(overflow: Event) -> bool:
    """The room that is kept for the reply leaves next to none for a prompt."""
    return (overflow.output_allowance or 0) > (overflow.window or inf) * _MOST_FOR_THE_REPLY


def false_reset(cuts: Sequence[Event]) -> str:
    were = "was" if len(cuts) == 1 else "were"
    details = filter(None, (_reasoning_spent(cuts), "no finish reason"))
    streams = sentence(counted(len(cuts), "stream"))
    return f"{streams} {were} cut ({', '.join(details)}); the model was not stuck."


def reasoning_loop(calls: Sequence[Event]) -> str:
    exhausted = all(call.kind is Kind.REASONING_EXHAUSTED for call in calls)
    what = "spent the whole output limit on reasoning" if exhausted else "held only reasoning"
    spent = _reasoning_spent(calls)
    return f"{sentence(counted(len(calls), 'reply', 'replies'))} in a row {what}" + (
        f" ({spent})." if spent else "."
    )


def death_loop(calls: Sequence[Event], count: int = 0) -> str:
    last = calls[-1]
    sizes = ""
    if last.prompt_tokens:
        sizes = f" ({last.prompt_tokens:,} tokens" + (f" against {last.window:,})" if last.window else ")")
    if last.prompt_tokens and last.output_allowance:
        sizes = sizes.replace(" tokens", f" tokens and {last.output_allowance:,} for the reply")
    prompts = sentence(counted(count or len(calls), "prompt"))
    return f"{prompts} in a row did not fit{sizes}."


def poisoned_session(calls: Sequence[Event]) -> str:
    requests = sentence(counted(len(calls), "request"))
    return f"{requests} in a row were rejected in the same words.{said_of(calls[-1])}"


def outage(count: int, span_s: float | None, last: Event) -> str:
    over = f" over {duration(span_s)}" if span_s else ""
    return (
        f"{sentence(counted(count, 'call'))} in a row failed{over}; the last: {last.reason}.{said_of(last)}"
    )


def same_replies(turns: int, tokens: int) -> str:
    return f"{turns} turns in a row ended in the same reply; the last {TURNS} spent {tokens:,} tokens."


def overspending(tokens: int, limit: int) -> str:
    return f"It spent {tokens:,} tokens within an hour, over its limit of {limit:,}."


def same_tool_each_turn(turns: int) -> str:
    return f"The same tool call gave the same result in {turns} successive turns."


def reset_loop(resets: Sequence[Event]) -> str:
    return f"{sentence(counted(len(resets), 'reset'))} with no good call between them."


def crash_loop(exits: Sequence[Event], last_error: str | None) -> str:
    span = duration((exits[-1].time or 0) - (exits[0].time or 0) + 1)
    why = (
        f"Last error: {last_error}"
        if last_error
        else f"{sentence(exits[-1].reason)}, and no error was logged."
    )
    return f"{sentence(counted(len(exits), 'exit'))} within {span}. {why}"


def tool_loop(calls: Sequence[Event]) -> str:
    return f"The same tool call gave the same result {counted(len(calls), 'time')} in a row."


def compaction_loop(compactions: Sequence[Event]) -> str:
    return f"{sentence(counted(len(compactions), 'compaction'))} in a row freed nothing."


def _reasoning_spent(calls: Sequence[Event]) -> str | None:
    if not all(call.reasoning_tokens for call in calls):
        return None
    return f"{listed([f'{call.reasoning_tokens:,}' for call in calls])} reasoning tokens"
