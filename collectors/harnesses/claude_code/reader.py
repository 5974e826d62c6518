"""Read one Claude Code transcript.

A call is every assistant line with one message id. Its thinking comes first and looks like a reply with
nothing else in it, and a note after it may correct how it ended, so a blank call is held until more is known.
"""

import msgspec

from collectors.harnesses.claude_code.records import (
    BOOKKEEPING,
    BULKY_STARTS,
    Block,
    ClaudeRecord,
    Message,
    decode,
)
from collectors.harnesses.harness import subagent_session
from collectors.harnesses.transcripts.reader import Page, Reader
from collectors.harnesses.transcripts.records import moment_of, string_under, text_in, type_of
from collectors.health.windows import plain_name
from collectors.model.events import Kind, ResetCause
from collectors.model.observation import STRAY_TOKENS, Draft
from collectors.model.text import excerpt, one_line
from collectors.model.views import Activity

_SYNTHETIC = "<synthetic>"
_UNIQUE_ID_CHARS = 20  # local servers number their replies from 1 at every start
_LONG_WINDOW = 1_000_000
_ERRORS = {
    "rate_limit": Kind.RATE_LIMITED,
    "server_error": Kind.PROVIDER_ERROR,
    "authentication_failed": Kind.AUTH_ERROR,
    "billing_error": Kind.QUOTA_EXHAUSTED,
    "invalid_request": Kind.REQUEST_ERROR,
}
_NOT_PROMPTS = ("<local-command-", "<bash-", "[Request interrupted by user")


