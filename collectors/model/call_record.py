"""One attempt as the guard and the recorder write it down. Fields may be added; none changes its meaning."""

from msgspec import Struct

from collectors.model.events import Kind
from collectors.model.makeup import Makeup


class CallRecord(Struct, frozen=True, kw_only=True):
    ended_at: str
    started_at: str
    outcome: Kind
    finish_reason: str | None = None
    attempt: int = 1
    retried: bool
    broke: str | None = None
    api: str
    model: str | None = None
    response_id: str | None = None
    http_status: int | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    context_window: int | None = None
    text_chars: int | None = None
    reasoning_chars: int | None = None
    has_reasoning: bool | None = None
    tool_calls: int | None = None
    tools: tuple[str, ...] = ()
    first_byte_s: float | None = None
    duration_s: float | None = None
    error: str | None = None
    output_allowance: int | None = None
    conversation: str | None = None
    setup: str | None = None
    side_call: bool = False
    follows: Kind | None = None  # a reset or a compaction
    follows_in: str | None = None  # the conversation that it happened to
    follows_since: str | None = None
    follows_is_guess: bool = False
    answered: str | None = None  # equal for two requests that end in the same tool calls and results
    reply: str | None = None  # equal for two replies that begin alike
    makeup: Makeup | None = None
