"""One session's prompts, replies and tool results, for a harness that writes each reply whole."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from collectors.harnesses.transcripts.reader import Page, Reader
from collectors.logs.activity import Activity
from collectors.sighting import Sighting
from collectors.text import mask_secrets, one_line

_LEADING_STATUS = re.compile(r"(?:HTTP )?([45]\d\d)\b")
_MOST_TOKENS = 10**12
_ERROR_CHARS = 300


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


class Dialogue(Reader):
    """`call` is the latest reply, which learns its tools' digest once all of them have answered."""

    unanswered: dict[str, str] = {}  # noqa: RUF012 - a Struct copies it. By id, a digest of the tool call
    answered: list[str] = []  # noqa: RUF012

    def prompt(self, text: str, page: Page) -> None:
        self.begin_turn(page)
        self.doing = Activity.CALLING
        if page.script is not None:
            page.script.prompt(self.turn, text)

    def reply(
        self, call: Sighting, page: Page, text: str, thought: str | None, tools: Sequence[ToolCall]
    ) -> None:
        """`thought` is empty for reasoning that was withheld, and None if there was none."""
        call.text, call.tools, call.thought = len(text.strip()), len(tools), thought is not None
        self.call, self.doing, self.answered = call, None, []
        self.unanswered = {tool.id: digest_of(tool.name, tool.arguments) for tool in tools}
        if page.script is not None:
            page.script.say(call, text=text, reasoning=thought or "")
            for tool in tools:
                page.script.tool(call, self._unique(tool.id), tool.name, tool.arguments)

    def result(self, tool_id: str, text: str, page: Page) -> None:
        asked = self.unanswered.pop(tool_id, None)
        if asked is None or self.call is None:
            return
        self.answered.append(digest_of(asked, text))
        if not self.unanswered:
            # Tools that run side by side answer in any order.
            self.call.tool_digest, self.doing = digest_of(*sorted(self.answered)), Activity.CALLING
        if page.script is not None:
            page.script.result(self._unique(tool_id), text)

    def _unique(self, tool_id: str) -> str:
        """Some servers number each reply's tool calls from 0."""
        return f"{id(self.call)}:{tool_id}"


def digest_of(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()


def tokens(*counts: float | None) -> int | None:
    """Their sum. These harnesses write zeros where the provider gave no usage, so zero is not a count."""
    total = sum(count for count in counts if count is not None and 0 < count < _MOST_TOKENS)
    return int(total) or None


def read_failure(call: Sighting, words: str, page: Page, status: int | None = None) -> str:
    """Judge by the provider's or the SDK's words. Returns them as they may be kept for evidence."""
    if status is None and (leading := _LEADING_STATUS.match(words)):
        status = int(leading[1])
    # The rules expect a line that says that it is an error: alone, `terminated` could mean anything.
    page.read_error(call, words if "error" in words[:40].lower() else f"Error: {words}", status)
    return one_line(mask_secrets(words[: _ERROR_CHARS * 2]), _ERROR_CHARS)


def facts_of(call: Sighting, finish: str | None, error: str | None = None) -> str:
    """A reply as evidence. `finish` is what the harness wrote, whatever we make of it."""
    facts = {
        "finish": one_line(finish or "none", 40),
        "prompt tokens": call.prompt or "none",
        "output tokens": call.output or "none",
        "reasoning": call.reasoning or ("yes" if call.thought else "no"),
        "text": f"({call.text or 0:,} characters)",
        "tool calls": call.tools or 0,
        "error": error,
    }
    return ", ".join(f"{name}: {value}" for name, value in facts.items() if value is not None)
