"""One session's prompts, replies and tool results, for a harness that writes each reply whole."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from collectors.harnesses.transcripts.reader import Page, Reader
from collectors.model.observation import Draft
from collectors.model.phrases import counted
from collectors.model.text import mask_secrets, one_line
from collectors.model.views import Activity

_LEADING_STATUS = re.compile(r"(?:HTTP )?([45]\d\d)\b")
_MOST_TOKENS = 10**12
_ERROR_CHARS = 300


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


class Dialogue(Reader):
    """`call` is the latest reply, which learns its tools' digest once all of them have answered."""

    unanswered: tuple[str, ...] = ()  # the ids of its tool calls

    def prompt(self, text: str, page: Page) -> None:
        self.begin_turn(page, text)
        self.doing = Activity.CALLING

    def reply(
        self, call: Draft, page: Page, text: str, thought: str | None, tools: Sequence[ToolCall]
    ) -> None:
        """`thought` is empty for reasoning that was withheld, and None if there was none."""
        call.text, call.tools, call.thought = len(text.strip()), 0, thought is not None
        call.note_reply(text)
        self.call, self.doing, self.unanswered = call, None, tuple(tool.id for tool in tools)
        for tool in tools:
            self.note_tool(call, tool.name, tool.arguments.encode(errors="replace"), tool.id)
        if page.script is not None:
            page.script.say(call, text=text, reasoning=thought or "")
            for tool in tools:
                page.script.tool(call, self._unique(tool.id), tool.name, tool.arguments)

    def result(self, tool_id: str, text: str, page: Page) -> None:
        if tool_id not in self.unanswered:
            return
        self.unanswered = tuple(one for one in self.unanswered if one != tool_id)
        self.note_result(text.encode(errors="replace"), tool_id)
        if not self.unanswered:
            self.doing = Activity.CALLING
        if page.script is not None:
            page.script.result(self._unique(tool_id), text)

    def _unique(self, tool_id: str) -> str:
        """Some servers number each reply's tool calls from 0."""
        return f"{id(self.call)}:{tool_id}"


def digest_of(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()


def dollars(cost: object) -> float | None:
    """These harnesses write zero for a model whose price they do not know."""
    total = cost.get("total") if isinstance(cost, dict) else cost
    return float(total) if isinstance(total, int | float) and 0 < total < _MOST_TOKENS else None


def tokens(*counts: float | None) -> int | None:
    """Their sum. These harnesses write zeros where the provider gave no usage, so zero is not a count."""
    total = sum(count for count in counts if count is not None and 0 < count < _MOST_TOKENS)
    return int(total) or None


def read_failure(call: Draft, words: str, page: Page, status: int | None = None) -> str:
    """Judge by the provider's or the SDK's words. Returns them as they may be kept for evidence."""
    if status is None and (leading := _LEADING_STATUS.match(words)):
        status = int(leading[1])
    # The rules expect a line that says that it is an error: alone, `terminated` could mean anything.
    page.read_error(call, words if "error" in words[:40].lower() else f"Error: {words}", status)
    if page.script is not None:
        page.script.say(call, error=words)
    return one_line(mask_secrets(words[: _ERROR_CHARS * 2]), _ERROR_CHARS)


def facts_of(call: Draft, finish: str | None, error: str | None = None) -> str:
    """A reply as evidence. `finish` is what the harness wrote, whatever we make of it."""
    facts = (
        f"finish: {one_line(finish or 'none', 40)}",
        f"{call.prompt or 0:,} in, {call.output or 0:,} out" if call.prompt or call.output else "no usage",
        "with reasoning" if call.thought else None,
        f"{call.text or 0:,} characters of text",
        counted(call.tools, "tool call") if call.tools else None,
        error,
    )
    return "; ".join(filter(None, facts))
