import pytest

from collectors.correlate.classify import classify
from collectors.model.events import Kind
from collectors.model.observation import Observation

BLANK = {"text": 0, "tools": 0}


@pytest.mark.parametrize(
    ("facts", "kind"),
    [
        ({"finish": "stop", "text": 9}, "ok"),
        ({"finish": "tool_use", **BLANK}, "ok"),
        ({"finish": "stop"}, "ok"),
        ({"finish": "STOP", "text": 0}, "ok"),  # Gemini ends a tool call in this way
        ({"finish": "stop", "reasoning": 500, **BLANK}, "reasoning_only"),
        ({"finish": "stop", "output": 500, "reasoning": 500}, "reasoning_only"),
        ({"finish": "stop", "output": 500, **BLANK}, "reasoning_only"),
        ({"finish": "stop", "output": 3, **BLANK}, "empty_response"),
        ({"finish": "length", "text": 9}, "truncated"),
        ({"finish": "length"}, "truncated"),
        ({"finish": "length", "thought": True, **BLANK}, "reasoning_exhausted"),
        ({"finish_absent": True, "text": 9}, "premature_end"),
        ({"finish": "unknown", "reasoning": 500}, "premature_end"),
        ({"finish": "content_filter", "text": 9}, "refused"),
        ({"finish": "aborted"}, "cancelled"),
        ({"finish": "error"}, "provider_error"),
        ({"finish": "model_context_window_exceeded"}, "context_overflow"),
        # With no ending on record, a blank reply cannot be told from a cut stream.
        ({"reasoning": 500, **BLANK}, "unknown"),
        ({"prompt": 900}, "unknown"),
        ({"prompt": 900, "output": 40}, "ok"),
        ({"finish": "a-reason-of-tomorrow", "text": 9}, "ok"),
        # Facts outrank a harness's diagnosis.
        ({"reported_kind": Kind.REASONING_ONLY, "finish_absent": True}, "premature_end"),
        ({"reported_kind": Kind.EMPTY_RESPONSE, "finish": "stop", "text": 9}, "ok"),
        ({"reported_kind": Kind.REASONING_EXHAUSTED, "finish": "stop"}, "reasoning_only"),
        ({"reported_kind": Kind.REASONING_ONLY}, "reasoning_only"),
        ({"reported_kind": Kind.NETWORK_ERROR, "finish_absent": True, "reasoning": 9}, "premature_end"),
        ({"reported_kind": Kind.NETWORK_ERROR, "finish_absent": True}, "network_error"),
        ({"reported_kind": Kind.TRUNCATED, **BLANK}, "reasoning_exhausted"),
        ({"reported_kind": Kind.REQUEST_ERROR, "is_weak": True, "finish": "refusal"}, "refused"),
        ({"reported_kind": Kind.UNKNOWN, "finish_absent": True}, "unknown"),
        ({"reported_kind": Kind.OK, "output": 0}, "empty_response"),
        ({"reported_kind": Kind.CONTEXT_RESET, "finish": "stop"}, "context_reset"),
    ],
    ids=str,
)
def test_a_call_is_named_by_its_facts(facts, kind):
    assert classify(Observation(**facts)) == kind
