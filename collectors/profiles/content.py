"""Measure what a reply held: text, reasoning and tool calls, in any provider's layout."""

import re
from typing import Any

from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.parse.fields import TYPE_KEY, Fields, decode_json

_ELIDED = (["Object"], ["Array"])  # Node prints these in place of anything nested deeply
_INLINE_THINKING = lazy(r"<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
_TOOL_KEYS = ("functionCall", "function_call", "toolUse", "tool_use", "toolCall")
_DEFINITION_KEYS = frozenset({"parameters", "input_schema", "description"})


def read_content(call: Draft, value: Any) -> None:
    if isinstance(value, dict):
        value = value.get("parts", value.get("content"))
        if value is None:
            call.tools = call.tools or 0
    if value is None:
        call.text = call.text or 0
    elif isinstance(value, str):
        _read_text(call, value)
    elif isinstance(value, list) and value not in _ELIDED and not any(item in _ELIDED for item in value):
        # A list of blocks is the whole reply, so whatever it lacks is known to be absent.
        call.text, call.tools, call.thought = call.text or 0, call.tools or 0, bool(call.thought)
        for block in value:
            _read_block(call, {"type": block, "text": block} if isinstance(block, str) else block)


def count_tools(value: Any) -> int | None:
    """None for the list of tools on offer, which some replies repeat."""
    if isinstance(value, str):
        decoded = decode_json(value)
        if decoded is None:
            return len([name for name in value.split(",") if name.strip() not in ("", "null", "none")])
        value = decoded
    if isinstance(value, list):
        offered = any(isinstance(tool, dict) and _DEFINITION_KEYS & tool.keys() for tool in value)
        return None if offered else len(value)
    return int(value) if isinstance(value, int) else int(bool(value))


def _read_text(call: Draft, text: str) -> None:
    if "<think" in text:
        text, thoughts = _INLINE_THINKING.subn("", text)
        call.thought = call.thought or bool(thoughts)
    call.text = max(call.text or 0, len(text.strip()))


def _read_block(call: Draft, block: Fields | Any) -> None:
    if not isinstance(block, dict):
        return
    label = str(block.get("type") or block.get(TYPE_KEY) or "")[:40].lower()
    if "think" in label or "reasoning" in label or block.get("thought") or block.get("reasoningContent"):
        call.thought = True
    elif "tool" in label or "call" in label or any(block.get(key) for key in _TOOL_KEYS):
        call.tools = (call.tools or 0) + 1
    elif isinstance(block.get("text"), str):
        _read_text(call, block["text"])
    elif block.get("content") in _ELIDED:
        call.text = call.text or 1
    elif isinstance(block.get("content"), list):
        for inner in block["content"]:
            if isinstance(inner, dict) and isinstance(inner.get("text"), str):
                _read_text(call, inner["text"])
