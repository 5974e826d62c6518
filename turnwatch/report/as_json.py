"""The JSON forms. Fields may be added; none is removed or changes its meaning."""

import json
from datetime import UTC, datetime
from typing import Any

from msgspec import structs

from breaker.views import Protection
from collectors.handover.reset_impact import ResetImpact
from collectors.health.reset_history import Handover
from collectors.model.events import Event, Evidence, Incident, Proof
from collectors.model.turn import Turn
from collectors.model.views import AgentView, ContextView
from turnwatch.report.account import Account

SCHEMA = 1
Json = dict[str, Any]


def dumps(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent)


def iso(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def event_json(agent: str, event: Event) -> Json:
    return {
        "agent": agent,
        "kind": event.kind.value,
        "time": iso(event.time),
        "turn": event.turn,
        "reason": event.reason,
        "evidence": [_evidence(one) for one in event.evidence],
        "session": event.session,
        "model": event.model,
        "finish_reason": event.finish_reason,
        "prompt_tokens": event.prompt_tokens,
        "output_tokens": event.output_tokens,
        "reasoning_tokens": event.reasoning_tokens,
        "proof": (event.proof or _proof_by_evidence(event)).value,
        "tools": list(event.tools or ()),
        "duration_s": event.duration_s,
        "cached_tokens": event.cached_tokens,
    }


def _proof_by_evidence(event: Event) -> Proof:
    """For an event that was stored in format 1."""
    is_recorded = any(one.table is not None or one.path.endswith(".jsonl") for one in event.evidence)
    return Proof.OBSERVED if is_recorded or event.by_turnwatch else Proof.LOGGED


def health_json(view: AgentView) -> Json:
    verdict = view.verdict
    return {
        "name": view.name,
        "status": verdict.status.value,
        "verdict": f"{verdict.headline} {verdict.detail}",
        "advice": verdict.advice or None,
        "context": _context(view.context),
        "last_ok": iso(view.last_ok.time) if view.last_ok else None,
    }


def protection_json(protection: Protection) -> Json:
    return {"protected": protection.is_protected, "why": protection.why}


def agent_json(account: Account) -> Json:
    view, digest = account.view, account.digest
    return health_json(view) | {
        "counts": {kind.value: count for kind, count in digest.counts.most_common()},
        "incidents": [_incident(one) for one in view.incidents if digest.span.overlaps(one)],
        "failed_call_tokens": {"prompt": digest.wasted_prompt, "output": digest.wasted_output},
        "retries": {
            kind.value: {"cured": digest.cured[kind], "tried": tried}
            for kind, tried in digest.retried.items()
        },
        "handovers": [_handover(one) for one in account.handovers],
        "losses": [{"time": iso(one.time), "text": one.text, "configured": one.ok} for one in account.losses],
        "stakes": _reset_impact(account.reset_impact)
        if account.reset_impact and account.reset_impact.looked
        else None,
        "sources": [
            {"path": one.path, "role": one.role, "state": one.state.value, "detail": one.detail or None}
            for one in view.sources
        ],
    }


def turn_json(agent: str, turn: Turn) -> Json:
    return {
        "agent": agent,
        "turn": turn.attempts[0].event.turn if turn.from_logs else turn.number,
        "session": turn.session,
        "source": "logs" if turn.from_logs else "journal",
        "numbered_by_place": turn.by_place,
        "earlier_with_this_number": turn.namesakes,
        "attempts_left_out": turn.left_out,
        "prompt": turn.prompt,
        "attempts": [
            event_json(agent, one.event)
            | {"text": one.text, "reasoning": one.reasoning, "error": one.error}
            | {"tools": [structs.asdict(tool) for tool in one.tools]}
            for one in turn.attempts
        ],
    }


def _handover(handover: Handover) -> Json:
    reset = handover.reset
    return {
        "time": iso(reset.time),
        "by": "turnwatch" if reset.by_turnwatch else "harness",
        "cause": reset.cause,
        "reason": reset.reason,
        "judgement": handover.judgement.value,
        "grounds": handover.grounds,
        "tokens_before": handover.tokens_before,
        "rejected_tokens": handover.rejected_before,
        "window": handover.window,
        "woke_tokens": handover.woke_tokens,
        "creeping": handover.creeping,
        "last_committed_turn": handover.last_good.turn if handover.last_good else None,
        "recovered": handover.recovered is not None,
        "recovery_seconds": None if handover.recovery_s is None else round(handover.recovery_s, 3),
        "evidence": [one.where for one in reset.evidence],
    }


def _reset_impact(reset_impact: ResetImpact) -> Json:
    trees = [
        {"path": str(one.path), "uncommitted": one.uncommitted, "trouble": one.trouble}
        for one in reset_impact.trees or ()
    ]
    return {
        "git": None if reset_impact.trees is None else trees,
        "notes_saved": iso(reset_impact.notes_saved_at),
        "other_processes": None if reset_impact.others is None else dict(reset_impact.others),
        "journal": {"path": str(reset_impact.journal), "bytes": reset_impact.journal_bytes}
        if reset_impact.journal
        else None,
    }


def _context(context: ContextView) -> Json:
    return {
        "tokens": context.tokens,
        "window": context.window,
        "window_source": context.window_source,
        "estimated": context.estimated,
        "rejected_tokens": context.rejected_tokens,
        "parts": structs.asdict(context.parts) if context.parts else None,
        "largest": [{"what": one.what, "turn": one.turn, "bytes": one.bytes} for one in context.largest],
    }


def _incident(incident: Incident) -> Json:
    return {
        "kind": incident.kind.value,
        "start": iso(incident.start),
        "end": iso(incident.end),
        "open": incident.open,
        "summary": incident.summary,
        "advice": incident.advice,
        "suspected": incident.doubt is not None,
        "evidence": [one.where for event in incident.events for one in event.evidence],
    }


def _evidence(evidence: Evidence) -> Json:
    place = (
        {"line": evidence.line} if evidence.table is None else {"table": evidence.table, "row": evidence.row}
    )
    return {"path": evidence.path, **place, "text": evidence.text}
