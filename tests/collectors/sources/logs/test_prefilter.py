"""What the prefilter has learned of a stream makes it quicker, and must change nothing else."""

import random
import re

import pytest

from collectors.profiles.entries import Voter
from collectors.profiles.rules import Rule, alternatives_of, built_in_list, built_in_rules, rules_with
from collectors.sources.logs.prefilter import Prefilter

CALL = "done finish_reason=stop prompt_tokens=900"
LINES = (
    CALL,
    f"  {CALL}",
    "[tool] grep finished",
    "  and so on",
    "  prompt is too long",
    "prompt is too long",
    "result {",
    "  model: 'toy',",
    "}",
    "",
)


def block(lines, prefix=""):
    return "".join(f"{prefix}{line}\n" for line in lines).encode()


def records_in(data, prefilter=None):
    prefilter = prefilter or Prefilter(Voter(built_in_rules()), every_line=False)
    return [data[start:stop] for start, stop in prefilter.records(data, 0, len(data))]


@pytest.mark.parametrize("prefix", ["", "2026-03-10T10:00:00: "])
def test_it_picks_the_same_records_once_it_knows_the_usual_field(prefix):
    rng, practised = random.Random(1), Prefilter(Voter(built_in_rules()), every_line=False)
    assert len(records_in(block([CALL] * 200, prefix), practised)) == 200
    assert practised._usual == b"finish_reason="
    for _ in range(200):
        data = block(rng.choices(LINES, k=30), prefix)
        assert records_in(data, practised) == records_in(data)


def test_the_words_of_a_reply_are_left_out_of_its_call():
    kept = [CALL, "  and so on", "  model: toy"]
    assert records_in(block(["[tool] grep finished", *kept, "  and so on", "bye"])) == [block(kept)]


def test_the_words_under_an_error_are_kept():
    kept = ["Error: 429 Too Many Requests", "  while sending to telegram"]
    assert records_in(block([*kept, "bye"])) == [block(kept)]


def test_a_field_that_is_a_hit_only_beside_other_words_is_not_taken_for_one():
    prefilter = Prefilter(Voter(built_in_rules()), every_line=False)
    assert len(records_in(block(["remark: prompt is too long"] * 200), prefilter)) == 200
    assert records_in(block(["remark: all is well"]), prefilter) == []


@pytest.mark.parametrize(
    "rule", [rule for rule in built_in_list() if "){1}" in rule.pattern], ids=lambda rule: rule.id
)
def test_only_the_start_of_an_alternative_is_left_out_of_the_search(rule):
    """Left out of the middle, it would make the search miss what the rule matches."""
    for alternative in alternatives_of(rule.pattern):
        start, mark, rest = alternative.partition("){1}")
        if mark:
            assert start.startswith("(")
            assert re.compile(start[1:])  # its brackets are balanced without the first
            assert "){1}" not in rest
    for sample in rule.matches:
        assert records_in(block([getattr(sample, "line", sample)]))


@pytest.mark.parametrize(
    "line",
    [
        'INFO invoice generated text=""',
        'WARN ocr timeout, text: ""',
        'INFO request: GET /x content=""',
        '{"gen_ai.request.model": "house-1"}',
        f"the model {'x' * 90} is done",
    ],
)
def test_a_line_with_only_the_end_of_a_rules_phrase_is_not_picked(line):
    """Its fields would be joined to the call before it, which would then seem to have no text."""
    hits = [f"{line} prompt is too long", "summary generated", f"{line} prompt_tokens=9"]
    assert records_in(block([line, hits[0], line, line, *hits[1:], line])) == [block([hit]) for hit in hits]


def test_a_users_own_pattern_is_searched_for_as_it_is_written():
    rules = rules_with((Rule("own.1", "context_overflow", "(?-i)BRAIN (is){1} full|MIND gone"),))
    lines = ["BRAIN is full", "MIND gone", "mind gone", "BRAIN full"]
    found = records_in(block(lines), Prefilter(Voter(rules), every_line=False))
    assert found == [b"BRAIN is full\n", b"MIND gone\n"]
