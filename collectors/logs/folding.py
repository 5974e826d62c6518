"""Fold the neighbouring lines of one log that speak of the same call."""

import zlib

from msgspec import Struct, structs

from collectors.classify import classify, is_surely_productive
from collectors.events import Kind
from collectors.merge.likeness import agreement, in_different_turns, may_be_same
from collectors.patterns import lazy
from collectors.sighting import Sighting, Timing, is_diagnosis, joined

_TOGETHER_S = 2.0
_OVERTAKEN_S = 0.2
_FAULT = lazy(r"\w*(?:Error|Exception)\b|\berror\b|(?<![.,:\w])[45]\d\d\b")
_WORDS = lazy(r"\b[^\W\d]+\b")


class OpenCall(Struct, frozen=True, gc=False):
    """The latest sighting, which the next line may add to."""

    sighting: Sighting
    aspects: frozenset[str]
    before_reset: "OpenCall | None" = None  # a complaint whose call may yet be logged, after this reset

    def sightings(self) -> list[Sighting]:
        return [self.before_reset.sighting, self.sighting] if self.before_reset else [self.sighting]


def aspects_of(sighting: Sighting, text: str) -> frozenset[str]:
    """A call shows each aspect once, so the same aspect again means another call.

    The aspect of a complaint is the statement that logged it: "attempt # failed" twice is two calls,
    but "attempt # failed" and then "giving up" is one.
    """
    aspects = []
    if sighting.has_ending:
        aspects.append("ending")
    if sighting.text is not None and sighting.claim is None:
        aspects.append("text")
    if sighting.output is not None and sighting.prompt:
        aspects.append("usage")
    if sighting.claim not in (None, Kind.READING):
        fault = _FAULT.search(text, 0, 400)
        lead = text[: fault.start()] if fault else text[:200]
        lead = lead.rpartition(": ")[0] or lead or (fault[0] if fault else "")
        aspects.append(str(zlib.crc32(" ".join(_WORDS.findall(lead)[:14]).encode(errors="replace"))))
    return frozenset(aspects)


def is_near(first: Sighting, second: Sighting) -> bool | None:
    """None when the stamps cannot say."""
    if first.time is None or second.time is None or first.time_is_floor or second.time_is_floor:
        return None
    if Timing.ARRIVAL in (first.timing, second.timing):
        return None
    return abs(second.time - first.time) <= _TOGETHER_S


def may_fold(before: OpenCall, after: OpenCall, *, is_fragment: bool) -> bool:
    """Going by their content; the reader also looks at what lies between them."""
    first, second = before.sighting, after.sighting
    is_again = second.claim is None and not is_fragment and not before.aspects.isdisjoint(after.aspects)
    if is_again and first.call_id is None:
        return False
    if in_different_turns(first, second) or is_near(first, second) is False:
        return False
    if first.call_id is not None and first.call_id == second.call_id:
        return True
    if is_fragment and second.claim is not None:
        return first.is_call and first.claim is None and not is_surely_productive(first)
    if is_fragment or second.claim is Kind.READING:
        return first.is_call
    if first.claim is Kind.READING or before.aspects & after.aspects or agreement(first, second) is None:
        return False
    if None not in (first.attempt, second.attempt) and first.attempt != second.attempt:
        return False
    if second.has_facts and second.claim is None and is_diagnosis(first.claim) and not first.has_facts:
        return classify(second) is not Kind.OK  # a complaint comes after its call; this is the retry
    first_kind, second_kind = classify(first), classify(second)
    if Kind.PREMATURE_END in (first_kind, second_kind) and (first.status or second.status or 0) >= 400:
        return False
    return may_be_same(first, first_kind, second, second_kind)


def awaits_its_call(before: OpenCall, after: OpenCall) -> bool:
    """In a log of both streams, a warning and the reset that it led to can overtake the reply's own line."""
    complaint, reset = before.sighting, after.sighting
    is_bare = is_diagnosis(complaint.claim) and not complaint.has_facts
    return is_bare and reset.claim is Kind.CONTEXT_RESET and bool(is_near(complaint, reset))


def is_awaited(complaint: OpenCall, after: OpenCall) -> bool:
    """No call is made and answered within the moment of a reset."""
    first, second = complaint.sighting, after.sighting
    is_same_moment = bool(is_near(first, second)) and (second.time or 0) - (first.time or 0) < _OVERTAKEN_S
    return is_same_moment and second.has_ending and may_fold(complaint, after, is_fragment=False)


def folded(before: OpenCall, after: OpenCall) -> OpenCall:
    first, second = before.sighting, after.sighting
    if second.claim is Kind.READING:  # it explains the gauge, not the call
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
