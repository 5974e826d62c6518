"""The calls of an agent whose context grows, overflows and is reset. A failed call is tried again."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

OK = "ok"
PREMATURE = "premature_end"
EXHAUSTED = "reasoning_exhausted"
OVERFLOW = "context_overflow"
KINDS = (OK, PREMATURE, EXHAUSTED, OVERFLOW)

WINDOW = 200_000
OUTPUT_LIMIT = 32_000
STRIKES = 3  # consecutive failures after which the simulated harness resets

# Chance that a turn starts with a fault, and that a retry repeats it.
FAULT_RATE = {PREMATURE: 0.02, EXHAUSTED: 0.01}
REPEAT_RATE = 0.25

Totals = Counter[str]


@dataclass(frozen=True, slots=True)
class Call:
    """One request to the model and what came back."""

    turn: int
    kind: str
    prompt: int
    reasoning: int = 0
    output: int = 0  # includes the reasoning tokens
    tools: int = 0
    text: int = 0
    reset_after: bool = False


def simulate(rng: random.Random, faults: tuple[str, ...]) -> Iterator[Call]:
    """Yield calls for ever: context grows, overflows, and is reset."""
    prompt = rng.randint(20_000, 40_000)
    turn = 1
    while True:
        fault, failures = OK, 0
        if prompt > WINDOW:
            fault, failures = OVERFLOW, STRIKES
        else:
            for kind in faults:
                if rng.random() < FAULT_RATE[kind]:
                    fault, failures = kind, 1
                    while failures < STRIKES and rng.random() < REPEAT_RATE:
                        failures += 1
                    break
        for attempt in range(1, failures + 1):
            spent = 0
            if fault == PREMATURE:
                spent = rng.randint(200, 1_500)
            elif fault == EXHAUSTED:
                spent = OUTPUT_LIMIT
            yield Call(turn, fault, prompt, spent, spent, 0, 0, attempt == STRIKES)
        if failures == STRIKES:
            prompt = rng.randint(20_000, 40_000)
        else:
            reasoning = rng.randint(40, 1_500)
            tools = rng.choice((0, 1, 1, 1, 1, 1, 2, 3))
            text = rng.randint(40, 900) if not tools or rng.random() < 0.3 else 0
            output = reasoning + tools * 74 + text // 4
            yield Call(turn, OK, prompt, reasoning, output, tools, text)
            prompt += rng.randint(100, 1_400)
        turn += 1


def finish_reason(call: Call) -> str | None:
    return {OK: "STOP", EXHAUSTED: "MAX_TOKENS"}.get(call.kind)


def overflow_message(call: Call) -> str:
    return f"Prompt is too long: {call.prompt} tokens > {WINDOW} maximum"
