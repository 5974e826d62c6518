"""The ways in which an agent may write a call into its log."""

import json
import random
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.loads.calls import Call, finish_reason
from benchmarks.loads.prose import WORDS


class Shape(NamedTuple):
    described: str
    lines: Callable[[Call, random.Random], list[str]]
    phrases: tuple[str, str, str]  # by which lnav counts good, cut and exhausted calls
    config: str = ""
    has_real_text: bool = False  # its tools print Python's own library and manual


def _plain(call: Call, _: random.Random) -> list[str]:
    return [
        f"[turn {call.turn}] finishReason: {finish_reason(call) or 'undefined'}"
        f" prompt_tokens: {call.prompt} reasoning_tokens: {call.reasoning}"
        f" output_tokens: {call.output} tool_calls: {call.tools} text_chars: {call.text}"
    ]


def _with_id(call: Call, rng: random.Random) -> list[str]:
    return [f"{_plain(call, rng)[0]} id: resp_{rng.getrandbits(96):024x}"]


def _with_preview(call: Call, rng: random.Random) -> list[str]:
    return [f'{_plain(call, rng)[0]} preview: "{" ".join(rng.choices(WORDS, k=6))}"']


def _counts(call: Call) -> dict[str, int]:
    return {"promptTokens": call.prompt, "reasoningTokens": call.reasoning, "outputTokens": call.output}


def _json_line(call: Call, _: random.Random) -> list[str]:
    fields = {"level": "info", "msg": "model call", "turn": call.turn, "finishReason": finish_reason(call)}
    return [json.dumps(fields | {"usage": _counts(call), "toolCalls": call.tools, "textChars": call.text})]


def _node_object(call: Call, _: random.Random) -> list[str]:
    reason = finish_reason(call)
    usage = ", ".join(f"{name}: {count}" for name, count in _counts(call).items())
    return [
        f"[turn {call.turn}] result {{",
        f"  finishReason: {repr(reason) if reason else 'undefined'},",
        f"  usage: {{ {usage} }},",
        f"  toolCalls: {call.tools},",
        f"  textChars: {call.text}",
        "}",
    ]


_IN_WORDS = ("finishReason: STOP", "finishReason: undefined", "finishReason: MAX_TOKENS")
_IN_JSON = ('"finishReason": "STOP"', '"finishReason": null', '"finishReason": "MAX_TOKENS"')
_IN_NODE = ("finishReason: 'STOP'", "finishReason: undefined", "finishReason: 'MAX_TOKENS'")
_ONE_RULE = '[[rules]]\npattern = "brain is full"\nemits = "context_overflow"\n'
SHAPES = {
    "pm2": Shape("one plain line for a call", _plain, _IN_WORDS),
    "ids": Shape("a response id on each call's line", _with_id, _IN_WORDS),
    "json": Shape("a JSON line for a call", _json_line, _IN_JSON),
    "objects": Shape("a Node object of six lines for a call", _node_object, _IN_NODE),
    "rule": Shape("plain lines, and one rule of the user's", _plain, _IN_WORDS, _ONE_RULE),
    "preview": Shape("the first words of the reply on each call's line", _with_preview, _IN_WORDS),
    "varied": Shape("plain lines among real code and prose", _plain, _IN_WORDS, has_real_text=True),
}
