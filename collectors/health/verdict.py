"""Is it healthy, why not, and what to do."""

from collections.abc import Sequence

from msgspec import structs

from collectors.health.errors import said_of
from collectors.health.incident_text import advice_on_allowance
from collectors.health.suspicions import (
    possible_truncation,
    suspected_loop,
    suspected_overflow,
    suspected_shared_history,
)
from collectors.health.tracker import Health
from collectors.model.events import FAILED, Event, Incident, IncidentKind, Kind
from collectors.model.phrases import clock, counted, duration, percent, sentence
from collectors.model.run_advice import in_a_shell
from collectors.model.text import one_line
from collectors.model.views import (
    CRITICAL_SHARE,
    RECORDS_ROLE,
    WARN_SHARE,
    ContextView,
    ProcessView,
    SourceState,
    SourceView,
    Status,
    Verdict,
)

RECENT_S = 3600.0
# The first that is open is the one to name: a reset loop explains the death loop inside it.
_WORST_FIRST = (
    IncidentKind.CRASH_LOOP,
    IncidentKind.RESET_LOOP,
    IncidentKind.DEATH_LOOP,
    IncidentKind.POISONED_SESSION,
    IncidentKind.REASONING_LOOP,
    IncidentKind.OUTAGE,
    IncidentKind.COMPACTION_LOOP,
    IncidentKind.TOOL_LOOP,
    IncidentKind.RUNAWAY,
    IncidentKind.STALL,
    IncidentKind.FALSE_RESET,
    IncidentKind.NOTES_OVERFLOW,
)
_CURED_BY_RESET = (
    IncidentKind.DEATH_LOOP,
    IncidentKind.REASONING_LOOP,
    IncidentKind.TOOL_LOOP,
    IncidentKind.POISONED_SESSION,
)
_AFTER_A_USELESS_RESET = (
    "See that it clears the file that holds the session, and shorten what the agent loads on waking."
)
_MILD = frozenset({IncidentKind.FALSE_RESET, IncidentKind.NOTES_OVERFLOW})
_NEEDS_A_PERSON = {
    Kind.QUOTA_EXHAUSTED: (
        "Out of quota",
        "Add credit, or wait for the limit to lift; a reset will not help.",
    ),
    Kind.AUTH_ERROR: ("Login refused", "Renew the key or log in again; a reset will not help."),
}
_WHILE_FAILING = {
    Kind.PREMATURE_END: "Retry; the model is not stuck, so do not reset.",
    Kind.CONTEXT_OVERFLOW: "If it fails again, reset it: the prompt will not shrink by itself.",
    Kind.REASONING_ONLY: "Retry once; three in a row is a loop.",
    Kind.REASONING_EXHAUSTED: "Retry once; three in a row is a loop.",
    Kind.RATE_LIMITED: "Wait and retry; do not reset.",
    Kind.PROVIDER_ERROR: "Wait and retry; do not reset.",
    Kind.NETWORK_ERROR: "Check the network and the provider's address.",
    Kind.REQUEST_ERROR: "The same request will fail again: correct it, or reset if the history is at fault.",
}
_WENT_ON_S = 1800.0  # the agent wrote other things for this long after its last failure
_ONLY_FAILURES = "Its files show only failures, so it may have worked since."
_DOWN = ("stopped", "errored")


def verdict_of(
    health: Health,
    incidents: Sequence[Incident],
    context: ContextView,
    process: ProcessView | None,
    sources: Sequence[SourceView],
    *,
    last_record_at: float | None,
    now: float,
) -> Verdict:
    verdict = _judged(health, incidents, context, process, sources, last_record_at, now)
    if health.shows_only_failures and not (_of_process(process) or _is_blind(sources)):
        verdict = _with_only_failures(verdict, health, last_record_at, now)
    lacks_facts = verdict.status is Status.UNKNOWN and not (health.sessions_are_real or _is_blind(sources))
    if not lacks_facts or any(source.role == RECORDS_ROLE for source in sources):
        return verdict
    line = (process and process.run_line) or in_a_shell(["COMMAND"])
    return structs.replace(verdict, advice=f"{verdict.advice} To see every call, start it so: {line}".strip())


