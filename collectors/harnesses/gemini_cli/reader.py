"""Read one Gemini CLI chat: a log of edits, in which a message is written again whenever it grows.

The edits that remove messages are not applied, because the calls that they erase did take place.
"""

from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from collectors.harnesses.transcripts.reader import Page, Reader
from collectors.harnesses.transcripts.records import Count, moment_of, string_under, text_in, type_of
from collectors.model.events import Kind
from collectors.model.observation import Draft
from collectors.model.text import excerpt, one_line

_COMPRESSED = "Got it. Thanks for the additional context!"


class Tokens(Struct, gc=False):
    input: Count = 0  # the cached ones included
    cached: Count | None = None
    output: Count | None = None
    thoughts: Count | None = None


class Thought(Struct, gc=False):
    subject: str = ""
    description: str = ""


class ToolCall(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Raw = Raw()
    result: Any = None


class Part(Struct, rename="camel", gc=False):
    text: str = ""
    thought: Any = None
    function_response: Raw = Raw()


class GeminiRecord(Struct, rename="camel", gc=False):
    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    content: str | list[Part | str] | None = None
    thoughts: list[Thought] | None = None
    tokens: Tokens | None = None
    model: str | None = None
    tool_calls: list[ToolCall] | None = None
    session_id: str | None = None
    set: Raw = field(default=Raw(), name="$set")
    patch: Raw = field(default=Raw(), name="$patch")
    rewind: Raw = field(default=Raw(), name="$rewindTo")

    @property
    def parts(self) -> list[Part]:
        parts = [self.content] if isinstance(self.content, str) else self.content or []
        return [Part(part) if isinstance(part, str) else part for part in parts]

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if not part.thought)


class Document(Struct):
    messages: list[Raw]


_decode = msgspec.json.Decoder(GeminiRecord).decode


class GeminiReader(Reader):
    is_copying: bool = False  # after a compression, the kept messages are written again

    def lines_of(self, document: bytes) -> bytes:
        messages = msgspec.json.decode(document, type=Document).messages
        return b"\n".join(msgspec.json.format(message, indent=-1) for message in messages)

    def take(self, line: bytes, page: Page) -> None:
        try:
            record = _decode(line)
        except msgspec.ValidationError:
            record = GeminiRecord(type=type_of(line))
            if record.type in ("gemini", "user"):
                raise
        self.reach(moment_of(record.timestamp))
        if record.type == "gemini" and record.tokens is not None:
            self._reply(record, record.tokens, page)
        elif record.type == "gemini":
            if record.text == _COMPRESSED and not self.is_copying:
                self.turn, self.is_copying = max(self.turn - 1, 0), True  # the summary looked like a prompt
                page.cite(self._event(record, Kind.COMPACTION, page), "the history was compressed")
        elif record.type == "user":
            self._close(page)
            is_result = any(part.function_response for part in record.parts)
            if not (is_result or self.is_copying or record.text.startswith(("<session_context>", "/"))):
                self.begin_turn(page, record.text)
        elif record.type in ("error", "info", "warning"):
            self._notice(record, page)
        elif record.patch:
            self.is_copying = False
        elif record.type or not (record.set or record.rewind or record.session_id):
            page.skip(record.type or line.partition(b":")[0].strip(b'{" ').decode(errors="replace"))

    def _reply(self, record: GeminiRecord, tokens: Tokens, page: Page) -> None:
        call = self.call
        if call is None or call.call_id != record.id:
            self._close(page)
            call = self.call = self.observation(record.id)
        self.is_copying = False
        call.model, call.prompt, call.cached = record.model, tokens.input or None, tokens.cached
        call.output, call.reasoning, call.thought = tokens.output, tokens.thoughts, bool(record.thoughts)
        call.text, call.tools, call.reported_kind, call.reason = (
            len(record.text.strip()) or None,
            None,
            None,
            None,
        )
        call.reply_sum = None
        call.note_reply(record.text)
        tools = record.tool_calls or []
        for tool in tools:
            self.note_tool(call, tool.name, bytes(tool.args))
        for tool in tools:
            if tool.result is not None:
                self.note_result(_result_of(tool).encode())
        page.cite(call, f"gemini, input_tokens: {tokens.input}, output_tokens: {tokens.output}")
        if page.script is not None:
            thoughts = (f"{one.subject} {one.description}".strip() for one in record.thoughts or ())
            page.script.say(call, text=record.text, reasoning="\n".join(thoughts))
            for tool in tools:
                page.script.tool(call, tool.id, tool.name, text_in(tool.args))
                if tool.result is not None:
                    page.script.result(tool.id, _result_of(tool))
        # A tool call is first written with its thoughts alone; only its output tokens give it away.
        if call.text or tools or tokens.output:
            call.reported_kind = Kind.OK
            self.put(call, page)
        elif not call.thought and not tokens.thoughts:
            call.reported_kind, call.reason = Kind.EMPTY_RESPONSE, "finished with nothing"

    def rest(self, page: Page) -> None:
        if self.call is not None and self.call.reported_kind is not None:
            self.put(self.call, page)

    def _notice(self, record: GeminiRecord, page: Page) -> None:
        """Only interactive sessions keep these."""
        text = record.text
        if text.startswith("Request cancelled"):
            page.cite(self._event(record, Kind.CANCELLED, page), "request cancelled")
        elif record.type == "error" and "API Error" in text[:40]:
            failed = self._event(record, None, page)
            page.read_error(failed, text)
            page.cite(failed, excerpt(f"error: {one_line(text, 400)}"))

    def _event(self, record: GeminiRecord, reported_kind: Kind | None, page: Page) -> Draft:
        self._close(page)
        event = self.observation(record.id, reported_kind)
        self.put(event, page)
        return event

    def _close(self, page: Page) -> None:
        if self.call is not None:
            self.put(self.call, page)


def _result_of(tool: ToolCall) -> str:
    """Without the call's id, which is in the result and is new each time."""
    result = msgspec.json.encode(tool.result).replace(tool.id.encode(), b"")
    output = result.partition(b'"response":')[2]
    return string_under("output", output) or (output or result).decode()
