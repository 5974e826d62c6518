"""What the prefilter has learned of a stream makes it quicker, and must change nothing else."""

import random

import pytest

from collectors.profiles.entries import Voter
from collectors.profiles.rules import built_in_rules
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
