"""The streaks and the occupancy of one session."""

from msgspec import Struct

from collectors.health.errors import is_alike, points_at_history, points_at_settings
from collectors.health.filling import EMPTY, Filling
from collectors.health.repetition import Turns
from collectors.health.subjects import each_has_its_own, parties_of
from collectors.model.events import (
    CALLS,
    CONTEXT_SAMPLE,
    PRODUCTIVE,
    STUCK_THINKING,
    Event,
    IncidentKind,
    Kind,
)

LOOP_LENGTH = 3
_KEPT = 12
_HALVED_AT_LEAST, _HALVED_AT_MOST = 0.4, 0.6
_CUT_FROM_TOKENS = 2_000  # no server's window is smaller
_SIDE_CALL_SHARE = 0.05
_SIDE_CALL_S = 120.0
_SAME_PROMPT_SHARE = 1.1
_RISES = 1
_RESET_AGAIN_S = 300.0
_FREED_SHARE = 0.05  # a compaction that frees less than this has freed nothing


class Run(Struct, frozen=True, gc=False):
    """Events of one sort in a row: how many, and the last few."""

    count: int = 0
    last: tuple[Event, ...] = ()

    def plus(self, event: Event) -> "Run":
        return Run(self.count + 1, (*self.last[1 - _KEPT :], event))


NO_RUN = Run()


class Halving(Struct, frozen=True):
    """Some servers cut a prompt that is too long to about half, and answer as if all were well."""

    before: int
    after: int
    time: float | None
    seen: int


