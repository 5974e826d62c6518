"""The parts of Claude Code's records that we need. Whatever is `Raw` is passed over without being decoded."""

import re
from typing import Any

import msgspec
from msgspec import Raw, Struct

from collectors.harnesses.transcripts.records import Count

_IMAGE_BYTES = 6000
_ENCODED = re.compile(rb'(?<="data":")[^"]{1000,}')


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: Raw = Raw()
    id: str = ""
    name: str = ""
    input: Raw = Raw()
    tool_use_id: str = ""
    content: Raw = Raw()

    @property
    def size(self) -> int:
        """Of a result. An image takes about as many tokens whatever its bytes."""
        is_only_text = len(self.content) < _IMAGE_BYTES or memoryview(self.content)[0] == ord('"')
        if is_only_text or b'"base64"' not in (raw := bytes(self.content)):
            return len(self.content)
        return len(_ENCODED.sub(b" " * _IMAGE_BYTES, raw))


class OutputDetails(Struct, gc=False):
    thinking_tokens: Count | None = None


class Usage(Struct, gc=False):
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    output_tokens: Count | None = None
    output_tokens_details: OutputDetails | None = None
    type: str | None = None
    iterations: "list[Usage] | None" = None

    @property
    def last_round(self) -> "Usage":
        """The top level adds up the rounds of a tool that ran on the server."""
        if not self.iterations:
            return self
        return next((one for one in reversed(self.iterations) if one.type == "message"), self)

    @property
    def prompt(self) -> int | None:
        last = self.last_round
        cached = (last.cache_creation_input_tokens or 0) + (last.cache_read_input_tokens or 0)
        return (last.input_tokens or 0) + cached or None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] = ""
    stop_reason: str | None = None
    usage: Usage | None = None

    @property
    def blocks(self) -> list[Block]:
        return [Block("text", self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.text)


class ClaudeRecord(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    timestamp: str | None = None
    message: Message | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    refusal_retry: Any = None
    is_api_error_message: bool | None = None
    api_error: Any = None
    api_error_status: Count | None = None
    error: Any = None
    error_details: Any = None
    cause: Any = None
    source: Any = None


decode = msgspec.json.Decoder(ClaudeRecord).decode

# Known, and of no use to us.
BOOKKEEPING = frozenset(
    {"api-request-blob", "api-request-shape", "api-request-route", "file-history-snapshot", "attachment"}
    | {"queue-operation", "last-prompt", "atis-latch", "cost-state", "tools-used", "mode", "permission-mode"}
    | {"summary", "progress", "custom-title", "ai-title", "tag", "agent-name", "agent-color", "pr-link"}
)
# The large ones among them, which are not worth decoding.
BULKY_STARTS = (b'{"type":"api-request-', b'{"type":"file-history-snapshot"')
