"""What the model says, and what every dialect has to be able to spell."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

Json = dict[str, Any]
ToolCall = tuple[str, Json | str]  # A string is free-form input, which only Responses has.


@dataclass(frozen=True)
class Reply:
    """What the model says, before any dialect is chosen."""

    serial: int
    model: str
    prompt_tokens: int
    cached_tokens: int = 0
    thoughts: tuple[str, ...] = ()
    text: str = ""
    tool: ToolCall | None = None
    finish: str | None = "stop"  # stop, tool, length, filter; None if the stream breaks
    reasoning_tokens: int = 0
    answer_tokens: int = 0

    @property
    def output_tokens(self) -> int:
        return self.reasoning_tokens + self.answer_tokens


def sse(data: Json, *, named: bool = False) -> str:
    """Encode one Server-Sent Events frame."""
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class Dialect:
    """One provider's way of spelling replies and errors."""

    name: str
    finishes: ClassVar[dict[str, str]]

    def frames(self, reply: Reply) -> Iterator[str]:
        raise NotImplementedError

    def whole(self, reply: Reply) -> Json:
        raise NotImplementedError

    def error(self, step: str) -> tuple[int, Json]:
        raise NotImplementedError

    def finish(self, reply: Reply) -> str | None:
        return self.finishes[reply.finish] if reply.finish else None
