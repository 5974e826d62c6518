"""What a request holds, whatever its dialect. It lives in memory for the length of one call."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from collectors.model.makeup import LARGEST_ITEMS, Item, Makeup
from wire.dialects.shapes import Json, mapping, mappings, text

# Claude Code adds these to messages and results. They hold counters, and move from request to request.
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
_SYSTEM_FIELDS = ("system", "instructions", "system_instruction", "systemInstruction")
_HISTORY_FIELDS = ("messages", "contents", "input", "prompt")
_EARLIER_REPLY_FIELDS = ("previous_response_id", "previous_interaction_id")


class Author(Enum):
    SYSTEM = auto()
    USER = auto()
    MODEL = auto()
    TOOL = auto()


_AUTHORS = {
    **dict.fromkeys(("system", "developer", "system_input"), Author.SYSTEM),
    **dict.fromkeys(("assistant", "model", "model_output", "reasoning", "thought"), Author.MODEL),
    **dict.fromkeys(("tool", "function"), Author.TOOL),
}
_NAMES = {Author.USER: "user message", Author.MODEL: "reply", Author.TOOL: "tool result"}


class Part(NamedTuple):
    """A text, a tool call or a tool's result."""

    author: Author
    text: str  # empty for reasoning, which harnesses drop from the history as they please
    size: int  # in bytes
    tool: str | None = None
    call_id: str | None = None


@dataclass(frozen=True)
class Prompt:
    parts: list[Part]
    tool_names: list[str]
    tools_size: int
    user: str  # whom the application says that it is for
    conversation: str  # an id under which the provider keeps the history
    earlier_reply: str  # or the id of the reply that it follows

    @cached_property
    def system(self) -> str:
        return "".join(part.text for part in self.parts if part.author is Author.SYSTEM)

    @cached_property
    def history(self) -> list[Part]:
        return [part for part in self.parts if part.author is not Author.SYSTEM and part.text]

    @cached_property
    def openings(self) -> list[Part]:
        """The user's first words in each turn."""
        pairs = zip([None, *self.history], self.history, strict=False)
        return [part for before, part in pairs if _opens_turn(before, part)]

    def answered(self) -> list[Part]:
        """The last reply's tool calls and their results, if that is how the history ends."""
        history = self.history
        start = len(history)
        for author in (Author.TOOL, Author.MODEL):
            while start and history[start - 1].author is author:
                start -= 1
        has_results = bool(history) and history[-1].author is Author.TOOL
        return [part for part in history[start:] if part.tool is not None] if has_results else []

    def makeup(self) -> Makeup | None:
        """None where the provider keeps the history, so that the request shows only its end."""
        if self.conversation or self.earlier_reply or not self.parts:
            return None
        sizes = dict.fromkeys(Author, 0)
        openings, turn, items = set(map(id, self.openings)), 0, []
        for part in self.parts:
            sizes[part.author] += part.size
            turn += id(part) in openings
            if part.author is not Author.SYSTEM:
                items.append(Item(_name_of(part), part.size, turn or None))
        largest = sorted(items, key=lambda item: -item.bytes)[:LARGEST_ITEMS]
        talk = sizes[Author.USER] + sizes[Author.MODEL]
        return Makeup(sizes[Author.SYSTEM], self.tools_size, talk, sizes[Author.TOOL], tuple(largest))


def prompt_of(request: Json) -> Prompt:
    request = mapping(request.get("request")) or request  # Code Assist wraps it
    parts = [part for name in _SYSTEM_FIELDS for part in _parts(request.get(name), Author.SYSTEM, 0)]
    parts = [part._replace(author=Author.SYSTEM) for part in parts]
    parts += [part for name in _HISTORY_FIELDS for part in _parts(request.get(name), Author.USER, 0)]
    tools = mappings(request.get("tools")) + mappings(request.get("functions"))
    declared = (one for tool in tools for one in mappings(tool.get("functionDeclarations")) or [tool])
    conversation = request.get("conversation")
    return Prompt(
        _with_tool_names(parts),
        [text(mapping(one.get("function", one)).get("name")) or text(one.get("type")) for one in declared],
        _size(_flat(tools)) if tools else 0,
        text(request.get("user")) or text(mapping(request.get("metadata")).get("user_id")),
        text(conversation) or text(mapping(conversation).get("id")),
        "".join(text(request.get(name)) for name in _EARLIER_REPLY_FIELDS),
    )


