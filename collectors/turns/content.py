"""Take the words out of one record, in any provider's layout: prompt, text, reasoning, tools and results."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from collectors.model.patterns import lazy
from collectors.parse.fields import Fields, unpacked
from collectors.profiles.names import slot_of
from collectors.profiles.slots import Slot

_MAX_DEPTH = 10
_ENVELOPE_DEPTH = 2  # the record and its payload; anything deeper is one block of many
_INLINE_THINKING = lazy(r"<(think|thinking)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_PROMPT_KEY = lazy(r"(user|human)(message|prompt|text|input|content)?|(prompt|input)(text|preview)?|question")
_CALL_KEYS = ("functioncall", "tooluse", "toolcall", "function")
_RESULT_KEYS = ("functionresponse", "toolresult")
_NAME_KEYS = ("toolname", "functionname", "tool", "name")
_ID_KEYS = ("toolcallid", "tooluseid", "callid", "id")
_ARGUMENT_KEYS = ("arguments", "args", "input", "toolinput", "toolargs", "parameters", "params")
_OUTPUT_KEYS = ("result", "output", "toolresult", "tooloutput", "response", "content", "text", "error")
# What a role, or the type of an event or a block, says that it is. The first match decides.
_SORTS = {
    "result": re.compile(r"(tool|function).*(result|output|response|end|done)|observation"),
    "tool": re.compile(r"tool|function"),
    "reasoning": re.compile(r"think|reasoning(?!only|exhausted)"),
    "prompt": re.compile(r"^(user|human)|^prompt$"),
    "system": re.compile(r"^(system|developer)"),
    "reply": re.compile(r"^(assistant|model$|ai$|aimessage|agent$|agentmessage|bot$|llm$)"),
}


class ToolCall(NamedTuple):
    id: str | None
    name: str
    arguments: str


class ToolResult(NamedTuple):
    id: str | None
    name: str | None
    text: str


@dataclass(slots=True)
class Speech:
    prompts: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # "" where the record has a place for one, left empty
    thoughts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    sort: str | None = None  # of the record as a whole

    @property
    def model_spoke(self) -> bool:
        return any(self.texts) or any(self.thoughts) or bool(self.calls)

    def extend(self, other: "Speech") -> None:
        self.texts += other.texts
        self.thoughts += other.thoughts
        self.calls += other.calls
        self.errors += other.errors


def speech_of(fields: Fields, sort: str | None = None) -> Speech:
    """`sort` is what the record is known to be, such as "tool" for a row of a table of tool calls."""
    speech = Speech()
    _read(speech, fields, sort, 0)
    return speech


def _read(speech: Speech, value: Any, sort: str | None, depth: int) -> None:
    """Find the words in something that may hold other things too."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value:
            _read(speech, item, sort, depth + 1)
    elif isinstance(value, dict):
        _read_object(speech, value, sort, depth + 1)


def _read_object(speech: Speech, fields: Fields, sort: str | None, depth: int) -> None:
    plain = {_plain(key): value for key, value in fields.items()}
    own_sort = _sort_of(fields)
    sort = own_sort or sort
    if depth <= _ENVELOPE_DEPTH:
        speech.sort = speech.sort or own_sort
    if sort in ("tool", "result"):
        _read_tool(speech, plain, sort)
        return
    for key, raw in fields.items():
        slot, name, value = slot_of(key), _plain(key), unpacked(raw)
        if name in _RESULT_KEYS or slot is Slot.TOOL_RESULTS:
            _read_tools(speech, value, "result")
        elif name in _CALL_KEYS or slot is Slot.TOOLS:
            _read_tools(speech, value, "tool")
        elif _PROMPT_KEY.fullmatch(name) and isinstance(raw, str) and not raw.isdecimal():
            _say(speech, raw, "prompt", depth)
        elif name == "messages" and isinstance(value, list):
            _read_history(speech, value, depth)
        elif name.startswith("request") and isinstance(value, dict):
            _read_history(speech, unpacked(value.get("messages", value.get("contents"))), depth)
        elif slot is Slot.REASONING or (sort == "reasoning" and name == "summary"):
            _say(speech, raw, "reasoning", depth)
        elif slot in (Slot.REPLY, Slot.CONTENT, Slot.BARE_OUTPUT) or (sort and name == "message"):
            _say(speech, raw, sort, depth)
        elif slot is Slot.ERROR and value and not isinstance(value, int):
            speech.errors.append(_as_text(value))
        elif slot in (None, Slot.MESSAGE, Slot.LABEL, Slot.TURN) or name == "result":
            _read(speech, value, sort, depth)