def _judged(
    health: Health,
    incidents: Sequence[Incident],
    context: ContextView,
    process: ProcessView | None,
    sources: Sequence[SourceView],
    last_record_at: float | None,
    now: float,
) -> Verdict:
    opened = sorted((one for one in incidents if one.open), key=_mildness)
    if opened and not _mildness(opened[0])[0]:
        return _unless_just_reset(_of_incident(opened[0], Status.CRITICAL, now), health, now)
    failures = max(health.session.failures, health.failing.run, key=lambda run: run.count)
    urgent = _of_process(process) or (_of_account(failures.last[-1], now) if failures.count else None)
    if urgent is not None:
        return urgent
    if opened:
        return _unless_just_reset(_of_incident(opened[0], Status.WARNING, now), health, now)
    if suspected := suspected_loop(health.guessed_overflows) or suspected_shared_history(health.failing):
        return suspected
    if unrecorded := [
        one for one in sources if one.role == RECORDS_ROLE and one.state is SourceState.UNREADABLE
    ]:
        return Verdict(Status.WARNING, "Not recorded.", f"{sentence(unrecorded[0].detail)}.")
    if not health.has_calls or _is_blind(sources):
        return _of_sources(sources)
    present = (
        suspected_overflow(health.session, context)
        or (_of_failures(failures.last, failures.count) if health.session.overflows.count else None)
        or _of_context(context)
        or (_of_failures(failures.last, failures.count) if failures.count else None)
    )
    if present is not None:
        return present
    if (truncation := possible_truncation(health.session, now)) is not None:
        return truncation
    if health.last_ok is None:
        advice = "Log each call's finish reason and token counts."
        return Verdict(Status.UNKNOWN, "Health unknown.", "Calls were made, but not how they went.", advice)
    return _of_calm(health.last_ok, incidents[-1] if incidents else None, last_record_at, now)


def _with_only_failures(
    verdict: Verdict, health: Health, last_record_at: float | None, now: float
) -> Verdict:
    """No good call would show, so nothing can be said of the time since the last failure."""
    failures, incident = health.session.failures, verdict.incident
    if (
        not failures.count
        or verdict.is_suspicion
        or (incident is not None and incident.kind is IncidentKind.CRASH_LOOP)
    ):
        return verdict
    last = failures.last[-1]
    went_on = last.time is not None and (last_record_at or 0) - last.time > _WENT_ON_S
    if incident is not None:
        headline = f"{incident.title}{_at(incident.start, now)}."
        detail = verdict.detail if incident.doubt else f"{verdict.detail} {_ONLY_FAILURES}"
        is_past = went_on or (incident.kind is IncidentKind.OUTAGE and now - (last.time or now) > RECENT_S)
        status = Status.WARNING if is_past else verdict.status
        return structs.replace(verdict, status=status, headline=headline, detail=detail)
    count = counted(
        max(sum(count for kind, count in health.counts.items() if kind in FAILED), failures.count),
        "failed call",
    )
    cause = f"{last.kind.words} ({last.reason}).{said_of(last)}"
    detail = f"{sentence(count)}, the last{_at(last.time, now)}: {cause} {_ONLY_FAILURES}"
    if went_on or now - (last.time or last_record_at or now) > RECENT_S:
        return Verdict(
            Status.UNKNOWN,
            "Only failures are on record.",
            detail,
            "Log good calls too: see `turnwatch doctor`.",
        )
    is_named = last.kind in _NEEDS_A_PERSON or not verdict.headline.startswith("The last")
    return structs.replace(
        verdict, headline=verdict.headline if is_named else "Only failures are on record.", detail=detail
    )


def _mildness(incident: Incident) -> tuple[bool, int]:
    return incident.kind in _MILD or incident.doubt is not None, _WORST_FIRST.index(incident.kind)


def _at(moment: float | None, now: float, word: str = "at") -> str:
    return "" if moment is None else f" {word} {clock(moment, now)}"


def _of_incident(incident: Incident, status: Status, now: float) -> Verdict:
    lasting = incident.open and incident.kind is not IncidentKind.FALSE_RESET
    headline = f"{incident.title}{_at(incident.start, now, 'since' if lasting else 'at')}."
    return Verdict(status, headline, incident.summary, incident.advice, incident)


def _unless_just_reset(verdict: Verdict, health: Health, now: float) -> Verdict:
    """A loop stays open until a good call, and "reset it" is bad advice once it has been reset."""
    incident, session, last = verdict.incident, health.session, health.last_event
    if incident is None or last is None or incident.kind not in _CURED_BY_RESET:
        return verdict
    if last.kind is Kind.CONTEXT_RESET:
        return structs.replace(verdict, advice=f"It was reset{_at(last.time, now)}; wait for its next call.")
    if not (session.resets.count and session.failures.count):
        return verdict
    said = f"The reset{_at(session.resets.last[-1].time, now)} did not help."
    return structs.replace(verdict, advice=f"{said} {_AFTER_A_USELESS_RESET}")


