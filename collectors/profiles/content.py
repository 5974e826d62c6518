"""Take the words out of one record, in any provider's layout, and measure a reply by them."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from collectors.model.makeup import PROMPT, Item, result_of
from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.parse.fields import TYPE_KEY, Fields, decode_json, unpacked
from collectors.profiles.names import slot_of
from collectors.profiles.slots import Slot

_ELIDED = (["Object"], ["Array"])  # Node prints these in place of anything nested deeply
_DEFINITION_KEYS = frozenset({"parameters", "input_schema", "description"})
_MAX_DEPTH = 10
_MOST_NAMES = 32
_TOOL_NAME = lazy(r"(?!(?:null|none|true|false|Object|Array)$)[A-Za-z_][\w.:/-]{0,59}")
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
    "result": lazy(r"(tool|function).*(result|output|response|end|done)|observation"),
    "tool": lazy(r"tool|function"),
    "reasoning": lazy(r"think|reasoning(?!only|exhausted)"),
    "prompt": lazy(r"^(user|human)|^prompt$"),
    "system": lazy(r"^(system|developer)"),
    "reply": lazy(r"^(assistant|model$|ai$|aimessage|agent$|agentmessage|bot$|llm$)"),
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
class Content:
    prompts: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # "" where the record has a place for one, left empty
    thoughts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    nameless_calls: int = 0
    sort: str | None = None  # of the record as a whole

    @property
    def model_spoke(self) -> bool:
        return any(self.texts) or any(self.thoughts) or bool(self.calls)

    def extend(self, other: "Content") -> None:
        self.texts += other.texts
        self.thoughts += other.thoughts
        self.calls += other.calls
        self.errors += other.errors


def content_of(fields: Fields, sort: str | None = None) -> Content:
    """`sort` is what the record is known to be, such as "tool" for a row of a table of tool calls."""
    content = Content()
    _read(content, fields, sort, 0)
    return content


def measure(call: Draft, value: Any) -> None:
    """Note how much text a reply had, whether it had reasoning, and how many tools it asked for."""
    if isinstance(value, dict):
        value = value.get("parts", value.get("content"))
        if value is None:
            call.tools = call.tools or 0
    content = Content()
    if value is None or isinstance(value, str):
        _add_words(content, value or "", None)
    elif isinstance(value, list) and value not in _ELIDED and not any(item in _ELIDED for item in value):
        blocks = [{"type": one, "text": one, "name": one} if isinstance(one, str) else one for one in value]
        _say(content, blocks, None, _ENVELOPE_DEPTH)
        # A list of blocks is the whole reply, so whatever it lacks is known to be absent.
        call.tools = max(call.tools or 0, len(content.calls) + content.nameless_calls)
        call.thought = bool(call.thought)
        call.tool_names = call.tool_names or tool_names(
            [one.name for one in content.calls if one.name not in value]
        )
        if value and content == Content(texts=[""]):
            content.texts.append(str(value))  # an answer that is itself a list
    else:
        return
    call.text = max(call.text or 0, sum(map(len, content.texts)))
    call.note_reply("".join(content.texts))
    if content.thoughts:
        call.thought = True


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


def tool_names(value: Any) -> tuple[str, ...] | None:
    """From tool calls in any layout, or from bare names."""
    names = value.split(",") if isinstance(value, str) else value
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        names = [name.strip() for name in names]
    else:
        _read_tools(content := Content(), value, "tool")
        names = [call.name for call in content.calls]
    return tuple(name for name in names[:_MOST_NAMES] if _TOOL_NAME.fullmatch(name)) or None


def note_results(call: Draft, results: Any) -> None:
    names = call.tool_names or ()
    is_paired = isinstance(results, list) and len(results) == len(names)
    for name, result in (
        zip(names, results, strict=True)
        if is_paired
        else [(names[0] if len({*names}) == 1 else None, results)]
    ):
        call.add(result_of(name, size_in(result)))


def told_in(fields: Fields) -> tuple[Item, ...]:
    """The sizes of the tools' results and of the prompt in a record that is not the model's."""
    content = content_of(fields)
    results = (result_of(one.name, len(one.text)) for one in content.results)
    return (*results, *(Item(PROMPT, len(text)) for text in content.prompts))


def size_in(value: Any) -> int:
    return len(value) if isinstance(value, str) else len(_as_text(value))


def _read(content: Content, value: Any, sort: str | None, depth: int) -> None:
    """Find the words in something that may hold other things too."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value:
            _read(content, item, sort, depth + 1)
    elif isinstance(value, dict):
        _read_object(content, value, sort, depth + 1)