def _say(speech: Speech, raw: Any, sort: str | None, depth: int) -> None:
    """Take something that is known to be words, or blocks of them."""
    value = unpacked(raw)
    if isinstance(value, list) and depth <= _MAX_DEPTH:
        speech.texts += [""] if sort in (None, "reply") else []
        for block in value:
            _say(speech, block, sort, depth + 1)
    elif isinstance(value, dict):
        before = len(speech.texts), len(speech.prompts), len(speech.thoughts), len(speech.calls)
        _read(speech, value, sort, depth)
        nothing_found = before == (
            len(speech.texts),
            len(speech.prompts),
            len(speech.thoughts),
            len(speech.calls),
        )
        if nothing_found and isinstance(raw, str) and not any(map(slot_of, value)):
            _add_words(speech, raw, sort)  # an answer that is itself JSON
    elif value is None or isinstance(value, str):
        _add_words(speech, value or "", sort)


def _add_words(speech: Speech, words: str, sort: str | None) -> None:
    if sort == "prompt":
        speech.prompts += [words] if words.strip() else []
    elif sort == "reasoning":
        speech.thoughts.append(words)
    elif sort != "system":
        speech.thoughts += [found[2].strip() for found in _INLINE_THINKING.finditer(words)]
        speech.texts.append(_INLINE_THINKING.sub("", words).strip())


def _read_history(speech: Speech, messages: Any, depth: int) -> None:
    """A request repeats the whole conversation. Only what follows the model's last message is new."""
    if not isinstance(messages, list):
        return
    start = len(messages)
    while start and not (isinstance(last := messages[start - 1], dict) and _sort_of(last) == "reply"):
        start -= 1
    _read(speech, messages[start:], "system", depth)


def _read_tools(speech: Speech, value: Any, sort: str) -> None:
    if isinstance(value, str) and sort == "tool":
        value = [name.strip() for name in value.split(",") if name.strip() not in ("null", "none")]
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            if not {"description", "input_schema"} & (item.keys() | _inner_keys(item)):  # a tool on offer
                _read_tool(speech, {_plain(key): inner for key, inner in item.items()}, sort)
        elif item and sort == "result":
            speech.results.append(ToolResult(None, None, _as_text(item)))
        elif item and isinstance(item, str) and not item.isdecimal():
            speech.calls.append(ToolCall(None, item, ""))


def _inner_keys(item: Fields) -> set[str]:
    return set(item["function"]) if isinstance(item.get("function"), dict) else set()


def _read_tool(speech: Speech, plain: Fields, sort: str) -> None:
    for key in (*_CALL_KEYS, "payload", "data", "body", "message"):
        if isinstance(inner := unpacked(plain.get(key)), dict):
            plain = plain | {_plain(name): value for name, value in inner.items()}
    identity, name = (_first(plain, keys) for keys in (_ID_KEYS, _NAME_KEYS))
    identity, name = (None if one is None else str(one) for one in (identity, name))
    arguments, output = _first(plain, _ARGUMENT_KEYS), _first(plain, _OUTPUT_KEYS)
    if sort == "tool" and name:
        speech.calls.append(ToolCall(identity, name, "" if arguments is None else _as_text(arguments)))
    if output is not None or sort == "result":
        speech.results.append(ToolResult(identity, name, _as_text(plain if output is None else output)))


def _sort_of(fields: Fields) -> str | None:
    if fields.get("thought") is True:
        return "reasoning"
    for wanted in (Slot.SPEAKER, Slot.LABEL):
        for key, value in fields.items():
            if isinstance(value, str) and slot_of(key) is wanted:
                word = _plain(value[:60])
                sort = next((sort for sort, pattern in _SORTS.items() if pattern.search(word)), None)
                if sort is not None:
                    return "result" if sort == "tool" and wanted is Slot.SPEAKER else sort
    return None


def _first(plain: Fields, keys: tuple[str, ...]) -> Any:
    found = (plain.get(key + suffix) for key in keys for suffix in ("", "json"))
    return next((value for value in found if value is not None), None)


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and value and all(isinstance(one, dict) and "text" in one for one in value):
        return "\n".join(str(block["text"]) for block in value)
    return json.dumps(value, ensure_ascii=False)


def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")
