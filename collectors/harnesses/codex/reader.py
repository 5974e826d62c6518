"""Read one Codex rollout.

A call is the model's items up to a `token_usage_record`. Every stream that opens ends with a `token_count`,
so one that follows no usage record shows a stream that never completed. That is a cut only if nothing after
it gives another cause, and it is held until then. Early versions have no usage records: there a call is a
`token_count` whose running sum has moved, and cuts cannot be seen.
"""

import re

import msgspec

from collectors.harnesses.codex.records import CodexRecord, Failure, Payload, TokenInfo, Usage, decode
from collectors.harnesses.transcripts.reader import Page, Reader
from collectors.harnesses.transcripts.records import moment_of, text_in, type_of
from collectors.model.events import Kind
from collectors.model.observation import Draft
from collectors.model.text import excerpt, one_line
from collectors.model.views import Activity

_HAS_USAGE_RECORDS = (0, 177)  # the earliest version in which they were seen
_ERRORS = {
    "context_window_exceeded": Kind.CONTEXT_OVERFLOW,
    "usage_limit_exceeded": Kind.QUOTA_EXHAUSTED,
    "unauthorized": Kind.AUTH_ERROR,
    "internal_server_error": Kind.PROVIDER_ERROR,
    "server_overloaded": Kind.PROVIDER_ERROR,
}
_NOT_PROMPTS = ("<", "# AGENTS.md")
# A tool's result says how long it took, which would make every repeat look new.
_TIMINGS = re.compile(rb'Wall time:? [\d.]+|Chunk ID: \w+|duration_seconds\\?": ?[\d.]+')
_COMPARED_BYTES = 8192


