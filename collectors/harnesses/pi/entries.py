"""pi's session entries, which OpenClaw writes too."""

import re
import time
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from collectors.harnesses.dialogue import (
    Dialogue,
    ToolCall,
    digest_of,
    dollars,
    facts_of,
    read_failure,
    tokens,
)
from collectors.harnesses.harness import folder_in
from collectors.harnesses.pi import HOME_VARIABLE
from collectors.harnesses.settings import loose_json, setting
from collectors.harnesses.transcripts.reader import Page
from collectors.harnesses.transcripts.records import moment_of
from collectors.model.events import Kind, ResetCause
from collectors.model.observation import Draft
from collectors.model.text import one_line

_OTHER_ENTRIES = frozenset(
    {"session", "model_change", "thinking_level_change", "custom", "custom_message", "branch_summary"}
    | {"label", "session_info", "leaf"}
)
_OTHER_ROLES = frozenset({"bashExecution", "custom", "hookMessage", "branchSummary", "compactionSummary"})
# OpenClaw files what it sent by itself under these, as if a model had said it.
_NOT_MODELS = frozenset({"delivery-mirror", "gateway-injected"})
_FINISH_IN_ERROR = re.compile(r"(?:Provider finish_reason|Unhandled stop reason): (\w+)")
_WINDOWS_KEPT_S = 5


class Usage(Struct, rename="camel"):
    input: float | None = None
    output: float | None = None
    cache_read: float | None = None
    cache_write: float | None = None
    reasoning_tokens: float | None = None
    cost: object = None


class Block(Struct):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Raw = Raw()
    data: Raw = Raw()  # an image


class Run(Struct, rename="camel"):
    run_id: str | None = None


class Message(Struct, rename="camel"):
    role: str = ""
    content: str | list[Block] | None = None
    provider: str | None = None
    model: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str | None = None
    run: Run | None = field(default=None, name="__openclaw")

    def blocks(self, kind: str) -> list[Block]:
        every = [Block("text", self.content)] if isinstance(self.content, str) else self.content or []
        return [block for block in every if block.type == kind]

    @property
    def text(self) -> str:
        return "\n".join(block.text or "" for block in self.blocks("text"))


class Entry(Struct, rename="camel"):
    type: str = ""
    id: str | int | None = None  # version 1 has none
    timestamp: str | float | None = None
    message: Raw = Raw(b"{}")
    first_kept_entry_id: str | None = None
    tokens_before: float | None = None


_ENTRY, _MESSAGE = msgspec.json.Decoder(Entry), msgspec.json.Decoder(Message)