def _read_object(content: Content, fields: Fields, sort: str | None, depth: int) -> None:
    plain = {_plain(key): value for key, value in fields.items()}
    own_sort = _sort_of(fields)
    sort = own_sort or sort
    if depth <= _ENVELOPE_DEPTH:
        content.sort = content.sort or own_sort
    if sort in ("tool", "result"):
        _read_tool(content, plain, sort)
        return
    if own_sort == "reasoning":
        content.thoughts.append("")  # its words may be withheld
    for key, raw in fields.items():
        slot, name, value = slot_of(str(key)), _plain(key), unpacked(raw)
        if name in _RESULT_KEYS or slot is Slot.TOOL_RESULTS:
            _read_tools(content, value, "result")
        elif name in _CALL_KEYS or slot is Slot.TOOLS:
            _read_tools(content, value, "tool")
        elif _read_request(content, name, raw, depth) or (raw is None and depth > _ENVELOPE_DEPTH):
            continue
        elif name == "text" and isinstance(raw, str) and depth > _ENVELOPE_DEPTH:
            _add_words(content, raw, sort)  # even if it is JSON
        elif slot is Slot.REASONING or (sort == "reasoning" and name == "summary"):
            _say(content, raw, "reasoning", depth)
        elif slot in (Slot.REPLY, Slot.CONTENT, Slot.BARE_OUTPUT) or (sort and name == "message"):
            _say(content, raw, sort, depth)
        elif slot is Slot.ERROR and value and not isinstance(value, int):
            content.errors.append(_as_text(value))
        elif slot in (None, Slot.MESSAGE, Slot.LABEL, Slot.TURN) or name == "result":
            _read(content, value, sort, depth)


def _read_request(content: Content, name: str, raw: Any, depth: int) -> bool:
    """False for a field that does not hold what the model was asked."""
    if _PROMPT_KEY.fullmatch(name) and isinstance(raw, str) and not raw.isdecimal():
        _say(content, raw, "prompt", depth)
    elif name == "messages" and isinstance(value := unpacked(raw), list):
        _read_history(content, value, depth)
    elif name.startswith("request") and isinstance(value := unpacked(raw), dict):
        _read_history(content, unpacked(value.get("messages", value.get("contents"))), depth)
    else:
        return False
    return True


def _say(content: Content, raw: Any, sort: str | None, depth: int) -> None:
    """Take something that is known to be words, or blocks of them."""
    value = unpacked(raw)
    if isinstance(value, list) and depth <= _MAX_DEPTH:
        content.texts += [""] if sort in (None, "reply") else []
        for block in value:
            _say(content, block, sort, depth + 1)
    elif isinstance(value, dict):
        before = len(content.texts), len(content.prompts), len(content.thoughts), len(content.calls)
        _read(content, value, sort, depth)
        nothing_found = before == (
            len(content.texts),
            len(content.prompts),
            len(content.thoughts),
            len(content.calls),
        )
        if nothing_found and isinstance(raw, str) and not any(map(slot_of, value)):
            _add_words(content, raw, sort)  # an answer that is itself JSON
    elif value is None or isinstance(value, str):
        _add_words(content, value or "", sort)


def _add_words(content: Content, words: str, sort: str | None) -> None:
    if sort == "prompt":
        content.prompts += [words] if words.strip() else []
    elif sort == "reasoning":
        content.thoughts.append(words)
    elif sort != "system":
        content.thoughts += [found[2].strip() for found in _INLINE_THINKING.finditer(words)]
        content.texts.append(_INLINE_THINKING.sub("", words).strip())


def _read_history(content: Content, messages: Any, depth: int) -> None:
    """A request repeats the whole conversation. Only what follows the model's last message is new."""
    if not isinstance(messages, list):
        return
    start = len(messages)
    while start and not (isinstance(last := messages[start - 1], dict) and _sort_of(last) == "reply"):
        start -= 1
    _read(content, messages[start:], "system", depth)


def _read_tools(content: Content, value: Any, sort: str) -> None:
    if isinstance(value, str) and sort == "tool":
        value = [name.strip() for name in value.split(",") if name.strip() not in ("null", "none")]
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            if not {"description", "input_schema"} & (item.keys() | _inner_keys(item)):  # a tool on offer
                _read_tool(content, {_plain(key): inner for key, inner in item.items()}, sort)
        elif item and sort == "result":
            content.results.append(ToolResult(None, None, _as_text(item)))
        elif item and isinstance(item, str) and not item.isdecimal():
            content.calls.append(ToolCall(None, item, ""))


def _inner_keys(item: Fields) -> set[str]:
    return set(item["function"]) if isinstance(item.get("function"), dict) else set()


def _read_tool(content: Content, plain: Fields, sort: str) -> None:
    for key in (*_CALL_KEYS, "payload", "data", "body", "message"):
        if isinstance(inner := unpacked(plain.get(key)), dict):
            plain = plain | {_plain(name): value for name, value in inner.items()}
    identity, name = (_first(plain, keys) for keys in (_ID_KEYS, _NAME_KEYS))
    identity, name = (None if one is None else str(one) for one in (identity, name))
    arguments, output = _first(plain, _ARGUMENT_KEYS), _first(plain, _OUTPUT_KEYS)
    if sort == "tool" and name:
        content.calls.append(ToolCall(identity, name, "" if arguments is None else _as_text(arguments)))
    content.nameless_calls += sort == "tool" and not name
    if output is not None or sort == "result":
        content.results.append(ToolResult(identity, name, _as_text(plain if output is None else output)))


def _sort_of(fields: Fields) -> str | None:
    if fields.get("thought") is True:
        return "reasoning"
    for wanted in (Slot.SPEAKER, Slot.LABEL):
        for key, value in fields.items():
            if isinstance(value, str) and (Slot.LABEL if key == TYPE_KEY else slot_of(key)) is wanted:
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
    return str(key).lower().replace("_", "").replace("-", "")
