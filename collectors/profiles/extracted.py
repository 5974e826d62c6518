"""Walk a record's fields, however deeply nested, and gather what they say about a call."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from collectors.model.endings import ending_of
from collectors.model.events import Kind
from collectors.model.model_names import is_model_name
from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.model.text import one_line
from collectors.parse.fields import SPOKEN_KEY, TYPE_KEY, Characters, Fields, unpacked
from collectors.parse.timestamps import DatePart, Stamp, stamp_of_value
from collectors.profiles.blanks import has_tokens_for_an_answer, may_have_answer_elsewhere
from collectors.profiles.content import count_tools, measure, note_results, tool_names
from collectors.profiles.names import counts_calls, is_envelope, name_for, slot_of
from collectors.profiles.slots import CACHES, INPUTS, TIMES, Slot
from collectors.profiles.usage import MAX_TOKENS, count_of, read_usage, with_last_round
from collectors.profiles.values import is_error, is_notice, tool_digest

_MAX_DEPTH = 8
_MAX_WORDS = 4_000
_MODEL_SPEAKERS = frozenset({"assistant", "model", "ai", "agent", "bot", "llm"})
_OTHER_SPEAKERS = frozenset({"user", "human", "tool", "function", "system", "developer"})
_PROMPT_TEXT = lazy(
    r"(?i)(?:user|human|system)\w*|prompt\w*|messages|contents|question|query|input(?:_?text)?"
)
_MAX_NUMBERS = 12
_REMARK_CHARS = 300
_HARNESS_SPEAKERS = frozenset({"error", "exit", "harness", "event", "meta"})
_PROVIDER_ID = lazy(r"(?:chatcmpl|msg|resp|gen)[-_][\w-]{1,80}")
_FRAMES = lazy(r"\n[ \t]+(?:at |File \").*(?:\n {4}.*)*")
_COUNTS = INPUTS | CACHES | {Slot.PROMPT, Slot.OUTPUT, Slot.BARE_OUTPUT, Slot.TOTAL}
_OF_A_RESPONSE = _COUNTS - {Slot.BARE_INPUT} | {
    Slot.FINISH,
    Slot.ERROR,
    Slot.CONTENT,
    Slot.MODEL,
    Slot.SPEAKER,
    Slot.REPLY,
    Slot.STATUS,
}
_ENVELOPES_OF_REPLIES = frozenset(
    {"choices", "candidates", "generations", "usage", "message", "body", "data"}
)
_LEVEL_NAMES: dict[int | None, str] = {40: "warn", 50: "error", 60: "fatal"}  # pino's
_NAMES_A_CALL = lazy(r"(?i)llm|model.?(?:call|resp)|completion|generation|inference|ai.?(?:call|resp)")
_SPENT = lazy(r"(?i)(?!.*(?:max|limit|budget|left|remain|per|est))\w*tokens?\w*")
_COST = lazy(r"(?i)(?:call_?|response_?)?cost(?:_?usd)?|usd")
_SECONDS = lazy(r"(?i)(?:duration|latency|elapsed|took)_?(?:s|secs?|seconds)")
_IS_A_SENTENCE = lazy(r"[=\n]|: .* ")
_SUMMED = (Slot.CACHE_BESIDE, Slot.CACHE_EITHER)


class ExtractedFields:
    """The facts go into `call`. The rest is what is needed to tell whether the record is a call at all."""

    def __init__(self, fields: Fields, meanings: Mapping[str, str] | None = None) -> None:
        """`meanings` are a profile's, by field name; "ignore" is one of them."""
        self._meanings = meanings or {}
        self.numbers: dict[str, int] = {}  # those whose names we do not know
        self.cached = 0  # tokens that were taken to be inside the prompt, and may be beside it
        self.cache_is_beside = False
        self.has_prompt_text = False
        self.names_tool = False
        self.has_total = False
        self.has_cost = False
        self.has_latency = False
        self.unnamed_model: str | None = None  # a value that looks like a model's name
        self.has_bare_output = False  # a field named `output`, which a tool has as often as a model
        self.ending_is_in_output = False
        self._in_own_data = False
        self.call = Draft()
        self.messages: list[str] = []  # the harness's own words
        self.errors: list[str] = []
        self.labels: list[str] = []  # event types and statuses
        self.origins: list[str] = []  # logger names and addresses: who is speaking, about what
        self.speaker: str | None = None
        self.has_reply = False
        self.reply = ""  # the first that came as plain text
        self.level: str | None = None
        self.about_model = False
        self.about_other = False
        self.loose_words: list[str] = []  # one-word values that may be a finish reason
        self.texts: dict[str, int] = {}  # the length of each text whose name we do not know
        self.remarks: list[str] = []  # the short ones among those
        self.is_chunk = False
        self.success: bool | None = None
        self.unfinished = False  # there is a column for the end time, and it is empty
        self.duration_s: float | None = None
        self.stamps: dict[Slot | None, Stamp] = {}
        self._tool_calls: Any = None
        self._tool_results: Any = None
        self._objects: list[Fields] = []
        self.depends_on_count = False
        self.has_zero_counts = False
        self._depth = 0
        self._in_error = False
        self._has_reasoning_tokens = False
        self.add(fields)

    @property
    def model_speaks(self) -> bool:
        return self.speaker in _MODEL_SPEAKERS

    @property
    def someone_else_speaks(self) -> bool:
        if self.speaker is None or self.model_speaks or self.speaker in _HARNESS_SPEAKERS:
            return False
        # Any other name is a person's, unless the record is plainly a call: then it is the agent's.
        return self.speaker in _OTHER_SPEAKERS or not (self.call.finish or self.errors)

    @property
    def purposes(self) -> list[str]:
        """The short values that may say which part of the agent made the call."""
        return self.origins + self.loose_words

    @property
    def sums_calls(self) -> bool:
        return any(count > 1 and counts_calls(name) for name, count in self.numbers.items())

    @property
    def accounts_for_tokens(self) -> bool:
        """Tokens were spent, though the names do not say on which side."""
        spent = self.has_total or any(
            count and _SPENT.fullmatch(name) for name, count in self.numbers.items()
        )
        return spent and bool(self.call.model or self.unnamed_model or self.has_cost)

    @property
    def names_a_call(self) -> bool:
        return any(map(_NAMES_A_CALL.search, self.labels))

    def add(self, fields: Fields) -> None:
        self._walk(fields)
        if self.call.text == 0 and self.call.output != 0 and not self.call.tools:
            self._doubt_blank()
        if self._tool_calls and self._tool_results:
            self.call.tool_digest = tool_digest(self._tool_calls, self._tool_results)
            if not any(item.is_result for item in self.call.added or ()):
                note_results(self.call, self._tool_results)

    def _doubt_blank(self) -> None:
        call = self.call
        if call.finish is not None and call.tools is None and self.names_tool:
            call.tools = 1
        self.depends_on_count = may_have_answer_elsewhere(call, self._objects, self.reply)
        if self.depends_on_count and has_tokens_for_an_answer(call, self.reply):
            call.text = None

    def _walk(self, value: Any) -> None:
        for _ in range(2):  # choices, candidates, generations
            if isinstance(value, list):
                value = next((item for item in value if isinstance(item, dict | list)), None)
        if not isinstance(value, dict) or self._depth >= _MAX_DEPTH:
            return
        self._depth += 1
        self._objects.append(value)
        counts: dict[Slot, int] = {}
        for key, item in with_last_round(value).items():
            if not isinstance(key, str) or (meaning := self._meanings.get(key)) == "ignore":
                continue
            slot = slot_of(name_for(meaning) if meaning else key) if key != TYPE_KEY else None
            if slot in (Slot.QUOTED, Slot.BARE_INPUT) and item and _PROMPT_TEXT.fullmatch(key):
                self.has_prompt_text = self.has_prompt_text or not isinstance(item, int | float)
            is_stop_sequence = key == "stop" and ("max_tokens" in value or "temperature" in value)
            if is_stop_sequence or (item is None and slot is Slot.BARE_OUTPUT and _lacks_usage(key, value)):
                continue
            # Gemini's SDKs give None for a count of zero.
            count = (
                (0 if item is None and key.startswith("candidates") else count_of(item))
                if slot in _COUNTS
                else None
            )
            if slot is not None and count is not None:
                counts[slot] = count + (counts.get(slot, 0) if slot in _SUMMED else 0)
                if slot in _SUMMED and "read" in key.lower():
                    self.call.cached = count
            elif slot in TIMES:
                self._time(slot, key, item)
            elif slot is None:
                self._unnamed(key, unpacked(item))
            elif (read := self._READERS.get(slot)) is not None:
                read(self, unpacked(item))
        if counts:
            self._usage(counts)
        self._note_message(value)
        self._depth -= 1

    def _note_message(self, value: Fields) -> None:
        if value.get("type") == "tool" and "tool_call_id" in value:
            self._speaker("tool")
        if value.get("role") == "assistant" and self.call.text is not None and self._depth > 1:
            self.call.tools = self.call.tools or 0  # a provider's own message lists its tool calls

    def _unnamed(self, key: str, value: Any) -> None:
        self.has_latency = self.has_latency or (
            bool(value) and key.lower().startswith(("latency", "duration"))
        )
        self.has_cost = self.has_cost or "cost" in key.lower()
        if type(value) is float and 0 < value < MAX_TOKENS:
            self._figure(key, value)
        if isinstance(value, dict | list):
            outer, speaker = self._in_own_data, self.speaker
            self._in_own_data = outer or (isinstance(value, dict) and not is_envelope(key, value))
            self._walk(value)
            self._in_own_data = outer
            if isinstance(value, list) and self.speaker in ("user", "system"):
                self.speaker = speaker  # the messages that were sent
        elif key in (TYPE_KEY, "isRetryable"):  # the mark of the Vercel AI SDK's errors
            self.about_model = self.about_model or key != TYPE_KEY
        elif self._depth == 1 and (stamp := stamp_of_value(value)) and stamp.date_part is DatePart.FULL:
            self.stamps[None] = max(stamp, self.stamps.get(None, stamp), key=lambda one: one.wall_s)
        elif isinstance(value, Characters):
            self.texts[key] = value
        elif type(value) is int and 0 <= value < MAX_TOKENS and len(self.numbers) < _MAX_NUMBERS:
            self.numbers[key[:40]] = value
        elif isinstance(value, str):
            if is_error(value) and key != SPOKEN_KEY:
                self.errors.append(value[:_MAX_WORDS])
            elif not value or " " in value or key == SPOKEN_KEY:
                self.texts[key] = len(value.strip())
                self.remarks += [value] if len(value) < _REMARK_CHARS else []
            elif is_model_name(value[:80]):
                self.unnamed_model = self.unnamed_model or value[:60]
            elif len(value) < 40:
                self.loose_words.append(value)

    def _figure(self, key: str, value: float) -> None:
        if _COST.fullmatch(key):
            self.call.cost_usd = value
        elif _SECONDS.fullmatch(key):
            self.call.duration_s = value

    def _usage(self, counts: dict[Slot, int]) -> None:
        self.has_zero_counts = len(counts) > 1 and not any(counts.values())
        self.has_total = self.has_total or bool(counts.get(Slot.TOTAL))
        if (cache := read_usage(self.call, counts)) is not None:
            self.cached, self.cache_is_beside = cache

    def _time(self, slot: Slot, key: str, value: Any) -> None:
        if isinstance(value, dict) and "timestamp" not in value:  # "Step finished: { … }"
            self._walk(value)
        if self._depth > 1 and self.stamps:
            return
        if isinstance(value, dict):  # loguru gives it in two forms
            value = value.get("timestamp", value)
        if (stamp := stamp_of_value(value)) is not None:
            self.stamps.setdefault(slot, stamp)
        elif slot is Slot.END_TIME and value is None:
            self.unfinished = key.lower() not in ("end", "ended", "done", "finished", "completed")
        elif isinstance(value, str):
            self._note_word(value)  # "ended": "end_turn"

    def _finish(self, value: Any) -> None:
        if isinstance(value, dict):
            value = value.get("unified", value.get("reason", ()))
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if value is None or value == "":
            self.call.finish_absent = self.call.finish is None
        elif isinstance(value, str) and self.call.finish is None:
            self._set_finish(value)

    def _set_finish(self, value: str) -> None:
        absent = value.lower() in ("none", "null", "undefined")
        self.call.finish = None if absent else one_line(value.rpartition(".")[2], 40)
        self.call.finish_absent = absent

    def _raw_finish(self, value: Any) -> None:
        if isinstance(value, str) and value and self.call.finish in (None, "other", "unknown"):
            self._set_finish(value if ending_of(value) and value.lower() != "other" else "error")

    def _blocked(self, value: Any) -> None:
        if isinstance(value, str) and value and "unspecified" not in value.lower():
            self._set_finish(value)
            self.call.reported_kind = Kind.REFUSED

    def _incomplete(self, value: Any) -> None:
        if value:
            self._finish(value)

    def _reasoning_tokens(self, value: Any) -> None:
        if (count := count_of(value)) is not None and not self._has_reasoning_tokens:
            self.call.reasoning, self._has_reasoning_tokens = count, count > 0

    def _reasoning(self, value: Any) -> None:
        if (count := count_of(value)) is not None:  # tokens, unless a field says that it has those
            self.call.reasoning = self.call.reasoning or count
        elif not isinstance(value, dict):  # that would be the request's settings
            self._reasoning_size(value)

    def _reasoning_size(self, value: Any) -> None:
        self.call.thought = bool(self.call.thought or value)

    def _reply(self, value: Any) -> None:
        if isinstance(value, dict):
            self._reply_object(value)
        elif isinstance(value, Characters):
            self._text_size(value)
        elif isinstance(value, int):  # "prompt=900 thoughts=50 answer=20"
            self.call.output = self.call.output or count_of(value)
        elif not isinstance(value, float):
            self.has_reply = True
            self._measure(value)

    def _output(self, value: Any) -> None:
        had_ending, self.has_bare_output = self.call.has_ending, True
        self._reply(value)
        self.ending_is_in_output = self.ending_is_in_output or (self.call.has_ending and not had_ending)

    def _reply_object(self, value: Fields) -> None:
        """A provider's response, an error, or an answer in a layout of the agent's own."""
        if not _OF_A_RESPONSE.isdisjoint(slot_of(key) for key in value if isinstance(key, str)) or (
            _ENVELOPES_OF_REPLIES & value.keys()
        ):
            self._walk(value)
        elif value:
            self.has_reply, self.call.text = True, self.call.text or len(value)

    def _content(self, value: Any) -> None:
        if self.speaker == "system" and isinstance(value, str) and is_notice(value):
            self.speaker = "harness"
        if self.speaker in _HARNESS_SPEAKERS and isinstance(value, str):
            self.messages.append(value)
            return
        if isinstance(value, int):
            self._text_size(value)
        elif not isinstance(value, dict) or "parts" in value or "role" in value:
            if isinstance(value, dict) and isinstance(value.get("role"), str):
                self.speaker = value["role"][:20].lower()
            self._measure(value)
        elif value and "format" not in value:  # a structured answer, not the request's settings
            self.call.text = self.call.text or len(value)

    def _measure(self, reply: Any) -> None:
        measure(self.call, reply)
        if isinstance(reply, str):
            self.reply = self.reply or reply

    def _text_size(self, value: Any) -> None:
        if isinstance(value, int) and value < MAX_TOKENS:
            self.call.text = max(self.call.text or 0, int(value))

    def _tools(self, value: Any) -> None:
        if (count := count_tools(value)) is not None:
            self._tool_calls = self._tool_calls or value
            self.call.tools = max(self.call.tools or 0, count)
            self.call.tool_names = self.call.tool_names or (
                tool_names(value) if count and type(value) is not int else None
            )

    def _results(self, value: Any) -> None:
        self._tool_results = value

    def _gauge(self, value: Any) -> None:
        self.call.gauge = self.call.gauge or count_of(value) or None
        self._walk(value)

    def _window(self, value: Any) -> None:
        self.call.window = self.call.window or count_of(value) or None

    def _model(self, value: Any) -> None:
        if isinstance(value, str) and value and self.call.model is None:
            self.call.model = one_line(value, 60)

    def _turn(self, value: Any) -> None:
        if self.call.turn is None:
            self.call.turn = count_of(value)
        self._walk(value)

    def _attempt(self, value: Any) -> None:
        self.call.attempt = count_of(value)

    def _call_id(self, value: Any) -> None:
        if isinstance(value, str) and self.call.call_id is None and _PROVIDER_ID.fullmatch(value):
            self.call.call_id = value

    def _session(self, value: Any) -> None:
        # A bare `thread` is the logging thread more often than a conversation.
        if isinstance(value, str | int) and value not in ("", "MainThread") and self.call.session is None:
            self.call.session = one_line(str(value), 80)

    def _chat(self, value: Any) -> None:
        if isinstance(value, str | int) and value != "":
            self.call.session, self.call.is_separate = one_line(str(value), 80), True

    def _subagent(self, value: Any) -> None:
        self.call.subagent = self.call.subagent or bool(value)

    def _tool_name(self, value: Any) -> None:
        self.names_tool = self.names_tool or (
            self._depth == 1 and isinstance(value, str) and value.lower() not in ("", "none")
        )

    def _speaker(self, value: Any) -> None:
        if isinstance(value, str) and self.speaker is None:
            self.speaker = value[:20].lower()
            self.success = False if self.speaker == "error" else self.success

    def _duration(self, value: Any) -> None:
        if (milliseconds := count_of(value)) is not None:
            self.duration_s = self.call.duration_s = milliseconds / 1000

    def _status(self, value: Any) -> None:
        if (code := count_of(value)) is None:
            self._label(value)
        elif 200 <= code < 600:
            self.call.status = max(self.call.status or 0, code)

    def _success(self, value: Any) -> None:
        if value in (0, 1):
            self.success = bool(value)

    def _error(self, value: Any) -> None:
        if isinstance(value, list) and value and isinstance(value[0], dict) and "text" in value[0]:
            value = value[0]["text"]
        if isinstance(value, dict | list):
            outer, self._in_error = self._in_error, True
            self._walk(value)
            self._in_error = outer
        if value and isinstance(value, str):
            # The frames of a traceback quote source code.
            self.errors.append(_FRAMES.sub("", value[-4 * _MAX_WORDS :])[-_MAX_WORDS:])
        elif value:
            self.success = False

    def _message(self, value: Any) -> None:
        if isinstance(value, str):
            (self.errors if self._in_error else self.messages).append(value)
            self._note_word(value)
        else:
            self._walk(value)

    def _label(self, value: Any) -> None:
        if value in ("ai", "human") and self.speaker is None:
            self.speaker = value
        elif isinstance(value, str) and self._in_own_data and not self._in_error:
            self._note_word(value)
        elif isinstance(value, str) and _IS_A_SENTENCE.search(value):  # structlog calls its message the event
            self._message(value)
        elif isinstance(value, str):
            self.is_chunk = self.is_chunk or value in ("chat.completion.chunk", "message_start")
            (self.errors if self._in_error else self.labels).append(value)
            self._note_word(value)
        else:
            self._walk(value)

    def _note_word(self, value: str) -> None:
        if len(value) < 40 and " " not in value:
            self.loose_words.append(value)

    def _origin(self, value: Any) -> None:
        if isinstance(value, str):
            (self.errors if self._in_error else self.origins).append(value[:200])

    def _level(self, value: Any) -> None:
        self.level = value if isinstance(value, str) else _LEVEL_NAMES.get(count_of(value), "")

    def _delta(self, value: Any) -> None:
        self.is_chunk = True
        if isinstance(value, dict) and value.get("stop_reason"):
            self._finish(value["stop_reason"])

    _READERS: ClassVar[dict[Slot, Callable[["ExtractedFields", Any], None]]] = {
        Slot.FINISH: _finish,
        Slot.RAW_FINISH: _raw_finish,
        Slot.INCOMPLETE: _incomplete,
        Slot.BLOCKED: _blocked,
        Slot.CHAT: _chat,
        Slot.SUBAGENT: _subagent,
        Slot.TOOL_NAME: _tool_name,
        Slot.BARE_OUTPUT: _output,
        Slot.REASONING_TOKENS: _reasoning_tokens,
        Slot.REASONING: _reasoning,
        Slot.REASONING_SIZE: _reasoning_size,
        Slot.REPLY: _reply,
        Slot.CONTENT: _content,
        Slot.BLOCK_TYPES: _content,
        Slot.TEXT_SIZE: _text_size,
        Slot.TOOLS: _tools,
        Slot.TOOL_RESULTS: _results,
        Slot.GAUGE: _gauge,
        Slot.WINDOW: _window,
        Slot.MODEL: _model,
        Slot.TURN: _turn,
        Slot.ATTEMPT: _attempt,
        Slot.CALL_ID: _call_id,
        Slot.SESSION: _session,
        Slot.SPEAKER: _speaker,
        Slot.DURATION_MS: _duration,
        Slot.STATUS: _status,
        Slot.SUCCESS: _success,
        Slot.ERROR: _error,
        Slot.MESSAGE: _message,
        Slot.LABEL: _label,
        Slot.LOGGER: _origin,
        Slot.LEVEL: _level,
        Slot.DELTA: _delta,
    }


def _lacks_usage(output_key: str, fields: Fields) -> bool:
    """As in `in=None out=None`, where `out` is no empty reply."""
    return fields.get(output_key) is None and any(
        one is None and slot_of(str(name)) in {*INPUTS, Slot.PROMPT} for name, one in fields.items()
    )
