"""An opencode message and its parts, and the requests to the model that they show."""

import json
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from msgspec import Struct, field

from collectors.harnesses.databases.cursor import moment
from collectors.parse.fields import decode_json

if TYPE_CHECKING:
    from collectors.harnesses.dialogue import ToolCall

PART_TYPES = frozenset(
    {"step-start", "step-finish", "text", "reasoning", "tool", "compaction", "file", "patch", "snapshot"}
    | {"agent", "retry", "subtask"}
)


class Cache(Struct, frozen=True):
    read: float | None = None
    write: float | None = None


class Tokens(Struct, frozen=True):
    input: float | None = None
    output: float | None = None  # without the reasoning
    reasoning: float | None = None
    cache: Cache = Cache()


class Times(Struct, frozen=True):
    created: float | None = None
    completed: float | None = None
    start: float | None = None


class ErrorData(Struct, frozen=True, rename="camel"):
    message: str | None = None
    status_code: int | None = None


class Error(Struct):
    name: str = ""
    data: ErrorData = ErrorData()


class Info(Struct):
    role: str = ""
    time: Times = Times()
    finish: str | None = None
    tokens: Tokens = Tokens()
    error: Error | None = None
    cost: Any = None
    summary: Any = None  # True on a compaction's call; on a prompt, its title and diffs
    model: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")


class ToolState(Struct, frozen=True):
    status: str = ""
    input: Any = None
    output: str | None = None
    error: str | None = None


class Part(Struct):
    type: str = ""
    text: str | None = None
    synthetic: bool | None = None
    overflow: bool | None = None
    reason: str | None = None
    tokens: Tokens | None = None
    tool: str = ""
    call_id: str = field(default="", name="callID")
    state: ToolState = ToolState()
    written_at: float = 0.0


class Stored(NamedTuple):
    """As it came from the database or the files."""

    id: str
    session: str
    parent: str | None  # of a subagent's session
    directory: str
    data: str
    parts: list[tuple[str, object]]  # each with the time of its first writing, in milliseconds
    session_began: object


class Request(Struct):
    """A retry reuses its message, so a message may hold several."""

    parts: list[Part]

    @property
    def ending(self) -> Part | None:
        return next((part for part in self.parts if part.type == "step-finish"), None)

    @property
    def has_begun(self) -> bool:
        return any(part.type == "step-start" for part in self.parts)

    def words(self, kind: str) -> str | None:
        texts = [part.text or "" for part in self.parts if part.type == kind]
        return "\n".join(texts) if texts else None

    def tools(self) -> "list[tuple[ToolCall, str | None]]":
        """Each with its result."""
        from collectors.harnesses.dialogue import ToolCall

        return [
            (
                ToolCall(part.call_id, part.tool, json.dumps(part.state.input, ensure_ascii=False)),
                part.state.error if part.state.output is None else part.state.output,
            )
            for part in self.parts
            if part.type == "tool"
        ]


class Message(NamedTuple):
    stored: Stored
    info: Info
    parts: list[Part]

    @property
    def created(self) -> float:
        return moment(self.info.time.created, 1000)

    @property
    def completed(self) -> float:
        return moment(self.info.time.completed, 1000)

    def requests(self) -> list[Request]:
        """At least one, which has no parts if nothing came back."""
        found = [Request([])]
        for part in self.parts:
            if part.type == "step-start" and found[-1].has_begun:
                found.append(Request([]))
            found[-1].parts.append(part)
        return found


def decoded(stored: Stored) -> Message:
    """Raises ValueError if it is damaged."""
    parts = [_part(data, moment(written, 1000)) for data, written in stored.parts]
    return Message(stored, msgspec.convert(decode_json(str(stored.data)), Info), parts)


def _part(data: str, written_at: float) -> Part:
    fields = decode_json(str(data))
    if isinstance(fields, dict) and str(fields.get("type")) not in PART_TYPES:
        fields = {"type": str(fields.get("type"))}  # its other fields may mean anything
    part = msgspec.convert(fields, Part)
    part.written_at = written_at
    return part
