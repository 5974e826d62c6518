"""Walk a record's fields, however deeply nested, and gather what they say about a call."""

import zlib
from collections.abc import Callable
from typing import Any, ClassVar

from collectors.model.endings import ending_of
from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.model.text import one_line
from collectors.parse.fields import SPOKEN_KEY, TYPE_KEY, Characters, Fields, unpacked
from collectors.parse.timestamps import DatePart, Stamp, stamp_of_value
from collectors.profiles.content import count_tools, read_content
from collectors.profiles.names import slot_of
from collectors.profiles.slots import TIMES, Slot
from collectors.profiles.values import is_error, is_notice

_MAX_DEPTH = 8
MAX_TOKENS = 100_000_000
_MAX_WORDS = 4_000
_COMPARED_CHARS = 400  # at each end of a result, beside its length
_MODEL_SPEAKERS = frozenset({"assistant", "model", "ai", "agent", "bot", "llm"})
_HARNESS_SPEAKERS = frozenset({"error", "harness", "event", "meta"})
PROVIDER_ID = lazy(r"(?:chatcmpl|msg|resp|gen)[-_][\w-]{1,80}")
_FRAMES = lazy(r"\n[ \t]+(?:at |File \").*(?:\n {4}.*)*")
_VOLATILE_ID = lazy(r"(?:call|toolu|fc)[-_][\w-]+")
_COUNTS = frozenset(
    {Slot.PROMPT, Slot.INPUT, Slot.BARE_INPUT, Slot.OUTPUT, Slot.BARE_OUTPUT}
    | {Slot.CACHE_BESIDE, Slot.CACHE_INSIDE, Slot.TOTAL}
)


