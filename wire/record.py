"""Judge one attempt, and make its record."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import structs

from collectors.correlate.classify import classify
from collectors.model.call_record import CallRecord
from collectors.model.events import Kind
from collectors.model.makeup import Makeup
from collectors.model.observation import Draft
from collectors.model.text import one_line
from collectors.profiles.rules import Rules
from collectors.profiles.wording import Wording, kind_of_status
from wire.conversations import Placement
from wire.dialects.shapes import Json
from wire.error_message import without_quotations
from wire.reply import StreamReading
from wire.tally import Tally

_NAME_CHARS = 100
_MOST_TOOLS = 20


class Break(StrEnum):
    """How an attempt stopped short."""

    CLOSED = "closed"  # cleanly, between two frames
    TORN = "torn"
    SILENT = "silent"
    NO_REPLY = "no_reply"
    LEFT = "left"  # the client hung up, or the guard was stopped
    LOST = "lost"  # the tap fell silent, so nobody knows


class Request(NamedTuple):
    body: Json
    placement: Placement
    makeup: Makeup | None


@dataclass(slots=True)
class Attempt:
    number: int
    api: str
    model_asked: str | None
    started_at: float
    tally: Tally
    request: Request | None = None  # None if it was too large to be read, or no JSON
    status: int | None = None
    first_byte_at: float | None = None
    understood: bool = True
    broke: Break | None = None
    retried: bool = False

    def judge_stream(self, reading: StreamReading, *, lasted: bool, silent: bool = False) -> None:
        """`lasted` says whether the connection did, to the end."""
        self.understood = not reading.is_foreign
        if reading.is_cut:
            is_torn = reading.is_torn or not lasted
            self.broke = Break.SILENT if silent else Break.TORN if is_torn else Break.CLOSED

    def judge_body(self, *, is_of_dialect: bool, streams: bool, lasted: bool) -> None:
        if not self.tally.is_complete and (not lasted or (is_of_dialect and streams)):
            self.broke = Break.CLOSED if lasted else Break.TORN
        self.understood = self.tally.is_complete or self.broke is not None


def record_of(attempt: Attempt, ended_at: float, rules: Rules) -> CallRecord:
    tally, call = attempt.tally, _observation(attempt, rules)
    kind, first_byte_at = classify(call), attempt.first_byte_at
    body = attempt.request.body if attempt.request else None
    record = CallRecord(
        ended_at=_stamp(ended_at),
        started_at=_stamp(attempt.started_at),
        outcome=kind,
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
        tools=tuple(one_line(name, _NAME_CHARS) for name in tally.tool_names[:_MOST_TOOLS]),
        first_byte_s=None if first_byte_at is None else round(first_byte_at - attempt.started_at, 3),
        duration_s=round(ended_at - attempt.started_at, 3),
        error=without_quotations(tally.error, body, is_about_a_key=kind is Kind.AUTH_ERROR)
        if tally.error
        else None,
        output_allowance=call.output_allowance,
    )
    return record if attempt.request is None else _with_request(record, attempt.request, attempt.number)


def _with_request(record: CallRecord, request: Request, attempt: int) -> CallRecord:
    placement = request.placement
    record = structs.replace(
        record,
        conversation=placement.conversation,
        setup=placement.setup,
        side_call=placement.is_side,
        answered=placement.answered,
        makeup=request.makeup,
    )
    if (boundary := placement.follows) is None or attempt > 1:
        return record
    return structs.replace(
        record,
        follows=boundary.kind,
        follows_in=boundary.conversation,
        follows_since=_stamp(boundary.since),
        follows_is_guess=boundary.is_guess,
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
        Wording(f"API error: {tally.error or ''}", rules).read_into(call, about_model=True, about_other=False)
        if status >= 400 and (call.reported_kind is None or call.is_weak):
            call.reported_kind = kind_of_status(status)
        if call.reported_kind is None or not call.is_call:
            call.reported_kind = Kind.PROVIDER_ERROR
    elif attempt.broke is Break.LOST or not attempt.understood:
        return Draft(prompt=tally.prompt_tokens)
    elif attempt.broke is not None:
        reported_kinds = {Break.LEFT: Kind.CANCELLED, Break.NO_REPLY: Kind.NETWORK_ERROR}
        call.reported_kind = reported_kinds.get(attempt.broke, Kind.PREMATURE_END)
    return call


def _stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


def _name(text: str | None) -> str | None:
    return one_line(text, _NAME_CHARS) if text else None
