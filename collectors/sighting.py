"""What one source saw of one event, before sources are merged and the call is judged."""

from enum import StrEnum

from msgspec import Struct, structs

from collectors.events import NOT_CALLS, Evidence, Kind, ResetCause

MAX_EVIDENCE = 6


class Timing(StrEnum):
    """How far a time can be trusted."""

    ZONED = "zoned"
    LOCAL = "local"  # the stamp had no zone, so it may be out by whole hours
    DATELESS = "dateless"  # nor a date, so it may be out by whole days too
    ARRIVAL = "arrival"  # there was no stamp: this is when we read the line


class Sighting(Struct, omit_defaults=True, gc=False):
    """A fact has a value, is recorded as absent (zero, `finish_absent`), or is not recorded (None)."""

    serial: int = 0  # tells it from the others in its lane, and stays the same when it is read again
    evidence: tuple[Evidence, ...] = ()
    time: float | None = None
    timing: Timing | None = None
    resolution_s: float = 0.0  # 1 for a stamp in whole seconds
    time_is_floor: bool = False  # it happened then or later: a start time, or the stamp of an earlier line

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

    claim: Kind | None = None  # what the harness or the provider says, in words
    vague: bool = False  # the claim rests on a status code or a catch-all phrase, so any other outranks it
    status: int | None = None
    cause: ResetCause | None = None
    reason: str | None = None  # for the events that need no judging
    by_turnwatch: bool = False
    last_error: str | None = None

    @property
    def is_call(self) -> bool:
        return self.claim not in NOT_CALLS

    @property
    def has_ending(self) -> bool:
        return self.finish is not None or self.finish_absent

    @property
    def has_facts(self) -> bool:
        return self.has_ending or self.output is not None or self.text is not None


_TIME_FIELDS = ("time", "timing", "resolution_s", "time_is_floor")
_DIAGNOSES = frozenset({Kind.REASONING_ONLY, Kind.REASONING_EXHAUSTED, Kind.EMPTY_RESPONSE})


def is_diagnosis(claim: Kind | None) -> bool:
    """Whether the claim is a harness's guess at why a reply was blank. Such guesses are often wrong."""
    return claim in _DIAGNOSES


def joined(first: Sighting, second: Sighting) -> Sighting:
    """Two views of one event as one. Where both have a value, the first keeps its own."""
    pairs = zip(structs.astuple(first), structs.astuple(second), strict=True)
    both = Sighting(*[theirs if ours is None else ours for ours, theirs in pairs])
    both.evidence = (first.evidence + second.evidence)[:MAX_EVIDENCE]
    both.finish_absent = both.finish is None and (first.finish_absent or second.finish_absent)
    both.by_turnwatch = first.by_turnwatch or second.by_turnwatch
    timed = second if _time_rank(second) > _time_rank(first) else first
    for name in _TIME_FIELDS:
        setattr(both, name, getattr(timed, name))
    claimed = second if _claim_rank(second) > _claim_rank(first) else first
    both.claim, both.vague = claimed.claim, claimed.vague
    if first.claim is Kind.READING and second.claim is None:
        both.claim = None
    return both


def _time_rank(sighting: Sighting) -> int:
    if sighting.time is None:
        return 0
    return 1 if sighting.time_is_floor else 2 if sighting.timing is Timing.ARRIVAL else 3


def _claim_rank(sighting: Sighting) -> int:
    claim = sighting.claim
    if claim is Kind.READING:
        return -1
    if claim is None:
        return 0
    if claim in (Kind.OK, Kind.UNKNOWN):
        return 1
    return 2 if sighting.vague else 3 if is_diagnosis(claim) else 4
