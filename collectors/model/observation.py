"""What one source saw of one event, before sources are merged and the call is judged."""

import zlib
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct, structs

from collectors.model.endings import Ending, ending_of
from collectors.model.events import NOT_CALLS, Evidence, Kind, Proof, ResetCause
from collectors.model.makeup import REPLY, Item, Makeup

MAX_EVIDENCE = 6
STRAY_TOKENS = 8  # a reply with nothing in it still costs a few on some providers


# Checkpoints hold these structs under the names of format 1, which is what each `rename` is for.


class Timing(StrEnum):
    """How far a time can be trusted."""

    ZONED = "zoned"
    LOCAL = "local"  # the stamp had no zone, so it may be out by whole hours
    DATELESS = "dateless"  # nor a date, so it may be out by whole days too
    ARRIVAL = "arrival"  # there was no stamp: this is when we read the line


class Moment(NamedTuple):
    time: float
    timing: Timing
    resolution_s: float = 0.0


class Boundary(Struct, frozen=True, gc=False):
    """A reset or a compaction that shows only in the request after it."""

    kind: Kind
    conversation: str | None  # the one that it happened to
    since: float  # it was then or later
    is_guess: bool = False


class Facts(Struct, omit_defaults=True, gc=False, rename={"reported_kind": "claim", "is_weak": "vague"}):
    """A fact has a value, is recorded as absent (zero, `finish_absent`), or is not recorded (None)."""

    serial: int = 0  # tells it from the others in its buffer, and stays the same when it is read again
    evidence: tuple[Evidence, ...] = ()
    time: float | None = None
    timing: Timing | None = None
    resolution_s: float = 0.0  # 1 for a stamp in whole seconds
    time_is_floor: bool = False  # it happened then or later: a start time, or the stamp of an earlier line
    is_stamped: bool = False  # by the program itself, on its own line

    turn: int | None = None
    attempt: int | None = None
    call_id: str | None = None
    link: str | None = None  # the row that it is, or belongs to, where one table refers to another
    session: str | None = None
    subagent: bool = False
    is_summary: bool = False
    model: str | None = None
    window: int | None = None

    finish: str | None = None
    finish_absent: bool = False
    prompt: int | None = None
    output: int | None = None
    reasoning: int | None = None
    thought: bool | None = None  # whether there was reasoning, where it is not counted in tokens
    text: int | None = None  # characters
    tools: int | None = None
    tool_digest: str | None = None
    gauge: int | None = None  # the harness's own figure for the context; a call's `prompt` outranks it

    reported_kind: Kind | None = None  # what the harness or the provider says, in words
    is_weak: bool = False  # `reported_kind` rests on a status code or a catch-all phrase
    status: int | None = None
    cause: ResetCause | None = None
    reason: str | None = None  # for the events that need no judging
    by_turnwatch: bool = False
    last_error: str | None = None

    proof: Proof = Proof.LOGGED
    needs_model: bool = False  # it is an event only if the agent's files show a model somewhere
    status_only: bool = False  # an HTTP status, which arrives before the reply and says nothing of its end
    is_separate: bool = False
    output_allowance: int | None = None
    size_is_inferred: bool = False
    reply_sum: int | None = None  # a checksum of the reply's text
    tokens_after: int | None = None
    is_hint: bool = False  # its line only hints at a call that returned
    is_side: bool = False  # its words name a subagent or a helper, such as a summariser
    tool_names: tuple[str, ...] | None = None
    duration_s: float | None = None
    cached: int | None = None

    on_wire: bool = False  # the guard or the recorder saw it, so `reported_kind` is what happened
    setup: str | None = None
    answered_digest: str | None = None
    makeup: Makeup | None = None
    follows: Boundary | None = None
    added: tuple[Item, ...] | None = None
    cost_usd: float | None = None

    @property
    def is_call(self) -> bool:
        return self.reported_kind not in NOT_CALLS

    @property
    def has_ending(self) -> bool:
        return self.finish is not None or self.finish_absent

    @property
    def has_facts(self) -> bool:
        return self.has_ending or self.output is not None or self.text is not None


class Observation(Facts, frozen=True):  # type: ignore[misc]
    """What the merge is given. A stage that changes one returns another."""

    def draft(self) -> "Draft":
        return Draft(*structs.astuple(self))


class Draft(Facts):
    """An observation that its reader is still filling in."""

    def set_time(self, moment: Moment) -> None:
        self.time, self.timing, self.resolution_s = moment

    def note_reply(self, text: str) -> None:
        if text := text.strip():
            self.add(Item(REPLY, len(text)))
            self.reply_sum = zlib.crc32(text[:_COMPARED_CHARS].encode(errors="replace"), self.reply_sum or 0)

    def add(self, item: Item) -> None:
        if item.bytes and len(self.added or ()) < _MOST_ITEMS:
            self.added = (*(self.added or ()), item)

    def frozen(self) -> Observation:
        return Observation(*structs.astuple(self))


