"""Why a reset is wanted, in our own words and numbers: these reach the agent's notes."""

from msgspec import Struct

from collectors.model.events import Event, IncidentKind, ResetCause
from collectors.model.phrases import counted, percent, sentence
from collectors.model.views import AgentView

_OF_A_FULL_CONTEXT = {IncidentKind.DEATH_LOOP, IncidentKind.COMPACTION_LOOP, IncidentKind.NOTES_OVERFLOW}


class Cause(Struct, frozen=True):
    key: str  # the same for as long as it is the same streak or incident
    title: str
    words: str
    reset_cause: ResetCause
    kind: IncidentKind | None = None  # None for a planned or a manual reset
    session: str | None = None
    tokens: int | None = None  # the context's size, or that of the prompt that did not fit
    window: int | None = None
    last_good_turn: int | None = None
    counted: tuple[Event, ...] = ()  # the calls on which it rests


def of_loop(
    kind: IncidentKind, key: str, count: int, session: str | None, tokens: int | None, view: AgentView
) -> Cause:
    calls = f"{counted(count, 'call')} in a row"
    words = {
        IncidentKind.DEATH_LOOP: f"{calls} overflowed the context window (a death loop)",
        IncidentKind.REASONING_LOOP: f"{calls} held reasoning and nothing else (a reasoning loop)",
        IncidentKind.POISONED_SESSION: f"{calls} were rejected in the same words (a poisoned session)",
    }.get(kind, f"a {kind.words} was detected")
    why = ResetCause.FULL if kind in _OF_A_FULL_CONTEXT else ResetCause.STUCK
    return Cause(key, sentence(kind.words), words, why, kind, session, *_facts(view, tokens))


def planned(key: str, share: float, session: str | None, view: AgentView) -> Cause:
    words = f"the context reached {percent(share)} of its window, where a reset is planned"
    return Cause(key, "Planned reset", words, ResetCause.FULL, None, session, *_facts(view, None))


def manual(view: AgentView | None) -> Cause:
    events = [event for event in view.proven if not event.subagent] if view else []
    session = events[-1].session if events else None
    words = "a person asked for it"
    return Cause("manual", "Reset", words, ResetCause.REQUESTED, None, session, *_facts(view, None))


def _facts(view: AgentView | None, tokens: int | None) -> tuple[int | None, int | None, int | None]:
    """An estimate from a file's size cannot be compared with the tokens of the next call."""
    if view is None:
        return tokens, None, None
    context = view.context
    tokens = tokens or context.rejected_tokens or (None if context.estimated else context.tokens)
    return tokens, context.window, view.last_ok.turn if view.last_ok else None
