"""Two sources' observations go in, and the events that they make come out."""

import pytest

from collectors.correlate.buffer import ObservationBuffer
from collectors.correlate.timeline import Timeline
from collectors.model.events import Kind, ResetCause
from collectors.model.observation import Observation, Timing


def seen(time, **facts):
    timing = None if time is None else Timing.ZONED
    return {"time": time and 1.8e9 + time, "timing": timing} | facts


def good(time, prompt=900, **facts):
    return seen(time, **{"finish": "stop", "text": 9, "prompt": prompt, "output": 20} | facts)


def said(time, kind, **facts):
    return seen(time, reported_kind=Kind(kind), **facts)


def merged(*sources):
    buffers = [ObservationBuffer(f"log:{number}") for number in range(len(sources))]
    for buffer, source in zip(buffers, sources, strict=True):
        buffer.extend(Observation(serial=serial, **facts) for serial, facts in enumerate(source))
    return " ".join(node.kind + "+" * (len(node.members) - 1) for node in Timeline().merge(buffers))


OURS = {"by_turnwatch": True}
CASES = {
    "one moment is one call": ([good(1)], [good(2)], "ok+"),
    "other sizes are other calls": ([good(1)], [good(1, 77, output=5)], "ok ok"),
    "one id is one call, however late": ([good(1, call_id="a")], [good(5000, call_id="a")], "ok+"),
    "two ids are two calls": ([good(1, call_id="a")], [good(1, call_id="b")], "ok ok"),
    "two sessions are two calls": ([good(1, session="a")], [good(1, session="b")], "ok ok"),
    "the same sizes a time zone apart": ([good(1)], [good(3602)], "ok+"),
    "the same sizes at another time": ([good(1)], [good(3700)], "ok ok"),
    "a wake that ends soon after its call": ([good(1)], [said(40, "ok")], "ok+"),
    "a wake that ends long after the call": ([good(1)], [said(200, "ok")], "ok ok"),
    "a wake that ends in the call's turn": ([good(1, turn=4)], [said(200, "ok", turn=4)], "ok+"),
    "a status and its cause": (
        [said(1, "request_error", is_weak=True, status=400)],
        [said(1, "context_overflow")],
        "context_overflow+",
    ),
    "two statuses": (
        [said(1, "provider_error", status=500)],
        [said(1, "provider_error", status=503)],
        "provider_error provider_error",
    ),
    "a proxy's 502 for a cut stream": (
        [said(1, "premature_end")],
        [said(1, "provider_error", is_weak=True, status=502)],
        "premature_end+",
    ),
    "a diagnosis gives way to the facts": (
        [seen(1, finish_absent=True, reasoning=536)],
        [said(1, "reasoning_exhausted")],
        "premature_end+",
    ),
    "a complaint is not about a reply with text": (
        [good(1)],
        [said(2, "empty_response")],
        "ok empty_response",
    ),
    "the harness remarks on our reset": (
        [said(1, "context_reset", **OURS)],
        [said(9, "context_reset")],
        "context_reset+",
    ),
    "the harness reset just before we did": (
        [said(9, "context_reset", **OURS)],
        [said(1, "context_reset")],
        "context_reset context_reset",
    ),
    "the command that our reset sent to the harness": (
        [said(9, "context_reset", **OURS)],
        [said(8, "context_reset", cause=ResetCause.REQUESTED, call_id="a")],
        "context_reset+",
    ),
    "the harness reset for a cause of its own": (
        [said(1, "context_reset", **OURS)],
        [said(9, "context_reset", cause=ResetCause.STUCK)],
        "context_reset context_reset",
    ),
    "with no times, a reset goes before the drop in size": (
        [good(None, 9000), good(None, 9100), good(None, 700)],
        [said(None, "context_overflow"), said(None, "context_reset")],
        "ok ok context_overflow context_reset ok",
    ),
    "with no times, a reset ends a run of failures": (
        [good(None), seen(None, finish_absent=True), good(None)],
        [said(None, "context_reset")],
        "ok premature_end context_reset ok",
    ),
    "with no times, failures come before the reset that answers them": (
        [good(None), said(None, "context_reset"), good(None)],
        [said(None, "context_overflow")],
        "ok context_overflow context_reset ok",
    ),
    "with no times, a turn's failure comes before its success": (
        [good(None, turn=1), good(None, turn=2), good(None, turn=3)],
        [said(None, "rate_limited", turn=2)],
        "ok rate_limited ok ok",
    ),
}


@pytest.mark.parametrize(("first", "second", "events"), CASES.values(), ids=CASES)
def test_two_sources_give_one_event_for_each_call(first, second, events):
    assert merged(first, second) == events
