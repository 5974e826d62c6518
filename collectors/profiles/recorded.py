"""Read turnwatch's own record of a call. It was judged on the wire, so nothing is inferred."""

from datetime import datetime

import msgspec

from collectors.model.call_record import CallRecord
from collectors.model.events import FAILED, Kind, Proof
from collectors.model.observation import Boundary, Draft
from collectors.model.profile import Joins, ProfileEntry, Role
from collectors.model.text import mask_secrets, one_line
from collectors.parse.fields import Fields, unpacked
from collectors.parse.timestamps import parse_stamp
from collectors.profiles.votes import Vote

_ENTRY = ProfileEntry(Role.CALL, "turnwatch.call", joins=Joins.NONE)
_TELLING = frozenset({"outcome", "retried", "api", "ended_at"})
_NESTED = ("tools", "makeup")
_SHOWN = (
    "http_status",
    "model",
    "finish_reason",
    "broke",
    "prompt_tokens",
    "output_tokens",
    "reasoning_tokens",
)
_WHY_UNKNOWN = {"lost": "its end was not seen: the process stopped, or the recorder fell behind"}
_STATUS_SAYS_LITTLE = (Kind.REQUEST_ERROR, Kind.RATE_LIMITED, Kind.PROVIDER_ERROR, Kind.AUTH_ERROR)


def vote_on_recorded(fields: Fields) -> Vote | None:
    """None if it is some other record."""
    if not fields.keys() >= _TELLING:
        return None
    given = {name: unpacked(value) if name in _NESTED else value for name, value in fields.items()}
    try:
        record = msgspec.convert(
            {name: value for name, value in given.items() if value is not None}, CallRecord, strict=False
        )
        facts = _facts(record)
    except (msgspec.ValidationError, ValueError):
        return None
    stamp = parse_stamp(record.ended_at)
    return Vote(
        Role.CALL, facts, stamp, names_model=True, template=_ENTRY.id, entry=_ENTRY, excerpt=_told(record)
    )


def _facts(record: CallRecord) -> Draft:
    kind, has_begun = record.outcome, record.http_status == 200
    took_s = _seconds(record.ended_at) - _seconds(record.started_at)
    return Draft(
        on_wire=True,
        proof=Proof.OBSERVED,
        reported_kind=kind,
        # An SDK that is about to retry closes an error unread, and the agent's log may then know more.
        is_weak=kind in _STATUS_SAYS_LITTLE and not record.error,
        reason=_WHY_UNKNOWN.get(record.broke or "", "its reply was not understood")
        if kind is Kind.UNKNOWN
        else None,
        status=record.http_status,
        call_id=record.response_id,
        model=record.model and one_line(record.model, 100),
        window=record.context_window,
        finish=record.finish_reason and one_line(record.finish_reason, 100),
        finish_absent=kind is Kind.PREMATURE_END and record.finish_reason is None,
        prompt=record.prompt_tokens,
        cached=record.cached_tokens,
        output=record.output_tokens,
        reasoning=record.reasoning_tokens,
        thought=record.has_reasoning if has_begun else None,
        text=record.text_chars if has_begun else None,
        tools=record.tool_calls if has_begun else None,
        tool_names=tuple(one_line(name, 60) for name in record.tools) or None,
        duration_s=round(took_s, 3),
        output_allowance=record.output_allowance,
        session=None if record.side_call else record.conversation,
        is_separate=record.conversation is not None and not record.side_call,
        subagent=record.side_call,
        setup=record.setup,
        answered_digest=record.answered,
        reply_sum=int(record.reply, 16) if record.reply and kind not in FAILED else None,
        makeup=record.makeup,
        follows=_boundary(record),
    )


def _boundary(record: CallRecord) -> Boundary | None:
    if record.follows not in (Kind.CONTEXT_RESET, Kind.COMPACTION) or record.follows_since is None:
        return None
    return Boundary(
        record.follows, record.follows_in, _seconds(record.follows_since), record.follows_is_guess
    )


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def _told(record: CallRecord) -> str:
    error = [f'error="{record.error.replace(chr(34), chr(39))}"'] if record.error else []
    facts = [f"{name}={value}" for name in _SHOWN if (value := getattr(record, name)) is not None]
    return one_line(mask_secrets(", ".join([f"outcome={record.outcome}", *error, *facts])), 600)
