"""Anthropic Messages. The stop reason comes in `message_delta`, and `message_stop` is the sentinel."""

from wire.dialects.dialect import VERTEX_METHODS, Dialect
from wire.dialects.shapes import Json, count, mapping, mappings, text
from wire.tally import Tally

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic(Dialect):
    name = "anthropic"
    error_event = "error"

    def serves(self, path: str) -> bool:
        if path.endswith(VERTEX_METHODS):
            return "/anthropic/" in path and "count-tokens" not in path
        return path.endswith("/messages") and "/threads/" not in path  # those are OpenAI's stored messages

    def read(self, data: Json, tally: Tally) -> bool:
        match data.get("type"):
            case "message":
                _read_message(data, tally)
            case "message_start":
                _read_message(mapping(data.get("message")), tally)
            case "content_block_start":
                _read_block(mapping(data.get("content_block")), tally)
            case "content_block_delta":
                _read_words(mapping(data.get("delta")), tally)
            case "message_delta":
                _read_ending(mapping(data.get("delta")), mapping(data.get("usage")), tally)
            case "message_stop":
                tally.saw_sentinel = True
            case other:
                return other == "content_block_stop"
        return True

    def error_body(self, message: str) -> Json:
        return {"type": "error", "error": {"type": "api_error", "message": message}}


def _read_message(message: Json, tally: Tally) -> None:
    tally.name(text(message.get("id")), text(message.get("model")))
    for block in mappings(message.get("content")):
        _read_block(block, tally)
    _read_ending(message, mapping(message.get("usage")), tally)


def _read_block(block: Json, tally: Tally) -> None:
    kind = text(block.get("type"))
    if kind.endswith("tool_use"):
        tally.add_tool_call(text(block.get("name")))
    elif kind.endswith("thinking"):
        tally.has_reasoning = True
    elif kind == "compaction":
        tally.add_media()  # the server's summary is what such a call is for
    _read_words(block, tally)


def _read_words(part: Json, tally: Tally) -> None:
    tally.add_text(text(part.get("text")))
    if thinking := text(part.get("thinking")):
        tally.add_reasoning(thinking)


def _read_ending(ending: Json, usage: Json, tally: Tally) -> None:
    tally.set_finish(text(ending.get("stop_reason")))
    # The closing usage may leave out the cache, or add up several rounds of server tools.
    rounds = [one for one in mappings(usage.get("iterations")) if one.get("type") == "message"]
    if rounds or not tally.prompt_tokens:
        last = rounds[-1] if rounds else usage
        tally.prompt_tokens = sum(count(last.get(name)) or 0 for name in _INPUT_COUNTS) or None
        tally.cached_tokens = count(last.get("cache_read_input_tokens"))
    if tally.finish_reason is not None:  # until then the output count is a placeholder
        tally.output_tokens = count(usage.get("output_tokens"))
        tally.reasoning_tokens = count(mapping(usage.get("output_tokens_details")).get("thinking_tokens"))
