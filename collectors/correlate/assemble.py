"""Fold the neighbouring lines of one log that speak of the same call."""

import zlib

from msgspec import Struct, structs

from collectors.correlate.classify import classify
from collectors.correlate.likeness import agreement, in_different_turns, may_be_same
from collectors.model.events import Kind
from collectors.model.observation import (
    Facts,
    Observation,
    Timing,
    is_diagnosis,
    is_surely_productive,
    joined,
)
from collectors.model.patterns import lazy

_TOGETHER_S = 2.0
_OVERTAKEN_S = 0.2
_FAULT = lazy(r"\w*(?:Error|Exception)\b|\berror\b|(?<![.,:\w])[45]\d\d\b")
_WORDS = lazy(r"\b[^\W\d]+\b")


class OpenCall(Struct, frozen=True, gc=False, rename={"observation": "sighting"}):
    """The latest observation, which the next line may add to."""

    observation: Observation
    aspects: frozenset[str]
    before_reset: "OpenCall | None" = None  # a complaint whose call may yet be logged, after this reset

    def observations(self) -> list[Observation]:
        return [self.before_reset.observation, self.observation] if self.before_reset else [self.observation]


def aspects_of(observation: Facts, text: str) -> frozenset[str]:
    """A call shows each aspect once, so the same aspect again means another call.

    The aspect of a complaint is the statement that logged it: "attempt # failed" twice is two calls,
    but "attempt # failed" and then "giving up" is one.
    """
    aspects = []
    if observation.has_ending:
        aspects.append("ending")
    if observation.text is not None and observation.reported_kind is None:
        aspects.append("text")
    if observation.output is not None and observation.prompt:
        aspects.append("usage")
    if observation.reported_kind not in (None, Kind.CONTEXT_SAMPLE):
        fault = _FAULT.search(text, 0, 400)
        lead = text[: fault.start()] if fault else text[:200]
        lead = lead.rpartition(": ")[0] or lead or (fault[0] if fault else "")
        aspects.append(str(zlib.crc32(" ".join(_WORDS.findall(lead)[:14]).encode(errors="replace"))))
    return frozenset(aspects)


def is_near(first: Observation, second: Observation) -> bool | None:
    """None when the stamps cannot say."""
    if first.time is None or second.time is None or first.time_is_floor or second.time_is_floor:
        return None
    if Timing.ARRIVAL in (first.timing, second.timing):
        return None
    return abs(second.time - first.time) <= _TOGETHER_S


def may_fold(before: OpenCall, after: OpenCall, *, is_fragment: bool) -> bool:
    """Going by their content; the reader also looks at what lies between them."""
    first, second = before.observation, after.observation
    is_again = (
        second.reported_kind is None and not is_fragment and not before.aspects.isdisjoint(after.aspects)
    )
    if is_again and first.call_id is None:
        return False
    if in_different_turns(first, second) or is_near(first, second) is False:
        return False
    if first.call_id is not None and first.call_id == second.call_id:
        return True
    if is_fragment and second.reported_kind is not None:
        return first.is_call and first.reported_kind is None and not is_surely_productive(first)
    if is_fragment or second.reported_kind is Kind.CONTEXT_SAMPLE:
        return first.is_call
    if (
        first.reported_kind is Kind.CONTEXT_SAMPLE
        or before.aspects & after.aspects
        or agreement(first, second) is None
    ):
        return False
    if None not in (first.attempt, second.attempt) and first.attempt != second.attempt:
        return False
    if (
        second.has_facts
        and second.reported_kind is None
        and is_diagnosis(first.reported_kind)
        and not first.has_facts
    ):
        return classify(second) is not Kind.OK  # a complaint comes after its call; this is the retry
    first_kind, second_kind = classify(first), classify(second)
    if Kind.PREMATURE_END in (first_kind, second_kind) and (first.status or second.status or 0) >= 400:
        return False
    return may_be_same(first, first_kind, second, second_kind)


def awaits_its_call(before: OpenCall, after: OpenCall) -> bool:
    """In a log of both streams, a warning and the reset that it led to can overtake the reply's own line."""
    complaint, reset = before.observation, after.observation
    is_bare = is_diagnosis(complaint.reported_kind) and not complaint.has_facts
    return is_bare and reset.reported_kind is Kind.CONTEXT_RESET and bool(is_near(complaint, reset))


def is_awaited(complaint: OpenCall, after: OpenCall) -> bool:
    """No call is made and answered within the moment of a reset."""
    first, second = complaint.observation, after.observation
    is_same_moment = bool(is_near(first, second)) and (second.time or 0) - (first.time or 0) < _OVERTAKEN_S
    return is_same_moment and second.has_ending and may_fold(complaint, after, is_fragment=False)


def folded(before: OpenCall, after: OpenCall) -> OpenCall:
    first, second = before.observation, after.observation
    if second.reported_kind is Kind.CONTEXT_SAMPLE:  # it explains the gauge, not the call
        both = structs.replace(
            first,
            gauge=first.gauge or second.gauge,
            window=first.window or second.window,
            model=first.model or second.model,
            last_error=second.last_error or first.last_error,
        )
    else:
        both = joined(first, second)
    return OpenCall(both, before.aspects | after.aspects, before.before_reset)