def _of_process(process: ProcessView | None) -> Verdict | None:
    if process is None or process.state not in _DOWN:
        return None
    if process.state == "errored":
        detail = "PM2 gave up restarting it."
        return Verdict(Status.CRITICAL, "Not running.", detail, "Read the error log, then start it again.")
    return Verdict(Status.WARNING, "Stopped.", "PM2 is not running it.", "Start it if it should be at work.")


def _of_account(call: Event, now: float) -> Verdict | None:
    if call.kind not in _NEEDS_A_PERSON:
        return None
    headline, advice = _NEEDS_A_PERSON[call.kind]
    return Verdict(
        Status.CRITICAL,
        f"{headline}{_at(call.time, now)}.",
        f"{sentence(call.reason)}.{said_of(call)}",
        advice,
    )


def _is_blind(sources: Sequence[SourceView]) -> bool:
    """What was read before says nothing of the present once every file is gone or shut."""
    own = [source for source in sources if source.role != "pm2.log"]
    return bool(own) and all(one.state in (SourceState.MISSING, SourceState.UNREADABLE) for one in own)


def _of_sources(sources: Sequence[SourceView]) -> Verdict:
    advice = "Run `turnwatch doctor` to see what was read."
    if not sources:
        return Verdict(Status.UNKNOWN, "Nothing to read.", "No log or journal was found for it.", advice)
    for state in (
        SourceState.UNREADABLE,
        SourceState.NOT_UNDERSTOOD,
        SourceState.MISSING,
        SourceState.DAMAGED,
    ):
        for source in sources:
            if source.state is state and source.role != "pm2.log":
                name = one_line(source.path.rpartition("/")[2], 60)
                return Verdict(
                    Status.UNKNOWN, "Health unknown.", f"{name} is {state}: {source.detail}.", advice
                )
    return Verdict(Status.UNKNOWN, "No model calls yet.", "Nothing in its files shows one so far.")


def _of_context(context: ContextView) -> Verdict | None:
    share = context.share
    if share is None or share < WARN_SHARE:
        return None
    when = f" At this rate it fills in about {duration(context.full_in_s)}." if context.full_in_s else ""
    assumed = ", if the window is the model's usual one" if context.is_window_assumed else ""
    about = "About " if context.estimated else ""
    detail = f"{about}{context.tokens:,} of {context.window:,} tokens{assumed}.{when}"
    if share >= CRITICAL_SHARE and not context.is_window_assumed:
        return Verdict(Status.CRITICAL, f"Context {percent(share)} full.", detail, "Compact or reset it now.")
    advice = "Have it save its notes; plan a compaction or a reset."
    return Verdict(Status.WARNING, f"Context {percent(share)} full.", detail, advice)


def _of_failures(last: Sequence[Event], count: int) -> Verdict | None:
    call = last[-1]
    if call.kind is Kind.CANCELLED:
        return None
    headline = "The last call failed." if count == 1 else f"The last {counted(count, 'call')} failed."
    what = sentence(call.reason) if call.is_error else f"{sentence(call.kind.words)}: {call.reason}"
    detail = f"{what}.{said_of(call)}"
    return Verdict(
        Status.WARNING, headline, detail, advice_on_allowance(call) or _WHILE_FAILING.get(call.kind, "Retry.")
    )


def _of_calm(last_ok: Event, incident: Incident | None, last_record_at: float | None, now: float) -> Verdict:
    detail = f"The last good call was{_at(last_ok.time, now)}." if last_ok.time else "The last call was good."
    if incident is None:
        quiet = last_record_at is not None and now - last_record_at > RECENT_S
        return Verdict(Status.HEALTHY, "Healthy when last heard from." if quiet else "Healthy.", detail)
    past = _of_incident(incident, Status.HEALTHY, now)
    if incident.kind is IncidentKind.FALSE_RESET:  # the harness will do it again
        recent = incident.start is None or now - incident.start < RECENT_S
        return Verdict(
            Status.WARNING if recent else Status.HEALTHY, past.headline, past.detail, past.advice, incident
        )
    return Verdict(Status.HEALTHY, f"Healthy again. {past.headline}", past.detail, "", incident)