_COMPARED_CHARS = 2000
_MOST_ITEMS = 64
_TIME_FIELDS = ("time", "timing", "resolution_s", "time_is_floor")
_BEST_PROOF_FIRST = (Proof.OBSERVED, Proof.LOGGED, Proof.GUESSED)
_DIAGNOSES = frozenset({Kind.REASONING_ONLY, Kind.REASONING_EXHAUSTED, Kind.EMPTY_RESPONSE})


def is_diagnosis(reported_kind: Kind | None) -> bool:
    """Whether it is a harness's guess at why a reply was blank. Such guesses are often wrong."""
    return reported_kind in _DIAGNOSES


def joined(first: Facts, second: Facts) -> Observation:
    """Two views of one event as one. Where both have a value, the first keeps its own."""
    if second.on_wire and not first.on_wire:
        first, second = second, first
    pairs = zip(structs.astuple(first), structs.astuple(second), strict=True)
    both = Draft(*[theirs if ours is None else ours for ours, theirs in pairs])
    both.evidence = (first.evidence + second.evidence)[:MAX_EVIDENCE]
    both.finish_absent = both.finish is None and (first.finish_absent or second.finish_absent)
    both.needs_model = first.needs_model and second.needs_model
    both.status_only = first.status_only and second.status_only
    both.is_separate = (first if first.session else second).is_separate
    both.size_is_inferred = (first if first.prompt else second).size_is_inferred
    both.proof = min(first.proof, second.proof, key=_BEST_PROOF_FIRST.index)
    both.status = max(first.status or 0, second.status or 0) or None
    if first.added and second.added:  # a log may have only a preview of what a journal has whole
        both.added = max(first.added, second.added, key=lambda items: sum(one.bytes for one in items))
    both.is_hint = first.is_hint and second.is_hint
    both.is_side = first.is_side or second.is_side
    both.by_turnwatch = first.by_turnwatch or second.by_turnwatch
    timed = second if _time_rank(second) > _time_rank(first) else first
    for name in _TIME_FIELDS:
        setattr(both, name, getattr(timed, name))
    claimed = second if _report_rank(second) > _report_rank(first) else first
    both.reported_kind, both.is_weak = claimed.reported_kind, claimed.is_weak
    if first.reported_kind is Kind.CONTEXT_SAMPLE and second.reported_kind is None:
        both.reported_kind = None
    return both.frozen()


def _time_rank(observation: Facts) -> int:
    if observation.time is None:
        return 0
    if observation.time_is_floor:
        return 1
    if observation.on_wire:
        return 5
    return 2 if observation.timing is Timing.ARRIVAL else 3 if observation.status_only else 4


def _report_rank(observation: Facts) -> int:
    reported_kind = observation.reported_kind
    if reported_kind is Kind.CONTEXT_SAMPLE:
        return -1
    if observation.on_wire and reported_kind is not Kind.UNKNOWN and not observation.is_weak:
        return 6
    if reported_kind is None:
        return 0
    if reported_kind in (Kind.OK, Kind.UNKNOWN) or observation.proof is Proof.GUESSED:
        return 1
    if observation.is_weak or is_diagnosis(reported_kind):
        return 2 if observation.is_weak else 3
    return 5 if observation.proof is Proof.OBSERVED else 4


def is_surely_productive(call: Facts) -> bool:
    """Whether it is on record that something came back, so that no complaint can be about this call."""
    return bool(was_visible(call) or (call.finish and ending_of(call.finish) is Ending.TOOL))


def was_visible(call: Facts) -> bool | None:
    """Whether there was text or a tool call."""
    if call.text or call.tools:
        return True
    if call.finish == "STOP" and STRAY_TOKENS < (call.output or 0) < (call.reasoning or 0):
        return True  # Gemini's output does not count the reasoning
    # Gemini alone ends a tool call with its ordinary finish reason, and writes it in capitals.
    if call.text == 0 and (call.tools == 0 or call.finish not in (None, "STOP")):
        return False
    if call.text == 0 and call.finish is None and call.output in range(STRAY_TOKENS + 1):
        return False  # too few tokens for a tool call
    if call.output is not None and call.reasoning is not None:
        # Some providers count reasoning inside the output and some beside it. This holds for both.
        return call.output not in (0, call.reasoning)
    return False if call.output == 0 else None
