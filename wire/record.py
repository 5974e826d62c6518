"""One attempt, as the journal keeps it: counts and verdicts under names that turnwatch's reader knows."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct

from collectors.correlate.classify import classify
from collectors.model.events import Kind
from collectors.model.observation import Draft
from collectors.model.text import one_line
from collectors.profiles.rules import Rules
from collectors.profiles.wording import Wording, kind_of_status
from wire.tally import Tally

_NAME_CHARS = 100


class Break(StrEnum):
    """How an attempt stopped short."""

    CLOSED = "closed"  # cleanly, between two frames
    TORN = "torn"
    SILENT = "silent"
    NO_REPLY = "no_reply"
    LEFT = "left"  # the client hung up, or the guard was stopped


@dataclass(slots=True)
class Attempt:
    number: int
    api: str
    model_asked: str | None
    started_at: float
    tally: Tally
    status: int | None = None
    understood: bool = True
    broke: Break | None = None
    retried: bool = False


class CallRecord(Struct, frozen=True):
    ended_at: str
    started_at: str
    outcome: str
    finish_reason: str | None
    attempt: int
    retried: bool
    broke: str | None
    api: str
    model: str | None
    response_id: str | None
    http_status: int | None
    prompt_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None
    context_window: int | None
    text_chars: int
    reasoning_chars: int
    has_reasoning: bool
    tool_calls: int


def record_of(attempt: Attempt, ended_at: float, rules: Rules) -> CallRecord:
    tally, call = attempt.tally, _observation(attempt, rules)
    return CallRecord(
        ended_at=_stamp(ended_at),
        started_at=_stamp(attempt.started_at),
        # A reader cannot trust an empty column before it has seen it filled, so the verdict is spelt out.
        outcome=classify(call).value,
        finish_reason=_name(tally.finish_reason),
        attempt=attempt.number,
        retried=attempt.retried,
        broke=attempt.broke and attempt.broke.value,
        api=attempt.api,
        model=_name(tally.model or attempt.model_asked),
        response_id=_name(tally.response_id),
        http_status=attempt.status,
        prompt_tokens=call.prompt,
        cached_tokens=tally.cached_tokens,
        output_tokens=tally.output_tokens,
        reasoning_tokens=tally.reasoning_tokens,
        context_window=call.window,
        text_chars=tally.text_chars,
        reasoning_chars=tally.reasoning_chars,
        has_reasoning=tally.has_reasoning,
        tool_calls=tally.tool_calls,
    )


def _observation(attempt: Attempt, rules: Rules) -> Draft:
    tally, status = attempt.tally, attempt.status or 0
    call = Draft(
        finish=tally.finish_reason,
        prompt=tally.prompt_tokens,
        output=tally.output_tokens,
        reasoning=tally.reasoning_tokens,
        thought=tally.has_reasoning,
        text=tally.text_chars,
        tools=tally.tool_calls,
    )
    if tally.error is not None or status >= 400:
        # An error can quote the prompt or the key, so it is judged here and only the verdict is kept.
        Wording(f"API error: {tally.error or ''}", rules).read_into(call, about_model=True, about_other=False)
        if status >= 400 and (call.reported_kind is None or call.is_weak):
            call.reported_kind = kind_of_status(status)
        if call.reported_kind is None or not call.is_call:
            call.reported_kind = Kind.PROVIDER_ERROR
    elif attempt.broke is not None:
        reported_kinds = {Break.LEFT: Kind.CANCELLED, Break.NO_REPLY: Kind.NETWORK_ERROR}
        call.reported_kind = reported_kinds.get(attempt.broke, Kind.PREMATURE_END)
    return call


def _stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


def _name(text: str | None) -> str | None:
    return one_line(text, _NAME_CHARS) if text else None