def _parts(value: object, author: Author, depth: int) -> Iterator[Part]:
    if isinstance(value, str):
        yield _part(author, value)
    elif isinstance(value, list) and depth < 6:
        for item in value:
            yield from _parts(item, author, depth + 1)
    elif isinstance(value, dict) and value:
        yield from _parts_of_object(value, author, depth + 1)


def _parts_of_object(item: Json, author: Author, depth: int) -> Iterator[Part]:
    kind = text(item.get("type"))
    author = _AUTHORS.get(text(item.get("role")) or kind, author)
    call_id = text(item.get("tool_use_id") or item.get("tool_call_id") or item.get("call_id"))
    if result := mapping(item.get("functionResponse") or item.get("function_response")):
        yield _part(Author.TOOL, _flat(result.get("response")), text(result.get("name")))
    elif call := mapping(item.get("functionCall")):
        yield _call(call, "")
    elif kind.endswith(("_result", "_call_output")) or (author is Author.TOOL and "parts" not in item):
        said = item.get("content") or item.get("output") or item.get("result") or ""
        yield _part(Author.TOOL, _flat(said), text(item.get("name") or item.get("tool_name")), call_id)
    elif kind.endswith(("tool_use", "_call")):
        yield _call(item, call_id or text(item.get("id")))
    elif kind.endswith(("thinking", "reasoning", "thought")) or item.get("thought"):
        yield Part(Author.MODEL, "", _size(_flat(item)))
    elif isinstance(item.get("text"), str):
        yield _part(author, item["text"])
    elif not item.keys().isdisjoint(("role", "content", "parts")):
        yield from _parts(item.get("content") or item.get("parts"), author, depth)
        for call in mappings(item.get("tool_calls")):
            yield _call(mapping(call.get("function")), text(call.get("id")))
    else:  # an image or a file
        yield _part(author, _flat(item))


def _call(call: Json, call_id: str) -> Part:
    name = text(call.get("name"))
    arguments = call.get("input") or call.get("arguments") or call.get("args") or ""
    return _part(Author.MODEL, f"{name} {_flat(arguments)}", name, call_id)


def _part(author: Author, said: str, tool: str | None = None, call_id: str = "") -> Part:
    words = _REMINDER.sub("", said).strip()
    return Part(author, words or ("(empty)" if tool is not None else ""), _size(said), tool, call_id or None)


def _flat(value: object) -> str:
    """The same whether a text is given as a string or as blocks, and wherever the cache's mark stands."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "".join(map(_flat, value))
    if isinstance(value, dict):
        if value.get("type") in ("text", "input_text", "output_text"):
            return text(value.get("text"))
        value = {name: item for name, item in value.items() if name != "cache_control"}
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


def _size(said: str) -> int:
    return len(said.encode(errors="replace"))


def _with_tool_names(parts: list[Part]) -> list[Part]:
    names = {part.call_id: part.tool for part in parts if part.call_id and part.author is Author.MODEL}
    return [
        part._replace(tool=part.tool or names.get(part.call_id or "", ""))
        if part.author is Author.TOOL
        else part
        for part in parts
    ]


def _opens_turn(before: Part | None, part: Part) -> bool:
    is_after_reply = before is None or (before.author is Author.MODEL and before.tool is None)
    return part.author is Author.USER and is_after_reply


def _name_of(part: Part) -> str:
    if not part.tool:
        return _NAMES[part.author]
    return f"{part.tool[:60]} {'result' if part.author is Author.TOOL else 'call'}"
