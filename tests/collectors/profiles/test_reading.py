import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.explain import judge, unmet_samples
from collectors.profiles.names import MEANINGS, slot_of
from collectors.profiles.rules import built_in_list, built_in_rules
from tests.support.night import kinds, read


@pytest.mark.parametrize("rule", built_in_list(), ids=lambda rule: rule.id)
def test_every_rule_has_samples_and_meets_them(rule):
    assert rule.matches
    assert list(unmet_samples(rule, built_in_rules())) == []


def test_the_search_of_a_block_finds_every_line_that_is_an_event(tmp_path):
    samples = [getattr(one, "line", one) for rule in built_in_list() for one in rule.matches]
    events = [(line, kind) for line in samples if (kind := judge(line, built_in_rules()).kind)]
    for number, (line, kind) in enumerate(events):
        log = tmp_path / f"{number}.log"
        log.write_text(f"starting with an LLM\n2026-03-10T17:00:00: {line}\n")
        assert kinds(read(log)) == [kind], line


@pytest.mark.parametrize(
    ("line", "kind", "tokens"),
    [
        ("finishReason: undefined, reasoning_tokens: 536", "premature_end", None),
        ("finish_reason=None text_chars=40", "premature_end", None),
        ("prompt_tokens=900 completion_tokens=536 reasoning_tokens=536", "unknown", 900),
        ("prompt_tokens=900 completion_tokens=40", "ok", 900),
        ("finish=STOP prompt_tokens=900 output_tokens=91 reasoning_tokens=490", "ok", 900),
        ("finish_reason=stop prompt_tokens=900 completion_tokens=0", "empty_response", 900),
        ("finish=stop out=80 prompt_tokens=12,345/200,000", "ok", 12_345),
        ("finish=stop out=80 prompt_tokens=12.3k/200k", "ok", 12_300),
        ("finish=stop out=   80 in=  12345", "ok", 12_345),
        ("finish=stop out=80 in=12\u202f345", "ok", 12_345),
        ("done_reason=stop prompt_eval_count=900 eval_count=1 content=''", "empty_response", 900),
        ("stop_reason=refusal", "refused", None),
        ("stop_reason=model_context_window_exceeded", "context_overflow", None),
        ("finishReason=MALFORMED_FUNCTION_CALL", "provider_error", None),
        ('{"finishReason": "other", "usage": {"inputTokens": 900, "outputTokens": 5}}', "premature_end", 900),
        (
            '{"done_reason": "length", "prompt_eval_count": 900, "message": {"content": "", "thinking": "hm"}}',
            "reasoning_exhausted",
            900,
        ),
        (
            '{"stopReason": "end_turn", "usage": {"inputTokens": 4, "cacheReadInputTokens": 896, "outputTokens": 9}}',
            "ok",
            900,
        ),
        (
            '{"usage": {"input_tokens": 900, "output_tokens": 9, "input_token_details": {"cache_read": 800}}}',
            "ok",
            900,
        ),
        (
            '{"finishReason": "stop", "usage": {"inputTokens": 900, "out": 9}, "totalUsage": {"in": 7000}}',
            "ok",
            900,
        ),
        (
            '{"object": "chat.completion.chunk", "choices": [{"delta": {"content": "a"}, "finish_reason": null}]}',
            None,
            None,
        ),
        ('{"promptFeedback": {"blockReason": "SAFETY"}}', "refused", None),
        ('{"is_error": true, "result": "Prompt is too long"}', "context_overflow", None),
        ('{"is_error": false, "result": "Prompt is too long"}', None, None),
        (
            "Message(content=[ThinkingBlock(thinking='Prompt is too long')], stop_reason='end_turn')",
            "reasoning_only",
            None,
        ),
        (
            "Candidate(content=Content(parts=[Part(text='hi')]),finish_reason=<FinishReason.MAX_TOKENS: 'MAX_TOKENS'>)",
            "truncated",
            None,
        ),
        (
            "{ choices: [ { message: [Object], finish_reason: 'stop' } ], usage: { prompt_tokens: 900 } }",
            "ok",
            900,
        ),
        ("length { promptTokens: 900, completionTokens: 32000 }", "truncated", 900),
        ("the model says 'rate_limit_error' (FinishReason.STOP) prompt=900 answer=20", "ok", 900),
        ("new mail titled 'Context length exceeded'", None, None),
        ("bot: Good morning! (stop, 900 in / 12 out)", "ok", 900),
    ],
)
def test_a_line_is_judged_by_its_facts(line, kind, tokens):
    found = judge(line, built_in_rules())
    assert (found.kind, found.tokens) == (kind, tokens)


@pytest.mark.parametrize("row", Path(__file__).with_name("wordings.txt").read_text().splitlines())
def test_everyday_wordings_are_understood(row, tmp_path):
    kind, line = row.split(maxsplit=1)
    (tmp_path / "sol.log").write_text(f"starting with an LLM\n{line}\n")
    assert kinds(read(tmp_path / "sol.log")) == ([] if kind == "none" else [kind])


def test_a_finish_reason_that_json_left_out_is_absent_where_others_have_one(tmp_path):
    usage = {"promptTokenCount": 900, "thoughtsTokenCount": 536}
    records = [
        {"msg": "reply", "finishReason": "STOP", "text": "Hi.", **usage},
        {"msg": "reply", "text": "", **usage},
    ]
    (tmp_path / "sol.log").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert kinds(read(tmp_path)) == ["ok", "premature_end"]


def test_a_harness_that_never_gets_a_finish_reason_is_not_always_cut(tmp_path):
    (tmp_path / "sol.log").write_text("reply finish_reason=None text_chars=40\n" * 3)
    assert kinds(read(tmp_path)) == ["ok"] * 3


def test_every_meaning_that_a_column_can_be_given_is_a_known_name():
    assert all(map(slot_of, MEANINGS))


_PIECES = [
    "finish_reason",
    "usage",
    "content",
    "error",
    "role",
    "prompt_tokens",
    "time",
    "Error",
    "429",
    "stop",
]
_PIECES += [
    *"{}[]()\"'\\:=, \n",
    "None",
    "9" * 30,
    "1e999",
    "²",
    "\ud83d",
    "2026-13-45T99:99:99",
    "63k/",
    "tokens ",
]
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(_PIECES),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(_PIECES[:7] + list(MEANINGS)), inner, max_size=4)
    ),
)


@given(
    st.lists(st.sampled_from(_PIECES), max_size=30).map("".join) | _VALUES.map(json.dumps) | _VALUES.map(repr)
)
def test_no_line_makes_the_reader_fail_or_invent_a_size(line):
    found = judge(line, built_in_rules())
    assert found.tokens is None or found.tokens > 0
