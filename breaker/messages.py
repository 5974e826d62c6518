"""What the breaker says: in its log of actions, in answer to commands, and in alerts."""

import shlex

from breaker.alerts.notice import Level, Notice
from breaker.machine.causes import Cause
from breaker.machine.decide import Finding, Hold, Restraint
from breaker.machine.state import Effect, State
from breaker.machine.strikes import LOOPS
from breaker.reset.jobs import NOUNS
from breaker.reset.plans import can_be_undone, only_restarts
from breaker.settings import BreakerSettings
from breaker.store import Job
from breaker.views import Command, Outcome
from collectors.health.errors import said_of
from collectors.health.proof import Doubt
from collectors.model.events import Event
from collectors.model.phrases import clock, counted, sentence
from collectors.model.text import one_line
from collectors.model.views import AgentView


def held(hold: Hold, hindrance: str | None) -> str:
    cause, restraint = hold.cause, hold.restraint
    if isinstance(restraint, Doubt):
        text = f"Did not reset: {cause.words}, but {restraint.why}. {restraint.remedy}"
    else:
        text = f"Would have reset: {cause.words}, but {restraint}."
        text += f" {hindrance}" if restraint is Restraint.HINDERED and hindrance else ""
    return f"{text} {counted_calls(cause)}".strip()


def suspected(agent: str, hold: Hold, doubt: Doubt) -> Notice:
    cause = hold.cause
    key, body = f"suspected {_call(cause.counted[-1])}", f"{sentence(cause.words)}, but {doubt.why}."
    advice = f"Look before you reset it: the breaker will not. {doubt.remedy}"
    return Notice(
        agent, key, "warning", f"Suspected {cause.title.lower()}", body, cause.tokens, cause.window, advice
    )


def on_arming(view: AgentView) -> str | None:
    if view.last_ok is not None or view.harness is not None or view.reading is not None:
        return None
    return (
        "Its files have never shown a good call, so the breaker will act only on alike failures with no other "
        "work between them, and cannot tell whether a reset helped. `turnwatch doctor` shows what to log."
    )


def counted_calls(cause: Cause) -> str:
    return f"Counted: {'; '.join(map(_call, cause.counted))}." if cause.counted else ""


def proven(cause: Cause) -> str:
    is_streak = cause.kind in LOOPS.values()
    why = " They are separate, new, and of one conversation, with no good call between." if is_streak else ""
    return f"Tripped: {cause.words}.{why} {counted_calls(cause)}".strip()


def _call(event: Event) -> str:
    when = clock(event.time, event.time, seconds=True) if event.time is not None else None
    place = event.evidence[0].short_where if event.evidence else None
    size = f"({event.prompt_tokens:,} tokens)" if event.prompt_tokens else None
    return one_line(" ".join(filter(None, (when, place, size))) or event.kind.words)


def tripped(agent: str, job: Job, cause: Cause, settings: BreakerSettings) -> Notice:
    planned, said = cause.kind is None, said_of(cause.counted[-1]) if cause.counted else ""
    undo = f" {_command('undo', agent)} reverses it." if can_be_undone(settings.reset) else ""
    return Notice(
        agent,
        f"trip {job.id}",
        "info" if planned else "critical",
        cause.title if planned else f"{cause.title}: resetting",
        f"{sentence(cause.words)}.{said} turnwatch is resetting the agent.",
        cause.tokens,
        cause.window,
        f"Nothing to do yet: the next call shows whether it helped.{undo}",
    )


def failed(agent: str, reset_id: str, cause: Cause, outcome: Outcome) -> Notice:
    advice = f"Put that step right, then run {_command('reset', agent)}."
    key = f"failed {reset_id}"
    return Notice(agent, key, "critical", "Reset failed", outcome.summary, cause.tokens, cause.window, advice)


def locked(agent: str, cause: Cause, state: State, settings: BreakerSettings, view: AgentView) -> Notice:
    resets = counted(settings.max_resets_per_hour, "reset")
    futile = state.futile >= settings.max_resets_per_hour
    spent = f"{resets} did not help" if futile else f"the budget of {resets} an hour is spent"
    return Notice(
        agent,
        f"locked {state.locked_at}",
        "critical",
        "Breaker locked",
        f"{sentence(cause.words)}, and {spent}. The breaker is locked and resets no more.",
        cause.tokens,
        cause.window,
        f"{_suspect(settings, view)} Then run {_command('breaker release', agent)}.",
    )


def found(agent: str, finding: Finding, settings: BreakerSettings, view: AgentView) -> Notice:
    before, after = finding.reset.tokens_before, finding.call.prompt_tokens
    key, window = f"{finding.effect} {finding.reset.id}", view.context.window
    if finding.helped:
        sizes = "" if after is None else f", at {after:,} tokens"
        sizes += f" (it was {before:,})" if sizes and before is not None else ""
        if finding.reset.effect is Effect.FAILING:
            title, body = "Working again", f"The agent works again{sizes}."
        else:
            title, body = "Reset helped", f"The reset helped: the next call was ok{sizes}."
        return Notice(agent, key, "resolved", title, body, after, window, "Nothing to do.")
    if finding.effect is Effect.FAILING:
        seen = f"the next call failed too ({finding.call.kind.words})"
    else:
        seen = f"the next call was ok, but the context did not shrink ({before:,} to {after:,} tokens)"
    body = f"The reset did not help: {seen}."
    return Notice(agent, key, "warning", "Reset did not help", body, after, window, _suspect(settings, view))


def _suspect(settings: BreakerSettings, view: AgentView) -> str:
    """Why a reset may not help, and what to do."""
    notes = view.notes
    limit = (notes.budget or view.context.window) if notes else None
    if notes and limit and notes.tokens > limit:
        prune = _command("prune", view.name)
        return f"The notes (about {notes.tokens:,} tokens) survive every reset: shorten them, or run {prune}."
    if only_restarts(settings.reset):
        return "A restart alone may reload the same session: add a step that archives the session's files."
    return (
        "Something that survives the reset may be too big, such as the notes or the system prompt, "
        "or the steps may miss the session's files: check both."
    )


def half_done(agent: str, job: Job, outcome: Outcome) -> Notice:
    noun = NOUNS[job.purpose]
    body = f"turnwatch ended in the middle of a {noun} ({job.reason}). {outcome.summary}"
    advice = "Nothing to do." if outcome.ok else f"Check the agent; see {_command('breaker status', agent)}."
    level: Level = "warning" if outcome.ok else "critical"
    return Notice(agent, f"half-done {job.id}", level, f"Half-done {noun}", body, advice=advice)


def cannot_act(agent: str, problem: str, now: float) -> Notice:
    """Once a day at most."""
    return Notice(agent, f"cannot act {now // 86400:.0f}", "critical", "The breaker cannot act", problem)


def obeyed(command: Command, before: State, after: State, now: float) -> str:
    match command:
        case Command.ARM:
            still = " It is locked until you release it." if after.locked_at is not None else ""
            return f"The breaker is armed: it resets by itself.{still}"
        case Command.DISARM:
            return "The breaker is disarmed: it only observes, and says what it would have done."
        case Command.PAUSE:
            return f"The breaker is paused until {clock(after.paused_until or now, now)}."
        case Command.RESUME:
            return "The pause is over." if before.pause_end(now) else "The breaker was not paused."
        case Command.RELEASE if before.locked_at is None:
            return "The breaker was not locked."
        case Command.RELEASE:
            return "The lock is released, and the budget starts again."


def _command(words: str, agent: str) -> str:
    return f"`turnwatch {words} {shlex.quote(one_line(agent))}`"