class Session(Struct):
    """Every field is immutable, so a shallow copy is a whole one."""

    subagent: bool = False
    first_seen: int = 0  # places in the order of events, which need not have times
    last_seen: int = 0
    calls: int = 0
    last_event: Event | None = None
    has_produced: bool = False  # since it began or was last reset
    overflows: Run = NO_RUN
    paused_overflows: Run = NO_RUN  # cleared by a call so small that it may have been a side call
    thinking: Run = NO_RUN
    cuts: Run = NO_RUN
    resets: Run = NO_RUN
    failures: Run = NO_RUN  # of any kind, since the last productive call or reset
    rejections: Run = NO_RUN  # of the request as invalid, in the same words
    has_ever_produced: bool = False
    turns: Turns = Turns()
    same_tool: Run = NO_RUN
    futile_compactions: Run = NO_RUN
    compacted: tuple[Event, int | None] | None = None  # a compaction and the size before it, until judged

    tokens: int | None = None
    counts_tokens: bool = False  # its calls record their size, so the harness's own figure is not needed
    size_is_inferred: bool = False
    rejected_tokens: int | None = None
    rises: int = 0  # in a row; separate one-shot calls go up and down
    was_reset: bool = False
    halved: Halving | None = None  # the last time that it did so with no compaction or reset
    window: int | None = None
    model: str | None = None
    peak: int = 0  # the largest prompt that this model has accepted
    harness: str | None = None
    filling: Filling = EMPTY

    def strikes_of(self, kind: IncidentKind) -> Run:
        return {
            IncidentKind.DEATH_LOOP: self.overflows,
            IncidentKind.REASONING_LOOP: self.thinking,
            IncidentKind.POISONED_SESSION: self.rejections,
        }.get(kind, NO_RUN)

    def apply(self, event: Event) -> None:
        kind = event.kind
        if kind is not CONTEXT_SAMPLE:
            self.calls += kind in CALLS
            self.last_event = event
        if kind in PRODUCTIVE:
            if not event.is_summary:
                self._produce(event)
            return
        self._note_model(event)
        was_announced = self.compacted is not None
        self._judge_compaction(event)
        if kind is Kind.CONTEXT_OVERFLOW:
            self.rejected_tokens = event.prompt_tokens or self.rejected_tokens
        elif kind in CALLS or (kind is CONTEXT_SAMPLE and not self.counts_tokens):
            self._measure(event, was_announced)
        if event.has_failed:
            self._count_failure(event)
        elif kind is Kind.CONTEXT_RESET:
            self.tokens, self.rejected_tokens, self.was_reset, self.halved = None, None, True, None
            is_routine = (
                self.resets.count and not self.failures.count and _are_apart(self.resets.last[-1], event)
            )
            self.resets = (NO_RUN if is_routine else self.resets).plus(event)
            self.failures = self.cuts = self.paused_overflows = NO_RUN
            self.has_produced, self.turns, self.filling = False, Turns(), EMPTY
        elif kind is Kind.COMPACTION:
            self.filling = self.filling.compacted()

    def _produce(self, call: Event) -> None:
        """Nearly every event comes here, so each step is taken only if it has something to do."""
        if call.model != self.model or call.window:
            self._note_model(call)
        was_announced = self.compacted is not None
        if was_announced or self.futile_compactions.count:
            self._judge_compaction(call)
        self._measure(call, was_announced)
        if call.added or call.makeup or (self.filling is not EMPTY and self.filling.makeup.system is None):
            is_midway = (
                self.filling is EMPTY
                and not self.resets.count
                and (self.has_produced or (call.turn or 0) > 1)
            )
            self.filling = (EMPTY.compacted() if is_midway else self.filling).plus(call)
        if (tokens := call.prompt_tokens or 0) > self.peak:
            self.peak = tokens
        if self.window and not call.window and tokens > self.window:
            self.window = None  # it was that of another model, which refused this prompt
        if self.overflows.count or self.paused_overflows.count:
            run = self.overflows if self.overflows.count else self.paused_overflows
            is_fresh = self.resets.count and not self.failures.count  # a reset explains why it is small
            self.paused_overflows = run if not is_fresh and _may_be_side_call(call, run.last[-1]) else NO_RUN
        if self.failures.count or not self.has_produced:
            self.overflows = self.thinking = self.cuts = self.resets = self.failures = NO_RUN
            self.rejections, self.has_ever_produced = NO_RUN, True
            self.rejected_tokens, self.was_reset, self.has_produced = None, False, True
        if call.tool_digest or call.answered_digest or self.same_tool.count:
            self._count_tool(call)
        if (
            call.reply_digest
            or call.tool_digest
            or call.setup
            or self.turns.tokens
            or self.turns.replies.count
        ):
            self.turns = self.turns.plus(call)

    def _count_failure(self, event: Event) -> None:
        self.failures = self.failures.plus(event)
        if event.kind is Kind.CONTEXT_OVERFLOW:
            paused, self.paused_overflows = self.paused_overflows, NO_RUN
            goes_on = paused.count and _is_same_prompt(paused.last[-1], event)
            self.overflows = (paused if goes_on else self.overflows).plus(event)
        elif event.kind in STUCK_THINKING:
            self.thinking = self.thinking.plus(event)
        elif event.kind is Kind.REQUEST_ERROR:
            self.rejections = rejections_after(self.rejections, event, has_worked=self.has_ever_produced)
        elif event.kind is Kind.PREMATURE_END:
            self.cuts = self.cuts.plus(event)

    def _count_tool(self, event: Event) -> None:
        if event.repeat_digest is None:
            # While its result is still to come, a tool call is neither a repeat nor a change.
            self.same_tool = self.same_tool if event.awaits_tool else NO_RUN
        elif self.same_tool.count and self.same_tool.last[-1].repeat_digest == event.repeat_digest:
            self.same_tool = self.same_tool.plus(event)
        else:
            self.same_tool = Run(1, (event,))

    def _note_model(self, event: Event) -> None:
        if event.model is not None and event.model != self.model:
            self.window = None if self.model is not None else self.window  # it belonged to the old model
            self.model, self.peak = event.model, 0
        self.window = event.window or self.window

    def _measure(self, event: Event, was_announced: bool) -> None:
        before, tokens = self.tokens, event.prompt_tokens
        if tokens is None:
            return
        self.tokens, self.size_is_inferred, self.was_reset = tokens, event.size_is_inferred, False
        self.counts_tokens = self.counts_tokens or event.output_tokens is not None
        had_climbed, self.rises = self.rises >= _RISES, self.rises + 1 if before and tokens > before else 0
        if not before or before < _CUT_FROM_TOKENS or not had_climbed or was_announced:
            return
        if _HALVED_AT_MOST >= tokens / before >= _HALVED_AT_LEAST:
            self.halved = Halving(before, tokens, event.time, self.last_seen)

    def _judge_compaction(self, event: Event) -> None:
        """What a compaction freed shows in the next call: its size, or that it still does not fit."""
        if event.kind is Kind.CONTEXT_RESET:
            self.compacted, self.futile_compactions = None, NO_RUN
        elif event.kind is Kind.COMPACTION and event.tokens_after and event.prompt_tokens:
            is_futile = event.tokens_after >= event.prompt_tokens * (1 - _FREED_SHARE)
            self.futile_compactions = self.futile_compactions.plus(event) if is_futile else NO_RUN
            self.compacted = None if is_futile else (event, self.tokens)
        elif event.kind is Kind.COMPACTION:
            self.compacted = (event, self.tokens)
        elif event.kind is Kind.CONTEXT_OVERFLOW and self.compacted is not None:
            self.futile_compactions, self.compacted = self.futile_compactions.plus(self.compacted[0]), None
        elif event.kind in CALLS and event.kind is not Kind.CONTEXT_OVERFLOW and event.prompt_tokens:
            before = self.compacted[1] if self.compacted else self.tokens
            if before is None or event.prompt_tokens < before * (1 - _FREED_SHARE):
                self.futile_compactions = NO_RUN
            elif self.compacted is not None:
                self.futile_compactions = self.futile_compactions.plus(self.compacted[0])
            self.compacted = None
        elif event.kind in PRODUCTIVE and self.tokens is None:
            self.compacted, self.futile_compactions = None, NO_RUN  # no sizes, but it fits again


def rejections_after(run: Run, error: Event, *, has_worked: bool) -> Run:
    """Those in a row that may be the history's fault."""
    if not (points_at_history(error) or (has_worked and not points_at_settings(error))):
        return NO_RUN
    return (run if run.count and is_alike(run.last[-1], error) else NO_RUN).plus(error)


def _are_apart(earlier: Event, later: Event) -> bool:
    """Resets with nothing on record between them are a loop only when one comes hard on another."""
    if earlier.time is None or later.time is None or later.time - earlier.time > _RESET_AGAIN_S:
        return True
    return each_has_its_own(parties_of(earlier), parties_of(later))


def _may_be_side_call(call: Event, overflow: Event) -> bool:
    """A summariser's or a router's, between two tries of a prompt that does not fit."""
    sizes = call.prompt_tokens, overflow.prompt_tokens
    is_tiny = sizes[0] is not None and sizes[1] is not None and sizes[0] < sizes[1] * _SIDE_CALL_SHARE
    return is_tiny and (call.time or 0) - (overflow.time or 0) <= _SIDE_CALL_S


def _is_same_prompt(earlier: Event, later: Event) -> bool:
    first, second = earlier.prompt_tokens or 0, later.prompt_tokens or 0
    return (
        first <= second <= first * _SAME_PROMPT_SHARE
        and (later.time or 0) - (earlier.time or 0) <= _SIDE_CALL_S
    )