class CodexReader(Reader):
    model: str | None = None
    window: int | None = None
    scope: str = ""  # the turn's id, or else the thread's; a fork's copies keep it
    count: int = 0  # of observations in the scope
    has_usage_records: bool = False
    has_tasks: bool = False
    running_sum: int = 0
    is_open: bool = False  # `call` is still taking items
    is_suspect: bool = False  # the stream of `call` ended without completing
    is_count_due: bool = False  # the next `token_count` is accounted for
    takes_late_items: bool = False  # some early versions write a call's items after its count

    def take(self, line: bytes, page: Page) -> None:
        try:
            record = decode(line)
        except msgspec.ValidationError:
            record = CodexRecord(type_of(line))
            if record.type in ("response_item", "token_usage_record"):
                raise
        self.reach(moment_of(record.timestamp))
        payload = record.payload or Payload()
        if record.type == "response_item":
            self._item(payload, bool(record.metadata and record.metadata.compaction_output), page)
        elif record.type == "event_msg":
            self._event(payload, page)
        elif record.type == "token_usage_record":
            self.has_usage_records = self.is_count_due = True
            self.model = payload.model or self.model
            self._complete(self._current(page), payload.usage or Usage(), record.type, page)
        elif record.type == "turn_context":
            self.model, self.takes_late_items = payload.model or self.model, False
        elif record.type == "session_meta":
            version = tuple(map(int, re.findall(r"\d{1,6}", payload.cli_version or "")[:2]))
            self.scope, self.has_usage_records = payload.id or "", version >= _HAS_USAGE_RECORDS
        elif record.type == "compacted":
            self._compacted(page)
        elif record.type == "inter_agent_communication_metadata":
            self._excuse()  # the client drops a healthy stream to deliver a subagent's message
        elif record.type != "world_state":
            page.skip(record.type)

    def rest(self, page: Page) -> None:
        if self.call is not None and self.call.finish is not None:
            self.put(self.call, page)

    def _item(self, item: Payload, is_summary: bool, page: Page) -> None:
        if item.type.endswith("_output"):
            self.takes_late_items = False
            self.note_result(
                _TIMINGS.sub(b"", memoryview(item.output)[:_COMPARED_BYTES]),
                item.call_id or "",
                len(item.output),
            )
            if page.script is not None:
                page.script.result(item.call_id or "", text_in(item.output))
        elif item.type == "message" and item.role != "assistant":
            self._told(item, page)
        elif item.type in ("message", "reasoning", "compaction") or item.type.endswith("_call"):
            if is_summary:
                self._excuse()
            call = self.call if self.takes_late_items and self.call else self._current(page)
            call.is_summary = call.is_summary or is_summary or item.type == "compaction"
            self._add(call, item, page)

    def _add(self, call: Draft, item: Payload, page: Page) -> None:
        script = page.script
        if item.type == "reasoning":
            call.thought = True
            if script is not None:
                script.say(call, reasoning=text_in(item.summary) or text_in(item.content))
        elif item.type.endswith("_call"):
            name, arguments = item.name or item.type, item.arguments or item.input or item.action
            self.note_tool(call, name, bytes(arguments), item.call_id or "")
            if script is not None:
                script.tool(call, item.call_id or item.id or name, name, text_in(arguments))
        else:
            text = text_in(item.content)
            call.note_reply(text)
            call.text = (call.text or 0) + len(text.strip()) + (item.type == "compaction")
            if script is not None:
                script.say(call, text=text)

    def _told(self, item: Payload, page: Page) -> None:
        text = text_in(item.content)
        if item.role == "developer" and text.startswith("<content_filter_guidance>"):
            page.cite(self._fail(Kind.REFUSED, page), "content_filter_guidance")
        elif item.role == "user" and not text.startswith(_NOT_PROMPTS):
            self._excuse()  # it was steered
            self.takes_late_items = False
            if not self.has_tasks:
                self.begin_turn(page, text)
            elif page.script is not None:
                page.script.prompt(self.turn, text)

    def _event(self, event: Payload, page: Page) -> None:
        if event.type == "token_count":
            self._count(event.info, page)
        elif event.type in ("agent_reasoning", "agent_message"):
            self.takes_late_items = False
        elif event.type in ("task_started", "turn_started"):
            self._end_turn(page)
            self.has_tasks, self.window = True, event.model_context_window or self.window
            if event.turn_id:
                self.scope, self.count = event.turn_id, 0
            self.begin_turn(page)
            self.doing = Activity.CALLING
        elif event.type in ("task_complete", "turn_complete"):
            if event.error is not None:
                self._error(Failure(event.error) if isinstance(event.error, str) else event.error, page)
            self._end_turn(page)
        elif event.type == "turn_aborted":
            if self.is_suspect or self.is_open or self.call is None:  # otherwise a tool was running
                page.cite(self._fail(Kind.CANCELLED, page), "turn_aborted")
            self._end_turn(page)

    def _count(self, info: TokenInfo | None, page: Page) -> None:
        self.window = (info and info.model_context_window) or self.window
        if not self.has_usage_records:
            self._count_as_call(info or TokenInfo(), page)
        elif self.is_count_due:
            self.is_count_due = False
            if self.call is not None and self.call.tool_digest is not None:
                self.doing = Activity.CALLING
        elif not (self.is_suspect and info is not None and info.marks_overflow):
            page.cite(self._current(page), "token_count with no token_usage_record before it")
            self.is_open, self.is_suspect = False, True

    def _count_as_call(self, info: TokenInfo, page: Page) -> None:
        total, last = info.total_token_usage, info.last_token_usage
        if total is None or last is None:
            return
        is_new, self.running_sum = total.total_tokens != self.running_sum, total.total_tokens
        if is_new and last.input_tokens:
            self.takes_late_items = not self.is_open
            call = self._current(page)
            call.call_id = f"{self.scope} {total.total_tokens} {last.input_tokens}"
            if self.takes_late_items:
                call.text = call.tools = call.thought = None  # so its token counts decide
            self._complete(call, last, "token_count", page)

    def _complete(self, call: Draft, usage: Usage, record_type: str, page: Page) -> None:
        call.finish, call.time, call.model, call.window = "completed", self.time, self.model, self.window
        call.prompt, call.cached = usage.input_tokens or None, usage.cached_input_tokens
        call.output, call.reasoning = usage.output_tokens, usage.reasoning_output_tokens
        page.cite(call, f"{record_type}, input_tokens: {usage.input_tokens}, output_tokens: {call.output}")
        self.is_open, self.doing = False, None
        # A blank one may yet turn out to have hit the output limit.
        if call.text != 0 or call.tools:
            self.put(call, page)

    def _error(self, error: Failure, page: Page) -> None:
        call, words = self.call, error.message
        if "reason: max_output_tokens" in words:
            call = call if call is not None and not self.is_suspect else self._fail(None, page)
            call.finish = "max_output_tokens"
        elif "reason: content_filter" in words:
            call = (
                call
                if call is not None and call.reported_kind is Kind.REFUSED
                else self._fail(Kind.REFUSED, page)
            )
        else:
            if error.status is not None and self.is_suspect:
                self._settle(page)  # a request that is turned away opens no stream, so that was another call
            had_begun = self.is_suspect
            call = self._fail(None, page)
            page.read_error(call, words, error.status)
            call.reported_kind = _ERRORS.get(str(error.codex_error_info), call.reported_kind)
            if had_begun and call.reported_kind in (Kind.UNKNOWN, Kind.NETWORK_ERROR):
                call.reported_kind = Kind.PREMATURE_END
            elif not had_begun and "error sending request" in words:
                call.reported_kind = Kind.NETWORK_ERROR
        page.cite(call, excerpt(f"task_complete, error: {one_line(words, 400)}"))

    def _compacted(self, page: Page) -> None:
        self._excuse()
        self._settle(page)
        compaction = self._new(Kind.COMPACTION)
        page.cite(compaction, "compacted")
        self.put(compaction, page)
        self.is_count_due = True

    def _current(self, page: Page) -> Draft:
        """The call that is under way. That a new one has begun settles the one before."""
        if self.call is None or not self.is_open:
            self._settle(page)
            self.call, self.is_open = self._new(None), True
            self.call.text, self.call.tools, self.call.thought = 0, 0, False
        return self.call

    def _new(self, reported_kind: Kind | None) -> Draft:
        self.count += 1
        observation = self.observation(f"{self.scope} {self.count} {self.running_sum}", reported_kind)
        observation.model, observation.window = self.model, self.window
        return observation

    def _fail(self, reported_kind: Kind | None, page: Page) -> Draft:
        """Give the stream that did not complete its cause; if none had opened, the request's."""
        call = self.call if self.is_suspect and self.call else self._current(page)
        call.reported_kind, self.is_open, self.is_suspect = reported_kind, False, False
        self.put(call, page)
        return call

    def _excuse(self) -> None:
        if self.is_suspect:
            self.call, self.is_suspect = None, False

    def _settle(self, page: Page) -> None:
        if self.is_suspect:
            self._fail(Kind.PREMATURE_END, page).reason = "the stream opened and never completed"
        self.rest(page)

    def _end_turn(self, page: Page) -> None:
        self._excuse()
        self.rest(page)
        self.call = self.doing = None
        self.is_open = self.is_count_due = self.takes_late_items = False
