"""Fold an agent's events into an account of each reset."""

import copy
from collections import deque
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct, structs

from collectors.health.context import context_view
from collectors.health.session import LOOP_LENGTH, Session
from collectors.health.tracker import TOOL_LOOP_LENGTH, Health
from collectors.model.events import CALLS, CONTEXT_RESET, PRODUCTIVE, Event, IncidentKind, Kind, ResetCause
from collectors.model.phrases import counted, percent
from collectors.model.views import WARN_SHARE

KEPT = 500
_CREEP_WAKINGS = 3
_CREEP_SHARE = 0.05
_PASSING = frozenset({Kind.PREMATURE_END, Kind.RATE_LIMITED, Kind.PROVIDER_ERROR, Kind.NETWORK_ERROR})
_OF_THE_ACCOUNT = frozenset({Kind.AUTH_ERROR, Kind.QUOTA_EXHAUSTED})


class Judgement(StrEnum):
    JUSTIFIED = "justified"
    UNJUSTIFIED = "unjustified"
    PLANNED = "planned"  # asked for, or at a limit that somebody set
    UNKNOWN = "unknown"


class Handover(Struct, frozen=True):
    reset: Event  # who, why, when, and the evidence
    judgement: Judgement
    grounds: str
    tokens_before: int | None = None
    rejected_before: int | None = None
    window: int | None = None
    last_good: Event | None = None  # of the last committed turn
    woke_tokens: int | None = None
    creeping: bool | None = None  # None until three wakings have been measured
    baselines: tuple[int, ...] = ()  # the latest sizes at waking, ending with this one
    recovered: Event | None = None  # the first good call after it
    reset_again: bool = False  # before any good call

    @property
    def recovery_s(self) -> float | None:
        if self.recovered is None or self.recovered.time is None or self.reset.time is None:
            return None
        return max(self.recovered.time - self.reset.time, 0)


class ResetHistory:
    """Keeps the latest `KEPT`. `window` is the configured one.

    It applies each event to `health`. A caller may do that itself for any but a reset, unless `is_waking`.
    """

    def __init__(self, window: int | None = None, health: Health | None = None) -> None:
        self.count = 0
        self._window = window
        self.health = health or Health()
        self._handovers: deque[Handover] = deque(maxlen=KEPT)
        self._baselines: tuple[int, ...] = ()
        self._bystanders: frozenset[str] = frozenset()  # sessions that the last reset was not about
        self.is_waking = False

    def copy(self) -> "ResetHistory":
        twin = copy.copy(self)
        twin.health, twin._handovers = self.health.copy(), self._handovers.copy()
        return twin

    def handovers(self) -> list[Handover]:
        """Oldest first."""
        return list(self._handovers)

    def extend(self, events: Sequence[Event]) -> None:
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        if event.is_guess:
            return
        if event.kind is CONTEXT_RESET and not event.subagent:
            self._begin(event)
            return
        self.health.apply(event)
        is_its_own = not (event.subagent or event.is_summary or self.health.current in self._bystanders)
        if self.is_waking and is_its_own:
            self._follow(event)

    def _begin(self, reset: Event) -> None:
        health = self.health
        name = reset.session if reset.session in health.sessions else health.current
        before = copy.copy(health.sessions.get(name) or Session())
        self._bystanders = frozenset(health.sessions) - {name}
        if self._handovers and self.is_waking and self._handovers[-1].recovered is None:
            self._handovers[-1] = structs.replace(self._handovers[-1], reset_again=True)
        health.apply(reset)
        context = context_view(before, (), self._window, None)
        is_false = IncidentKind.FALSE_RESET in health.episodes.get(health.current, {})
        good = health.last_ok if health.last_ok and health.last_ok.session not in self._bystanders else None
        judgement, grounds = _judge(reset, before, context.share, is_false=is_false)
        self._handovers.append(
            Handover(reset, judgement, grounds, before.tokens, before.rejected_tokens, context.window, good)
        )
        self.count += 1
        self.is_waking = True

    def _follow(self, event: Event) -> None:
        handover, session = self._handovers[-1], self.health.session
        if handover.recovered is not None and event.kind in CALLS:
            self.is_waking = False  # whatever is measured from here on has grown since
            return
        if handover.woke_tokens is None and session.tokens is not None and not session.overflows.count:
            self._baselines = baselines = (*self._baselines[1 - _CREEP_WAKINGS :], session.tokens)
            handover = structs.replace(
                handover,
                woke_tokens=session.tokens,
                window=context_view(session, (), self._window, None).window or handover.window,
                creeping=_is_creeping(baselines),
                baselines=baselines,
            )
        if event.kind in PRODUCTIVE:
            handover = structs.replace(handover, recovered=event)
        self._handovers[-1] = handover


def _is_creeping(baselines: tuple[int, ...]) -> bool | None:
    if len(baselines) < _CREEP_WAKINGS:
        return None
    return list(baselines) == sorted(set(baselines)) and baselines[-1] > baselines[0] * (1 + _CREEP_SHARE)


def _judge(reset: Event, before: Session, share: float | None, *, is_false: bool) -> tuple[Judgement, str]:
    if is_false and before.cuts.count and not reset.by_turnwatch:
        return Judgement.UNJUSTIFIED, f"the model was not stuck ({counted(before.cuts.count, 'cut stream')})"
    if grounds := _need(reset, before, share):
        return Judgement.JUSTIFIED, grounds
    if reset.cause is ResetCause.REQUESTED:
        return Judgement.PLANNED, "it was asked for"
    if reset.cause is ResetCause.FULL:
        return Judgement.PLANNED, "the context had reached a limit that was set for it"
    failures = {call.kind for call in before.failures.last}
    if failures and failures <= _PASSING | _OF_THE_ACCOUNT and reset.cause is ResetCause.STUCK:
        return Judgement.UNJUSTIFIED, "the calls before it failed for reasons that a reset does not cure"
    return Judgement.UNKNOWN, "they show no fault that needs a reset"


def _need(reset: Event, before: Session, share: float | None) -> str | None:
    """What showed that a reset was needed."""
    if count := before.overflows.count:
        return f"{counted(count, 'prompt')} did not fit since the last good call"
    tripped = reset.by_turnwatch and reset.cause is ResetCause.STUCK  # at the threshold that the user set
    if (count := before.thinking.count) >= (1 if tripped else LOOP_LENGTH):
        return f"{counted(count, 'reply', 'replies')} in a row held only reasoning"
    if (count := before.same_tool.count) >= TOOL_LOOP_LENGTH:
        return f"the same tool call gave the same result {counted(count, 'time')}"
    if (count := before.futile_compactions.count) >= LOOP_LENGTH:
        return f"{counted(count, 'compaction')} freed nothing"
    return f"the context was {percent(share)} full" if share is not None and share >= WARN_SHARE else None
