"""Work out the size of a prompt and of a reply from the counts that stand together in one object."""

from typing import Any, NamedTuple

from collectors.model.observation import Draft
from collectors.parse.fields import Fields
from collectors.profiles.slots import Slot

MAX_TOKENS = 100_000_000


class Cache(NamedTuple):
    """What was made of a count whose name does not say whether it is a part of the input."""

    inside: int
    is_beside: bool


def read_usage(call: Draft, counts: dict[Slot, int]) -> Cache | None:
    output = counts.get(Slot.OUTPUT, counts.get(Slot.BARE_OUTPUT))
    prompt, cache = counts.get(Slot.PROMPT), None
    fresh = counts.get(Slot.INPUT, counts.get(Slot.BARE_INPUT) if output is not None else None)
    if prompt is None and fresh is not None:
        prompt, total = fresh, counts.get(Slot.TOTAL)
        if total != fresh + (output or 0) or counts.get(Slot.CACHE_BESIDE, 0) > fresh:
            prompt += counts.get(Slot.CACHE_BESIDE, 0)
        if (either := counts.get(Slot.CACHE_EITHER, 0)) and call.prompt is None:
            is_beside = either > fresh or total == fresh + either + (output or 0)
            cache = Cache(0 if is_beside else either, is_beside)
            prompt += either - cache.inside
        if counts.get(Slot.CACHE_INSIDE, 0) > prompt:
            prompt += counts[Slot.CACHE_INSIDE]
    if prompt is None and Slot.BARE_INPUT in counts and (call.output is not None or call.reasoning):
        prompt = counts[Slot.BARE_INPUT]
    if prompt is None and Slot.BARE_INPUT in counts:
        call.gauge = call.gauge or counts[Slot.BARE_INPUT] or None
    call.prompt = call.prompt or prompt or None  # error records carry zeros, and no prompt is empty
    if output is None and prompt and Slot.TOTAL in counts:  # Gemini leaves out a count that is zero
        output = count_of(counts[Slot.TOTAL] - prompt - (call.reasoning or 0))
    if call.output is None:
        call.output = output
    if Slot.CACHE_INSIDE in counts and call.cached is None:
        call.cached = counts[Slot.CACHE_INSIDE]
    return cache


def with_last_round(usage: Fields) -> Fields:
    """Anthropic's usage adds up the rounds of a tool that ran on the server. The context is the last round's."""
    if not isinstance(rounds := usage.get("iterations"), list):
        return usage
    last = next(
        (one for one in reversed(rounds) if isinstance(one, dict) and one.get("type") == "message"), {}
    )
    return usage | {name: count for name, count in last.items() if name.endswith("input_tokens")}


def count_of(value: Any) -> int | None:
    if type(value) is int:
        return value if 0 <= value < MAX_TOKENS else None
    if isinstance(value, float) and 0 <= value < MAX_TOKENS and value.is_integer():
        return int(value)
    return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 9 else None