class PiReader(Dialogue):
    model: str | None = None
    has_usage: bool | None = None  # whether this model's finished replies come with token counts

    def take(self, line: bytes, page: Page) -> None:
        entry = _ENTRY.decode(line)
        message = _MESSAGE.decode(entry.message) if entry.type == "message" else None
        self.reach(moment_of(entry.timestamp) if isinstance(entry.timestamp, str) else None)
        if message is not None:
            self._take_message(entry, message, page)
        elif entry.type in ("compaction", "reset"):
            self._take_boundary(entry, page)
        elif entry.type not in _OTHER_ENTRIES:
            page.skip(entry.type)

    def _take_message(self, entry: Entry, message: Message, page: Page) -> None:
        if message.role == "user":
            self.prompt(message.text, page)
        elif message.role == "toolResult":
            images = (
                digest_of(bytes(block.data).decode(errors="replace")) for block in message.blocks("image")
            )
            text = "\n".join([message.text, *(f"(image {image})" for image in images)])
            self.result(message.tool_call_id or "", text, page)
        elif message.role == "assistant":
            self.doing = None
            if message.model not in _NOT_MODELS:
                self._take_reply(entry, message, page)
        elif message.role not in _OTHER_ROLES:
            page.skip(f"message from {message.role}")

    def _take_reply(self, entry: Entry, message: Message, page: Page) -> None:
        call, usage, error = self.observation(_key(entry, page)), message.usage or Usage(), None
        call.model = message.model and one_line(message.model)
        call.link = message.run.run_id if message.run else None
        call.prompt = tokens(usage.input, usage.cache_read, usage.cache_write)
        call.cached, call.cost_usd = (
            (tokens(usage.cache_read) or 0) if call.prompt else None,
            dollars(usage.cost),
        )
        call.output, call.reasoning = tokens(usage.output), tokens(usage.reasoning_tokens)
        thoughts = [block.thinking or "" for block in message.blocks("thinking")]
        tools = [
            ToolCall(block.id or "", block.name or "", bytes(block.arguments).decode(errors="replace"))
            for block in message.blocks("toolCall")
        ]
        self.reply(call, page, message.text, "\n".join(thoughts) if thoughts else None, tools)
        if call.model != self.model:
            self.model, self.has_usage = call.model, None
        if message.stop_reason == "error":
            error = _read_error(call, message.error_message or "", page)
        else:
            call.finish = message.stop_reason and one_line(message.stop_reason, 40)
            self._check_ending(call)
        windows = _windows_near(page.path, int(time.monotonic() / _WINDOWS_KEPT_S))
        call.window = call.window or windows.get((message.provider, message.model))
        page.cite(call, facts_of(call, message.stop_reason, error))
        self.put(call, page)

    def _check_ending(self, call: Draft) -> None:
        """`stop` is pi's default. Usage comes last in a stream, so a `stop` without it never finished."""
        if call.prompt or call.output:
            self.has_usage = True
        elif call.finish == "stop" and (self.has_usage or (self.has_usage is None and not call.text)):
            call.finish, call.finish_absent = None, True
        elif self.has_usage is None and call.finish != "aborted":
            self.has_usage = False

    def _take_boundary(self, entry: Entry, page: Page) -> None:
        # A compaction that keeps nothing but itself is how a session is cleared between runs.
        is_reset = entry.type == "reset" or (entry.id is not None and entry.first_kept_entry_id == entry.id)
        event = self.observation(_key(entry, page), Kind.CONTEXT_RESET if is_reset else Kind.COMPACTION)
        if is_reset:
            event.cause = ResetCause.REQUESTED
        else:
            event.gauge = tokens(entry.tokens_before)
        self.doing = None
        page.cite(event, f"type: {entry.type}" + (f", tokensBefore: {event.gauge}" if event.gauge else ""))
        self.put(event, page)


def _key(entry: Entry, page: Page) -> str:
    """A fork copies both. Ids alone are too short to be unique across sessions."""
    return f"{entry.id or page.line}@{entry.timestamp or page.path}"


def _read_error(call: Draft, words: str, page: Page) -> str:
    if finish := _FINISH_IN_ERROR.match(words):
        call.finish = finish[1][:40]
        return finish[0][:80]
    call.finish_absent = bool(call.text or call.thought or call.tools)
    return read_failure(call, words, page)


class _Model(Struct, rename="camel"):
    id: str = ""
    context_window: float | None = None


class _Provider(Struct, rename="camel"):
    models: list[_Model] = []
    model_overrides: dict[str, _Model] = {}


class _Models(Struct):
    providers: dict[str, _Provider] = {}


Windows = dict[tuple[str | None, str | None], int | None]


def _windows_in(text: bytes) -> Windows:
    return {
        (name, model_id): tokens(model.context_window)
        for name, provider in loose_json(text, _Models).providers.items()
        for model_id, model in ({one.id: one for one in provider.models} | provider.model_overrides).items()
    }


@lru_cache(maxsize=16)
def _windows_near(transcript: str, _period: int) -> Windows:
    """From the `models.json` of the state folder that the transcript is in, be it pi's or OpenClaw's."""
    above = Path(transcript).parent.parent
    elsewhere = folder_in(HOME_VARIABLE) or Path.home() / ".pi/agent"
    files = (folder / "models.json" for folder in (above.parent, above / "agent", elsewhere))
    return next(filter(None, (setting(file, _windows_in) for file in files)), {})
