"""OpenAI Chat Completions, and the many servers that imitate it. Each choice has its own finish reason."""

from wire.dialects.dialect import VERTEX_METHODS, Dialect
from wire.dialects.shapes import Json, count, mapping, mappings, text
from wire.tally import Tally


class Chat(Dialect):
    name = "openai-chat"

    def serves(self, path: str) -> bool:
        return path.endswith("/completions") or (path.endswith(VERTEX_METHODS) and "/mistralai/" in path)

    def read(self, data: Json, tally: Tally) -> bool:
        read_usage(mapping(data.get("usage")), tally, sent="prompt", received="completion")
        _read_timings(mapping(data.get("timings")), tally)
        if not isinstance(data.get("choices"), list):
            return False
        tally.name(text(data.get("id")), text(data.get("model")))
        for choice in mappings(data["choices"]):
            read_message(mapping(choice.get("delta") or choice.get("message")), tally)
            tally.add_text(text(choice.get("text")))
            tally.set_finish(text(choice.get("finish_reason")), count(choice.get("index")) or 0)
        return True

    def error_body(self, message: str) -> Json:
        return {"error": {"message": message, "type": "server_error", "param": None, "code": "stream_cut"}}


def read_usage(usage: Json, tally: Tally, *, sent: str, received: str) -> None:
    """OpenAI's two APIs count alike, under different names."""
    if usage:
        tally.prompt_tokens = count(usage.get(f"{sent}_tokens"))
        tally.cached_tokens = count(mapping(usage.get(f"{sent}_tokens_details")).get("cached_tokens"))
        tally.output_tokens = count(usage.get(f"{received}_tokens"))
        tally.reasoning_tokens = count(
            mapping(usage.get(f"{received}_tokens_details")).get("reasoning_tokens")
        )


def _read_timings(timings: Json, tally: Tally) -> None:
    """Unless it is asked for the usage, llama.cpp streams only these."""
    if tally.prompt_tokens is None and (fresh := count(timings.get("prompt_n"))) is not None:
        tally.cached_tokens = count(timings.get("cache_n"))
        tally.prompt_tokens = None if tally.cached_tokens is None else tally.cached_tokens + fresh
        tally.output_tokens = count(timings.get("predicted_n"))


def read_message(message: Json, tally: Tally) -> None:
    tally.add_text(text(message.get("content")) + text(message.get("refusal")))
    for part in mappings(message.get("content")):
        tally.add_text(text(part.get("text")))
        tally.has_reasoning |= part.get("type") == "thinking"
    reasoning = text(message.get("reasoning_content")) or text(message.get("reasoning"))
    if reasoning or message.get("reasoning_details"):
        tally.add_reasoning(reasoning)
    if message.get("audio") or message.get("images"):
        tally.add_media()
    calls = mappings(message.get("tool_calls")) + mappings([message.get("function_call")])
    # Only the first piece of a call has its id or its name.
    for call in calls:
        if (name := text(mapping(call.get("function", call)).get("name"))) or call.get("id"):
            tally.add_tool_call(name)
    tally.tool_calls = max(tally.tool_calls, int(any(calls)))
