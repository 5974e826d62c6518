"""A script says what each request gets: `ok,tool,cut*3,ok@150000`. The last step repeats.

The prompt grows with every request, and four fifths of it are cached from the second on.
`@150000` pins its size for one step, and later steps grow from there.
"""

import re

from tests.support.provider.reply import Json, Reply

STEPS = {
    "ok": "reasoning, text, normal stop",
    "tool": "reasoning, one tool call, normal stop",
    "think_only": "reasoning, then a normal stop",
    "exhaust": "reasoning until the output limit (32000 tokens)",
    "cut": "reasoning, then a clean close between frames, no finish reason",
    "cut_text": "reasoning and half a sentence, then a clean close, no finish reason",
    "torn": "reasoning, then the connection drops inside a JSON frame",
    "empty": "no content, normal stop",
    "truncate": "text until the output limit",
    "refuse": "stopped by the provider's content filter",
    "hang": "reasoning, then silence until the client leaves",
    "overflow": "HTTP 400, prompt larger than the context window",
    "quota": "out of credit",
    "401": "bad key",
    "429": "rate limited",
    "500": "internal error",
    "529": "overloaded (503 outside Anthropic)",
}
ERROR_STEPS = frozenset({"overflow", "orphan", "quota", "401", "429", "500", "529"})
BROKEN_STEPS = frozenset({"cut", "cut_text", "torn", "hang"})
OUTPUT_LIMIT = 32_000
THOUGHTS = ("**Planning** I should look at the files first. ", "Then I can decide what to")


_THINKS = {"thoughts": THOUGHTS, "reasoning_tokens": 536}
_SHAPES = {
    "ok": {**_THINKS, "text": "All done.", "answer_tokens": 20},
    "tool": {**_THINKS, "finish": "tool", "answer_tokens": 30},
    "think_only": _THINKS,
    "exhaust": {**_THINKS, "reasoning_tokens": OUTPUT_LIMIT, "finish": "length"},
    "truncate": {"text": "The first of", "answer_tokens": OUTPUT_LIMIT, "finish": "length"},
    "refuse": {"finish": "filter"},
    **{step: {**_THINKS, "finish": None} for step in BROKEN_STEPS},
    "cut_text": {**_THINKS, "text": "The first of", "answer_tokens": 3, "finish": None},
}


class Script:
    """`steps` is a text as above, or a list of such texts and of functions that answer by themselves."""

    def __init__(self, steps, base: int, growth: int) -> None:
        self._growth = growth
        self._prompt_tokens = base - growth
        self._played = 0
        self.replace(steps)

    def replace(self, steps) -> None:
        parts = steps.split(",") if isinstance(steps, str) else steps
        self._steps = [step for part in parts for step in _expand(part)]

    def advance(self, request: Json, model: str):
        """The next step, and the reply that goes with it."""
        step, pinned = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        self._prompt_tokens = pinned or self._prompt_tokens + self._growth
        cached = self._prompt_tokens * 4 // 5 if self._played else 0
        self._played += 1
        tool = (_first_tool(request), {}) if step == "tool" else None
        return step, Reply(
            self._played, model, self._prompt_tokens, cached, tool=tool, **_SHAPES.get(step, {})
        )


def _expand(part) -> list:
    if callable(part):
        return [(part, None)]
    match = re.fullmatch(r"(\w+)(?:@(\d+))?(?:\*([1-9]\d*))?", part.strip())
    if not match or match[1] not in STEPS:
        raise ValueError(f"unknown step {part!r}; choose from {', '.join(STEPS)}")
    return [(match[1], int(match[2]) if match[2] else None)] * int(match[3] or 1)


def _first_tool(request: Json) -> str:
    for tool in request.get("tools") or []:
        for entry in tool.get("functionDeclarations") or [tool.get("function", tool)]:
            return entry.get("name", "noop")
    return "noop"
