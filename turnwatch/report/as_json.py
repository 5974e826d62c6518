"""The JSON forms. Fields may be added; none is removed or changes its meaning."""

import json
from datetime import UTC, datetime
from typing import Any

from collectors.events import Event, Evidence, Incident
from collectors.snapshot import AgentView, ContextView
from turnwatch.report.digest import Digest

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
    }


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


def agent_json(view: AgentView, digest: Digest) -> Json:
    return health_json(view) | {
        "counts": {kind.value: count for kind, count in digest.counts.most_common()},
        "incidents": [_incident(one) for one in view.incidents if digest.span.overlaps(one)],
        "failed_call_tokens": {"prompt": digest.wasted_prompt, "output": digest.wasted_output},
        "retries": {
            kind.value: {"cured": digest.cured[kind], "tried": tried}
            for kind, tried in digest.retried.items()
        },
        "sources": [
            {"path": one.path, "role": one.role, "state": one.state.value, "detail": one.detail or None}
            for one in view.sources
        ],
    }


def _context(context: ContextView) -> Json:
    return {
        "tokens": context.tokens,
        "window": context.window,
        "window_source": context.window_source,
        "estimated": context.estimated,
        "rejected_tokens": context.rejected_tokens,
    }


def _incident(incident: Incident) -> Json:
    return {
        "kind": incident.kind.value,
        "start": iso(incident.start),
        "end": iso(incident.end),
        "open": incident.open,
        "summary": incident.summary,
        "advice": incident.advice,
        "evidence": [one.where for event in incident.events for one in event.evidence],
    }


def _evidence(evidence: Evidence) -> Json:
    place = (
        {"line": evidence.line} if evidence.table is None else {"table": evidence.table, "row": evidence.row}
    )
    return {"path": evidence.path, **place, "text": evidence.text}