class ExtractedFields:
    """The facts go into `call`. The rest is what is needed to tell whether the record is a call at all."""

    def __init__(self, fields: Fields) -> None:
        self.call = Draft()
        self.messages: list[str] = []  # the harness's own words
        self.errors: list[str] = []
        self.labels: list[str] = []  # event types and statuses
        self.origins: list[str] = []  # logger names and addresses: who is speaking, about what
        self.speaker: str | None = None
        self.has_reply = False
        self.has_level = False
        self.about_model = False
        self.about_other = False
        self.loose_words: list[str] = []  # one-word values that may be a finish reason
        self.texts: dict[str, int] = {}  # the length of each text whose name we do not know
        self.is_chunk = False
        self.success: bool | None = None
        self.unfinished = False  # there is a column for the end time, and it is empty
        self.duration_s: float | None = None
        self.stamps: dict[Slot | None, Stamp] = {}
        self._tool_calls: Any = None
        self._tool_results: Any = None
        self._depth = 0
        self._in_error = False
        self._has_reasoning_tokens = False
        self.add(fields)

    @property
    def model_speaks(self) -> bool:
        return self.speaker in _MODEL_SPEAKERS

    @property
    def someone_else_speaks(self) -> bool:
        return self.speaker is not None and not self.model_speaks and self.speaker not in _HARNESS_SPEAKERS

    def add(self, fields: Fields) -> None:
        self._walk(fields)
        if self._tool_calls and self._tool_results:
            self.call.tool_digest = tool_digest(self._tool_calls, self._tool_results)

    def _walk(self, value: Any) -> None:
        if isinstance(value, list) and value:
            value = value[0]  # choices, candidates, generations
            value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict) or self._depth >= _MAX_DEPTH:
            return
        self._depth += 1
        counts: dict[Slot, int] = {}
        for key, item in value.items():
            slot = slot_of(key) if key != TYPE_KEY else None
            if key == "stop" and ("max_tokens" in value or "temperature" in value):
                continue  # a request's stop sequences
            if slot in _COUNTS and (count := _count(item)) is not None:
                counts[slot] = count + (counts.get(slot, 0) if slot is Slot.CACHE_BESIDE else 0)
            elif slot in TIMES:
                self._time(slot, key, item)
            elif slot is None:
                self._unnamed(key, unpacked(item))
            elif (read := self._READERS.get(slot)) is not None:
                read(self, unpacked(item))
        if counts:
            self._usage(counts)
        if value.get("role") == "assistant" and self.call.text is not None and self._depth > 1:
            self.call.tools = self.call.tools or 0  # a provider's own message lists its tool calls
        self._depth -= 1

    def _unnamed(self, key: str, value: Any) -> None:
        if isinstance(value, dict | list):
            self._walk(value)
        elif key in (TYPE_KEY, "isRetryable"):  # the mark of the Vercel AI SDK's errors
            self.about_model = self.about_model or key != TYPE_KEY
        elif self._depth == 1 and (stamp := stamp_of_value(value)) and stamp.date_part is DatePart.FULL:
            self.stamps[None] = max(stamp, self.stamps.get(None, stamp), key=lambda one: one.wall_s)
        elif isinstance(value, Characters):
            self.texts[key] = value
        elif isinstance(value, str):
            if is_error(value) and key != SPOKEN_KEY:
                self.errors.append(value[:_MAX_WORDS])
            elif not value or " " in value or key == SPOKEN_KEY:
                self.texts[key] = len(value.strip())
            elif len(value) < 40:
                self.loose_words.append(value)

    def _usage(self, counts: dict[Slot, int]) -> None:
        call = self.call
        output = counts.get(Slot.OUTPUT, counts.get(Slot.BARE_OUTPUT))
        prompt = counts.get(Slot.PROMPT)
        fresh = counts.get(Slot.INPUT, counts.get(Slot.BARE_INPUT) if output is not None else None)
        if prompt is None and fresh is not None:
            prompt = fresh
            if counts.get(Slot.TOTAL) != fresh + (output or 0) or counts.get(Slot.CACHE_BESIDE, 0) > fresh:
                prompt += counts.get(Slot.CACHE_BESIDE, 0)
            if counts.get(Slot.CACHE_INSIDE, 0) > prompt:
                prompt += counts[Slot.CACHE_INSIDE]
        if prompt is None and Slot.BARE_INPUT in counts and (call.output is not None or call.reasoning):
            prompt = counts[Slot.BARE_INPUT]
        if prompt is None and Slot.BARE_INPUT in counts:
            call.gauge = call.gauge or counts[Slot.BARE_INPUT] or None
        call.prompt = call.prompt or prompt or None  # error records carry zeros, and no prompt is empty
        if output is None and prompt and Slot.TOTAL in counts:  # Gemini leaves out a count that is zero
            output = _count(counts[Slot.TOTAL] - prompt - (call.reasoning or 0))
        if call.output is None:
            call.output = output

    def _time(self, slot: Slot, key: str, value: Any) -> None:
        if self._depth > 1 and self.stamps:
            return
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

    def _incomplete(self, value: Any) -> None:
        if value:
            self._finish(value)

    def _reasoning_tokens(self, value: Any) -> None:
        if (count := _count(value)) is not None and not self._has_reasoning_tokens:
            self.call.reasoning, self._has_reasoning_tokens = count, count > 0

    def _reasoning(self, value: Any) -> None:
        if (count := _count(value)) is not None:  # tokens, unless a field says that it has those
            self.call.reasoning = self.call.reasoning or count
        elif not isinstance(value, dict):  # that would be the request's settings
            self._reasoning_size(value)

    def _reasoning_size(self, value: Any) -> None:
        self.call.thought = bool(self.call.thought or value)

    def _reply(self, value: Any) -> None:
        if isinstance(value, dict):
            self._walk(value)
        elif isinstance(value, Characters):
            self._text_size(value)
        elif isinstance(value, int):  # "prompt=900 thoughts=50 answer=20"
            self.call.output = self.call.output or _count(value)
        elif not isinstance(value, float):
            self.has_reply = True
            read_content(self.call, value)

    def _content(self, value: Any) -> None:
        if self.speaker == "system" and isinstance(value, str) and is_notice(value):
            self.speaker = "harness"
        if self.speaker in _HARNESS_SPEAKERS and isinstance(value, str):
            self.messages.append(value)
            return
        if isinstance(value, int):
            self._text_size(value)
        elif not isinstance(value, dict) or "parts" in value or "role" in value:
            read_content(self.call, value)
        elif value and "format" not in value:  # a structured answer, not the request's settings
            self.call.text = self.call.text or len(value)

    def _text_size(self, value: Any) -> None:
        if isinstance(value, int) and value < MAX_TOKENS:
            self.call.text = max(self.call.text or 0, int(value))

    def _tools(self, value: Any) -> None:
        if (count := count_tools(value)) is not None:
            self._tool_calls = self._tool_calls or value
            self.call.tools = max(self.call.tools or 0, count)

    def _results(self, value: Any) -> None:
        self._tool_results = value

    def _gauge(self, value: Any) -> None:
        self.call.gauge = self.call.gauge or _count(value) or None
        self._walk(value)

    def _window(self, value: Any) -> None:
        self.call.window = self.call.window or _count(value) or None

    def _model(self, value: Any) -> None:
        if isinstance(value, str) and value and self.call.model is None:
            self.call.model = one_line(value, 60)

    def _turn(self, value: Any) -> None:
        if self.call.turn is None:
            self.call.turn = _count(value)
        self._walk(value)

    def _attempt(self, value: Any) -> None:
        self.call.attempt = _count(value)

    def _call_id(self, value: Any) -> None:
        if isinstance(value, str) and self.call.call_id is None and PROVIDER_ID.fullmatch(value):
            self.call.call_id = value

    def _session(self, value: Any) -> None:
        # A bare `thread` is the logging thread more often than a conversation.
        if isinstance(value, str | int) and value not in ("", "MainThread") and self.call.session is None:
            self.call.session = one_line(str(value), 80)

    def _speaker(self, value: Any) -> None:
        if isinstance(value, str) and self.speaker is None:
            self.speaker = value[:20].lower()
            self.success = False if self.speaker == "error" else self.success

    def _duration(self, value: Any) -> None:
        if (milliseconds := _count(value)) is not None:
            self.duration_s = milliseconds / 1000

    def _status(self, value: Any) -> None:
        if (code := _count(value)) is None:
            self._label(value)
        elif 200 <= code < 600:
            self.call.status = max(self.call.status or 0, code)

    def _success(self, value: Any) -> None:
        if value in (0, 1):
            self.success = bool(value)

    def _error(self, value: Any) -> None:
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
        if isinstance(value, str):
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
        self.has_level = True

    def _delta(self, value: Any) -> None:
        self.is_chunk = True
        if isinstance(value, dict) and value.get("stop_reason"):
            self._finish(value["stop_reason"])

    _READERS: ClassVar[dict[Slot, Callable[["ExtractedFields", Any], None]]] = {
        Slot.FINISH: _finish,
        Slot.RAW_FINISH: _raw_finish,
        Slot.INCOMPLETE: _incomplete,
        Slot.BARE_OUTPUT: _reply,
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


def tool_digest(calls: Any, results: Any) -> str:
    got = results if type(results) is str else _without_ids(results)
    ends = got if len(got) <= 2 * _COMPARED_CHARS else got[:_COMPARED_CHARS] + got[-_COMPARED_CHARS:]
    both = f"{calls if type(calls) is int else _without_ids(calls)} {len(got)} {ends}"
    return hex(zlib.crc32(both.encode("utf-8", "replace")))


def _without_ids(value: Any) -> str:
    """Every tool call gets a new id, which does not make it a different call."""
    return value if isinstance(value, str) else _VOLATILE_ID.sub("", repr(value))


def _count(value: Any) -> int | None:
    if type(value) is int:
        return value if 0 <= value < MAX_TOKENS else None
    if isinstance(value, float) and 0 <= value < MAX_TOKENS and value.is_integer():
        return int(value)
    return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 9 else None