class ClaudeReader(Reader):
    message_id: str | None = None
    long_model: str | None = None  # the one that was asked for with `[1m]`
    is_open: bool = False  # nothing but its own lines has come since `call` began

    def take(self, line: bytes, page: Page) -> None:
        # The second test finds a record that was joined to a torn one.
        if line.startswith(BULKY_STARTS) and b'{"parentUuid"' not in line:
            return
        try:
            record = decode(line)
        except msgspec.ValidationError:
            record = ClaudeRecord(type_of(line))
            if record.type in ("assistant", "user"):
                raise
        if record.type == "attachment" and b'"modelId"' in line and (model := string_under("modelId", line)):
            self.long_model = plain_name(model) if model.endswith("[1m]") else None
        if record.type in BOOKKEEPING:
            return
        self.reach(moment_of(record.timestamp))
        message = record.message
        if record.is_sidechain and not self.subagent:
            self._inline_subagent(record, page)
        elif record.type == "assistant" and message is not None:
            if message.model != _SYNTHETIC and not record.is_api_error_message:
                self._reply(record, message, page)
            else:
                self._client_says(record, message, page)
        elif record.type == "user" and message is not None:
            self._user(record, message, page)
        elif record.type == "system":
            self._system(record, page)
        elif record.type == "api-request":
            self._close(page)
            self.doing = Activity.CALLING
        else:
            page.skip(record.type)

    def rest(self, page: Page) -> None:
        call = self.call
        # Without a stop reason it may be streaming still; with output beyond its thinking, a line is to come.
        if call is not None and call.finish is not None and not _has_unwritten_output(call):
            self._judge(call)
            self.put(call, page)

    def _reply(self, record: ClaudeRecord, message: Message, page: Page) -> None:
        usage, call = message.usage, self.call
        prompt = usage.prompt if usage else None
        is_unique = message.id is not None and len(message.id) >= _UNIQUE_ID_CHARS
        if call is None or message.id != self.message_id or not (is_unique or self._goes_on(call, prompt)):
            if call is not None and self.is_open and call.finish is None and call.serial == 0:
                call.reported_kind = Kind.UNKNOWN  # the client asked again by itself, and does not say why
            self._close(page)
            call = self.call = self.observation(
                message.id if is_unique else f"{message.id} {record.timestamp}"
            )
            call.model, call.text, call.tools, call.thought = message.model, 0, 0, False
            self.message_id = message.id
        self.is_open, self.doing = True, None
        call.prompt = prompt or call.prompt
        call.cached = usage.last_round.cache_read_input_tokens if usage and prompt else call.cached
        call.window = (
            _LONG_WINDOW if self.long_model and plain_name(call.model or "") == self.long_model else None
        )
        if message.stop_reason is not None:  # until then the output count is only the stream's first guess
            call.finish = message.stop_reason
            if usage is not None:
                details = usage.output_tokens_details
                call.output, call.reasoning = (
                    usage.output_tokens,
                    details.thinking_tokens if details else None,
                )
        kind = "empty"
        for block in message.blocks:
            self._block(call, block, page)
            kind = block.type
        page.cite(
            call, f"reply with {kind:.40}, stop_reason: {message.stop_reason!s:.40}, input_tokens: {prompt}"
        )
        if call.tools or (call.text and not _has_made_up_ending(call)):
            call.reported_kind = call.reason = None
            self.put(call, page)

    def _goes_on(self, call: Draft, prompt: int | None) -> bool:
        """Parallel tools put results between the lines of one reply."""
        return prompt == call.prompt and (self.is_open or bool(call.tools))

    def _block(self, call: Draft, block: Block, page: Page) -> None:
        if block.type.endswith("thinking"):
            call.thought = True
        elif block.type == "tool_use":
            self.note_tool(call, block.name, bytes(block.input), block.id)
        else:  # whatever else the model made, such as a search on the server, is visible work too
            call.note_reply(block.text)
            call.text = (call.text or 0) + (len(block.text.strip()) if block.type == "text" else 1)
        if page.script is not None:
            page.script.say(call, text=block.text, reasoning=text_in(block.thinking))
            if block.type == "tool_use":
                page.script.tool(call, block.id, block.name, text_in(block.input))

    def _client_says(self, record: ClaudeRecord, message: Message, page: Page) -> None:
        """A line in the model's name that the client wrote. It has zero usage."""
        call = self.call if self.is_open else None
        is_error = record.is_api_error_message or message.text.startswith("API Error")
        if "max_output_tokens" in (record.api_error, record.error):
            if call is not None:
                call.finish = call.finish or "max_tokens"
                page.cite(call, "apiError: max_output_tokens")
        elif is_error and not (call is not None and call.finish == "refusal"):
            words = f"{message.text} {record.error_details or ''}".strip()
            failed = self._fail(record, words, record.api_error_status, page)
            named = _ERRORS.get(str(record.error))
            if named is Kind.QUOTA_EXHAUSTED or (named and failed.is_weak and not failed.status):
                failed.reported_kind = named
        self._close(page)

    def _user(self, record: ClaudeRecord, message: Message, page: Page) -> None:
        results = [block for block in message.blocks if block.type == "tool_result"]
        for block in results:
            self.note_result(memoryview(block.content), block.tool_use_id, block.size)
            if page.script is not None:
                page.script.result(block.tool_use_id, text_in(block.content))
        text = "" if results else message.text
        if record.is_meta:
            self._note(record, text, page)
        elif text.startswith("[Request interrupted by user]"):
            page.cite(self._ended(record, Kind.CANCELLED, self._unfinished(), page), "interrupted by user")
        self._close(page)
        if results or record.is_meta or record.is_compact_summary or text.startswith(_NOT_PROMPTS):
            return
        if "<command-name>/clear<" in text[:200] and text.startswith("<command-"):
            reset = self._ended(record, Kind.CONTEXT_RESET, None, page)
            reset.cause = ResetCause.REQUESTED
            page.cite(reset, "cleared with /clear")
        elif not text.startswith("<command-name>"):  # the client's own commands; a skill's begin otherwise
            self.begin_turn(page, text)

    def _note(self, record: ClaudeRecord, text: str, page: Page) -> None:
        """What the client tells the model about the call before, which may have left no line of its own."""
        call = self.call if self.is_open else None
        if text.startswith("Your response above was cut off mid-stream"):
            call = self._ended(record, Kind.PREMATURE_END, call, page)
            _mark_cut(call)
            page.cite(call, "note: cut off mid-stream")
        elif record.refusal_retry:
            page.cite(self._ended(record, Kind.REFUSED, call, page), "note: refusalRetry")
        elif text.startswith("[Your previous response had no visible output") and call is None:
            page.cite(self._ended(record, Kind.EMPTY_RESPONSE, None, page), "note: no visible output")

    def _system(self, record: ClaudeRecord, page: Page) -> None:
        if record.subtype == "compact_boundary":
            self._close(page)
            page.cite(self._ended(record, Kind.COMPACTION, None, page), "compact_boundary")
        elif record.subtype == "api_error":
            error = record.error if isinstance(record.error, dict) else {}
            status = error.get("status") if isinstance(error.get("status"), int) else None
            said = [error[key] for key in ("message", "error", "connection") if error.get(key)]
            words = " ".join(str(part) for part in (*said, record.cause) if part)
            failed = self._fail(record, words, status, page)
            if status is None and (error.get("connection") or record.cause):
                had_begun = record.source == "connection_retry" or failed.thought or failed.text
                failed.reported_kind = Kind.PREMATURE_END if had_begun else Kind.NETWORK_ERROR
            self._close(page)

    def _inline_subagent(self, record: ClaudeRecord, page: Page) -> None:
        """Early versions mixed all subagents' lines in with the session's, so only answers can be told."""
        message = record.message
        if record.type != "assistant" or message is None or message.model == _SYNTHETIC:
            return
        if any(block.text or block.type == "tool_use" for block in message.blocks):
            prompt = message.usage.prompt if message.usage else None
            call = self.observation(f"{message.id} {prompt}", Kind.OK)
            call.session, call.subagent = subagent_session(self.session, "sidechain"), True
            call.model, call.prompt = message.model, prompt
            page.cite(call, f"assistant, isSidechain: true, input_tokens: {prompt}")
            self.put(call, page)

    def _fail(self, record: ClaudeRecord, words: str, status: int | None, page: Page) -> Draft:
        call = self._ended(record, None, self._unfinished(), page)
        page.read_error(call, words, status)
        page.cite(call, excerpt(f"{record.subtype or 'isApiErrorMessage'}: {one_line(words, 400)}"))
        return call

    def _unfinished(self) -> Draft | None:
        """The reply that was still streaming, if there is one."""
        call = self.call
        if call is None or not self.is_open or call.tools:
            return None
        return call if call.finish is None or _has_made_up_ending(call) else None

    def _ended(
        self, record: ClaudeRecord, reported_kind: Kind | None, call: Draft | None, page: Page
    ) -> Draft:
        """Say how `call` ended; without one, the record is an event by itself."""
        if call is None:
            self._close(page)
            call = self.observation(record.uuid)
        call.reported_kind, self.is_open = reported_kind, False
        self.put(call, page)
        return call

    def _close(self, page: Page) -> None:
        if self.is_open and self.call is not None:
            self._judge(self.call)
            self.put(self.call, page)
        self.is_open, self.doing = False, None

    def _judge(self, call: Draft) -> None:
        """What the classifier cannot know of a blank reply that is over."""
        if call.text or call.tools or call.reported_kind is not None:
            return
        if call.thought and _has_made_up_ending(call):
            _mark_cut(call)
        elif call.finish is None:
            call.reported_kind = Kind.REASONING_ONLY if call.thought else Kind.EMPTY_RESPONSE
            call.reason = f"{'reasoning, then ' * bool(call.thought)}no text and no tool call"


def _has_made_up_ending(call: Draft) -> bool:
    """When a stream is cut, the client writes `end_turn` beside the token count of its first frame."""
    return call.finish == "end_turn" and call.output == 1 and bool(call.thought)


def _has_unwritten_output(call: Draft) -> bool:
    return call.reasoning is not None and (call.output or 0) - call.reasoning > STRAY_TOKENS


def _mark_cut(call: Draft) -> None:
    call.finish = call.output = call.reasoning = None
    call.finish_absent = True
